"""Street segments, from one junction to the next, and the incidents on each."""

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Floats
from crimescape.places.streets import PATHS, Streets

REACH = 50.0  # metres within which an incident belongs to its nearest segment


def split_at_junctions(streets: Streets) -> Streets:
    """Roads only. Pieces of one street that merely meet end to end become one segment."""
    roads = streets.take(~streets.matching(PATHS))
    parts, road = shapely.get_parts(roads.lines, return_index=True)
    if not len(parts):
        return roads
    points, line = shapely.get_coordinates(parts, return_index=True)
    points = points.round(1)
    joined = (line[1:] == line[:-1]) & (points[1:] != points[:-1]).any(axis=1)
    steps = shapely.linestrings(np.stack([points[:-1][joined], points[1:][joined]], axis=1))
    segments = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(steps)))
    middles = shapely.line_interpolate_point(segments, 0.5, normalized=True)
    nearest = shapely.STRtree(parts).query_nearest(middles, all_matches=False)[1]
    return Streets(segments, roads.facts[road[nearest]])


def count_on(segments: Streets, x: Floats, y: Floats, weight: Floats) -> Floats:
    spots = pl.DataFrame({"x": x, "y": y, "weight": weight}).group_by("x", "y").sum()
    spot, segment = shapely.STRtree(segments.lines).query_nearest(
        shapely.points(spots["x"], spots["y"]), REACH, all_matches=False
    )
    return np.bincount(segment, spots["weight"].to_numpy()[spot], len(segments.lines)).astype(float)
