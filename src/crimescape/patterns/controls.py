"""Choose untreated areas whose past is most like that of each treated one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy.ndimage import minimum_filter
from scipy.signal import fftconvolve
from shapely.affinity import translate

from crimescape.arrays import Floats, Ints
from crimescape.geo.area import polygon_of
from crimescape.geo.raster import Grid

CONTROLS_EACH = 3
SHORTLIST = 60
_MOST_CELLS = 500


@dataclass(frozen=True)
class Events:
    """Incidents, each in one of `periods` numbered from zero."""

    x: Floats
    y: Floats
    weight: Floats
    period: Ints
    periods: int

    def within(self, shape: shapely.Geometry) -> Floats:
        """The count in each period."""
        if shape.is_empty:
            return np.zeros(self.periods)
        inside = polygon_of([shape], self.x, self.y) >= 0
        return np.bincount(self.period[inside], self.weight[inside], self.periods).astype(float)


def ring(shape: shapely.Geometry, metres: float) -> shapely.Geometry:
    return shape.buffer(metres).difference(shape)


def _unlikeness(counts: Floats, wanted: Floats) -> Floats:
    """Along the last axis. Square roots give large and small counts the same noise."""
    return np.asarray(np.sum((np.sqrt(counts.clip(min=0)) - np.sqrt(wanted)) ** 2, axis=-1))


def moved_copies(
    shape: shapely.Geometry, past: Events, area: shapely.Geometry, taken: shapely.Geometry
) -> list[Any]:
    """The shape, slid to the places in the study area where its past would look most the same."""
    grid = Grid.covering(area.bounds, np.sqrt(shape.area) / 6, most=_MOST_CELLS)
    xs, ys = np.meshgrid(*grid.centres(), indexing="ij")
    (cx, cy), reach = shape.centroid.coords[0], shapely.hausdorff_distance(shape, shape.centroid)
    offsets = grid.cell * np.arange(
        -(half := min(int(reach / grid.cell) + 1, _MOST_CELLS)), half + 1
    )
    mask = shapely.intersects_xy(shape, cx + offsets[:, None], cy + offsets).astype(float)
    if not mask.any():
        mask[half, half] = 1
    index = grid.index(past.x, past.y) * past.periods + past.period
    rasters = np.bincount(index, past.weight, grid.size * past.periods).reshape(*grid.shape, -1)
    blocked = (
        ~shapely.intersects_xy(area, xs, ys) * 0.2
        + shapely.intersects_xy(taken, xs, ys) * mask.sum()
    )
    sums = fftconvolve(np.dstack([rasters, blocked]), mask[::-1, ::-1, None], "same", axes=(0, 1))
    # Up to a quarter of a copy may lie outside the study area, and none of it near the operation.
    unlike = np.where(
        sums[..., -1] <= 0.05 * mask.sum() + 1e-6,
        _unlikeness(sums[..., :-1], past.within(shape)),
        np.inf,
    )
    unlike += 1e-9 * np.hypot(xs - cx, ys - cy)  # of equals, the nearest
    best = np.flatnonzero(np.isfinite(unlike) & (unlike == minimum_filter(unlike, 5)))
    best = best[np.argsort(unlike.ravel()[best])[:SHORTLIST]]
    return [translate(shape, xs.flat[cell] - cx, ys.flat[cell] - cy) for cell in best]


def closest(
    shape: shapely.Geometry,
    candidates: Sequence[Any],
    past: Events,
    taken: shapely.Geometry,
    buffer: float,
) -> list[int]:
    """The best few candidates. With their buffers, they keep clear of `taken` and of each other."""
    if not len(candidates):
        return []
    unlike = _unlikeness(np.array([past.within(each) for each in candidates]), past.within(shape))
    chosen: list[int] = []
    for number in np.argsort(unlike, kind="stable"):
        # A second or third control steadies the estimate only if it is about as good a match.
        if len(chosen) == CONTROLS_EACH or (
            chosen and unlike[number] > 2 * unlike[chosen[0]] + past.periods
        ):
            break
        reach = candidates[number].buffer(buffer)
        if reach.intersection(taken).area < 1e-4 * reach.area:
            chosen.append(int(number))
            taken = taken.union(reach)
    return chosen
