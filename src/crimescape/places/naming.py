"""Names by which an officer can find places, such as `500-600 blocks of Richards St`."""

from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Bools, Floats
from crimescape.places import descriptions as said
from crimescape.places.spellings import with_one_spelling
from crimescape.places.street_names import street_keys
from crimescape.places.streets import Streets

# A British census area, such as `Cotswold 007A`, which nobody could find by its code.
CENSUS_CODE = r" \d{3}[A-Z]$"
DISTRICT = " district"  # in place of the code, since many a district has the name of a town
_COMPASS = (
    "east",
    "north-east",
    "north",
    "north-west",
    "west",
    "south-west",
    "south",
    "south-east",
)
_GRID = 512  # squares along each side of the places' extent
_DETAIL = 0.15  # of a place's width: an address within a square of that side is one point
_ADDRESS = ("street", "cross_street", "block")


def addresses_around(shapes: Any, incidents: pl.DataFrame) -> pl.DataFrame:
    """The `rows` and `target` incidents at each address and position in or near the shapes."""
    near = pl.Series(_is_near(shapes, incidents["x"].to_numpy(), incidents["y"].to_numpy()))
    step = max(_DETAIL * np.median(shapely.area(shapes)) ** 0.5, 1)
    rows = incidents.lazy().filter(near).cast({"count": pl.Float64, "target": pl.Float64})
    sites = rows.group_by("zone", *_ADDRESS, column=pl.col("x") // step, row=pl.col("y") // step)
    sums = sites.agg(pl.col("x", "y").median(), pl.sum("target"), rows=pl.sum("count"))
    addresses = with_one_spelling(sums.drop("column", "row").collect())
    # Where numbers never reach 100, as in most of Europe, a hundred-block says nothing.
    has_blocks = (pl.col("block") > 0).sum() > pl.col("block").count() / 2
    return addresses.with_columns(block=pl.when(has_blocks).then("block"))


def _is_near(shapes: Any, x: Floats, y: Floats) -> Bools:
    """A quick first cut, which spares most points an exact test."""
    bounds = shapely.bounds(shapes) + said.NEAR * np.array([-1, -1, 1, 1])
    corner = bounds[:, :2].min(axis=0)
    side = (bounds[:, 2:] - corner).max() / _GRID

    def square(metres: Floats, axis: int) -> Any:
        return (
            (np.nan_to_num(metres - corner[axis], nan=-1) / side + 1).clip(0, _GRID + 2).astype(int)
        )

    west, south, east, north = (square(bounds[:, n], n % 2) + n // 2 for n in range(4))
    edges = np.zeros((_GRID + 4, _GRID + 4), int)
    for column, row, sign in (
        (west, south, 1),
        (east, south, -1),
        (west, north, -1),
        (east, north, 1),
    ):
        np.add.at(edges, (column, row), sign)
    near: Bools = edges.cumsum(axis=0).cumsum(axis=1)[square(x, 0), square(y, 1)] > 0
    return near


def addresses_in(shapes: Any, addresses: pl.DataFrame) -> pl.DataFrame:
    """The addresses again, once for each `place` that holds them."""
    points = shapely.points(addresses["x", "y"].to_numpy())
    place, address = shapely.STRtree(points).query(shapes, "intersects")
    return addresses.select(pl.all().gather(address), place=place)


def label_places(
    shapes: Any, inside: pl.DataFrame, around: pl.DataFrame, streets: Streets | None
) -> pl.DataFrame:
    """Each place's `label`, or null, and a `longer` one that names a second street."""
    inside = said.weighed(inside)
    totals = inside.group_by("place").agg(total=pl.sum("weight"))
    table = pl.DataFrame({"place": np.arange(len(shapes))})
    for facts in (
        said.by_addresses(inside),
        totals,
        said.venues(inside).rename({"weight": "at_venue"}),
    ):
        table = table.join(facts, "place", "left", maintain_order="left")
    others = [said.streets_by_incidents(inside)]
    table = _filled(table, others[0].with_columns(label="street"))
    centres = shapely.centroid(shapes)
    if streets is not None:
        streets = streets.take(streets.facts["name"].is_not_null().to_numpy())
        is_vague = ~table["is_exact"].fill_null(False)
        crossing = said.by_lines(shapes, is_vague.arg_true().to_numpy().astype(int), streets)
        table, others = _filled(table, crossing), [*others, crossing.drop("label")]
    table = table.with_columns(is_outside=pl.col("label").is_null())
    if streets is not None:
        table = _filled(table, said.by_nearest_line(centres, _unlabelled(table), streets))
    if len(places := _unlabelled(table)):
        table = _filled(table, said.by_nearest_address(centres, places, around))
    return _worded(
        table.join(_second_streets(table, others), "place", "left", maintain_order="left")
    )


def _unlabelled(table: pl.DataFrame) -> Any:
    return table.filter(pl.col("label").is_null())["place"].to_numpy()


def _filled(table: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Places that have no label yet take their first from `found`."""
    first = found.unique("place", keep="first").select("place", "street", "label")
    return table.update(first.join(table.drop_nulls("label"), "place", "anti"), "place")


def _second_streets(table: pl.DataFrame, others: list[pl.DataFrame]) -> pl.DataFrame:
    own = table.filter(~pl.col("is_junction").fill_null(False)).select("place", own="street")
    pairs = pl.concat(others).join(own, "place", maintain_order="left")
    keys = (street_keys(pairs[side]) for side in ("street", "own"))
    different = pairs.filter(pl.Series.ne(*keys))
    return different.unique("place", keep="first").select("place", second="street")


def _worded(table: pl.DataFrame) -> pl.DataFrame:
    label, weight = pl.col("label"), pl.col("weight").fill_null(0)
    at_venue = (pl.col("at_venue") > weight).fill_null(False)
    short = (
        pl.when(at_venue)
        .then(pl.format("{} near {}", "venue", label))
        .when("is_outside")
        .then("Near " + label)
        .otherwise(label)
    )
    joint = pl.when(at_venue).then(pl.lit(" and ")).otherwise(pl.lit(" near "))
    longer = (short + joint + pl.col("second")).fill_null(short)
    is_enough = at_venue | (pl.col("is_exact") & (2 * weight >= pl.col("total"))).fill_null(False)
    return table.select(label=pl.when(is_enough).then(short).otherwise(longer), longer=longer)


def unique_names(places: pl.DataFrame) -> pl.Series:
    """From each place's `label`, `longer`, `area`, `x`, `y` and `coordinates`.

    Places of one `list` that would share a name get a second street, then a compass point, and
    then their coordinates.
    """
    label, alike = pl.col("label"), ("list", "label", "area")
    places = places.with_columns(
        label=pl.when(pl.len().over("list", "label") > 1).then("longer").otherwise(label)
    )
    east, north = (pl.col(axis) - pl.col(axis).mean().over(alike) for axis in "xy")
    eighth = (pl.arctan2(north, east) / (np.pi / 4)).round().cast(pl.Int64) % len(_COMPASS)
    places = places.with_columns(side=eighth.replace_strict(dict(enumerate(_COMPASS))))
    side = pl.when(pl.len().over(*alike, "side") == 1).then("side").otherwise("coordinates")
    told_apart = pl.when(pl.len().over(alike) > 1).then(pl.format("{} ({})", label, side))
    where = pl.coalesce(told_apart, label, "coordinates")
    names = places.select(
        "list", name=pl.concat_str(where, "area", separator=", ", ignore_nulls=True)
    )
    # Only places that coincide are still alike.
    copy = pl.int_range(1, pl.len() + 1).over("list", "name")
    numbered = pl.when(copy > 1).then(pl.format("{} ({})", "name", copy)).otherwise("name")
    return names.select(name=numbered).to_series()
