"""Place-based crime analysis: from a raw export to a map, a list of places and an honest score."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crimescape.errors import (
    AmbiguousInputError,
    CrimescapeError,
    InputError,
    ServiceError,
    TooLittleDataError,
    WorkspaceError,
)

if TYPE_CHECKING:
    from crimescape.api.density import map_density
    from crimescape.api.exporting import export_incidents
    from crimescape.api.hotspot_study import study_hotspots
    from crimescape.api.hotspots import backtest_hotspots, forecast_hotspots
    from crimescape.api.importing import Imported, ingest, list_imports, sync_feeds, undo_import
    from crimescape.api.layers import add_boundary, add_zones
    from crimescape.api.main_job import demo, run
    from crimescape.api.result import Result
    from crimescape.api.risk import score_risk, study_risk
    from crimescape.api.surroundings import add_pois, add_streets

# Imported on first use, so that a command loads only the libraries that it needs.
_MODULES = {
    "density": ["map_density"],
    "exporting": ["export_incidents"],
    "hotspots": ["backtest_hotspots", "forecast_hotspots"],
    "importing": ["sync_feeds", "Imported", "ingest", "list_imports", "undo_import"],
    "layers": ["add_boundary", "add_zones"],
    "main_job": ["demo", "run"],
    "result": ["Result"],
    "surroundings": ["add_pois", "add_streets"],
    "risk": ["score_risk", "study_risk"],
    "hotspot_study": ["study_hotspots"],
}

__all__ = [
    "AmbiguousInputError",
    "CrimescapeError",
    "Imported",
    "InputError",
    "Result",
    "ServiceError",
    "TooLittleDataError",
    "WorkspaceError",
    "add_boundary",
    "add_pois",
    "add_streets",
    "add_zones",
    "backtest_hotspots",
    "demo",
    "export_incidents",
    "forecast_hotspots",
    "ingest",
    "list_imports",
    "map_density",
    "run",
    "score_risk",
    "study_hotspots",
    "study_risk",
    "sync_feeds",
    "undo_import",
]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"crimescape.api.{module}"), name)
    raise AttributeError(f"module 'crimescape' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
