from .app.running import serve as serve
from .briefing.bulletin import write_bulletin as write_bulletin
from .briefing.main_job import demo as demo, run as run
from .compstat.count import count_incidents as count_incidents
from .compstat.export import export_incidents as export_incidents
from .errors import (
    AmbiguousInputError as AmbiguousInputError,
    CrimescapeError as CrimescapeError,
    InputError as InputError,
    ServiceError as ServiceError,
    TooLittleDataError as TooLittleDataError,
    WorkspaceError as WorkspaceError,
)
from .geocoding.table import Geocoded as Geocoded, geocode as geocode
from .hotspots.audit import audit_exposure as audit_exposure
from .hotspots.backtest import backtest_hotspots as backtest_hotspots
from .hotspots.density import map_density as map_density
from .hotspots.forecast import forecast_hotspots as forecast_hotspots
from .hotspots.given_places import score_hotspots as score_hotspots
from .hotspots.study import study_hotspots as study_hotspots
from .importing.forget import (
    Erased as Erased,
    allow_forgotten as allow_forgotten,
    forget_incidents as forget_incidents,
)
from .importing.groups import (
    list_groups as list_groups,
    remove_group as remove_group,
    save_group as save_group,
)
from .importing.ingest import (
    Imported as Imported,
    ingest as ingest,
    list_imports as list_imports,
    sync_feeds as sync_feeds,
    undo_import as undo_import,
)
from .importing.layers import add_boundary as add_boundary, add_zones as add_zones
from .importing.population import add_population as add_population
from .importing.settings import settings as settings
from .importing.surroundings import (
    add_addresses as add_addresses,
    add_pois as add_pois,
    add_streets as add_streets,
)
from .learning.cluster import use_cluster as use_cluster
from .patterns.effect import measure_effect as measure_effect
from .patterns.find import find_patterns as find_patterns
from .reporting.result import Result as Result
from .risk.score import score_risk as score_risk
from .risk.study import study_risk as study_risk
from .streetview.steps.classify import classify_places as classify_places
from .streetview.steps.imagery import (
    fetch_imagery as fetch_imagery,
    sample_streets as sample_streets,
)
from .streetview.steps.label import (
    add_places as add_places,
    add_random_places as add_random_places,
    clear_labels as clear_labels,
    label_incidents as label_incidents,
    label_zones as label_zones,
)
from .streetview.steps.rides import label_ride as label_ride, review_labels as review_labels
from .streetview.steps.run import run_streetview as run_streetview
from .streetview.steps.segment import (
    import_shares as import_shares,
    segment_imagery as segment_imagery,
)
from .streetview.steps.study import study_streetview as study_streetview
from .streetview.steps.train import train_segmenter as train_segmenter
from .trends.explore import explore as explore
from .trends.forecast import forecast_trends as forecast_trends
from .trends.study import study_trends as study_trends
