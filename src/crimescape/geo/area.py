"""The study area: a boundary that the user gave, or an outline of the incidents."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from crimescape.arrays import Bools, Floats, Ints
from crimescape.geo.raster import Bounds, Grid, bounds_of

SMALLEST_CELL = 200.0
STRAY_DISTANCE = 50_000.0  # metres from the middle within which nothing is a far stray
SMALLEST_CLUSTER = 0.005  # outlying clusters with a smaller share of the points are left out


@dataclass(frozen=True)
class StudyArea:
    shape: shapely.Geometry
    derived: bool

    @property
    def square_metres(self) -> float:
        return float(self.shape.area)

    def contains(self, x: Floats, y: Floats) -> Bools:
        return polygon_of([self.shape], x, y) >= 0


def polygon_of(shapes: Any, x: Floats, y: Floats) -> Ints:
    """For each point, the first of `shapes` that holds it, or -1."""
    found = np.full(len(x), -1, np.int32)
    west, south, east, north = shapely.total_bounds(shapes)
    near = np.flatnonzero((x >= west) & (x <= east) & (y >= south) & (y <= north))
    if not len(near):
        return found
    # Test whole cells at once, and single points only in the cells that an edge crosses.
    grid = Grid.covering((west, south, east, north), 1.0, most=int(len(near) ** 0.5 / 5) + 1)
    cell = grid.index(x[near], y[near])
    used = np.flatnonzero(np.bincount(cell, minlength=grid.size))
    polygon, square = shapely.STRtree(_squares(grid, used)).query(shapes, "intersects")
    shapes = shapely.force_2d(np.asarray(shapes))  # a copy: threads cannot share a prepared shape
    shapely.prepare(shapes)
    whole = shapely.contains(shapes[polygon], _squares(grid, used[square]))
    owner = np.full(grid.size, len(shapes), np.int32)
    np.minimum.at(owner, used[square[whole]], polygon[whole])
    best = owner[cell]
    crossed = np.zeros(grid.size, bool)
    crossed[used[square[~whole]]] = True
    edge = np.flatnonzero(crossed[cell])
    edge_x, edge_y = x[near[edge]], y[near[edge]]
    for number in np.unique(polygon[~whole]):
        left, bottom, right, top = shapes[number].bounds
        rows = (edge_x >= left) & (edge_x <= right) & (edge_y >= bottom) & (edge_y <= top)
        held = edge[rows][shapely.intersects_xy(shapes[number], edge_x[rows], edge_y[rows])]
        best[held] = np.minimum(best[held], number)
    found[near] = np.where(best < len(shapes), best, -1)
    return found


def _squares(grid: Grid, cells: Ints) -> Any:
    column, row = np.divmod(cells, grid.shape[1])
    west, south = grid.west + column * grid.cell, grid.south + row * grid.cell
    return shapely.box(west, south, west + grid.cell, south + grid.cell)


def far_strays(x: Floats, y: Floats) -> Bools:
    """Points far beyond the rest, such as placeholders and places in another country."""
    west, south, east, north = core_bounds(x, y)
    return ~((x >= west) & (x <= east) & (y >= south) & (y <= north))


def core_bounds(x: Floats, y: Floats) -> Bounds:
    """The square outside which a point is a far stray; NaN if there are no points."""
    sample = np.array([x[:: len(x) // 50_000 + 1], y[:: len(x) // 50_000 + 1]])
    sample = sample[:, np.isfinite(sample[0])]
    if not sample.size:
        return np.nan, np.nan, np.nan, np.nan
    middle = np.quantile(sample, 0.5, axis=1, method="lower")
    usual = np.quantile(np.abs(sample - middle[:, None]).max(axis=0), 0.9, method="lower")
    reach = max(STRAY_DISTANCE, 4 * usual)
    return middle[0] - reach, middle[1] - reach, middle[0] + reach, middle[1] + reach


def derive_area(x: Floats, y: Floats) -> StudyArea:
    """The cells that hold points, with gaps of a few cells closed and small outliers dropped."""
    from scipy import ndimage  # slow to import, and importing incidents does not need it

    keep = ~far_strays(x, y)
    x, y = x[keep], y[keep]
    grid = _grid_for(x, y)
    counts = grid.count(x, y)
    reach = 2 * int(max(1000 / grid.cell, 2)) + 1
    clusters, _ = ndimage.label(ndimage.maximum_filter(counts > 0, reach))
    weight = np.bincount(clusters.ravel(), counts.ravel())
    occupied = (counts > 0) & (weight >= min(SMALLEST_CLUSTER * len(x), weight.max()))[clusters]
    filled = ndimage.binary_closing(occupied, np.ones((3, 3)), iterations=2) | occupied
    # One rectangle for each run of cells in a column is far quicker to unite than the cells.
    change = np.diff(np.pad(filled, ((0, 0), (1, 1))).astype(np.int8), axis=1)
    (column, start), (_, stop) = np.nonzero(change == 1), np.nonzero(change == -1)
    runs = shapely.union_all(shapely.box(column, start, column + 1, stop)).simplify(0)
    corner = np.array([grid.west, grid.south])
    return StudyArea(shapely.transform(runs, lambda cells: corner + cells * grid.cell), True)


def _grid_for(x: Floats, y: Floats) -> Grid:
    """The finest grid on which a new point would seldom land in an empty cell."""
    cell = SMALLEST_CELL
    while True:
        grid = Grid.covering(bounds_of(x, y), cell, margin=3 * cell)
        # Good-Turing: the share of points alone in their cell is the chance of a new cell.
        alone = np.count_nonzero(grid.count(x, y) == 1)
        if alone <= max(0.03 * len(x), 1) or min(grid.shape) <= 10:
            return grid
        cell = grid.cell * 1.5
