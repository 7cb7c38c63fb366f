"""What a dashboard or an API call asks to see."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import polars as pl

from crimescape.app.live.snapshot import NO_CLOCK, Snapshot
from crimescape.errors import InputError, listing
from crimescape.selection.shifts import Shift
from crimescape.sources.where import Condition, keys_of
from crimescape.workspace.coverage import day_number


@dataclass(frozen=True)
class Filter:
    """`end` is exclusive. Counts go by each incident's start time, so they are whole."""

    start: date | None = None
    end: date | None = None
    category: tuple[str, ...] = ()
    hours: str | None = None
    weekdays: str | None = None
    zone: tuple[str, ...] = ()
    subzone: tuple[str, ...] = ()
    where: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.start and self.end and self.start >= self.end:
            raise InputError("The first date must come before the second, which is exclusive.")

    @property
    def has_hours(self) -> bool:
        return Shift.parse(self.hours, None).has_hours

    def in_whole_units(self, snapshot: Snapshot) -> "Filter":
        """Monthly or weekly records cannot be cut, so the dates widen to take each unit whole."""
        if snapshot.coverage is None or snapshot.coverage.resolution == "day":
            return self
        unit_of = snapshot.coverage.dates.unit_of
        return replace(
            self,
            start=self.start and unit_of(self.start)[0],
            end=self.end and unit_of(self.end - timedelta(1))[1],
        )

    def in_dates(self) -> pl.Expr:
        low = pl.col("day") >= day_number(self.start) if self.start else pl.lit(True)
        return low & (pl.col("day") < day_number(self.end)) if self.end else low

    def apart_from_dates(self, snapshot: Snapshot) -> list[pl.Expr]:
        shift = Shift.parse(self.hours, self.weekdays)
        if snapshot.coverage and not shift.is_everything:
            period = self.start or date.min, self.end or date.max
            snapshot.coverage.require_shift(hours=shift.has_hours, period=period)
        tests = _in_shift(shift)
        if names := snapshot.view.named_categories(self.category):
            tests.append(pl.col("category").is_in(names))
        for level, wanted in (("zone", self.zone), ("subzone", self.subzone)):
            if wanted:
                tests.append(pl.col(level).is_in(zones_named(snapshot, level, wanted)))
        for condition in map(Condition.parse, self.where):
            column = snapshot.view.column(condition.column, "where")
            if column not in snapshot.rows.columns:
                raise InputError(f"where: the dashboard cannot filter on {column!r}.")
            kind = snapshot.rows.schema[column]
            is_text = kind == pl.Categorical
            tests.append(
                condition.among(column, snapshot.distinct(column))
                if is_text
                else condition.test(pl.col(column), kind)
            )
        return tests or [pl.lit(True)]


def zones_named(snapshot: Snapshot, level: str, wanted: tuple[str, ...]) -> list[str]:
    zones = snapshot.levels.get(level)
    labels = [
        *(zones.labels if zones else ()),
        *(snapshot.distinct(level) if level in snapshot.levels else ()),
    ]
    known = dict(zip(keys_of(labels), labels, strict=True))
    if not set(keys := keys_of(list(wanted))) <= set(known):
        raise InputError(
            f"{level} {listing(wanted)} matches nothing. There are {listing(known.values())}."
        )
    return [known[key] for key in keys]


def _in_shift(shift: Shift) -> list[pl.Expr]:
    if not shift.has_hours:
        return [] if shift.is_everything else [pl.col("weekday").is_in(shift.weekdays)]
    minute = pl.col("minute")
    since = (minute + (10080 - round(shift.start * 60))) % 10080
    return [
        minute != NO_CLOCK,
        since % 1440 < round(shift.length * 60),
        (since // 1440).is_in(shift.weekdays),
    ]
