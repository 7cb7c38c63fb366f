"""Choose the columns that say when an incident happened, ended and was reported."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Literal

import polars as pl

from crimescape.errors import AmbiguousInputError
from crimescape.sources import vocabulary as v
from crimescape.sources.dates import (
    ORDERS,
    DateOrder,
    month_number,
    prepare_stamps,
    read_stamps,
    read_time_of_day,
)
from crimescape.sources.tables import as_text

Moment = Literal["time", "end_time", "reported"]
Kind = Moment | Literal["responded"]
_DATE_OR_CLOCK_WORD = re.compile(
    r"date|time|stamp|hour|datum|uhrzeit|zeit|stunde|fecha|horario|hora|data|heure|tijd"
    r"|\b(dt|dte|dat|tm|hr|day|ora|uur|of|on|at|de|del|da|do|du)\b| "
)


@dataclass(frozen=True)
class TimeColumns:
    """One moment, as a date column or as year, month and day, with any clock beside it."""

    date: str | None = None
    year: str | None = None
    month: str | None = None
    day: str | None = None
    clock: str | None = None
    minute: str | None = None

    @property
    def names(self) -> list[str]:
        parts = (self.date, self.year, self.month, self.day, self.clock, self.minute)
        return [name for name in parts if name]

    @classmethod
    def from_names(cls, names: list[str]) -> "TimeColumns":
        """A date; a date and a clock; or year, month, day and then any hour and minute."""
        if len(names) > 2:
            return cls(None, *names[:5])
        if len(names) == 2 and v.matches(names[0], v.YEAR) and v.matches(names[1], v.MONTH):
            return cls(None, *names)
        return cls(names[0], clock=names[1] if len(names) > 1 else None)


def moment_of(name: str) -> Kind | None:
    if v.matches(name, v.PERSONAL) or v.matches(name, v.CLERICAL):
        return None
    if v.rank(name, v.RESPONDED) is not None:
        return "responded"
    if v.matches(name, v.ENDED):
        return "end_time"
    return "reported" if v.matches(name, v.REPORTED) else "time"


def _names_of(sample: pl.DataFrame, kind: Kind | None) -> list[str]:
    return [n for n in sample.columns if not n.startswith("\0") and moment_of(n) == kind]


def choose_time(sample: pl.DataFrame, moment: Kind, source: str = "") -> TimeColumns | None:
    names = _names_of(sample, moment)
    dates = {name: detail for name in names if (detail := _detail(sample[name]))}
    parts = _parts(sample, names)
    if parts and (not dates or (parts.day and max(dates.values()) == 1)):
        return _with_clock(sample, names, parts)
    if not dates:
        return None
    # A mostly empty column or a month is the last resort; then the name counts, then the detail.
    fullest = max(sample[name].count() for name in dates)
    merit = {
        n: (sample[n].count() >= fullest / 2, detail > 1, _strength(n), detail)
        for n, detail in dates.items()
    }
    best = max(merit, key=merit.__getitem__)
    rivals = [
        n
        for n in merit
        if n != best and merit[n] == merit[best] and _agreement(sample, n, best) < 0.9
    ]
    if rivals and moment == "time":
        raise AmbiguousInputError(
            f"{source}: either {best!r} or {rivals[0]!r} could be when incidents happened. "
            "Name it with --time-column."
        )
    if dates[best] != 2:
        return TimeColumns(best)
    chosen = _with_clock(sample, names, TimeColumns(best))
    written = _best_reading(sample[best])["seconds"]
    if chosen.clock and (written > 0).any() and len(sample) < 10:
        # A few times on the hour look like dates, but a clock that repeats them adds nothing.
        repeats = (read_time_of_day(sample[chosen.clock], hours=True) == written).all()
        return TimeColumns(best) if repeats else chosen
    if chosen.clock or (written > 0).any():
        return chosen
    timed = (n for n in dates if dates[n] == 3 and merit[n][0] and _same_moment(sample, n, best))
    return next(map(TimeColumns, timed), chosen)


def stand_in(sample: pl.DataFrame, found: Mapping[Moment, TimeColumns]) -> TimeColumns | None:
    """When it was reported or answered, where the file seldom or never says when it happened."""

    def filled(columns: TimeColumns | None) -> int:
        return sample[columns.names[0]].count() if columns else -1

    time = found.get("time")
    # A bare year and month beside a report date are usually that date's own.
    is_period = time and time.month and not time.day and not _strength(time.month)[1]
    happened = 0 if is_period else filled(time)
    if happened >= len(sample) / 2 or (happened > 0 and len(sample) < 20):
        return None
    others = [each for each in (found.get("reported"), choose_time(sample, "responded")) if each]
    fullest = max(map(filled, others), default=0)
    other = next((each for each in others if filled(each) >= fullest / 2), None)
    if other is None or filled(other) <= 2 * happened or (is_period and not other.date):
        return None
    if other.date and not other.clock and _detail(sample[other.date]) == 2:
        return _with_clock(sample, [n for n in sample.columns if not _stem(n)], other)
    return other


def spare_time(sample: pl.DataFrame, chosen: TimeColumns) -> tuple[TimeColumns, DateOrder] | None:
    """Other columns that give the same moment, for the rows in which the chosen date is blank."""
    if (date := chosen.date) is None:
        return None
    names = [name for name in _names_of(sample, moment_of(date)) if name != date]
    twins = [n for n in names if _detail(sample[n]) > 1 and _same_moment(sample, n, date)]
    if not twins:
        return None
    twin = max(twins, key=lambda name: sample[name].count())
    days = _best_reading(sample[date])["day"]
    fits = {order: (read_stamps(sample[twin], order)["day"] == days).sum() for order in ORDERS}
    spare = TimeColumns(twin)
    if _detail(sample[twin]) == 2:
        spare = _with_clock(sample, names, spare)
    return spare, max(fits, key=fits.__getitem__)


def _stem(name: str) -> str:
    """What a name says apart from being a date or a clock: `occur` for `occur_time`."""
    return _DATE_OR_CLOCK_WORD.sub("", v.words(name))


def _same_moment(sample: pl.DataFrame, first: str, second: str) -> bool:
    return _agreement(sample, first, second) >= (0.6 if _stem(first) == _stem(second) else 0.98)


def _strength(name: str) -> tuple[int, int, bool]:
    step, place = v.rank(name, v.RESPONDED), v.rank(name, v.OCCURRED)
    surety = 0 if place is None else len(v.OCCURRED) - place
    return -(step or 0), surety, v.matches(name, v.STARTED)


def _best_reading(values: pl.Series) -> pl.DataFrame:
    prepared = prepare_stamps(values)
    readings = [read_stamps(prepared, order) for order in ORDERS]
    return max(readings, key=lambda stamps: stamps["day"].count())


def _detail(values: pl.Series) -> int:
    """0 for a column that is not dates, 1 for months, 2 for days and 3 for times of day."""
    values = values.drop_nulls()
    values = values.gather_every(len(values) // 200 + 1)
    if not (values.dtype.is_temporal() or v.matches(values.name, v.DATE)):
        # A bare number is a date only if its name says so, and a month only if written in full.
        pattern = (
            r"^\s*(\d{1,4}[-/. ]+(\d{1,2}|\p{L}{3,9})[-/., ]+\d{2,4}|\p{L}{3,9}\.? \d{1,2},? \d{4})"
        )
        if as_text(values).str.contains(pattern).sum() <= len(values) / 2:
            return 0
    if values.is_empty() or values.dtype in (pl.Time, pl.Duration) or values.dtype.is_nested():
        return 0
    stamps = _best_reading(values).drop_nulls("day")
    if len(stamps) < len(values) / 2:
        return 0
    if stamps["month_only"].all():
        return 1
    # Dates stored in UTC show local midnight as one or two fixed clock times.
    clocks = stamps["seconds"].drop_nulls()
    return 3 if clocks.n_unique() > 2 or (clocks % 3600 > 0).any() else 2


def _agreement(sample: pl.DataFrame, first: str, second: str) -> float:
    """The share of rows with both dates in which they are the same day."""
    both = sample.select(pl.col(first).alias("a"), pl.col(second).alias("b")).drop_nulls().head(200)
    days = ([read_stamps(values, order)["day"] for order in ORDERS] for values in both)
    same = max((a == b).sum() for a, b in product(*days))
    return float(same / max(_best_reading(both["a"])["day"].count(), 1))


def _first_fitting(
    sample: pl.DataFrame, names: list[str], pattern: str, low: int, high: int
) -> str | None:
    for name in sorted(names, key=_strength, reverse=True):
        if v.matches(name, pattern) and not v.matches(name, v.WEEKDAY + "|of ?year"):
            values = part_numbers(sample[name].drop_nulls().head(500))
            if values.is_between(low, high).sum() > 0.8 * len(values):
                return name
    return None


def part_numbers(values: pl.Series) -> pl.Series:
    """Years, months, days or minutes as integers. Months may be named."""
    text = as_text(values).str.strip_chars()
    numbers = text.str.replace(r"^(\d)[,. ](\d{3})$", "${1}${2}").cast(pl.Float64, strict=False)
    named = {name: month_number(name) for name in text.filter(numbers.is_null()).unique() if name}
    months = text.replace_strict(named, default=None, return_dtype=pl.Float64) if named else None
    return (numbers if months is None else numbers.fill_null(months)).cast(pl.Int32, strict=False)


def _parts(sample: pl.DataFrame, names: list[str]) -> TimeColumns | None:
    year = _first_fitting(sample, names, v.YEAR, 1901, 2199)
    month = _first_fitting(sample, names, v.MONTH, 1, 12)
    day = _first_fitting(sample, [n for n in names if not v.matches(n, v.CLOCK)], v.DAY, 1, 31)
    if month and day and sample[month].n_unique() > 2 and len(sample) >= 50:
        day = day if (part_numbers(sample[day]) > 7).any() else None  # else it is the weekday
    return TimeColumns(None, year, month, day) if year and month else None


def find_clock(sample: pl.DataFrame, names: list[str]) -> str | None:
    """The column with the finest times of day."""
    variety = {}
    for name in names:
        is_named = v.matches(name, v.CLOCK)
        if v.matches(name, v.NOT_A_CLOCK) or not (is_named or _looks_like_clocks(sample[name])):
            continue
        values = sample[name].drop_nulls().head(500)
        seconds = read_time_of_day(values, hours=v.matches(name, v.HOUR))
        if seconds.count() > 0.6 * len(values) and (seconds > 0).any():
            is_full = sample[name].count() >= len(sample) / 2
            variety[name] = (is_full, is_named, v.matches(name, v.STARTED), seconds.n_unique())
    return max(variety, key=variety.__getitem__, default=None)


def _looks_like_clocks(values: pl.Series) -> bool:
    texts = as_text(values.drop_nulls().head(100))
    written = texts.str.contains(r"(?i)^\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?$")
    return written.sum() > 0.9 * len(texts)


def _with_clock(sample: pl.DataFrame, names: list[str], day: TimeColumns) -> TimeColumns:
    """With the clock that is named like the date, or else one that is not another date's."""
    if not (day.date or day.day):
        return day
    free = [name for name in names if name not in day.names]
    own = _stem(day.date or "")
    others = {_stem(name) for name in free if _detail(sample[name]) == 2} - {own, ""}
    alike = [name for name in free if _stem(name) == own and v.matches(name, v.CLOCK)]
    loose = [name for name in free if _stem(name) not in others and _detail(sample[name]) < 3]
    clock = find_clock(sample, alike) or find_clock(sample, loose)
    if clock is None:
        return day
    minute = _first_fitting(sample, free, v.MINUTE, 0, 59) if v.matches(clock, v.HOUR) else None
    return TimeColumns(day.date, day.year, day.month, day.day, clock, minute)
