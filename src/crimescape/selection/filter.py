"""The one filter: by offence, condition, place, zone, date, hour and weekday."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import reduce

import polars as pl

from crimescape.errors import InputError, listing
from crimescape.importing.options import Polygons
from crimescape.options import Options, as_list
from crimescape.selection.shifts import (
    TIME_OF_WEEK,
    Shift,
    masked_categories,
    without_masked_times,
)
from crimescape.selection.within import find_places
from crimescape.sources.where import Condition, keys_of
from crimescape.workspace.coverage import Coverage, Period
from crimescape.workspace.view import View

TIMED = (pl.col("precision") == "time").alias("timed")
ZONE_LEVELS = ("zone", "subzone")
Labels = Callable[[str], pl.Series]  # the distinct values of a text column


@dataclass(frozen=True)
class Filter:
    """Each part goes by a row's start time, so that counts are whole. `end` is exclusive.

    `zone` and `subzone` are for rows that have those columns already, as the dashboard's do.
    """

    category: Sequence[str] = ()
    where: Sequence[str] = ()
    within: Polygons | None = ()
    hours: str | None = None
    weekdays: str | None = None
    start: date | None = None
    end: date | None = None
    zone: Sequence[str] = ()
    subzone: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("category", "where", "within", *ZONE_LEVELS):  # tuples can key a cache
            object.__setattr__(self, name, tuple(as_list(getattr(self, name))))
        if self.start and self.end and self.start >= self.end:
            raise InputError(f"--from {self.start} must come before --to {self.end}.")

    @classmethod
    def of(cls, options: Options) -> "Filter":
        """Without dates, to which each analysis gives its own meaning."""
        names = ("category", "where", "within", "hours", "weekdays")
        return cls(**{name: getattr(options, name) for name in names if hasattr(options, name)})

    @property
    def shift(self) -> Shift:
        return Shift.parse(self.hours, self.weekdays)

    @property
    def period(self) -> Period:
        return self.start or date.min, self.end or date.max

    def during(self, start: date | None, end: date | None = None) -> "Filter":
        return replace(self, start=start, end=end)

    def in_every_zone(self) -> "Filter":
        return replace(self, zone=(), subzone=())

    def in_whole_units(self, coverage: Coverage) -> "Filter":
        """Monthly or weekly records cannot be cut, so the dates widen to take each unit whole."""
        unit_of = coverage.dates.unit_of
        return self.during(
            self.start and unit_of(self.start)[0], self.end and unit_of(self.end - timedelta(1))[1]
        )

    def date_tests(self, column: str = "time") -> list[pl.Expr]:
        ends = ((operator.ge, self.start), (operator.lt, self.end))
        return [compare(pl.col(column), day) for compare, day in ends if day]

    def label_tests(self, view: View, labels: Labels | None = None) -> list[pl.Expr]:
        """For the offences, conditions and zones.

        Live rows bring their own `labels`. Among stored ones, a condition must match something.
        """
        tests = []
        if names := view.named_categories(self.category):
            tests.append(pl.col("category").is_in(names))
        for level in ZONE_LEVELS:
            if labels and getattr(self, level):
                tests.append(pl.col(level).is_in(self.zones_named(level, labels)))
        return tests + [_meets(Condition.parse(text), view, labels) for text in self.where]

    def zones_named(self, level: str, labels: Labels) -> list[str]:
        """As the rows spell them."""
        wanted, names = list(getattr(self, level)), labels(level).to_list()
        known = dict(zip(keys_of(names), names, strict=True))
        if not set(keys := keys_of(wanted)) <= set(known):
            raise InputError(
                f"--{level} {listing(wanted)} matches nothing. There are {listing(known.values())}."
            )
        return [known[key] for key in keys]

    def shift_tests(self, view: View, period: Period | None = None) -> list[pl.Expr]:
        """For rows with `TIME_OF_WEEK`. `period` is the one that the answer is about."""
        if (shift := self.shift).is_everything:
            return []
        view.coverage.require_shift(hours=shift.has_hours, period=period or self.period)
        return shift.tests()

    def apply(
        self, view: View, rows: pl.LazyFrame, columns: Iterable[str], period: Period | None = None
    ) -> pl.DataFrame:
        """These columns of the stored rows that pass."""
        places = find_places(view, self.within, "--within")
        in_shift = self.shift_tests(view, period)
        if any(place.label is None for place in places):
            view.coverage.require_positions()
        needed = ["x", "y", "area"] * bool(places)
        needed += ["time", "category", "precision"] * bool(in_shift)
        rows = rows.filter(True, *self.date_tests(), *self.label_tests(view))
        table = rows.select(list(dict.fromkeys([*columns, *needed]))).collect()
        if "x" in table.columns and len(table):
            table = view.coverage.with_true_positions(table)
        if places:
            table = table.filter(reduce(operator.or_, (place.holds(table) for place in places)))
        if in_shift:
            times = with_clock(view, table).select(**TIME_OF_WEEK)
            table = table.filter(times.select(pl.all_horizontal(in_shift)).to_series())
        return table.select(list(columns))

    def need_positions(self, view: View) -> bool:
        places = find_places(view, self.within, "--within")
        return any(
            place.label is None or (place.zones and place.zones.by_position) for place in places
        )

    def describe(self) -> list[str]:
        places = (
            f"within {each if isinstance(each, str) else 'the given area'}"
            for each in as_list(self.within)
        )
        return [*self.category, *self.where, *places, *filter(None, [str(self.shift)])]


def _meets(condition: Condition, view: View, labels: Labels | None) -> pl.Expr:
    def stored(column: str) -> pl.Series:
        return (
            view.store.scan().select(pl.col(column).unique().drop_nulls().sort()).collect()[column]
        )

    column = view.column(condition.column, "--where")
    kind = view.store.schema[column]
    if is_text := kind == pl.String:
        test = condition.among(column, (labels or stored)(column))
    else:
        test = condition.test(pl.col(column), kind)
    if labels or view.store.scan().select(test.any()).collect().item():
        return test
    values = stored(column)
    is_listed = is_text or values.is_empty()
    has = listing(values) if is_listed else f"values from {values[0]} to {values[-1]}"
    raise InputError(f"--where {str(condition)!r} matches nothing. The column has {has}.")


def with_clock(view: View, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `timed`: whether a row has a real time of day, judged by all the stored rows."""
    on_the_hour = view.store.scan().filter(pl.col("time").dt.minute() <= 1)
    masked = masked_categories(on_the_hour.select("time", "category", TIMED).collect())
    return without_masked_times(view.coverage.with_true_times(rows).with_columns(TIMED), masked)
