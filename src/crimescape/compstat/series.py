"""Daily counts for every pair of area and category, with their totals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from crimescape.arrays import Floats, Ints
from crimescape.workspace.view import ALL


@dataclass(frozen=True)
class Series:
    """`rows` has `place` and `kind` codes, `day`, `known` and `count`.

    `members` says which kinds make up each of `categories`: a kind alone, a group, or all of them.
    """

    rows: pl.DataFrame
    areas: list[str]
    categories: list[str]
    members: Floats

    @classmethod
    def of(
        cls,
        rows: pl.DataFrame,
        areas: list[str],
        kinds: list[str],
        groups: Mapping[str, Sequence[str]],
    ) -> "Series":
        grouped = [np.isin(kinds, names) for names in groups.values()]
        members = np.vstack([np.eye(len(kinds)), *grouped, np.ones(len(kinds))])
        totals = (
            rows.group_by("day", "known", "place", "kind").agg(pl.col("count").sum()).sort("day")
        )
        return cls(totals, [*areas, ALL], [*kinds, *groups, ALL], members)

    def spread(self, rows: pl.DataFrame) -> Floats:
        """Areas by categories: the sums of these rows' `count`."""
        counts = np.zeros((len(self.areas), self.members.shape[1]))
        place, kind, count = (rows[name].to_numpy() for name in ("place", "kind", "count"))
        np.add.at(counts, (place, kind), count)
        counts[-1] = counts.sum(axis=0)
        return np.asarray(counts @ self.members.T)

    def between(self, edges: Sequence[int] | Ints, known_by: int | None = None) -> Floats:
        """Areas by categories by the stretches between these days."""
        low, high = self.rows["day"].search_sorted(
            np.array([edges[0], edges[-1]], np.int32), "left"
        )
        rows = self.rows[low:high]
        rows = rows if known_by is None else rows.filter(pl.col("known") <= known_by)
        place, kind, day, count = (
            each.to_numpy() for each in rows["place", "kind", "day", "count"]
        )
        shape = len(self.areas), self.members.shape[1], len(edges) - 1
        cell = np.ravel_multi_index((place, kind, np.searchsorted(edges, day, "right") - 1), shape)
        counts = np.bincount(cell, count, np.prod(shape)).reshape(shape).astype(float)
        counts[-1] = counts.sum(axis=0)
        return np.asarray(self.members @ counts)
