"""What the addresses in a place, or the streets in and near it, say about where it is.

Each function gives a row for each `place` that it can describe, with a `label` and the `street`
that the label names.
"""

from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.places.street_names import display_names
from crimescape.places.streets import PATHS, Streets

FEWEST_FOR_A_NAME = 3  # a name that fewer incidents share could point at one of them
NEAR = 400.0  # metres
_LESSER_BLOCK = 0.25  # a block is named if it has this share of the busiest one's incidents
_ANCHOR = 100.0  # the side of the squares in which an address is taken for one point
_IS_JUNCTION = pl.col("cross_street").is_not_null()


def _blocks_of(low: pl.Expr, high: pl.Expr) -> pl.Expr:
    one, several = pl.format("{} block of ", low), pl.format("{}-{} blocks of ", low, high)
    return pl.when(low == high).then(one).otherwise(several).fill_null("") + pl.col("street")


def _heaviest(candidates: pl.DataFrame, *then_by: str) -> pl.DataFrame:
    enough = candidates.filter(pl.col("weight") >= FEWEST_FOR_A_NAME)
    ranked = enough.sort("weight", *then_by, descending=[True, *[False] * len(then_by)])
    return ranked.unique("place", keep="first")


def weighed(addresses: pl.DataFrame) -> pl.DataFrame:
    """`weight` is the `target` incidents, or all `rows` where too few of those share a street."""
    written = pl.coalesce("street", "venue")
    on_a_street = pl.col("target").sum().over("place", written, "cross_street")
    has_enough = (written.is_not_null() & (on_a_street >= FEWEST_FOR_A_NAME)).any().over("place")
    return addresses.with_columns(weight=pl.when(has_enough).then("target").otherwise("rows"))


def by_addresses(addresses: pl.DataFrame) -> pl.DataFrame:
    """The busiest run of blocks or junction. It `is_exact` unless it names a whole street."""
    named, weight = addresses.drop_nulls("street"), pl.col("weight")
    blocks = named.filter(~_IS_JUNCTION).group_by("place", "street", "block").agg(weight.sum())
    is_busy = (weight >= _LESSER_BLOCK * weight.max().over("place", "street")) & (weight > 0)
    low, high = pl.col("low"), pl.col("high")
    streets = (
        blocks.with_columns(busy=pl.when(is_busy).then("block"))
        .group_by("place", "street")
        .agg(weight.sum(), low=pl.min("busy"), high=pl.max("busy"))
        .select("place", "street", weight, label=_blocks_of(low, high), is_exact=low.is_not_null())
    )
    pair = "street", "cross_street"
    junctions = (
        named.filter(_IS_JUNCTION)
        .group_by("place", street=pl.min_horizontal(pair), other=pl.max_horizontal(pair))
        .agg(weight.sum())
        .with_columns(label=pl.format("{} & {}", "street", "other"), is_exact=True)
    )
    best = _heaviest(pl.concat([streets, junctions], how="diagonal"), "label")
    return best.with_columns(is_junction=pl.col("other").is_not_null()).drop("other")


def venues(addresses: pl.DataFrame) -> pl.DataFrame:
    """The busiest kind of place, such as `Shopping Area`, and its `weight`."""
    kinds = addresses.drop_nulls("venue").group_by("place", "venue").agg(pl.sum("weight"))
    return _heaviest(kinds, "venue")


def streets_by_incidents(addresses: pl.DataFrame) -> pl.DataFrame:
    """Every `street` that a place's incidents name often enough, the busiest first."""
    sides = (
        addresses.select("place", "weight", "rows", street=side)
        for side in ("street", "cross_street")
    )
    totals = pl.concat(sides).drop_nulls("street").group_by("place", "street").sum()
    shared = pl.when(pl.col("weight") >= FEWEST_FOR_A_NAME).then("weight").otherwise(0)
    return (
        totals.filter(pl.col("rows") >= FEWEST_FOR_A_NAME)
        .sort(shared, "rows", "street", descending=[True, True, False])
        .select("place", "street")
    )


def _named_lines(streets: Streets, lines: Any) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "street": display_names(streets.facts["name"].gather(lines)),
            "block": streets.blocks().gather(lines),
            "is_path": streets.matching(PATHS)[lines],
        }
    )


def by_lines(shapes: Any, places: Any, streets: Streets) -> pl.DataFrame:
    """Every street in these places: roads before paths, and then the longest first."""
    shape, line = shapely.STRtree(streets.lines).query(shapes[places], "intersects")
    length = shapely.length(shapely.intersection(shapes[places[shape]], streets.lines[line]))
    pieces = _named_lines(streets, line).with_columns(place=places[shape], length=length)
    block = pl.col("block").filter(pl.col("length") >= _LESSER_BLOCK * pl.max("length"))
    return (
        pieces.drop_nulls("street")
        .group_by("place", "street")
        .agg(pl.sum("length"), pl.col("is_path").all(), low=block.min(), high=block.max())
        .sort("is_path", pl.col("length").round(), "street", descending=[False, True, False])
        .select("place", "street", label=_blocks_of(pl.col("low"), pl.col("high")))
    )


def by_nearest_line(centres: Any, places: Any, streets: Streets) -> pl.DataFrame:
    tree = shapely.STRtree(streets.lines)
    centre, line = tree.query_nearest(centres[places], NEAR, all_matches=False)
    return _near(_named_lines(streets, line), places[centre])


def by_nearest_address(centres: Any, places: Any, addresses: pl.DataFrame) -> pl.DataFrame:
    from scipy.spatial import cKDTree

    anchors = (
        addresses.drop_nulls("street")
        .group_by("street", "block", column=pl.col("x") // _ANCHOR, row=pl.col("y") // _ANCHOR)
        .agg(pl.sum("rows"), pl.col("x", "y").median())
        .filter(pl.col("rows") >= FEWEST_FOR_A_NAME)
        .sort("x", "y", "rows", "street", "block")
        .unique(["x", "y"], keep="last", maintain_order=True)
    )
    distance, nearest = cKDTree(anchors["x", "y"].to_numpy()).query(
        shapely.get_coordinates(centres[places]), distance_upper_bound=NEAR
    )
    found = np.isfinite(distance)
    return _near(anchors[nearest[found]], places[found])


def _near(addresses: pl.DataFrame, places: Any) -> pl.DataFrame:
    block = pl.col("block").replace(0, None)  # "Near 0 block" reads as a distance
    label = _blocks_of(block, block)
    return addresses.select("street", place=places, label=label).drop_nulls("label")
