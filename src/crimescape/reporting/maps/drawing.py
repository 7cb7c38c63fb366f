"""What the live map and the static map have in common: their look, and shapes as whole numbers."""

from itertools import pairwise
from typing import Any

import numpy as np
import shapely

from crimescape.arrays import Floats, Ints
from crimescape.geo.raster import Bounds

OSM_CREDIT = "© OpenStreetMap contributors"
# A scale is metres to a pixel. A value that goes by scale is given at each of SCALES.
SCALES = (2.0, 16.0)
FADE = (0.3, 1.0)  # of every fill's opacity
STREET_WIDTH = (3.0, 0.6)
NAME_CLEARANCE = (6.0, 15.0)
LOOK: dict[str, Any] = {
    "scales": SCALES,
    "fade": FADE,
    "streetWidth": STREET_WIDTH,
    "nameClearance": NAME_CLEARANCE,
    "streetColour": "#b4bcc5",
    "mainWidth": 1.7,  # times a side street's
    "outside": "#8894a01f",
    "streetNamesUpTo": 16.0,
    "zoneNamesFrom": 5.0,
    "manyZones": 40,  # more names than this are kept further apart
    "longestName": 36,  # characters
    "straightness": 0.97,  # the least chord over arc under a name
    "nameRepeat": 380,  # pixels
    "alwaysNumbered": 10,  # places; the others wait until they are large enough
    "fewPlaces": 25,  # so few are all numbered, where there is room beside them
    "numberedFrom": 20,  # pixels
    "centredFrom": 11,  # pixels, from which a number beside its place would seem to be on another
    "cornerFrom": 44,  # pixels, from which a number leaves the middle of its place clear
    "cornerInset": 19,  # pixels
}
SMALLEST_VIEW = 400.0  # metres


def at_scale(ends: tuple[float, float], scale: float) -> float:
    return float(np.interp(np.log(scale), np.log(SCALES), ends))


def view_of(shapes: Any, margin: float) -> Bounds:
    """The shapes' bounds, with a margin that is a share of their size."""
    west, south, east, north = shapely.total_bounds(shapes)
    size = max(east - west, north - south)
    extra = max(margin * size, (SMALLEST_VIEW - size) / 2)
    return west - extra, south - extra, east + extra, north + extra


def vertices(shapes: Any) -> tuple[Floats, Ints, Ints]:
    """The points of every ring, line or point; the path of each point; the shape of each path."""
    parts, shape = shapely.get_parts(shapes, return_index=True)
    parts, inner = shapely.get_parts(parts, return_index=True)  # a collection may hold multiparts
    is_polygon = shapely.get_dimensions(parts) == 2
    rings, polygon = shapely.get_rings(parts[is_polygon], return_index=True)
    shape = shape[inner]
    owner = np.concatenate([shape[is_polygon][polygon], shape[~is_polygon]])
    xy, path = shapely.get_coordinates(np.append(rings, parts[~is_polygon]), return_index=True)
    used, path = np.unique(path, return_inverse=True)
    return xy, path, owner[used]


def steps(xy: Floats | Ints, path: Ints) -> list[list[int]]:
    """Each path as its first point and then the step to each next one, in whole numbers."""
    whole = np.rint(xy).astype(np.int64)
    starts = np.flatnonzero(np.diff(path, prepend=-1))
    moves = np.diff(whole, axis=0, prepend=whole[:1])
    moves[starts] = whole[starts]
    flat = moves.ravel().tolist()
    return [flat[start:end] for start, end in pairwise([*(2 * starts).tolist(), len(flat)])]


def number_spots(shapes: Any) -> tuple[Floats, Floats]:
    """Where a number may go: a point on each shape, and a polygon's north-west corner."""
    middles = shapely.get_coordinates(shapely.point_on_surface(shapes))
    are_lines = shapely.get_type_id(shapes) == shapely.GeometryType.LINESTRING
    halfway = shapely.line_interpolate_point(shapes[are_lines], 0.5, normalized=True)
    middles[are_lines] = shapely.get_coordinates(halfway)
    xy, shape = shapely.get_coordinates(shapes, return_index=True)
    order = np.lexsort((xy[:, 0] - xy[:, 1], shape))
    corners = xy[order[np.flatnonzero(np.diff(shape, prepend=-1))]]
    return middles, np.where((shapely.get_dimensions(shapes) == 2)[:, None], corners, middles)
