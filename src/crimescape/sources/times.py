"""Local wall-clock times from a table's time columns, once order and zone are settled."""

from collections.abc import Iterable
from datetime import date
from zoneinfo import available_timezones

import polars as pl

from crimescape.errors import AmbiguousInputError, InputError
from crimescape.sources import vocabulary as v
from crimescape.sources.dates import (
    EARLIEST_YEAR,
    LATEST_YEAR,
    ORDERS as ORDERS,
    WEEKDAYS,
    DateOrder,
    order_evidence,
    read_stamps,
    read_time_of_day,
)
from crimescape.sources.tables import as_text, per_value
from crimescape.sources.time_columns import TimeColumns, find_clock, moment_of, part_numbers

AS_WRITTEN = "as-written"
_ROWS_TO_SHOW_A_FIXED_HOUR = 10


def check_timezone(zone: str) -> str:
    """The zone's proper spelling."""
    known = {name.lower(): name for name in [*available_timezones(), AS_WRITTEN]}
    if zone.lower() not in known:
        raise InputError(
            f"--timezone {zone!r} is unknown. Give a zone such as America/New_York, or as-written."
        )
    return known[zone.lower()]


def order_shown_by(texts: Iterable[str], source: str) -> DateOrder | None:
    """The order that the dates themselves prove. A rare typo does not count against it."""
    evidence = order_evidence(texts)
    fewer, more = sorted(ORDERS, key=lambda order: len(evidence[order]))
    if len(evidence[fewer]) > 0.05 * len(evidence[more]):
        raise AmbiguousInputError(
            f"{source} mixes month-first dates ({evidence['mdy'][0]!r}) and day-first dates "
            f"({evidence['dmy'][0]!r}). Export it again with one order, or give --date-order "
            "mdy or dmy to reject the rows that do not fit."
        )
    # One date past the 12th among many that could be either is as likely a typo as proof.
    enough = len(evidence[more]) > 0.02 * len(evidence["either"])
    return more if evidence[more] and enough else None


def order_shown_beside(sample: pl.DataFrame, column: str) -> DateOrder | None:
    """The order under which the dates agree with a weekday or month column."""
    days = {order: read_stamps(sample[column], order)["day"] for order in ORDERS}
    weekdays = {name[:3]: number for number, name in enumerate(WEEKDAYS, 1)}
    for name in sample.columns:
        if name == column or moment_of(name) != moment_of(column):
            continue
        if v.matches(name, v.WEEKDAY):
            text = as_text(sample[name]).str.to_lowercase().str.head(3)
            stated = text.replace_strict(weekdays, default=None, return_dtype=pl.Int8)
            agree = {order: day.dt.weekday() == stated for order, day in days.items()}
        elif v.matches(name, v.MONTH):
            agree = {
                order: day.dt.month() == part_numbers(sample[name]) for order, day in days.items()
            }
        else:
            continue
        fitting = [order for order, same in agree.items() if same.sum() > 0.98 * same.count()]
        if len(fitting) == 1:
            return fitting[0]
    return None


def is_marked_utc(stamps: pl.DataFrame) -> bool:
    """True when clock times are given as UTC, which some publishers write falsely."""
    offsets = stamps["offset"].drop_nulls()
    return bool(len(offsets) and (offsets == 0).all() and (stamps["seconds"] > 0).any())


def has_fixed_hour(stamps: pl.DataFrame) -> bool:
    """Whether stamps marked UTC are dates, whose midnight shows as one hour, or two in a year."""
    if stamps["offset"].count() < _ROWS_TO_SHOW_A_FIXED_HOUR or not is_marked_utc(stamps):
        return False
    seconds = stamps["seconds"].drop_nulls()
    apart = (seconds - seconds[0]).abs()
    return bool(seconds[0] % 1800 == 0 and apart.is_in([0, 3600, 23 * 3600]).all())


def has_utc_clocks(stamps: pl.DataFrame) -> bool:
    """Whether stamps marked UTC surely hold times of day."""
    return is_marked_utc(stamps) and stamps["seconds"].head(1000).drop_nulls().n_unique() > 2


def needs_zone(stamps: pl.DataFrame) -> bool:
    """Midnight in the Americas falls on the same day in UTC, so those dates need no zone."""
    if not is_marked_utc(stamps):
        return False
    return not (has_fixed_hour(stamps) and (stamps["seconds"] <= 10 * 3600).all())


def hour_column_agrees(sample: pl.DataFrame, column: str, order: DateOrder) -> bool:
    """Whether a plain hour column repeats the written hours, which shows them to be local."""
    beside = [
        n for n in sample.columns if v.matches(n, v.HOUR) and moment_of(n) == moment_of(column)
    ]
    if (hours := find_clock(sample, beside)) is None:
        return False
    written = read_stamps(sample[column], order)["seconds"] // 3600
    same = written == read_time_of_day(sample[hours], hours=True) // 3600
    return same.sum() > 0.98 * same.count()


def stamps_of(rows: pl.DataFrame, columns: TimeColumns, order: DateOrder) -> pl.DataFrame:
    """`read_stamps` of the date column, or the same from year, month and day."""
    if columns.date:
        return read_stamps(rows[columns.date], order)
    year, month, day = (
        pl.lit(per_value(rows[name], part_numbers)).cast(pl.Int64) if name else pl.lit(1)
        for name in (columns.year, columns.month, columns.day)
    )
    plausible = (
        year.is_between(EARLIEST_YEAR, LATEST_YEAR)
        & month.is_between(1, 12)
        & day.is_between(1, 31)
    )
    digits = pl.select(pl.when(plausible).then(year * 10000 + month * 100 + day)).to_series()
    days = per_value(digits, lambda text: text.str.to_date("%Y%m%d", strict=False))
    nothing = pl.lit(None, pl.Int32)
    return days.to_frame("day").with_columns(
        month_only=pl.lit(columns.day is None), seconds=nothing, offset=nothing
    )


def local_times(
    rows: pl.DataFrame,
    columns: TimeColumns,
    stamps: pl.DataFrame,
    zone: str | None,
    *,
    timed: bool = False,
) -> pl.DataFrame:
    """Columns `time` and `precision`, which is `time`, `day` or `month`.

    `timed` says that the date column is known to hold times of day, whatever these rows suggest.
    """
    seconds, nothing = pl.col("seconds"), pl.lit(None, pl.Int32)
    if not (timed or (stamps["seconds"] > 0).any()):
        # A column of midnights holds dates, and no zone may move those to the evening before.
        stamps = stamps.with_columns(seconds=nothing, offset=nothing)
    time = _at(pl.col("day"), seconds)
    is_dated = not timed and has_fixed_hour(stamps)
    if zone not in {None, AS_WRITTEN} and stamps["offset"].count():
        utc = (time - pl.duration(minutes="offset")).dt.replace_time_zone("UTC")
        time = utc.dt.convert_time_zone(str(zone)).dt.replace_time_zone(None).fill_null(time)
        if is_dated:  # a publisher that ignores summer time puts midnight an hour out
            time += pl.duration(hours=1)
    if is_dated:
        time, seconds = time.dt.truncate("1d"), nothing
    if columns.clock:
        clock = read_time_of_day(rows[columns.clock], hours=v.matches(columns.clock, v.HOUR))
        if columns.minute:
            minutes = per_value(rows[columns.minute], part_numbers)
            clock = clock // 3600 * 3600 + (minutes * minutes.is_between(0, 59)).fill_null(0) * 60
        seconds = pl.lit(clock)
        time = _at(time.dt.date(), seconds)
    precision = (
        pl.when("month_only").then(pl.lit("month", PRECISION))
        .when(seconds.is_null()).then(pl.lit("day", PRECISION))
        .otherwise(pl.lit("time", PRECISION))
    )  # fmt: skip
    return stamps.select(time=time, precision=precision)


PRECISION = pl.Enum(["time", "day", "month"])


def _at(day: pl.Expr, seconds: pl.Expr) -> pl.Expr:
    microseconds = (day.cast(pl.Int64) * 86400 + seconds.fill_null(0)) * 1_000_000
    return microseconds.cast(pl.Datetime("us"))


def parse_date(value: str | date, option: str) -> date:
    """A date that the user gave as an option."""
    try:
        found = date.fromisoformat(value.isoformat()[:10] if isinstance(value, date) else value)
    except ValueError:
        raise InputError(f"{option} {value!r} is not a date. Write it as YYYY-MM-DD.") from None
    if not EARLIEST_YEAR <= found.year <= LATEST_YEAR:
        raise InputError(f"{option} {found} must be from {EARLIEST_YEAR} to {LATEST_YEAR}.")
    return found
