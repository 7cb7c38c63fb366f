"""Choose the columns that say when an incident happened, ended and was reported."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from crimescape.errors import AmbiguousInputError
from crimescape.sources import vocabulary as v
from crimescape.sources.dates import month_number, read_stamps, read_time_of_day
from crimescape.sources.tables import as_text

Moment = Literal["time", "end_time", "reported"]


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


def moment_of(name: str) -> Moment | None:
    if v.matches(name, v.PERSONAL) or v.matches(name, v.CLERICAL):
        return None
    if v.matches(name, v.ENDED):
        return "end_time"
    return "reported" if v.matches(name, v.REPORTED) else "time"


def choose_time(sample: pl.DataFrame, moment: Moment, source: str) -> TimeColumns | None:
    names = [n for n in sample.columns if not n.startswith("\0") and moment_of(n) == moment]
    dates = {name: detail for name in names if (detail := _detail(sample[name]))}
    parts = _parts(sample, names)
    if parts and (not dates or (parts.day and max(dates.values()) == 1)):
        return _with_clock(sample, names, parts)
    if not dates:
        return None
    # A month is the last resort; then the name counts, and then how fine the values are.
    merit = {n: (detail > 1, _strength(n), detail) for n, detail in dates.items()}
    best = max(merit, key=merit.__getitem__)
    rivals = [
        n for n in merit if merit[n] == merit[best] and not _same_days(sample[n], sample[best])
    ]
    if rivals and moment == "time":
        raise AmbiguousInputError(
            f"{source}: either {best!r} or {rivals[0]!r} could be when incidents happened. "
            "Name it with --time-column."
        )
    chosen = TimeColumns(best)
    return chosen if dates[best] != 2 else _with_clock(sample, names, chosen)


def _strength(name: str) -> tuple[int, bool]:
    place = v.rank(name, v.OCCURRED)
    return (0 if place is None else len(v.OCCURRED) - place), v.matches(name, v.STARTED)


def _best_reading(values: pl.Series) -> pl.DataFrame:
    readings = [read_stamps(values, "mdy"), read_stamps(values, "dmy")]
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


def _same_days(first: pl.Series, second: pl.Series) -> bool:
    same = _best_reading(first.head(200))["day"] == _best_reading(second.head(200))["day"]
    return same.sum() >= 0.9 * same.count()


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
    day = _first_fitting(sample, names, v.DAY, 1, 31)
    return TimeColumns(None, year, month, day) if year and month else None


def find_clock(sample: pl.DataFrame, names: list[str]) -> str | None:
    """The column with the finest times of day."""
    variety = {}
    for name in names:
        if v.matches(name, v.CLOCK) and not v.matches(name, r"zone|elapsed|respon|duration|hours"):
            values = sample[name].drop_nulls().head(500)
            seconds = read_time_of_day(values, hours=v.matches(name, v.HOUR))
            if seconds.count() > 0.6 * len(values) and (seconds > 0).any():
                variety[name] = seconds.n_unique()
    return max(variety, key=variety.__getitem__, default=None)


def _with_clock(sample: pl.DataFrame, names: list[str], day: TimeColumns) -> TimeColumns:
    free = [name for name in names if name not in day.names]
    if not (day.date or day.day) or (clock := find_clock(sample, free)) is None:
        return day
    minute = _first_fitting(sample, free, v.MINUTE, 0, 59) if v.matches(clock, v.HOUR) else None
    return TimeColumns(day.date, day.year, day.month, day.day, clock, minute)
