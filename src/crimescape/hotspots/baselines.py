"""The models that analysts use today: counts, kernel density, and space-time kernel density."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import cKDTree

from crimescape.arrays import Floats
from crimescape.features.history import History
from crimescape.geo.density import Surface, choose_bandwidth, kernel_density
from crimescape.hotspots.task import Intensity, Past, Task
from crimescape.places.placement import UPRIGHT, Points

YEAR = 364
TIME_BANDWIDTHS = (14, 56, 182, 728)  # days
SPACE_BANDWIDTHS = (0.25, 0.5, 1.0, 2.0)  # boxes


def latest(past: Past, days: int | None) -> History:
    """The target's incidents in the last `days` on record, so that a gap leaves no blank year."""
    targets = past.history.targets()
    if days is None or not len(targets):
        return targets
    recent = targets.between(past.origin - days, past.origin)
    return recent if len(recent) else targets.between(int(targets.day[-1]) + 1 - days, past.origin)


@dataclass(frozen=True)
class Counts:
    days: int | None
    angles: Sequence[float] | None

    def predict(self, past: Past) -> Intensity:
        seen = latest(past, self.days)
        share = np.bincount(seen.site, seen.target, len(seen.site_x)) / seen.target.sum()
        points = Points(seen.site_x, seen.site_y, share, seen.site_zone.codes)
        return Intensity(points.take(share > 0))

    def describe(self) -> dict[str, float]:
        return {}


@dataclass(frozen=True)
class Density:
    """Of the last year; or, with `time_bandwidth`, of all the past under a half Gaussian."""

    task: Task
    bandwidth: float
    angles: Sequence[float] | None
    time_bandwidth: float | None = None

    def surface(self, past: Past, cell: float) -> Surface:
        seen = latest(past, None if self.time_bandwidth else YEAR)
        weight: Floats = seen.target.astype(float)
        if self.time_bandwidth:
            weight *= np.exp(-0.5 * ((seen.day[-1] - seen.day) / self.time_bandwidth) ** 2)
        some = weight > 1e-6 * weight.max()
        share = weight[some] / weight.sum()
        return kernel_density(
            seen.x[some], seen.y[some], bandwidth=self.bandwidth, weight=share, cell=cell
        )

    def predict(self, past: Past) -> Intensity:
        surface = self.surface(past, self.task.side / 4)
        values, (xs, ys) = surface.values, surface.grid.centres()
        floor = 1e-4 * values.max()
        if not self.task.per_zone and (wanted := 160 * self.task.boxes + 1000) < values.size:
            floor = max(floor, np.partition(values.ravel(), -wanted)[-wanted])
        column, row = np.nonzero(values >= floor)
        x, y, zone = xs[column], ys[row], None
        if self.task.per_zone:
            sites = cKDTree(np.column_stack([past.history.site_x, past.history.site_y]))
            zone = past.history.site_zone.codes[sites.query(np.column_stack([x, y]))[1]]
        return Intensity(Points(x, y, values[column, row] * surface.grid.cell**2, zone))

    def describe(self) -> dict[str, float]:
        time = {"time bandwidth (days)": self.time_bandwidth} if self.time_bandwidth else {}
        return {"bandwidth (m)": round(self.bandwidth, 1), **time}


def fit_counts(past: Past, task: Task) -> Counts:
    return Counts(None, UPRIGHT)


def _bandwidth(past: Past, task: Task) -> float:
    seen = latest(past, YEAR)
    choice = task.bandwidth or task.side
    return choose_bandwidth(
        choice, seen.x, seen.y, weight=seen.target.astype(float), seed=task.seed
    )


def fit_kde(past: Past, task: Task) -> Density:
    return Density(task, _bandwidth(past, task), UPRIGHT)


def fit_stkde(past: Past, task: Task) -> Density:
    """Both bandwidths by the likelihood of the latest incidents, given those before them."""
    targets = past.history.targets()
    cut = int(targets.day[-max(min(len(targets) // 5, 1000), 1)])
    training, held_out = past.earlier(cut), targets.between(cut, past.origin)
    if not training.history.target.any():
        return Density(task, _bandwidth(past, task), UPRIGHT, TIME_BANDWIDTHS[-1])
    spaces = (
        [_bandwidth(past, task)] if task.bandwidth else [task.side * s for s in SPACE_BANDWIDTHS]
    )
    floor = 0.01 / ((np.ptp(targets.x) + task.side) * (np.ptp(targets.y) + task.side))

    def likelihood(model: Density) -> float:
        surface = model.surface(training, model.bandwidth / 2)
        return float(held_out.target @ np.log(surface.at(held_out.x, held_out.y) + floor))

    models = (
        Density(task, space, UPRIGHT, time) for space, time in product(spaces, TIME_BANDWIDTHS)
    )
    return max(models, key=likelihood)
