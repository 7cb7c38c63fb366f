"""Outlines of the densest parts of a surface."""

from collections.abc import Sequence
from dataclasses import dataclass

import contourpy
import numpy as np
import shapely

from crimescape.arrays import Floats
from crimescape.geo.density import Surface
from crimescape.geo.raster import Grid

SHARES = (0.9, 0.75, 0.5, 0.25, 0.1)


@dataclass(frozen=True)
class Contour:
    """The smallest region that holds `share` of the weight, and the density at its edge."""

    share: float
    level: float
    shape: shapely.MultiPolygon


def contours(surface: Surface, shares: Sequence[float] = SHARES) -> list[Contour]:
    descending = np.sort(surface.values.ravel())[::-1]
    held = descending.cumsum() / descending.sum()
    levels = descending[np.searchsorted(held, shares).clip(max=len(held) - 1)]
    return [
        Contour(share, float(level), region_above(surface.grid, surface.values, level))
        for share, level in zip(shares, levels, strict=True)
    ]


def region_above(grid: Grid, values: Floats, level: float) -> shapely.MultiPolygon:
    generator = contourpy.contour_generator(*grid.centres(), values.T, fill_type="OuterOffset")
    outlines = generator.filled(level, np.inf)
    polygons = []
    for points, offsets in zip(outlines[0], outlines[1], strict=True):
        shell, *holes = np.split(np.asarray(points), np.asarray(offsets)[1:-1])
        if len(shell) >= 4:
            polygons.append(shapely.Polygon(shell, [hole for hole in holes if len(hole) >= 4]))
    return shapely.MultiPolygon(polygons)
