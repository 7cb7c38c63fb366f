"""What is asked of a hot-spot model, and what a model gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from crimescape.arrays import Floats
from crimescape.features.covariate_grid import CovariateGrid
from crimescape.features.history import History
from crimescape.geo.area import StudyArea
from crimescape.places.kinds import Alignment, PlaceKind, Places, Points
from crimescape.reporting.page import Section
from crimescape.selection.shifts import Shift
from crimescape.workspace.coverage import Coverage, Dates, day_number
from crimescape.workspace.spans import Span

TRAINING_ORIGINS = 78  # a year and a half of weeks, so that every season is seen


@dataclass(frozen=True)
class TransferPrior:
    """From other towns: signals' `weights` by name, and two things for each map source.

    They are its `coefficients`, and in `rates` the incidents a day on a square metre that scores
    zero, with the highest score that was seen.
    """

    weights: dict[str, float]
    coefficients: dict[str, Floats]
    rates: dict[str, tuple[float, float]]
    on_map: float  # the share of a short record's forecast that went by the map


@dataclass(frozen=True)
class Task:
    """`budget` is the number of places wanted: in all, or with `per_zone` in each zone."""

    area: StudyArea
    kind: PlaceKind
    budget: int
    scale: float  # metres: the models' cells and kernels are multiples of it
    horizon: Span
    per_zone: bool = False
    history: Span | None = None
    bandwidth: float | str | None = None
    seed: int = 0
    rotate: int | None = None  # the most periods in a row that a place may be flagged
    shift: Shift = field(default_factory=Shift)
    covariates: dict[str, Floats] = field(default_factory=dict)  # for each site
    grid: CovariateGrid | None = None
    transfer: TransferPrior | None = None

    @property
    def place_share(self) -> float:
        return self.kind.share_of(self.area.square_metres)

    @property
    def has_map(self) -> bool:
        return bool(self.grid and self.grid.sources)

    def total_budget(self, history: History) -> int:
        return self.budget * (len(np.unique(history.site_zone.codes)) if self.per_zone else 1)

    def history_only(self) -> "Task":
        return replace(self, grid=self.grid and replace(self.grid, sources={}), transfer=None)


@dataclass(frozen=True)
class Records:
    """Everything on file: the located incidents, and the dates on which they are `usable`."""

    history: History
    coverage: Coverage
    usable: Dates

    def dates_before(self, day: date) -> Dates:
        dates = self.coverage.dates_before(day)
        return dates.without(self.coverage.dates.on(dates.days) & ~self.usable.on(dates.days))

    def before(self, day: date, limit: Span | None) -> "Past":
        """All that a forecast from `day` may see."""
        start = None if limit is None else day_number(limit.after(day, -1))
        seen = self.history.between(start, day_number(day))
        return Past(day_number(day), seen, self.dates_before(day), start)


@dataclass(frozen=True)
class Past:
    """The incidents before day number `origin`, and from `start` on if that is set."""

    origin: int
    history: History
    coverage: Dates
    start: int | None = None

    def earlier(self, origin: int) -> "Past":
        return Past(origin, self.history.between(None, origin), self.coverage, self.start)


def training_origins(
    past: Past, horizon: int, most: int = TRAINING_ORIGINS
) -> tuple[list[int], int]:
    """Earlier days to fit on, oldest first, and how many days each forecasts.

    They come from the later two thirds of the incidents, so that each has a past much like today's.
    """
    days = past.history.targets().day
    window = max(horizon, 7)
    stride = max(7, window // 3) if past.coverage.resolution.has_weeks or window >= 45 else window
    origins = np.arange(past.origin - window, days[len(days) // 3], -stride)
    has_outcome = days.searchsorted(origins + window) > days.searchsorted(origins)
    return origins[has_outcome][:most][::-1].tolist(), window


@dataclass(frozen=True)
class Intensity:
    """Each point's share of the coming incidents, and how much of it each reason accounts for."""

    points: Points
    reasons: dict[str, Floats] = field(default_factory=dict)

    def share_in(self, boxes: Places) -> Floats:
        return boxes.totals(self.points.x, self.points.y, self.points.weight)


class FittedModel(ABC):
    alignment: Alignment = "upright"

    @abstractmethod
    def predict(self, past: Past) -> Intensity: ...

    @property
    def uses_map(self) -> bool:
        return False

    def describe(self) -> dict[str, float]:
        """What fitting chose, by name."""
        return {}

    def sections(self, task: Task) -> list[Section]:
        """What it adds to a forecast's report."""
        return []


@dataclass(frozen=True)
class HotspotModel:
    """All that the forecast and the backtest know of a model, built in or the user's own."""

    name: str
    fit: Callable[[Past, Task], FittedModel]
    options: tuple[str, ...] = ()  # those of `MODEL_OPTIONS` that it uses
    needs_map: bool = False  # in `Task.grid`
    needs_hours: bool = False  # the times of day, even with no shift
    parallel: bool = True  # whether it may run on other threads and machines
