"""The units and paper size that a workspace's reports use."""

import json
from dataclasses import asdict, dataclass

from crimescape.errors import WorkspaceError
from crimescape.options.distances import FOOT, MILE, Paper, Units
from crimescape.workspace.store import Store

_FILE = "settings.json"


@dataclass(frozen=True)
class Preferences:
    units: Units = "metric"
    paper: Paper = "a4"

    @classmethod
    def read(cls, store: Store) -> "Preferences":
        try:
            return cls(**json.loads(store.read(_FILE) or "{}"))
        except (ValueError, TypeError):
            raise WorkspaceError(f"{store.folder / _FILE} is damaged. Delete it.") from None

    def write(self, store: Store) -> None:
        """Call it while `store.writing`."""
        store.write(_FILE, json.dumps(asdict(self), indent=2).encode())

    def distance(self, metres: float) -> str:
        """Such as `200 m` and `1.5 km`, or `500 ft` and `0.25 mi`."""
        if self.units == "metric":
            return _short(metres, "m") if metres < 1000 else _long(metres / 1000, "km")
        is_short = metres < 0.249 * MILE
        return _short(metres / FOOT, "ft") if is_short else _long(metres / MILE, "mi")

    def area(self, square_metres: float) -> str:
        if self.units == "metric":
            return f"{square_metres / 1e6:,.1f} km²"
        return f"{square_metres / MILE**2:,.1f} sq mi"


def _short(number: float, unit: str) -> str:
    return f"{number:,.0f} {unit}"


def _long(number: float, unit: str) -> str:
    return f"{round(number, 2 if number < 10 else 0):,g} {unit}"
