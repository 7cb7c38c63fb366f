"""Find a number along a street, from the places where its other numbers are known to lie."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.places.addresses import BLOCK
from crimescape.places.geocoding.candidates import (
    ELSEWHERE,
    ONE_PLACE,
    ONLY_A_RIVAL,
    metres_to,
    weighted,
)

_RIVAL_MARGIN = 3 * BLOCK  # how far beyond its known numbers another town's street may go
_LONGEST_STEP = 250.0  # metres from one block to the next, in a street that is carried on
_LONGEST_LINK = 600.0
_OVERHANG = 150.0  # from the middle of a street's last block to beyond its junction


def with_runs(sites: pl.DataFrame) -> pl.DataFrame:
    """Number each unbroken `run` of a street. Two towns' High Streets are two runs."""
    sites = sites.with_columns(run=pl.col("key").cast(pl.UInt32))
    for axis in "xyx":
        breaks = (pl.col("run") != pl.col("run").shift()) | (pl.col(axis).diff() > ELSEWHERE)
        sites = sites.sort("run", axis).with_columns(run=breaks.fill_null(True).cum_sum())
    return sites


@dataclass(frozen=True)
class Numbering:
    """`sites` have a street's `key`, a number `at`, `x`, `y`, `weight` and `reach`.

    Queries have `query`, `key`, `at` and `respelt`.
    """

    sites: pl.DataFrame

    def looked_up(self, queries: pl.DataFrame) -> pl.DataFrame:
        return queries.join(self.sites, ["key", "at"])

    @cached_property
    def _anchors(self) -> pl.DataFrame:
        """One position for each number of each run, with the step to it from each neighbour."""
        number, weight = ["run", "key", "at"], pl.col("weight")
        sites = with_runs(self.sites).sort("run", "at", -weight, "x", "y")
        is_near = metres_to(*(pl.first(axis).over(number) for axis in "xy")) <= ONE_PLACE
        return (
            sites.filter(is_near)
            .group_by(number, maintain_order=True)
            .agg(weighted("x", weight), weighted("y", weight), weight.sum())
        )

    def estimated(self, queries: pl.DataFrame, *, gap: float, onward: bool) -> pl.DataFrame:
        """A candidate from each run that lacks the number, and has others around it.

        It lies between neighbours up to `gap` metres apart, or with `onward` a block past the end.
        """
        anchors, at = self._anchors, pl.col("at")
        runs = anchors.group_by("key", "run").agg(
            low=at.min(), high=at.max(), weight=pl.mean("weight")
        )
        around = at.is_between(pl.col("low") - _RIVAL_MARGIN, pl.col("high") + _RIVAL_MARGIN)
        wanted = queries.join(runs, "key").filter(around, pl.col("low") < pl.col("high"))
        wanted = wanted.join(anchors, ["run", "at"], "anti")
        # The anchors on either side; past an end, the last two.
        order, targets = (_along(each) for each in (anchors, wanted))
        inside = wanted.with_columns(at.clip(pl.col("low") + 1, pl.col("high")))
        after = order.searchsorted(_along(inside))
        first, second = (anchors["x", "y"].to_numpy()[each] for each in (after - 1, after))
        span = order[after] - order[after - 1]
        share, apart = (targets - order[after - 1]) / span, np.hypot(*(second - first).T)
        beyond = np.maximum(-share, share - 1) * span
        is_onward = onward & (beyond <= BLOCK + 0.5) & (apart / span * BLOCK <= _LONGEST_STEP)
        is_safe = (apart <= gap) & (span <= 10 * BLOCK) & ((beyond < 0) | is_onward)
        x, y = (first + (second - first) * np.where(is_safe, share, share.clip(0, 1))[:, None]).T
        return wanted.with_columns(x=x, y=y, reach=np.where(is_safe, 0, ONLY_A_RIVAL))

    def links(self, keys: pl.Series) -> tuple[pl.Series, Any]:
        """Straight lines from each block of these streets to the next, and each line's key."""
        anchors = self._anchors.filter(pl.col("key").is_in(keys.implode()))
        points, run = anchors["x", "y"].to_numpy(), anchors["run"].to_numpy()
        length = np.hypot(*np.diff(points, axis=0).T)
        linked = (run[1:] == run[:-1]) & (length > 20) & (length <= _LONGEST_LINK)
        start, end = points[:-1][linked], points[1:][linked]
        onward = (end - start) / length[linked, None] * _OVERHANG
        opens, closes = (~np.roll(np.append(linked, False), by)[:-1][linked] for by in (1, -1))
        ends = [start - onward * opens[:, None], end + onward * closes[:, None]]
        return anchors["key"].gather(np.flatnonzero(linked)), shapely.linestrings(np.stack(ends, 1))


def _along(rows: pl.DataFrame) -> Any:
    """One number that sorts by run, then by house number."""
    return rows["run"].to_numpy().astype(np.int64) * 2**24 + rows["at"].to_numpy()
