"""What is asked of a hot-spot model, and what a model gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Protocol

import numpy as np

from crimescape.arrays import Floats
from crimescape.features.covariate_grid import Ground
from crimescape.features.history import History
from crimescape.places.boxes import Boxes
from crimescape.places.placement import Points
from crimescape.selection.shifts import Shift
from crimescape.workspace.coverage import Coverage, Dates, day_number
from crimescape.workspace.spans import Span


@dataclass(frozen=True)
class Lesson:
    """What other towns lend: signals' `weights` by name, and two things for each map source.

    They are its `coefficients`, and in `rates` the incidents a day on a square metre that scores
    zero, with the highest score that was seen.
    """

    weights: dict[str, float]
    coefficients: dict[str, Floats]
    rates: dict[str, tuple[float, float]]
    on_map: float  # the share of a short record's forecast that went by the map


@dataclass(frozen=True)
class Task:
    """`boxes` is the number wanted: in all, or with `per_zone` in each zone."""

    side: float
    boxes: int
    horizon: Span
    per_zone: bool = False
    history: Span | None = None
    bandwidth: float | str | None = None
    seed: int = 0
    rotate: int | None = None  # the most periods in a row that a place may be flagged
    shift: Shift = field(default_factory=Shift)
    covariates: dict[str, Floats] = field(default_factory=dict)  # for each site
    ground: Ground | None = None
    lesson: Lesson | None = None

    def boxes_in_all(self, history: History) -> int:
        return self.boxes * (len(np.unique(history.site_zone.codes)) if self.per_zone else 1)

    def history_only(self) -> "Task":
        return replace(self, ground=self.ground and replace(self.ground, sources={}), lesson=None)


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


@dataclass(frozen=True)
class Intensity:
    """Each point's share of the coming incidents, and how much of it each reason accounts for."""

    points: Points
    reasons: dict[str, Floats] = field(default_factory=dict)

    def share_in(self, boxes: Boxes) -> Floats:
        return boxes.totals(self.points.x, self.points.y, self.points.weight)


class Fitted(Protocol):
    @property
    def angles(self) -> Sequence[float] | None:
        """The angles that its boxes may take; None keeps them to a fixed grid."""

    def predict(self, past: Past) -> Intensity: ...

    def describe(self) -> dict[str, float]:
        """What fitting chose, by name."""
