"""Streets that the records place at a point, with too little to draw a line."""

import numpy as np
import polars as pl
import shapely

from crimescape.places.descriptions import FEWEST_FOR_A_NAME
from crimescape.places.streets import Streets
from crimescape.places.tracing import apart_by_street

STREET_POINTS = pl.Schema({"name": pl.String(), "x": pl.Float64(), "y": pl.Float64()})
_APART = 300.0  # metres between a point and a line of its name, and the side of a point's square


def street_points(addresses: pl.DataFrame, drawn: Streets | None) -> pl.DataFrame:
    """`name`, `x` and `y`, the busiest first, from `unmapped_addresses`."""
    points = (
        addresses.drop_nulls("street")
        .group_by("column", "row", name="street")
        .agg(pl.sum("x", "y", "rows"))
        .filter(pl.col("rows") >= FEWEST_FOR_A_NAME)
        .with_columns(pl.col("x", "y") / pl.col("rows"))
    )
    if drawn is not None and len(points):
        points = points.filter(pl.Series(_is_off_its_line(points, drawn)))
    return (
        points.sort("rows", "name", "x", "y", descending=[True, False, False, False])
        .filter(pl.struct("name", pl.col("x", "y") // _APART).is_first_distinct())
        .select(*STREET_POINTS)
    )


def _is_off_its_line(points: pl.DataFrame, drawn: Streets) -> np.ndarray:
    from scipy.spatial import cKDTree

    xy, line = shapely.get_coordinates(drawn.lines, return_index=True)
    names = pl.concat([points["name"], drawn.facts["name"].cast(pl.String).fill_null("")])
    own, of_lines = np.split(names.rank("dense").to_numpy().astype(int), [len(points)])
    tree = cKDTree(apart_by_street(xy @ [1, 1j], of_lines[line]), balanced_tree=False)
    at = apart_by_street(points["x", "y"].to_numpy() @ [1, 1j], own)
    return np.asarray(np.isinf(tree.query(at, distance_upper_bound=_APART)[0]))
