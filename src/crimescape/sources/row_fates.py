"""Which of a table's rows are usable, which are filtered out, and which are rejected."""

from collections.abc import Sequence

import polars as pl

from crimescape.errors import listing
from crimescape.sources.columns import Columns
from crimescape.sources.delimited import OVERFLOW
from crimescape.sources.tables import ROW, SHEET, Table, as_text, per_value
from crimescape.sources.where import Condition


def role_named(condition: Condition, table: Table, columns: Columns) -> str | None:
    """The tidy column that a condition is about, if it is not about a raw one."""
    column = table.find(condition.column)
    for moment, parts in columns.times.items():
        if column is not None and column == parts.date:
            return moment
    labels = ("category" if role == "text" else role for role in columns.labels)
    roles = {*columns.times, *labels, *(("lon", "lat") if columns.position else ())}
    return (
        condition.column.lower() if column is None and condition.column.lower() in roles else None
    )


def passing(
    table: Table,
    raw: pl.DataFrame,
    rows: pl.DataFrame,
    columns: Columns,
    conditions: Sequence[Condition],
) -> pl.Series:
    passed = pl.repeat(True, len(raw), eager=True)
    for condition in conditions:
        role = role_named(condition, table, columns)
        values = rows[role] if role else raw[table.require(condition.column, "--where")]
        passes = values.to_frame().select(condition.test(pl.first(), values.dtype)).to_series()
        if not passes.any():
            table.notes.append(
                f"No row of {table.name} has {condition}{_examples(values, columns)}."
            )
        passed &= passes
    return passed


def _examples(values: pl.Series, columns: Columns) -> str:
    if values.dtype.is_temporal():
        return f"; it runs from {values.min()!s} to {values.max()!s}"
    shareable = {
        r: n for r, n in columns.labels.items() if r in {"category", "area", "location_type"}
    }
    if values.name not in {*shareable, *shareable.values(), *columns.kept}:
        return ""  # any other column may be about people
    return f"; it has {listing(as_text(values).drop_nulls().unique().sort())}"


def account_for(
    table: Table, raw: pl.DataFrame, rows: pl.DataFrame, passed: pl.Series
) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    """Split the rows into usable, rejected and filtered. Empty rows are none of these."""
    spilt = (
        raw[OVERFLOW].is_not_null()
        if OVERFLOW in raw.columns
        else pl.repeat(False, len(raw), eager=True)
    )
    if spilt.any():
        spilt = per_value(raw[OVERFLOW], lambda texts: texts.str.strip_chars() != "").fill_null(
            False
        )
    no_count = pl.col("count").is_null() if "count" in rows.columns else pl.lit(False)
    reason = rows.select(
        pl.when(pl.lit(spilt)).then(pl.lit("more cells than the header has"))
        .when(pl.col("time").is_null()).then(pl.lit("no usable time"))
        .when(no_count).then(pl.lit("no usable count"))
        .cast(pl.Categorical)
    ).to_series()  # fmt: skip
    bad = reason.is_not_null()
    is_row = ~bad | True
    if bad.any():
        numbered = table.collect(lambda frame: frame.select(table.is_empty()))
        is_row = ~numbered.to_series()
    where = pl.lit(table.name) + (
        ", sheet " + pl.col(SHEET).cast(pl.String) if SHEET in raw.columns else ""
    )
    rejected = raw.with_columns(pl.Series("\0reason", reason)).filter(
        bad & is_row & (passed | spilt)
    )
    rejected = rejected.select(
        file=where, row=pl.col(ROW), reason=pl.col("\0reason").cast(pl.String)
    )
    usable = rows if (passed & ~bad).all() else rows.filter(passed & ~bad)
    return usable, rejected, int(is_row.sum()) - len(usable) - len(rejected)
