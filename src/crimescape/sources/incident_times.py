"""A table's times, once their format, day order and zone are settled."""

import polars as pl

from crimescape.errors import AmbiguousInputError, InputError
from crimescape.sources import times, vocabulary as v
from crimescape.sources.batches import Reading
from crimescape.sources.columns import Columns
from crimescape.sources.dates import DateOrder, order_evidence, prepare_stamps, written_days
from crimescape.sources.tables import Table
from crimescape.sources.time_columns import spare_time
from crimescape.sources.time_format import with_iso_dates


class UnsettledOrderError(AmbiguousInputError):
    """Day and month could be either way round; another file of the import may show which."""


def with_time_format(table: Table, given: Reading, remembered: Reading) -> tuple[Table, str | None]:
    """The table with its dates respelt, and the format if it served. A remembered one must fit."""
    if not (codes := given.time_format or remembered.time_format):
        return table, None
    choices = {**remembered.columns, **given.columns}.values()
    named = {table.find(part.strip()) or "" for names in choices for part in names.split("+")}
    respelt = with_iso_dates(table, codes, named, share=0.5 if given.time_format else 0.98)
    if respelt is table and given.time_format:
        table.notes.append(f"--time-format {codes} fits no column of {table.name}.")
    return respelt, None if respelt is table else codes


def settled_date_order(
    table: Table, raw: pl.DataFrame, columns: Columns, given: Reading, remembered: Reading
) -> DateOrder | None:
    """None when no date depends on it."""
    dates = [parts.date for parts in columns.times.values() if parts.date]
    texts = [text for name in dates for text in written_days(raw[name])]
    evidence = order_evidence(texts)
    if not any(evidence.values()):
        return None
    if given.date_order:
        other: DateOrder = "dmy" if given.date_order == "mdy" else "mdy"
        if len(evidence[other]) > max(len(evidence[given.date_order]), 0.02 * len(texts)):
            raise InputError(
                f"--date-order {given.date_order} does not fit {table.name}, which has the date "
                f"{evidence[other][0]!r}. Give --date-order {other}."
            )
        return given.date_order
    others = [n for n in table.columns if v.matches(n, v.DATE) and not v.matches(n, v.PERSONAL)]
    order = (
        times.order_shown_by(texts, table.name)
        or times.order_shown_beside(table.sample, dates[0])
        or times.order_shown_by(
            (t for n in others for t in written_days(prepare_stamps(table.sample[n]))), table.name
        )
        or remembered.date_order
    )
    if order is None:
        raise UnsettledOrderError(
            f"{table.name}: in dates such as {evidence['either'][0]!r}, day and month could be "
            "either way round. Give --date-order mdy or --date-order dmy."
        )
    return order


def read_times(
    table: Table,
    raw: pl.DataFrame,
    columns: Columns,
    order: DateOrder,
    zone: str | None,
    timed: set[str],
) -> tuple[pl.DataFrame, str | None, set[str]]:
    """The times, the zone if any of them depended on it, and the UTC columns with times of day."""
    stamps = {moment: times.stamps_of(raw, parts, order) for moment, parts in columns.times.items()}
    column = columns.times["time"].date
    if zone is None and column and times.needs_zone(stamps["time"]):
        if not times.hour_column_agrees(table.sample, column, order):
            raise AmbiguousInputError(
                f"{table.name}: the times in {column!r} are marked UTC, which some publishers "
                "write on local times. If they are UTC, give the city's zone, as in --timezone "
                "America/New_York. If they are local, give --timezone as-written."
            )
        zone = times.AS_WRITTEN
    local = {
        moment: times.local_times(raw, parts, stamps[moment], zone, timed=parts.date in timed)
        for moment, parts in columns.times.items()
    }
    rows = _filled_from_spare(table, columns, local.pop("time"), zone)
    rows = rows.with_columns(frame["time"].alias(moment) for moment, frame in local.items())
    shown = {
        parts.date
        for moment, parts in columns.times.items()
        if parts.date and not parts.clock and times.has_utc_clocks(stamps[moment])
    }
    return rows, zone if any(each["offset"].count() for each in stamps.values()) else None, shown


def _filled_from_spare(
    table: Table, columns: Columns, rows: pl.DataFrame, zone: str | None
) -> pl.DataFrame:
    """Rows with no time take it from other columns for the same moment, if the table has any."""
    if not rows["time"].has_nulls() or not (
        found := spare_time(table.sample, columns.times["time"])
    ):
        return rows
    spare, order = found
    blank = rows["time"].is_null().arg_true()
    cells = table.collect(lambda frame: frame.select(spare.names))[blank]
    stamps = times.stamps_of(cells, spare, order)
    if zone is None and times.needs_zone(stamps):
        return rows
    filling = times.local_times(cells, spare, stamps, zone)
    return rows.with_columns(
        rows[name].clone().scatter(blank, filling[name]) for name in rows.columns
    )
