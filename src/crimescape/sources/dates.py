"""Dates and clock times in the spellings that people and spreadsheets use."""

import re
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from typing import Literal, NamedTuple

import polars as pl

from crimescape.arrays import Floats
from crimescape.sources.tables import as_text, per_value
from crimescape.sources.vocabulary import words

DateOrder = Literal["mdy", "dmy"]
ORDERS: tuple[DateOrder, DateOrder] = ("mdy", "dmy")
EARLIEST_YEAR, LATEST_YEAR = 1901, 2199  # outside these lie placeholders such as 1900-01-01

_MONTH_NAMES = (
    "january enero janeiro janvier januar gennaio januari",
    "february febrero fevereiro fevrier februar febbraio februari",
    "march marzo marco mars marz maart mrz mrt",
    "april abril avril aprile",
    "may mayo maio mai maggio mei",
    "june junio junho juin juni giugno",
    "july julio julho juillet juli luglio",
    "august agosto aout augustus",
    "september septiembre setembro septembre settembre",
    "october octubre outubro octobre oktober ottobre",
    "november noviembre novembro novembre",
    "december diciembre dezembro decembre dezember dicembre",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"
}
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_FILLER = {"st", "nd", "rd", "th", "of", "de", "at", "um", *WEEKDAYS, *(d[:3] for d in WEEKDAYS)}
_TOKEN, _DECIMAL = re.compile(r"\d+|[^\W\d]+"), re.compile(r"\s*-?\d+[.,]\d+\s*")
_YEAR_LAST = re.compile(r"(\d\d?)(\d\d)((?:19|20)\d\d)")  # no month is 19 or 20
_CLOCK_START = r"(?i)[ T_:]\d{1,2}([:h]\d\d|\s?[ap]\.?m)"
_CLOCK = re.compile(
    r"(?P<hour>\d{1,2})(?:[:h.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?)?"
    r"\s*(?:(?P<half>[ap])\.?\s?m\.?|h|hrs|uhr)?\s*(?P<utc>z|utc|gmt)?"
    r"\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?|(?:[ecmp][sd]|ces?|bs)t)?",
)


class Day(NamedTuple):
    date: date
    month_only: bool = False


class Clock(NamedTuple):
    seconds: int
    offset: int | None  # minutes east of UTC, where one is written


def month_number(text: str) -> int | None:
    return _MONTHS.get(words(text))


@lru_cache(maxsize=1 << 16)
def parse_day(text: str, order: DateOrder) -> Day | None:
    """One written date. `order` matters only for all-number dates that end in the year."""
    if len(text) > 40 or _DECIMAL.fullmatch(text):
        return None
    plain = text if text.replace("/", "").replace("-", "").isdecimal() else words(text)
    tokens = [token for token in _TOKEN.findall(plain) if token not in _FILLER]
    numbers = [token for token in tokens if token.isdecimal()]
    named = [_MONTHS.get(token) for token in tokens if not token.isdecimal()]
    if len(numbers) == 1 and (year_last := _YEAR_LAST.fullmatch(numbers[0])):
        numbers = list(year_last.groups())
    elif len(numbers) == 1 and len(numbers[0]) == 8:
        numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
    if len(named) == 1 and named[0] and len(numbers) in {1, 2}:
        if len(numbers[0]) == 4:
            numbers.reverse()
        numbers, order = [str(named[0]), *numbers], "mdy"
    elif named or (len(numbers) == 2 and max(map(len, numbers)) != 4):
        return None
    return _day_from(numbers, order)


def _day_from(numbers: list[str], order: DateOrder) -> Day | None:
    match numbers:
        case [year, month, *rest] if len(year) == 4 and len(rest) <= 1:
            day = "".join(rest)
        case [month, year]:
            day = ""
        case [first, second, year]:
            month, day = (first, second) if order == "mdy" else (second, first)
        case _:
            return None
    if len(year) not in {2, 4} or len(month) > 2 or len(day) > 2:
        return None
    full_year = int(year)
    if len(year) == 2:
        full_year += 2000 if full_year <= date.today().year % 100 + 1 else 1900
    try:
        found = date(full_year, int(month), int(day or 1))
    except ValueError:
        return None
    return Day(found, not day) if EARLIEST_YEAR <= full_year <= LATEST_YEAR else None


def parse_clock(text: str) -> Clock | None:
    match = _CLOCK.fullmatch(text.partition(" - ")[0].strip().lower())  # the start of a span
    if match is None:
        return None
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    seconds = hour * 3600 + minute * 60 + second
    if minute > 59 or second > 59 or seconds > 86400:
        return None
    if match["sign"]:
        minutes = int(match["hours"]) * 60 + int(match["minutes"] or 0)
        return Clock(seconds, minutes if match["sign"] == "+" else -minutes)
    return Clock(seconds, 0 if match["utc"] else None)


def split_stamps(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Written date-times as their date and clock texts. Each half repeats a lot; wholes do not."""
    text = pl.col("text")

    def halves(cut: pl.Expr) -> tuple[pl.Series, pl.Series]:
        found = (
            as_text(values)
            .to_frame("text")
            .lazy()
            .with_columns(cut=cut)
            .select(
                day=text.str.head(pl.col("cut").fill_null(99)).cast(pl.Categorical),
                clock=text.str.slice(pl.col("cut") + 1).cast(pl.Categorical),
            )
        )
        day, clock = found.collect(engine="streaming").get_columns()
        return day, clock

    # A machine writes the clock at one place in every row, which spares searching each.
    cuts = as_text(values.gather_every(len(values) // 1000 + 1)).drop_nulls().str.find(_CLOCK_START)
    if len(values) > 1000 and cuts.unique().to_list() == [len("2024-03-15")]:
        day, clock = halves(pl.lit(cuts[0]))
        days, clocks = (half.unique().drop_nulls().cast(pl.String) for half in (day, clock))
        is_whole_day = days.str.contains(r"^(\d{4}\D\d\d\D\d\d|\d\d\D\d\d\D\d{4})$")
        if is_whole_day.all() and clocks.str.contains(r"^\d\d:\d\d").all():
            return day, clock
    day, clock = halves(text.str.find(_CLOCK_START))
    if all(each.isascii() for each in day.unique().drop_nulls()):
        return day, clock
    # The quick `find` counts bytes, where `head` counts characters.
    return halves(text.str.extract(f"^(.*?){_CLOCK_START}").str.len_chars())


def order_evidence(texts: Iterable[str]) -> dict[DateOrder | Literal["either"], list[str]]:
    """The dates that fit only one order, and those whose meaning depends on it."""
    found: dict[DateOrder | Literal["either"], list[str]] = {"mdy": [], "dmy": [], "either": []}
    for text in texts:
        month_first, day_first = parse_day(text, "mdy"), parse_day(text, "dmy")
        if month_first != day_first:
            found["mdy" if not day_first else "dmy" if not month_first else "either"].append(text)
    return found


def read_stamps(values: pl.Series, order: DateOrder) -> pl.DataFrame:
    """Columns `day`, `seconds` (null with no clock), `offset` and `month_only`."""
    if values.dtype == pl.Struct:
        return _from_halves(values.struct["day"], values.struct["clock"], order)
    if isinstance(values.dtype, pl.Datetime):
        is_utc = values.dtype.time_zone in {"UTC", "Etc/UTC"}
        return _from_datetimes(values.dt.replace_time_zone(None), 0 if is_utc else None)
    if values.dtype == pl.Date:
        return _from_datetimes(values.cast(pl.Datetime), None).with_columns(seconds=_NO_NUMBER)
    return read_stamps(prepare_stamps(values), order)


_NO_NUMBER = pl.lit(None, pl.Int32)
# The ranges of numbers that are dates from 1954 or 1973 on, their unit, and their zero.
_NUMBER_SCALES = (
    (2e4, 8e4, 86400, -25569),  # Excel's days since 1899-12-30
    (1e8, 5e9, 1, 0),
    (1e11, 5e12, 1e-3, 0),
)


_NUMERIC_DAY = r"^(\d{8}|\d{1,4}[-/.]\d\d?[-/.]\d{1,4})[ T_-]+"
_COMPACT_DAY = r"^((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)"
# Spellings that are first put into a commoner one, where most of a column has them.
_RESPELLINGS = (
    (_COMPACT_DAY + r"([0-2]\d)([0-5]\d)([0-5]\d)$", "${1} ${2}:${3}:${4}"),
    (_COMPACT_DAY + r"([0-2]\d)([0-5]\d)$", "${1} ${2}:${3}"),
    (_NUMERIC_DAY + r"(\d\d)\.?(\d\d)\.?(\d\d)(Z?)$", "${1} ${2}:${3}:${4}${5}"),
    (_NUMERIC_DAY + r"(\d\d?)\.?(\d\d)$", "${1} ${2}:${3}"),
    (_NUMERIC_DAY + r"(\d\d?)$", "${1} ${2}:00"),
    (r"^/Date\((\d+)[-+\d]*\)/$", "${1}"),
)


def prepare_stamps(values: pl.Series) -> pl.Series:
    """Turn a column into real date-times, or a struct of date and clock texts."""
    if values.dtype in (pl.Datetime, pl.Date):
        return values
    sample = as_text(values.drop_nulls().head(1000)).str.strip_chars()
    for pattern, respelt in _RESPELLINGS:
        if sample.str.contains(pattern).sum() > len(sample) / 2:
            return prepare_stamps(as_text(values).str.strip_chars().str.replace(pattern, respelt))
    numbers = sample.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).drop_nulls()
    for low, high, unit, zero in _NUMBER_SCALES:
        if numbers.is_between(low, high).sum() > len(sample) / 2:
            text = as_text(values).str.strip_chars().str.replace(",", ".", literal=True)
            number = pl.lit(text.cast(pl.Float64, strict=False))
            seconds = pl.when(number.is_between(low, high)).then((number + zero) * unit).round()
            stamp = pl.from_epoch(seconds.cast(pl.Int64), "s").alias(values.name)
            return pl.select(stamp if zero else stamp.dt.replace_time_zone("UTC")).to_series()
    return pl.DataFrame(split_stamps(values)).to_struct(values.name)


def written_days(prepared: pl.Series) -> list[str]:
    if prepared.dtype != pl.Struct:
        return []
    return sorted(prepared.struct["day"].unique().drop_nulls().to_list())


def _from_datetimes(stamps: pl.Series, offset: int | None) -> pl.DataFrame:
    stamp = pl.when(pl.first().dt.year().is_between(EARLIEST_YEAR, LATEST_YEAR)).then(pl.first())
    return stamps.to_frame().select(
        day=stamp.dt.date(),
        month_only=pl.lit(False),
        seconds=(stamp.dt.epoch("s") % 86400).cast(pl.Int32),
        offset=pl.lit(offset, pl.Int32),
    )


def _from_halves(day: pl.Series, clock: pl.Series, order: DateOrder) -> pl.DataFrame:
    def days(texts: pl.Series) -> pl.Series:
        rows = [parse_day(text, order) or (None, None) for text in texts]
        return pl.DataFrame(
            rows, {"day": pl.Date, "month_only": pl.Boolean}, orient="row"
        ).to_struct()

    stamps = per_value(day, days).struct.unnest().hstack(read_clocks(clock))
    spoilt = pl.lit(clock.is_not_null()) & pl.col("seconds").is_null()
    return stamps.with_columns(day=pl.when(~spoilt).then("day"))


def read_clocks(values: pl.Series) -> pl.DataFrame:
    """Columns `seconds` and `offset` from written clock times."""

    def clocks(texts: pl.Series) -> pl.Series:
        whole_seconds = texts.str.replace(r"(:\d\d:\d\d)[.,]\d+", "${1}")
        if whole_seconds.n_unique() < len(texts):
            return per_value(whole_seconds, clocks)
        rows = [parse_clock(text) or (None, None) for text in texts]
        return pl.DataFrame(
            rows, {"seconds": pl.Int32, "offset": pl.Int32}, orient="row"
        ).to_struct()

    return per_value(values, clocks).struct.unnest()


def read_time_of_day(values: pl.Series, *, hours: bool) -> pl.Series:
    """Seconds since midnight from a column of clock times, `2130`-style numbers, or `hours`."""

    def seconds(texts: pl.Series) -> pl.Series:
        texts = texts.str.strip_chars().str.replace(r"^\d+[-/.]\d+[-/.]\d+[ T]", "")
        texts = texts.str.replace(r"^(\d{2,4}|\d\d?:\d\d) ?(-|to|a) ?[\d:]+$", "${1}")  # a band
        # A spreadsheet may have put a thousands separator into 2130.
        texts = texts.str.replace(r"^([12])[,.\s']([0-9][0-5][0-9])$", "${1}${2}")
        number = texts.cast(pl.Float64, strict=False)
        usable = number.drop_nulls().drop_nans().to_numpy()
        if len(usable) and (usable % 1 == 0).all():
            width = _clock_digits(usable, hours)
            digits = number.cast(pl.Int64, strict=False).cast(pl.String).str.zfill(width)
            spaced = digits.str.replace_all(r"(\d\d)", "${1}:").str.strip_suffix(":")
            texts = spaced.zip_with(spaced.is_not_null(), texts)
        elif len(usable) and usable.max() < 1:  # Excel's fraction of a day
            return (number * 86400).round().cast(pl.Int32, strict=False)
        return read_clocks(texts)["seconds"]

    return per_value(values, seconds)


def _clock_digits(distinct: Floats, named_hours: bool) -> int:
    """Whether whole numbers are HH, HHMM or HHMMSS."""
    if (distinct > 9999).mean() > 0.5:
        return 6
    return 2 if (distinct <= 24).mean() > 0.9 and (named_hours or len(distinct) > 5) else 4
