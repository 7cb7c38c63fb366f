"""Street lines inferred from the addresses and positions of incidents."""

from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Ints
from crimescape.places.junctions import network
from crimescape.places.spellings import with_one_spelling
from crimescape.places.street_names import Name, parts_of
from crimescape.places.streets import Streets
from crimescape.places.tracing import SPOT, Spots, apart_by_street, trace

INFERRED = "inferred"  # the `source` of these lines
_BLOCK_REACH = 200.0  # metres from a line's middle to the address that gives its hundred-block
_COVERED = 100.0  # the side of the squares around a loaded line in which nothing is inferred
_SQUARE = ["column", "row"]


def unmapped_addresses(loaded: Streets | None, incidents: pl.LazyFrame) -> pl.DataFrame:
    """The addresses that no loaded line is near, summed in squares.

    `incidents` have `street`, `cross_street`, `block`, `x` and `y`.
    """
    addresses = _addresses(incidents)
    if loaded is not None:
        addresses = _away_from(loaded, addresses)
    return with_one_spelling(addresses)


def with_inferred_streets(loaded: Streets | None, unmapped: pl.DataFrame) -> Streets | None:
    """The loaded lines, and inferred ones wherever there are none."""
    inferred = _infer(unmapped)
    if inferred is None or loaded is None:
        return inferred or loaded
    facts = pl.concat([loaded.facts, inferred.facts], how="diagonal_relaxed")
    return Streets(np.concatenate([loaded.lines, inferred.lines]), facts)


def _addresses(incidents: pl.LazyFrame) -> pl.DataFrame:
    """The `rows` of each address in each square, and the sums of their `x` and `y`."""
    # Whole metres add up to the same in any order.
    metres = incidents.drop_nulls(["street", "x", "y"]).with_columns(
        pl.col("x", "y").round().cast(pl.Int64)
    )
    squares = metres.group_by(
        "street", "cross_street", "block", column=pl.col("x") // SPOT, row=pl.col("y") // SPOT
    )
    return squares.agg(pl.sum("x", "y"), rows=pl.len()).collect(engine="streaming")


def _away_from(loaded: Streets, addresses: pl.DataFrame) -> pl.DataFrame:
    x, y, _ = loaded.pieces(_COVERED)
    around = (np.arange(-1, 2)[:, None] + 1j * np.arange(-1, 2)).ravel()
    covered = np.unique(x // _COVERED + 1j * (y // _COVERED))[:, None] + around
    squares = addresses[_SQUARE].to_numpy() * SPOT // _COVERED @ [1, 1j]
    return addresses.filter(pl.Series(~np.isin(squares, covered)))


def _infer(addresses: pl.DataFrame) -> Streets | None:
    # A junction lies on both of its streets, and its block number may belong to either.
    numbered = addresses.with_columns(block=pl.when(pl.col("cross_street").is_null()).then("block"))
    both = pl.concat([numbered, numbered.with_columns(street="cross_street")]).drop_nulls("street")
    if both.is_empty():
        return None
    names = _full_names(both.group_by("street").agg(pl.sum("rows")))
    both = both.filter(pl.col("street").is_in(names.implode()))
    both = both.with_columns(pl.col("street").cast(pl.Enum(names)).to_physical().cast(pl.Int64))
    # One number orders the blocks by their rows, so that `max` finds the commonest.
    ranked_block = pl.col("rows").cast(pl.Int64) * 2**32 + pl.col("block")
    table = (
        both.group_by("street", *_SQUARE)
        .agg(pl.sum("x", "y", "rows"), block=ranked_block.max() % 2**32)
        .sort("street", *_SQUARE)
    )
    if len(table) < 2:
        return None
    x, y, street, block, rows = (
        table[name].to_numpy() for name in ("x", "y", "street", "block", "rows")
    )
    spots = Spots((x + 1j * y) / rows, street, block.astype(float), rows)
    lines, street = trace(spots)
    if not len(lines):
        return None
    lines, street = network(lines, street)
    facts = pl.DataFrame({"name": names.gather(street), "block": _blocks(lines, street, spots)})
    unknown = {"class": pl.lit(None, pl.String), "osm_id": pl.lit(None, pl.String)}
    return Streets(lines, facts.with_columns(**unknown, source=pl.lit(INFERRED)))


def _full_names(streets: pl.DataFrame) -> pl.Series:
    """Without a bare `24th` beside a commoner `N 24th St`, which would be drawn twice."""
    parts = pl.DataFrame(list(map(parts_of, streets["street"])), Name._fields, orient="row")
    is_short = (pl.col("type") == "") & (pl.col("rows") < pl.max("rows").over("core") / 3)
    return streets.hstack(parts).filter(~is_short)["street"].sort()


def _blocks(lines: Any, street: Ints, spots: Spots) -> pl.Series:
    """The hundred-block of the address nearest to each line's middle, on its own street."""
    from scipy.spatial import cKDTree

    numbered = spots.take(np.isfinite(spots.block))
    middles = shapely.get_coordinates(shapely.centroid(lines)) @ [1, 1j]
    nearest = cKDTree(apart_by_street(numbered.at, numbered.street), balanced_tree=False).query(
        apart_by_street(middles, street), distance_upper_bound=_BLOCK_REACH
    )[1]
    return pl.Series(np.append(numbered.block, np.nan)[nearest], nan_to_null=True).cast(pl.Int32)
