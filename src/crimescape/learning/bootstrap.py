"""Intervals for statistics of sums, by resampling whole units such as weeks."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, stdtrit

from crimescape.arrays import Floats

RESAMPLES = 2000


def bootstrap_interval(
    units: Floats, statistic: Callable[[Floats], Floats], *, seed: int
) -> tuple[float, float]:
    """A 95% percentile interval, widened as Student's t is for few units (Hesterberg 2015).

    `units` has a row for each unit. `statistic` maps column sums, one resample a column of its
    argument's last axis, to values. Fewer than four units give no interval.
    """
    count = len(units)
    if count < 4:
        return np.nan, np.nan
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = statistic((draws @ units).T)
    values = values[np.isfinite(values)]
    if len(values) < RESAMPLES / 2:
        return np.nan, np.nan
    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025))
    low, high = np.quantile(values, [tail, 1 - tail])
    return float(low), float(high)
