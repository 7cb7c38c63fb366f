"""Gaussian kernel density by linear binning and convolution (Wand 1994)."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from crimescape.arrays import Floats
from crimescape.errors import InputError
from crimescape.geo.raster import Grid, blur, bounds_of

CELLS_PER_BANDWIDTH = 4
SMALLEST_BANDWIDTH = 10.0  # metres; recorded positions are no finer
BANDWIDTH_RULES = ("scott", "silverman", "likelihood")
_CHUNK = 1 << 16  # points binned at a time, so that the work stays in the processor's cache


@dataclass(frozen=True)
class Surface:
    """Weight per square metre at the centre of each cell."""

    grid: Grid
    values: Floats
    bandwidth: float

    def at(self, x: Floats, y: Floats) -> Floats:
        """The surface between the centres, and zero off the grid."""
        grid = self.grid
        cells = [(x - grid.west) / grid.cell - 0.5, (y - grid.south) / grid.cell - 0.5]
        return np.asarray(map_coordinates(self.values, cells, order=1))


def kernel_density(
    x: Floats,
    y: Floats,
    *,
    bandwidth: float,
    weight: Floats | None = None,
    cell: float | None = None,
) -> Surface:
    """The density of the points. `bandwidth` is the kernel's standard deviation."""
    cell = cell or bandwidth / CELLS_PER_BANDWIDTH
    bounds = bounds_of(x, y)
    cell = Grid.covering(bounds, cell, margin=4 * bandwidth).cell
    grid = Grid.covering(bounds, cell, margin=4 * bandwidth + 2 * cell)
    # Sharing a point among four cells already spreads it by a variance of 1/6 cell squared.
    sigma = np.sqrt(max((bandwidth / grid.cell) ** 2 - 1 / 6, 0))
    binned = _bin_linearly(grid, x, y, weight).astype(np.float32)
    return Surface(grid, blur(binned, sigma).astype(float) / grid.cell**2, bandwidth)


def _bin_linearly(grid: Grid, x: Floats, y: Floats, weight: Floats | None) -> Floats:
    binned = np.zeros(grid.size)
    rows = grid.shape[1]
    for start in range(0, len(x), _CHUNK):
        part = slice(start, start + _CHUNK)
        u = (x[part] - (grid.west + grid.cell / 2)) / grid.cell
        v = (y[part] - (grid.south + grid.cell / 2)) / grid.cell
        column, row = u.astype(np.intp), v.astype(np.intp)
        mass = 1.0 if weight is None else weight[part]
        east, north = (u - column) * mass, v - row
        for offset, share in ((0, mass - east), (rows, east)):
            cell, upper = column * rows + (row + offset), share * north
            np.add.at(binned, cell, share - upper)
            np.add.at(binned, cell + 1, upper)
    return binned.reshape(grid.shape)


def choose_bandwidth(
    choice: float | str, x: Floats, y: Floats, *, weight: Floats | None = None, seed: int = 0
) -> float:
    """Metres as given, or by one of `BANDWIDTH_RULES`."""
    weight = np.ones(len(x)) if weight is None else weight
    rule = str(choice).lower()
    if rule == "likelihood":
        return _by_held_out_likelihood(x, y, weight, seed)
    if rule in BANDWIDTH_RULES:
        return _by_rule(x, y, weight, robust=rule == "silverman")
    if not rule.replace(".", "", 1).isdecimal() or not 1 <= float(rule) <= 100_000:
        raise InputError(
            f"--bandwidth {choice!r} must be from 1 to 100000 metres, "
            f"or one of {', '.join(BANDWIDTH_RULES)}."
        )
    return float(rule)


def _by_rule(x: Floats, y: Floats, weight: Floats, *, robust: bool) -> float:
    """Scott's rule in two dimensions; Silverman's version also bounds the spread by the IQR."""
    points = np.array([x, y])
    centred = points - np.average(points, axis=1, weights=weight)[:, None]
    spread = np.sqrt(np.average(centred**2, axis=1, weights=weight))
    if robust:
        low, high = np.quantile(points, [0.25, 0.75], axis=1, weights=weight, method="inverted_cdf")
        spread = 0.9 * np.minimum(spread, (high - low) / 1.349)
    effective_size = weight.sum() ** 2 / (weight**2).sum()
    return max(float(np.sqrt(np.mean(spread**2)) * effective_size ** (-1 / 6)), SMALLEST_BANDWIDTH)


def _by_held_out_likelihood(x: Floats, y: Floats, weight: Floats, seed: int) -> float:
    """Hold out whole addresses: repeats at one address would drive the bandwidth to zero."""
    widest = _by_rule(x, y, weight, robust=False)
    addresses, address = np.unique(np.round(x) + 1j * np.round(y), return_inverse=True)
    if len(addresses) < 20:
        return widest
    fold = np.random.default_rng(seed).permutation(len(addresses))[address] % 3
    # A thin even floor keeps one isolated point from choosing for all the rest.
    floor = 0.01 / ((np.ptp(x) + widest) * (np.ptp(y) + widest))

    def likelihood(bandwidth: float) -> float:
        total = 0.0
        for held in (fold == number for number in range(3)):
            share = weight[~held] / weight[~held].sum()
            surface = kernel_density(
                x[~held], y[~held], bandwidth=bandwidth, weight=share, cell=bandwidth / 2
            )
            total += weight[held] @ np.log(surface.at(x[held], y[held]) + floor)
        return total

    best, best_score = widest, -np.inf
    finest = max(SMALLEST_BANDWIDTH, max(np.ptp(x), np.ptp(y)) / 1000)
    for bandwidth in 1.5 * widest * 0.8 ** np.arange(40):
        if bandwidth < finest or (score := likelihood(bandwidth)) < best_score:
            break
        best, best_score = float(bandwidth), score
    return best
