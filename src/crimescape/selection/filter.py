"""The filters of `count` and `export`, which keep whole rows."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import date
from functools import reduce
from typing import Any

import polars as pl

from crimescape.options import Options, as_list
from crimescape.selection.shifts import Shift, Windows, masked_categories, without_masked_times
from crimescape.selection.within import find_places
from crimescape.workspace.coverage import Period
from crimescape.workspace.view import View

_TIMED = (pl.col("precision") == "time").alias("timed")


@dataclass(frozen=True)
class Filter:
    category: str | Sequence[str] = ()
    where: str | Sequence[str] = ()
    within: Any = None
    hours: str | None = None
    weekdays: str | None = None

    @classmethod
    def of(cls, options: Options) -> "Filter":
        """From those of its fields that the options have."""
        names = (each.name for each in fields(cls))
        return cls(**{name: getattr(options, name) for name in names if hasattr(options, name)})

    def apply(
        self,
        view: View,
        rows: pl.LazyFrame,
        columns: Iterable[str],
        period: Period = (date.min, date.max),
    ) -> pl.DataFrame:
        """A shift goes by each row's start time. `period` is the one that the answer is about."""
        shift, places = self.shift, find_places(view, self.within, "--within")
        if not shift.is_everything:
            view.coverage.require_shift(hours=shift.has_hours, period=period)
        if any(place.label is None for place in places):
            view.coverage.require_positions()
        rows = rows.filter(view.where(as_list(self.where)))
        if names := view.named_categories(as_list(self.category)):
            rows = rows.filter(pl.col("category").is_in(names))
        needed = ["x", "y", "area"] * bool(places)
        needed += ["time", "category", "precision"] * (not shift.is_everything)
        table = rows.select(list(dict.fromkeys([*columns, *needed]))).collect()
        if "x" in table.columns and len(table):
            table = view.coverage.with_true_positions(table)
        if places:
            table = table.filter(reduce(operator.or_, (place.holds(table) for place in places)))
        if not shift.is_everything:
            starts = with_clock(view, table).with_columns(end_time=pl.col("time"))
            table = table.filter(pl.Series(shift.share_of(Windows.of(starts)) > 0.5))
        return table.select(list(columns))

    def need_positions(self, view: View) -> bool:
        places = find_places(view, self.within, "--within")
        return any(
            place.label is None or (place.zones and place.zones.by_position) for place in places
        )

    @property
    def shift(self) -> Shift:
        return Shift.parse(self.hours, self.weekdays)

    def describe(self) -> list[str]:
        within = (
            each if isinstance(each, str) else "the given area" for each in as_list(self.within)
        )
        said = [
            *as_list(self.category),
            *as_list(self.where),
            *(f"within {each}" for each in within),
        ]
        return [*said, *filter(None, [str(self.shift)])]


def with_clock(view: View, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `timed`: whether a row has a real time of day, judged by all the stored rows."""
    on_the_hour = view.store.scan().filter(pl.col("time").dt.minute() <= 1)
    masked = masked_categories(on_the_hour.select("time", "category", _TIMED).collect())
    return without_masked_times(view.coverage.with_true_times(rows).with_columns(_TIMED), masked)
