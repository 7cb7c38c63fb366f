"""Sums and means in which older values count less. Time is the first axis."""

import numpy as np

from crimescape.arrays import Floats


def faded_sums(values: Floats, half_life: float) -> Floats:
    """Row `t` sums the rows before `t`, so there is one more row than in `values`."""
    keep = 0.5 ** (1 / half_life) if half_life else 0.0
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    sums[1:] = values
    # Doubling the reach takes log2(rows) passes, where a loop over rows would take them all.
    reach = 1
    while reach < len(values) and keep**reach > 1e-200:
        sums[reach:] += keep**reach * sums[:-reach]
        reach *= 2
    return sums


def ratio(above: Floats, below: Floats, otherwise: float = np.nan) -> Floats:
    shape = np.broadcast_shapes(above.shape, below.shape)
    return np.asarray(
        np.divide(above, below, out=np.full(shape, otherwise, float), where=below > 0)
    )


def faded_means(values: Floats, half_life: float) -> Floats:
    """Row `t` is the mean of the known values before `t`, and NaN while there are none."""
    known = np.isfinite(values)
    sums = faded_sums(np.where(known, values, 0), half_life)
    return carried_forward(ratio(sums, faded_sums(known * 1.0, half_life)))


def carried_forward(values: Floats) -> Floats:
    """Each NaN takes the last known value before it."""
    rows = np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))
    last = np.maximum.accumulate(np.where(np.isfinite(values), rows, 0))
    return np.take_along_axis(values, last, 0)
