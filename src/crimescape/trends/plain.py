"""Repeating the past, and the three moving averages of Butt et al. (2024), Eqs. 1 to 3."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from crimescape.arrays import Floats
from crimescape.learning.fading import carried_forward, faded_means, ratio
from crimescape.trends.options import ModelSettings
from crimescape.trends.panel import Panel
from crimescape.trends.task import CountModel, FitFacts, Weights

WINDOWS = (4, 2, 3, 6, 8, 12, 18, 26, 52)  # the first wins a tie
# From counts and a window. Row `t` averages the known counts before period `t`.
Average = Callable[[Floats, int], Floats]


def simple_average(counts: Floats, window: int) -> Floats:
    return _average(counts, np.ones(window))


def weighted_average(counts: Floats, window: int) -> Floats:
    return _average(counts, np.arange(window, 0, -1.0))


def exponential_average(counts: Floats, window: int) -> Floats:
    if window == 1:
        return simple_average(counts, 1)
    return faded_means(counts, np.log(0.5) / np.log(1 - 2 / (window + 1)))


def _average(counts: Floats, weight_by_lag: Floats) -> Floats:
    sums, weights = np.zeros((2, len(counts) + 1, counts.shape[1]))
    known, values = np.isfinite(counts), np.nan_to_num(counts)
    for lag, weight in enumerate(weight_by_lag[: len(counts)]):
        sums[lag + 1 :] += weight * values[: len(counts) - lag]
        weights[lag + 1 :] += weight * known[: len(counts) - lag]
    return carried_forward(ratio(sums, weights))


@dataclass(frozen=True)
class Level:
    """The same forecast at every step. By default it is the last count."""

    horizon: int
    average: Average = simple_average
    window: int = 1
    facts: FitFacts = field(default_factory=FitFacts)

    def forecast(self, panel: Panel, start: int) -> Floats:
        return self.average(panel.counts, self.window)[start:, None].repeat(self.horizon, axis=1)


class LastYear(Level):
    def forecast(self, panel: Panel, start: int) -> Floats:
        origins = np.arange(start, len(panel) + 1)[:, None]
        earlier = origins + np.arange(self.horizon) % panel.per_year - panel.per_year
        last_year = np.where((earlier >= 0)[..., None], panel.counts[earlier.clip(min=0)], np.nan)
        return np.where(np.isfinite(last_year), last_year, super().forecast(panel, start))


def _moving(average: Average) -> CountModel:
    """It takes the window that would have forecast the fitted counts best."""

    def fit(panel: Panel, settings: ModelSettings, _pretrained: Weights | None) -> Level:
        def error(window: int) -> float:
            return float(np.nansum(np.abs(average(panel.counts, window)[:-1] - panel.counts)))

        window = settings.window or min(WINDOWS, key=error)
        return Level(settings.horizon, average, window, FitFacts({"window": window}))

    return CountModel(fit, uses=["window"])


NAIVE = CountModel(lambda _panel, settings, _weights: Level(settings.horizon))
SEASONAL = CountModel(
    lambda _panel, settings, _weights: LastYear(settings.horizon), needs_a_year=True
)
SMA, WMA, EMA = map(_moving, (simple_average, weighted_average, exponential_average))
