"""Equal squares that may sit anywhere, at any angle."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from crimescape.arrays import Bools, Floats, Ints


def rotate(x: Floats, y: Floats, angle: float | Floats) -> tuple[Floats, Floats]:
    """Turn points anticlockwise about the origin."""
    cos, sin = np.cos(angle), np.sin(angle)
    return x * cos - y * sin, x * sin + y * cos


@dataclass(frozen=True)
class Boxes:
    """Centres in metres, angles in radians, and the common side."""

    x: Floats
    y: Floats
    angle: Floats
    side: float

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Ints | Bools) -> "Boxes":
        return replace(self, x=self.x[rows], y=self.y[rows], angle=self.angle[rows])

    def polygons(self) -> "np.ndarray[tuple[int], np.dtype[np.object_]]":
        half = self.side / 2
        across, up = np.array([[-half, half, half, -half], [-half, -half, half, half]])
        dx, dy = rotate(across, up, self.angle[:, None])
        corners = np.stack([self.x[:, None] + dx, self.y[:, None] + dy], axis=-1)
        return np.asarray(shapely.polygons(corners))

    def locate(self, x: Floats, y: Floats) -> Ints:
        """The box that holds each point, or -1. Edges are half-open, so no point is in two."""
        found = np.full(len(x), -1)
        if not len(self) or not len(x):
            return found
        half = self.side / 2
        # Strips one box wide, sorted by y within, make each box's neighbourhood three slices.
        bottom = min(y.min(), self.y.min()) - self.side
        height = max(y.max(), self.y.max()) + 2 * self.side - bottom
        key = np.floor(x / self.side) * height + (y - bottom)
        order = np.argsort(key)
        strips = np.floor(self.x / self.side)[:, None] + np.array([-1, 0, 1])
        middle = (strips * height + (self.y - bottom)[:, None]).ravel()
        first, last = np.searchsorted(key[order], [middle - 1.5 * half, middle + 1.5 * half])
        box = np.repeat(np.arange(len(middle)) // 3, last - first)
        point = order[concatenated_ranges(first, last)]
        u, v = rotate(x[point] - self.x[box], y[point] - self.y[box], -self.angle[box])
        inside = (u >= -half) & (u < half) & (v >= -half) & (v < half)
        found[point[inside]] = box[inside]
        return found

    def totals(self, x: Floats, y: Floats, weight: Floats | None = None) -> Floats:
        """The number, or total weight, of the points in each box."""
        return np.bincount(self.locate(x, y) + 1, weight, len(self) + 1)[1:].astype(float)


def concatenated_ranges(first: Ints, last: Ints) -> Ints:
    """`range(first[i], last[i])` for every i, end to end."""
    lengths = last - first
    return np.asarray(np.repeat(last - lengths.cumsum(), lengths) + np.arange(lengths.sum()))
