"""What analysts use today, and every model is compared with: counts and kernel density."""

from dataclasses import dataclass

import numpy as np

from crimescape.arrays import Floats
from crimescape.features.history import History
from crimescape.geo.density import Surface, choose_bandwidth, kernel_density
from crimescape.hotspots.task import FittedModel, Intensity, Past, Task
from crimescape.places.kinds import Alignment, Points

YEAR = 364


def latest(past: Past, days: int | None) -> History:
    """The target's incidents in the last `days` on record, so that a gap leaves no blank year."""
    targets = past.history.targets()
    if days is None or not len(targets):
        return targets
    recent = targets.between(past.origin - days, past.origin)
    return recent if len(recent) else targets.between(int(targets.day[-1]) + 1 - days, past.origin)


@dataclass(frozen=True)
class PastCounts(FittedModel):
    days: int | None = None
    alignment: Alignment = "upright"

    def predict(self, past: Past) -> Intensity:
        seen = latest(past, self.days)
        share = np.bincount(seen.site, seen.target, len(seen.site_x)) / seen.target.sum()
        points = Points(seen.site_x, seen.site_y, share, seen.site_zone.codes)
        return Intensity(points.take(share > 0))


@dataclass(frozen=True)
class Density(FittedModel):
    """Of the last year; or, with `time_bandwidth`, of all the past under a half Gaussian."""

    task: Task
    bandwidth: float
    time_bandwidth: float | None = None
    alignment: Alignment = "upright"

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
        surface = self.surface(past, self.task.scale / 4)
        values, (xs, ys) = surface.values, surface.grid.centres()
        floor = 1e-4 * values.max()
        if not self.task.per_zone and (wanted := 160 * self.task.budget + 1000) < values.size:
            floor = max(floor, np.partition(values.ravel(), -wanted)[-wanted])
        column, row = np.nonzero(values >= floor)
        x, y = xs[column], ys[row]
        zone = past.history.zone_near(x, y) if self.task.per_zone else None
        return Intensity(Points(x, y, values[column, row] * surface.grid.cell**2, zone))

    def describe(self) -> dict[str, float]:
        time = {"time bandwidth (days)": self.time_bandwidth} if self.time_bandwidth else {}
        return {"bandwidth (m)": round(self.bandwidth, 1), **time}


def bandwidth_for(past: Past, task: Task) -> float:
    seen, choice = latest(past, YEAR), task.bandwidth or task.scale
    return choose_bandwidth(
        choice, seen.x, seen.y, weight=seen.target.astype(float), seed=task.seed
    )


def baselines(task: Task) -> dict[str, FittedModel]:
    return {
        "counts_last_year": PastCounts(YEAR, "grid"),
        "kde_last_year": Density(task, task.scale, alignment="grid"),
        "counts_all_history": PastCounts(),
    }
