from .api.audit import audit_exposure as audit_exposure
from .api.backtest import backtest_hotspots as backtest_hotspots
from .api.bulletin import write_bulletin as write_bulletin
from .api.cluster import use_cluster as use_cluster
from .api.count import count_incidents as count_incidents
from .api.density import map_density as map_density
from .api.effect import measure_effect as measure_effect
from .api.exploring import explore as explore
from .api.exporting import export_incidents as export_incidents
from .api.forgetting import (
    Erased as Erased,
    allow_forgotten as allow_forgotten,
    forget_incidents as forget_incidents,
)
from .api.groups import (
    list_groups as list_groups,
    remove_group as remove_group,
    save_group as save_group,
)
from .api.hotspot_study import study_hotspots as study_hotspots
from .api.hotspots import forecast_hotspots as forecast_hotspots
from .api.importing import (
    Imported as Imported,
    ingest as ingest,
    list_imports as list_imports,
    sync_feeds as sync_feeds,
    undo_import as undo_import,
)
from .api.layers import add_boundary as add_boundary, add_zones as add_zones
from .api.main_job import demo as demo, run as run
from .api.patterns import find_patterns as find_patterns
from .api.population import add_population as add_population
from .api.result import Result as Result
from .api.risk import score_risk as score_risk
from .api.risk_study import study_risk as study_risk
from .api.streetview.classifying import classify_places as classify_places
from .api.streetview.imagery import fetch_imagery as fetch_imagery, sample_streets as sample_streets
from .api.streetview.labelling import (
    add_places as add_places,
    add_random_places as add_random_places,
    clear_labels as clear_labels,
    label_incidents as label_incidents,
    label_zones as label_zones,
)
from .api.streetview.pipeline import run_streetview as run_streetview
from .api.streetview.rides import label_ride as label_ride, review_labels as review_labels
from .api.streetview.segmenting import (
    import_shares as import_shares,
    segment_imagery as segment_imagery,
)
from .api.streetview.study import study_streetview as study_streetview
from .api.streetview.training import train_segmenter as train_segmenter
from .api.surroundings import add_pois as add_pois, add_streets as add_streets
from .api.trends import forecast_trends as forecast_trends
from .api.trends_study import study_trends as study_trends
from .errors import (
    AmbiguousInputError as AmbiguousInputError,
    CrimescapeError as CrimescapeError,
    InputError as InputError,
    ServiceError as ServiceError,
    TooLittleDataError as TooLittleDataError,
    WorkspaceError as WorkspaceError,
)
from .server.running import serve as serve
