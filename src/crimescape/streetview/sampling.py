"""Points along the streets near places, each with a view to the left and one to the right."""

import numpy as np
import polars as pl
import shapely
from scipy.spatial import cKDTree

from crimescape.arrays import Floats
from crimescape.errors import InputError
from crimescape.geo.bearings import course
from crimescape.geo.projection import LON_LAT, project
from crimescape.places.streets import PATHS, Streets

MOST_POINTS = 1_000_000


def in_metres(rows: pl.DataFrame, crs: str) -> Floats:
    """Rows of x and y from columns `lon` and `lat`."""
    return np.column_stack(project(rows["lon"].to_numpy(), rows["lat"].to_numpy(), LON_LAT, crs))


def in_degrees(points: Floats, crs: str) -> Floats:
    return np.column_stack(project(points[:, 0], points[:, 1], crs, LON_LAT))


def roads_of(streets: Streets) -> np.ndarray:
    """Each stretch of road between junctions, once, however the file split or repeated it."""
    joined = shapely.line_merge(shapely.union_all(streets.lines[~streets.matching(PATHS)]))
    return np.asarray(shapely.get_parts(shapely.normalize(joined)))


def sample_streets(
    roads: np.ndarray, places: Floats, crs: str, *, radius: float, spacing: float
) -> pl.DataFrame:
    """Columns `lon`, `lat` and the road's `heading` (equation 1 of the paper, with its sign).

    A road's points do not depend on the places, so places that overlap share them.
    """
    _, near = shapely.STRtree(roads).query(shapely.points(places), "dwithin", radius)
    roads = roads[np.unique(near)]
    lengths = shapely.length(roads)
    counts = np.round(lengths / spacing).astype(int)
    if counts.sum() > MOST_POINTS:
        raise InputError(
            f"These streets need {counts.sum():,} points, and the limit is {MOST_POINTS:,}. Give "
            "a larger --spacing or fewer places."
        )
    road = np.repeat(np.arange(len(roads)), counts)
    step = np.arange(len(road)) - (counts.cumsum() - counts)[road]
    along = lengths[road] / 2 + (step - (counts[road] - 1) / 2) * spacing

    def at(metres: Floats) -> Floats:
        found = shapely.line_interpolate_point(roads[road], metres.clip(0, lengths[road]))
        return np.asarray(shapely.get_coordinates(found))

    near = cKDTree(places).query(at(along))[0] <= radius
    road, along = road[near], along[near]
    reach = np.minimum(spacing, lengths[road] / 4)  # the ends of a short loop would meet
    heading, _ = course(*(in_degrees(at(along + side * reach), crs) for side in (-1, 1)))
    return _points(in_degrees(at(along), crs), heading)


def sample_photos(
    photos: pl.DataFrame, places: Floats, crs: str, *, radius: float, spacing: float
) -> pl.DataFrame:
    """With no streets, the photos show where the road is and which way it runs."""
    spots = in_metres(photos, crs)
    near = np.flatnonzero(np.isfinite(spots[:, 0]))
    near = near[cKDTree(places).query(spots[near])[0] <= radius]
    kept = near[spaced_out(spots[near], spacing * 0.75)]
    heading = photos["heading"].fill_null(0).to_numpy()
    return _points(photos["lon", "lat"].to_numpy()[kept], heading[kept])


def spaced_out(points: Floats, metres: float, most: int | None = None) -> list[int]:
    """The rows that are over `metres` from every earlier row that was kept."""
    tree, taken = cKDTree(points), np.zeros(len(points), bool)
    kept: list[int] = []
    for row, point in enumerate(points):
        if not taken[row] and len(kept) != most:
            kept.append(row)
            taken[tree.query_ball_point(point, metres)] = True
    return kept


def _points(degrees: Floats, heading: Floats) -> pl.DataFrame:
    points = pl.DataFrame({"lon": degrees[:, 0], "lat": degrees[:, 1], "heading": heading})
    return points.select(
        pl.format("{},{}", pl.col("lat").round(6), pl.col("lon").round(6)).alias("point"),
        pl.all(),
        left=(pl.col("heading") - 90) % 360,
        right=(pl.col("heading") + 90) % 360,
    ).unique("point", keep="first", maintain_order=True)
