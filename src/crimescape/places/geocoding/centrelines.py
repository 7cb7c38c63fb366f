"""What street lines say about addresses: their ranges of numbers, and where they meet."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.places.addresses import BLOCK
from crimescape.places.geocoding.candidates import ONLY_A_RIVAL
from crimescape.places.geocoding.numbering import with_runs

SIDES = (("left_from", "left_to"), ("right_from", "right_to"))
BLOCKS = ("first_block", "last_block")  # of a line that does not say which way its numbers run
_MOST_BLOCKS = 60  # on one line; a wider range is a placeholder
_TOUCHING = 3.0  # metres
_SHORT_STREET = 400.0  # metres from end to end


@dataclass(frozen=True)
class Centrelines:
    """`facts` has each line's `key`, and any of the columns in `SIDES` and `BLOCKS`."""

    lines: Any
    facts: pl.DataFrame

    @cached_property
    def _path(self) -> tuple[Any, Any, Any, Any]:
        """Every vertex and its distance along all the lines; each line's start and length."""
        points, line = shapely.get_coordinates(self.lines, return_index=True)
        steps = np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T)
        is_first = np.diff(line, prepend=-1) != 0
        along = np.where(is_first, 1.0, steps).cumsum()
        return points, along, along[is_first], shapely.length(self.lines)

    def _placed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add the point at a `share` of the way along each `line`."""
        if rows.is_empty():
            return rows.with_columns(x=0.0, y=0.0)
        points, along, start, length = self._path
        line = rows["line"].to_numpy()
        at = start[line] + length[line] * rows["share"].to_numpy()
        return rows.with_columns(
            x=np.interp(at, along, points[:, 0]), y=np.interp(at, along, points[:, 1])
        )

    @cached_property
    def _ranges(self) -> pl.DataFrame:
        """A row for each block `at` which a side of a line has numbers, from `start` to `end`."""
        facts = self.facts.with_row_index("line").with_columns(length=shapely.length(self.lines))
        absent = {*SIDES[0], *SIDES[1], *BLOCKS} - {*facts.columns}
        facts = facts.with_columns(pl.lit(None, pl.Int32).alias(name) for name in absent)
        line = "line", "key", "length"
        sides = [facts.select(*line, start=a, end=b, is_directed=True) for a, b in SIDES]
        sides = [side.filter(pl.min_horizontal("start", "end") > 0) for side in sides]
        last = pl.col(BLOCKS[1]) + BLOCK - 1
        ranges = pl.concat(
            [*sides, facts.select(*line, start=BLOCKS[0], end=last, is_directed=False)]
        )
        low, high = pl.min_horizontal("start", "end"), pl.max_horizontal("start", "end")
        return (
            ranges.drop_nulls()
            .filter(high - low <= _MOST_BLOCKS * BLOCK)
            .with_columns(low=low, high=high)
            .with_columns(at=pl.int_ranges(low // BLOCK * BLOCK, high + 1, BLOCK, dtype=pl.Int32))
            .explode("at")
        )

    @staticmethod
    def _share(number: pl.Expr) -> pl.Expr:
        start, end = pl.col("start"), pl.col("end")
        is_known = pl.col("is_directed") & (start != end)
        return pl.when(is_known).then((number - start) / (end - start)).otherwise(0.5)

    def block_sites(self) -> pl.DataFrame:
        """The middle of each line's part of each block."""
        low, high = pl.col("low"), pl.col("high")
        first = pl.max_horizontal(low, "at")
        last = pl.min_horizontal(high, pl.col("at") + BLOCK - 1)
        length = pl.col("length") * (last - first + 1) / (high - low + 1)
        rows = self._ranges.with_columns(
            share=self._share((first + last) / 2),
            weight=length,
            reach=pl.when("is_directed").then(length).otherwise("length") / 2,
        )
        return self._placed(rows).select("key", "at", "x", "y", "weight", "reach")

    def addresses(self, queries: pl.DataFrame) -> pl.DataFrame:
        """Where house numbers `at` fall in the ranges, on the side of their own parity."""
        number = pl.col("at")
        ranges = self._ranges.filter("is_directed").rename({"at": "block"})
        is_mixed = pl.col("start") % 2 != pl.col("end") % 2
        found = (
            queries.lazy()
            .with_columns(block=number // BLOCK * BLOCK)
            .join(ranges.lazy(), ["key", "block"])
            .filter(number.is_between("low", "high"), is_mixed | (number % 2 == pl.col("low") % 2))
            # Houses are spread unevenly, so the error grows with the line.
            .select(
                "query", "respelt", "line", share=self._share(number), reach=pl.col("length") / 4
            )
        )
        return self._placed(found.collect(engine="streaming")).with_columns(weight=1.0)

    def whole_streets(self, queries: pl.DataFrame) -> pl.DataFrame:
        """Both ends and the middle of each line. A number `at` is denied by a street's ranges."""
        is_ranged = pl.col("key").is_in(self._ranges["key"].implode())
        lines = self.facts.select("key").with_row_index("line")
        lines = lines.join(queries, "key", "semi").with_columns(share=[0.0, 0.5, 1.0])
        points = self._placed(lines.explode("share")).select("key", "x", "y", weight=1.0)
        return middles(queries.filter(pl.col("at").is_null() | ~is_ranged), points)

    def junctions(self, pairs: pl.DataFrame) -> pl.DataFrame:
        return meetings(self.facts["key"], self.lines, pairs)


def meetings(keys: pl.Series, lines: Any, pairs: pl.DataFrame) -> pl.DataFrame:
    """The `pairs`, with a row for each point where a line of `key` meets one of `other`."""
    one, other = (
        keys.is_in(pairs[name].implode()).fill_null(False).arg_true().to_numpy()
        for name in ("key", "other")
    )
    first, second = shapely.STRtree(lines[other]).query(lines[one], "dwithin", _TOUCHING)
    first, second = one[first], other[second]
    met = pl.DataFrame(
        {"key": keys.gather(first), "other": keys.gather(second), "a": first, "b": second}
    ).join(pairs, ["key", "other"], "semi")
    gaps = shapely.shortest_line(lines[met["a"].to_numpy()], lines[met["b"].to_numpy()])
    x, y = shapely.get_coordinates(gaps)[::2].T
    points = met.select("key", "other").with_columns(x=x.round(1), y=y.round(1)).unique()
    return pairs.join(points, ["key", "other"]).with_columns(weight=1.0, reach=0.0)


def middles(queries: pl.DataFrame, points: pl.DataFrame) -> pl.DataFrame:
    """The middle of each run of a street's points, which is safe only if the run is short."""
    across, up = (pl.max(axis) - pl.min(axis) for axis in "xy")
    is_short = (across**2 + up**2).sqrt() <= _SHORT_STREET
    runs = with_runs(points).group_by("key", "run")
    return queries.join(
        runs.agg(
            pl.mean("x", "y"),
            pl.sum("weight"),
            reach=pl.when(is_short).then(0.0).otherwise(ONLY_A_RIVAL),
        ),
        "key",
    )
