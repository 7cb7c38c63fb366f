"""A regular grid of square cells over the plane."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from crimescape.arrays import Floats, Ints

Bounds = tuple[float, float, float, float]


@dataclass(frozen=True)
class Grid:
    """Cells are indexed (column, row), from the south-west corner."""

    west: float
    south: float
    cell: float
    shape: tuple[int, int]

    @classmethod
    def covering(
        cls, bounds: Bounds, cell: float, *, margin: float = 0, most: int = 2000
    ) -> "Grid":
        """A grid over `bounds`, with larger cells if a side would need more than `most`."""
        west, south, east, north = np.add(bounds, [-margin, -margin, margin, margin])
        cell = max(cell, (east - west) / most, (north - south) / most)
        west, south = west // cell * cell, south // cell * cell
        shape = int((east - west) // cell) + 1, int((north - south) // cell) + 1
        return cls(float(west), float(south), float(cell), shape)

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def bounds(self) -> Bounds:
        width, height = (count * self.cell for count in self.shape)
        return self.west, self.south, self.west + width, self.south + height

    def centres(self) -> tuple[Floats, Floats]:
        """The x of each column and the y of each row."""
        columns, rows = (np.arange(count) + 0.5 for count in self.shape)
        return self.west + columns * self.cell, self.south + rows * self.cell

    def index(self, x: Floats, y: Floats) -> Ints:
        """The flat cell number of points that lie on the grid."""
        column = ((x - self.west) / self.cell).astype(np.int64)
        return column * self.shape[1] + ((y - self.south) / self.cell).astype(np.int64)

    def count(self, x: Floats, y: Floats, weight: Floats | None = None) -> Floats:
        return np.bincount(self.index(x, y), weight, self.size).reshape(self.shape).astype(float)


def bounds_of(x: Floats, y: Floats) -> Bounds:
    return float(x.min()), float(y.min()), float(x.max()), float(y.max())


def blur(layers: Floats, sigma: float) -> Floats:
    """Gaussian smoothing, in cells, of the last two axes. Weight that leaves the edge is lost."""
    across, up = (_kernel_matrix(count, float(sigma)) for count in layers.shape[-2:])
    return np.asarray(across @ layers @ up)


@lru_cache(maxsize=16)
def _kernel_matrix(count: int, sigma: float) -> Floats:
    sigma = max(sigma, 0.01)
    reach = int(np.ceil(5 * sigma))
    kernel = np.exp(-0.5 * (np.arange(reach + 2) / sigma) ** 2)
    kernel[(kernel < 1e-7) | (np.arange(reach + 2) > reach)] = 0
    apart = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    return np.asarray(
        kernel[np.minimum(apart, reach + 1)] / (2 * kernel.sum() - kernel[0]), np.float32
    )
