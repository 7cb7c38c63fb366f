"""Positions that are not places: a geocoder's fallback points, and the centres of areas."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from crimescape.arrays import Floats

SAMPLE = 250_000  # rows; a point too rare to show among them is too rare to be a hot spot
_FEWEST = 8  # rows at a point
_MEETING = 3  # the most areas or streets that usually meet at a junction
_NEIGHBOURS = 60
_BLOCK, _DISTRICT = 150, 500  # metres between neighbouring points
_POINT = ["x", "y"]
Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)


@dataclass(frozen=True)
class Positions:
    """What the `located` of these `rows` say about their positions. Nothing is read until asked."""

    rows: pl.LazyFrame
    located: int

    @cached_property
    def sample(self) -> pl.DataFrame:
        """Located rows, evenly spaced."""
        rows = self.rows.filter(pl.col("x").is_not_null(), pl.col("count") != 0)
        columns = rows.select(*_POINT, "area", "street", day=pl.col("time").cast(pl.Date))
        return columns.gather_every(self.located // SAMPLE + 1).collect(engine="streaming")

    @cached_property
    def _points(self) -> pl.DataFrame:
        """Each distinct position's `rows`, and how many `areas` and `streets` they name."""
        names = {f"{label}s": pl.col(label).drop_nulls().n_unique() for label in ("area", "street")}
        hashed = self.sample.with_columns(
            pl.when(pl.col(label).is_not_null()).then(pl.col(label).hash()).alias(label)
            for label in ("area", "street")
        )
        points = hashed.group_by(_POINT).agg(pl.col("area").min(), rows=pl.len(), **names)
        return points.sort(_POINT)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import cKDTree

        return cKDTree(self._points[_POINT].to_numpy(), balanced_tree=False)

    @cached_property
    def fallback_points(self) -> pl.DataFrame:
        """The `x` and `y` of points whose rows come from all over."""
        is_mixed = (pl.col("areas") > 1) | (pl.col("streets") > _MEETING + 1)
        shared = self._points.filter(pl.col("rows") >= _FEWEST, is_mixed).select(_POINT)
        rows = self.sample.join(shared, _POINT, "semi")
        # At a real address, nearly all the rows agree.
        doubted = pl.concat(
            rows.drop_nulls(label)
            .group_by(*_POINT, label)
            .len()
            .group_by(_POINT)
            .agg(top=pl.max("len"), every=pl.sum("len"))
            .filter(pl.col("top") < 0.8 * pl.col("every"))
            .select(_POINT)
            for label in ("area", "street")
        )
        groups = rows.join(doubted, _POINT, "semi").partition_by(_POINT, as_dict=True)
        by_area = [point for point, here in groups.items() if self._has_far_areas(point, here)]
        if len(by_area) > _MEETING and not self._areas_are_places():
            by_area = []
        by_street = [point for point, here in groups.items() if self._has_many_streets(point, here)]
        found = sorted({*by_area, *by_street})
        return pl.DataFrame(found, dict.fromkeys(_POINT, pl.Float64), orient="row")

    def _around(self, point: tuple[Any, ...]) -> pl.DataFrame:
        nearest = self._tree.query(point, np.arange(2, _NEIGHBOURS + 2))[1]
        return self._points[np.asarray(nearest[nearest < len(self._points)])]

    @cached_property
    def _area_sizes(self) -> dict[int, int]:
        """The number of distinct positions in each area."""
        return dict(self._points.drop_nulls("area").group_by("area").len().rows())

    def _has_far_areas(self, point: tuple[Any, ...], here: pl.DataFrame) -> bool:
        """Its areas do not reach it, or are more than could meet at a junction."""
        counts = here["area"].drop_nulls().hash().value_counts(sort=True)
        areas, rows = counts["area"].to_list(), counts["count"].to_numpy()
        if len(areas) < 2 or rows[0] >= 0.8 * rows.sum():
            return False
        streets = here["street"].drop_nulls()
        if (
            len(areas) <= _MEETING
            and streets.unique_counts().to_numpy().max(initial=0) > len(here) / 2
        ):
            return False  # one address, whose area is often miscoded
        near, sizes = set(self._around(point)["area"]), self._area_sizes
        is_far = np.array([area not in near and sizes.get(area, 0) > 2 for area in areas])
        if rows[is_far].sum() >= max(0.2 * rows.sum(), 4):
            return True
        # Four beats may share a corner, but four quarters of a city share only its centre.
        is_wide = len(areas) > 6 or 2 * sum(sizes.get(a, 0) for a in areas) > sum(sizes.values())
        return bool(is_wide and rows[_MEETING:].sum() >= max(0.04 * rows.sum(), 3))

    def _areas_are_places(self) -> bool:
        """A column of units or agencies that overlap says nothing about where a row belongs."""
        some = self._points.gather_every(len(self._points) // 2000 + 1)
        nearest = self._tree.query(some[_POINT].to_numpy(), 2)[1][:, 1]
        agree = some["area"] == self._points["area"].gather(nearest)
        return bool(agree.sum() > agree.count() / 2)

    def _has_many_streets(self, point: tuple[Any, ...], here: pl.DataFrame) -> bool:
        # A junction is written either way round, or as one of its streets.
        parts = here["street"].drop_nulls().str.to_lowercase().str.replace_all(r"&| and | at ", "/")
        streets = parts.str.split("/").list.eval(pl.element().str.strip_chars()).list.min()
        rows = streets.value_counts(sort=True)["count"].to_numpy()
        if rows[_MEETING:].sum() < max(0.25 * rows.sum(), 4):
            return False
        # Where positions are rounded, every point stands for a few streets.
        around = self._around(point)["streets"].to_numpy()
        usual, high = np.quantile(around, [0.75, 0.97]) if len(around) else (0, 0)
        return bool(len(rows) >= max(_MEETING + 2, 3 * usual, 2 * high + 1))

    def without_fallback_points(self, rows: Frame) -> Frame:
        if self.fallback_points.is_empty():
            return rows
        return rows.with_columns(
            pl.when(~self._is_fallback).then(axis).alias(axis) for axis in "xy"
        )

    @property
    def _is_fallback(self) -> pl.Expr:
        points = self.fallback_points.to_struct().implode()
        return pl.struct(_POINT).is_in(points).fill_null(False)

    @cached_property
    def fallback_totals(self) -> pl.DataFrame:
        """The `incidents` at fallback points, by `day`."""
        rows = self.rows.clear() if self.fallback_points.is_empty() else self.rows
        at = rows.join(self.fallback_points.lazy(), _POINT, "semi")
        days = at.group_by(day=pl.col("time").cast(pl.Date))
        return days.agg(incidents=pl.col("count").abs().sum()).collect(engine="streaming")

    @cached_property
    def centres(self) -> int:
        """How many points there are, if they stand for whole areas; otherwise zero."""
        points = self._points
        busy = points.filter(pl.col("rows") >= 3)
        total = int(points["rows"].sum())
        if (
            len(points) < 2
            or total < max(100, 5 * len(points))
            or busy["rows"].sum() < 0.95 * total
        ):
            return 0
        spacing = np.median(self._tree.query(busy[_POINT].to_numpy(), 2)[0][:, 1])
        named = points.drop_nulls("area").group_by("area").agg(pl.max("rows"))
        if len(named) > 1 and named["rows"].sum() >= 0.9 * total:
            return len(points) * bool(spacing > _BLOCK)
        is_sparse = len(points) >= 5 and total >= 30 * len(points) and spacing > _DISTRICT
        return len(points) * bool(is_sparse)


def cells_of(x: Floats, y: Floats, side: float) -> Any:
    """A number from zero for the square that holds each point."""
    keys = (x // side).astype(np.int64) * 2**32 + (y // side).astype(np.int64)
    return np.unique(keys, return_inverse=True)[1]
