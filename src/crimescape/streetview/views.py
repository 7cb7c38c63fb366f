"""Choose the photo that best shows each side of each sample point."""

import numpy as np
import polars as pl
from scipy.spatial import cKDTree

from crimescape.geo.bearings import turn
from crimescape.streetview.sampling import in_metres

LEFT, RIGHT, ALONG = "left", "right", "along"
FACING = 45.0  # degrees within which a flat photo counts as a side view
OFF_THE_LINE = 5.0  # metres allowed for GPS error and wide roads, beyond half the spacing


def reach(spacing: float) -> float:
    return spacing / 2 + OFF_THE_LINE


def choose_views(
    points: pl.DataFrame, photos: pl.DataFrame, crs: str, *, spacing: float, side_only: bool
) -> pl.DataFrame:
    """The photos' rows, with `point`, `side` and, for a panorama, the `turn` from its centre.

    A photo serves only its nearest point. There, a panorama or a photo that faces a side is
    best, and then the nearest. A photo along the road is used only where there is neither.
    """
    spots = np.nan_to_num(in_metres(photos, crs), nan=1e12)
    metres, nearest = cKDTree(in_metres(points, crs)).query(
        spots, distance_upper_bound=reach(spacing)
    )
    near = np.isfinite(metres)
    owners = points[nearest[near]]
    found = photos.filter(pl.Series(near)).with_columns(owners["point"], metres=metres[near])
    # A panorama of unknown heading is taken to have the road ahead at its centre.
    assumed = np.where(found["panorama"], owners["heading"], np.nan)
    facing = found["heading"].fill_null(pl.Series(assumed)).to_numpy()
    candidates = [
        found.with_columns(side=pl.lit(side), turn=turn(facing, owners[side].to_numpy()))
        .fill_nan(None)
        .filter(pl.col("panorama") | (pl.col("turn").abs() < FACING))
        for side in (LEFT, RIGHT)
    ]
    if not side_only:
        seen = pl.concat(candidates)["point"].implode()
        others = found.filter(~pl.col("point").is_in(seen))
        candidates.append(others.with_columns(side=pl.lit(ALONG), turn=pl.lit(None, pl.Float64)))
    return (
        pl.concat(candidates)
        .sort("point", "side", ~pl.col("panorama"), "metres", "photo")
        .unique(["point", "side"], keep="first", maintain_order=True)
        .with_columns(turn=pl.when("panorama").then(pl.col("turn").round() % 360))
        .drop("metres")
    )
