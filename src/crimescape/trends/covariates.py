"""Dated numbers, such as weather, and dated events, such as holidays, for each period."""

from collections.abc import Mapping

import numpy as np

from crimescape.arrays import Floats
from crimescape.features.seasons import Days
from crimescape.learning.fading import faded_means, ratio


def by_period(days: Days, columns: Mapping[str, Floats], edges: Days) -> dict[str, Floats]:
    """Each column's mean in each period; NaN if it has none.

    A column that holds one value throughout lists events, and gives their number of days instead.
    """
    periods, found = len(edges) - 1, {}
    inside = (days >= edges[0]) & (days < edges[-1])
    for name, values in columns.items():
        known = np.isfinite(values)
        is_events, dated = not np.ptp(values[known]), days[known & inside]
        period = np.searchsorted(edges, np.unique(dated) if is_events else dated, "right") - 1
        rows = np.bincount(period, minlength=periods).astype(float)
        sums = rows if is_events else np.bincount(period, values[known & inside], periods)
        found[name] = rows if is_events else ratio(sums.astype(float), rows)
    return found


def with_usual_values(values: Floats, edges: Days) -> Floats:
    """A missing value becomes the mean of the earlier ones in its month of the year, or of all."""
    month = (edges[:-1] + 3).astype("M8[M]").astype(int) % 12
    in_month = np.where(month[:, None] == np.arange(12), values[:, None], np.nan)
    seasonal = faded_means(in_month, np.inf)[np.arange(len(values)), month]
    usual = np.where(np.isnan(seasonal), faded_means(values, np.inf)[:-1], seasonal)
    return np.where(np.isnan(values), usual, values)
