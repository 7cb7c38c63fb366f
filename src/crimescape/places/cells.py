"""Squares or hexagons that tile a study area, or the user's own zones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from crimescape.arrays import Floats, Ints
from crimescape.errors import InputError

MOST_CELLS = 250_000


@dataclass(frozen=True)
class Cells:
    """Whole shapes, a point in each, and how many square metres of each lie in the study area."""

    shapes: Any
    x: Floats
    y: Floats
    inside: Floats

    @classmethod
    def of(cls, shapes: Any, area: shapely.Geometry) -> "Cells":
        """The shapes that share some area with the study area."""
        shapely.prepare(area)
        shapes = shapes[shapely.intersects(area, shapes)]
        inside = shapely.area(shapes)
        edge = ~shapely.contains_properly(area, shapes)
        inside[edge] = [
            shapely.make_valid(shapely.clip_by_rect(area, *shape.bounds)).intersection(shape).area
            for shape in shapes[edge]
        ]
        shapes, inside = shapes[inside > 1e-6], inside[inside > 1e-6]
        x, y = shapely.get_coordinates(shapely.point_on_surface(shapes)).T
        return cls(shapes, x, y, inside)

    def __len__(self) -> int:
        return len(self.shapes)

    def locate(self, x: Floats, y: Floats) -> Ints:
        """The cell of each point, or -1. A point on a shared edge is in one of them."""
        places, place = np.unique(x + 1j * y, return_inverse=True)
        point, cell = shapely.STRtree(self.shapes).query(
            shapely.points(places.real, places.imag), "intersects"
        )
        found = np.full(len(places), -1)
        np.maximum.at(found, point, cell)
        return found[place]

    def tally(
        self, x: Floats, y: Floats, kind: Ints, kinds: int, weight: Floats | None = None
    ) -> Floats:
        """Cells by kinds: the number, or total weight, of the points of each kind."""
        index = (self.locate(x, y) + 1) * kinds + kind
        totals = np.bincount(index, weight, (len(self) + 1) * kinds).astype(float)
        return totals.reshape(len(self) + 1, kinds)[1:]


def tile(area: shapely.Geometry, size: float, *, hexagons: bool = False) -> Cells:
    """Squares of side `size`, or hexagons of the same area."""
    west, south, east, north = area.bounds
    if (
        area.area / size**2 > MOST_CELLS
        or (east - west) * (north - south) / size**2 > 20 * MOST_CELLS
    ):
        raise InputError(
            f"--cell {size:g} gives over {MOST_CELLS:,} cells. Give a larger one, or a tighter "
            "boundary."
        )
    radius = size * np.sqrt(2 / np.sqrt(27))
    dx, dy = (np.sqrt(3) * radius, 1.5 * radius) if hexagons else (size, size)
    column, row = np.mgrid[
        west // dx - 1 : east // dx + 2, south // dy - 1 : north // dy + 2
    ].reshape(2, -1)
    if not hexagons:
        return Cells.of(shapely.box(column * dx, row * dy, (column + 1) * dx, (row + 1) * dy), area)
    # In whole half-widths and half-radii, so that neighbours share their corners exactly.
    across = (2 * column + row % 2)[:, None] + np.array([0, -1, -1, 0, 1, 1])
    up = 3 * row[:, None] + np.array([2, 1, -1, -2, -1, 1])
    return Cells.of(shapely.polygons(np.dstack([across * dx / 2, up * radius / 2])), area)
