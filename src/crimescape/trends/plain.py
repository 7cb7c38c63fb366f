"""Repeating the past, and the three moving averages of Butt et al. (2024), Eqs. 1 to 3."""

from dataclasses import dataclass

import numpy as np

from crimescape.arrays import Floats
from crimescape.learning.fading import carried_forward, faded_means, ratio
from crimescape.trends.panel import Panel
from crimescape.trends.task import Facts, Settings

WINDOWS = (4, 2, 3, 6, 8, 12, 18, 26, 52)  # the first wins a tie


def moving_average(counts: Floats, model: str, window: int) -> Floats:
    """Row `t` averages the known counts before period `t`."""
    if model == "ema" and window > 1:
        return faded_means(counts, np.log(0.5) / np.log(1 - 2 / (window + 1)))
    sums, weights = np.zeros((2, len(counts) + 1, counts.shape[1]))
    known, values = np.isfinite(counts), np.nan_to_num(counts)
    for lag in range(min(window, len(counts))):
        weight = window - lag if model == "wma" else 1
        sums[lag + 1 :] += weight * values[: len(counts) - lag]
        weights[lag + 1 :] += weight * known[: len(counts) - lag]
    return carried_forward(ratio(sums, weights))


@dataclass(frozen=True)
class Plain:
    settings: Settings
    window: int

    @property
    def facts(self) -> Facts:
        return Facts({"window": self.window} if self.settings.model.endswith("ma") else {})

    def forecast(self, panel: Panel, start: int) -> Floats:
        model, horizon = self.settings.model, self.settings.horizon
        level = moving_average(panel.counts, model, self.window)[start:, None]
        if model != "seasonal":
            return level.repeat(horizon, axis=1)
        origins = np.arange(start, len(panel) + 1)[:, None]
        earlier = origins + np.arange(horizon) % panel.per_year - panel.per_year
        last_year = np.where((earlier >= 0)[..., None], panel.counts[earlier.clip(min=0)], np.nan)
        return np.where(np.isfinite(last_year), last_year, level)


def fit_plain(panel: Panel, settings: Settings) -> Plain:
    """A moving average takes the window that would have forecast these counts best."""

    def error(window: int) -> float:
        averages = moving_average(panel.counts, settings.model, window)
        return float(np.nansum(np.abs(averages[:-1] - panel.counts)))

    if not settings.model.endswith("ma"):
        return Plain(settings, 1)
    return Plain(settings, settings.window or min(WINDOWS, key=error))
