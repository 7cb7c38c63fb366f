"""The date of each row in a table of counts or of other numbers by period."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from crimescape.errors import AmbiguousInputError, InputError, listing
from crimescape.sources import vocabulary as v
from crimescape.sources.dates import order_evidence, prepare_stamps, read_stamps, written_days
from crimescape.sources.numbers import read_numbers
from crimescape.sources.tables import ROW, Table, as_text, clean_text, per_value
from crimescape.sources.time_columns import TimeColumns
from crimescape.sources.times import ORDERS, order_shown_by, stamps_of

TOTAL = r"^(all|(grand |city |sub ?)?totals?|city ?wide|all (areas|districts|crimes?|offen[cs]es))$"
_WEEK = r"week|\bwk\b|semana|semaine|woche|settimana"
_PERIOD = f"period|zeitraum|^ds$|{_WEEK}|{v.MONTH}|{v.DATE}"
_CALENDAR = f"^({v.YEAR}|{v.MONTH}|{_WEEK}|quarter|day|weekday)( ?(number|num|no|name))?$"
_ISO_WEEK = r"(?i)^(\d{4})[- ]?W(\d\d?)$"


@dataclass(frozen=True)
class Dated:
    """`rows` has the table's other columns as text, and `numbers` their rows in a spreadsheet."""

    name: str
    column: str
    days: pl.Series
    rows: pl.DataFrame
    numbers: pl.Series

    def read_numbers(self, column: str) -> pl.Series:
        """Null for a blank. Any other text that is not a number is an error."""
        values = read_numbers(self.rows[column])[0]
        self.refuse(values.is_null() & self.rows[column].is_not_null(), column, "is not a number")
        return values

    def is_numeric(self, column: str) -> bool:
        sample = spread_sample(self.rows[column].drop_nulls())
        return read_numbers(sample)[0].count() > len(sample) / 2

    def refuse(self, wrong: pl.Series, column: str, why: str) -> None:
        if wrong.any():
            row = wrong.arg_true()[0]
            raise InputError(
                f"{self.name}, row {self.numbers[row]}: {self.rows[column][row]!r} in column "
                f"{column!r} {why}. Correct it, or leave the cell empty."
            )


def read_dated(table: Table, named: str | None, date_order: str | None) -> Dated:
    """`named` is the date's column, or YEAR+MONTH or YEAR+WEEK. Footnotes and totals are left."""
    whole = table.frame.collect()
    if whole.is_empty():
        raise InputError(f"{table.name} has no rows. Export it again.")
    rows = pl.DataFrame([as_text(whole[name]) for name in table.columns])
    rows = rows.select(clean_text(pl.all()))
    parts = [table.require(part, "--time-column") for part in named.split("+")] if named else None
    parts = parts or _date_columns(rows, table.name)
    days = _days(rows, parts, date_order, table.name)
    is_remark = rows.select(
        pl.any_horizontal(pl.all().str.to_lowercase().str.contains(TOTAL))
        | (pl.sum_horizontal(pl.all().is_not_null()) < min(2, rows.width))
    ).to_series()
    kept = days.is_not_null() | ~is_remark.fill_null(False)
    days, rows, numbers = days.filter(kept), rows.filter(kept), whole[ROW].filter(kept)
    if days.has_nulls():
        row = days.is_null().arg_true()[0]
        raise InputError(
            f"{table.name}, row {numbers[row]}: {rows[parts[-1]][row] or ''!r} in column "
            f"{parts[-1]!r} is not a date. Write it as YYYY-MM-DD, or remove the row."
        )
    others = [
        name
        for name in rows.columns
        if name not in parts and not v.matches(name, _CALENDAR) and rows[name].count()
    ]
    return Dated(table.name, "+".join(parts), days, rows.select(others), numbers)


def spread_sample(values: pl.Series) -> pl.Series:
    return values.gather_every(len(values) // 500 + 1)


def _date_columns(rows: pl.DataFrame, source: str) -> list[str]:
    for name in sorted(rows.columns, key=lambda name: not v.matches(name, _PERIOD)):
        values = spread_sample(rows[name].drop_nulls())
        # A count may look like a spreadsheet's day number, so a number needs a date's name.
        if v.matches(name, _PERIOD) or read_numbers(values)[0].count() < len(values) / 2:
            found = max(read_stamps(_respelt(values), order)["day"].count() for order in ORDERS)
            if found > len(values) / 2 and rows[name].count() > len(rows) / 2:
                return [name]
    year, month, week, day = (
        [name for name in rows.columns if v.matches(name, pattern)][:1]
        for pattern in (v.YEAR, v.MONTH, _WEEK, r"^(day|dia|jour|tag|giorno|dag)$")
    )
    if year and (week or month):
        return year + (week or month + day)
    raise InputError(
        f"{source} has no column of dates among {listing(rows.columns)}. It needs a row for each "
        "period, dated like 2024-01-29 or 2024-01."
    )


def _respelt(values: pl.Series) -> pl.Series:
    """Spell `2024-W05`, `202401` and `2024M01` as the reader of dates knows them."""

    def monday(year: str, week: str) -> str | None:
        try:
            return date.fromisocalendar(int(year), int(week), 1).isoformat()
        except ValueError:
            return None

    def respell(texts: pl.Series) -> pl.Series:
        weeks = texts.str.extract_groups(_ISO_WEEK).struct.unnest().rows()
        months = texts.str.replace(r"^((?:19|20)\d\d)M?([01]\d)$", "${1}-${2}")
        pairs = zip(weeks, months, strict=True)
        return pl.Series(
            [monday(*week) if week[0] else text for week, text in pairs], dtype=pl.String
        )

    return per_value(values, respell)


def _days(rows: pl.DataFrame, parts: list[str], date_order: str | None, source: str) -> pl.Series:
    if len(parts) > 1 and not v.matches(parts[1], _WEEK):
        year, month, *day = parts
        columns = TimeColumns(year=year, month=month, day=next(iter(day), None))
        return stamps_of(rows, columns, "mdy")["day"]
    texts = rows[parts[0]] if len(parts) == 1 else rows[parts[0]] + "-W" + rows[parts[1]]
    stamps = prepare_stamps(_respelt(texts))
    written = written_days(stamps)
    given = next((order for order in ORDERS if order == date_order), None)
    order, either = given or order_shown_by(written, source), order_evidence(written)["either"]
    if order or not either:
        return read_stamps(stamps, order or "mdy")["day"]
    # Periods start on the first of a month or on one weekday, which only one order may show.
    regular = [
        day
        for day in (read_stamps(stamps, each)["day"] for each in ORDERS)
        if day.n_unique() > 2 and ((day.dt.day() == 1).all() or day.dt.weekday().n_unique() == 1)
    ]
    if len(regular) != 1:
        raise AmbiguousInputError(
            f"{source}: day and month in {either[0]!r} could be either way round. Give "
            "--date-order mdy or --date-order dmy."
        )
    return regular[0]
