"""What rows are compared by."""

from collections.abc import Iterable

import polars as pl

from crimescape.workspace.reconcile.matching import Key

ID, CASE = "\0id", "\0case"  # hashed, and null where the text is only a placeholder
FILE = "\0file"  # the stored file that holds a row as it is; null once it is added or amended
PRECISIONS = ("time", "day", "month")  # finest first
# Columns that stand or fall together, under the name of the first.
BUNDLES = {"time": ("time", "precision"), "lon": ("lon", "lat", "x", "y")}
DESCRIBING = ("lon", "category", "area", "end_time", "reported", "location_type", "street", "count")
_NOT_CONTENT = {"precision", "lat", "x", "y", "first_seen", "serial"}
_DAYS_OF_A_PLACEHOLDER = 5  # times as many dates as the usual id has


def content_of(rows: pl.DataFrame) -> list[str]:
    """The columns that a file fills. One that it leaves empty says nothing about its rows."""
    names = (name for name in rows.columns if name not in _NOT_CONTENT and name[0] != "\0")
    return [name for name in names if rows[name].count()]


def keys_for(columns: Iterable[str]) -> list[Key]:
    return [place_key() if name == "lon" else name for name in columns]


def place_key(suffix: str = "") -> pl.Expr:
    """To about a metre, so that a file saved again with fewer decimals still matches."""
    lon, lat = ((pl.col(axis + suffix) * 1e5).round().cast(pl.Int64) for axis in ("lon", "lat"))
    return lon * 100_000_000 + lat


def time_key(precision: str, suffix: str = "") -> pl.Expr:
    """To the minute at most, since spreadsheets drop seconds."""
    return pl.col("time" + suffix).dt.truncate(
        {"time": "1m", "day": "1d", "month": "1mo"}[precision]
    )


def finest(rows: pl.DataFrame) -> str:
    given = rows["precision"].unique().to_list()
    return next(precision for precision in PRECISIONS if precision in given)


def with_ids(rows: pl.DataFrame, *, trusted: bool) -> pl.DataFrame:
    """Add `ID` and `CASE`."""
    return rows.with_columns(
        _evidence(rows, "id", trusted).alias(ID), _evidence(rows, "case", trusted).alias(CASE)
    )


def _evidence(rows: pl.DataFrame, column: str, trusted: bool) -> pl.Series:
    """`PENDING` among numbers, and one id on rows of many dates, identify nothing."""
    text = pl.col(column)
    numbered = text.str.contains("[1-9]") & ~text.str.contains("^9{4,}$")
    real = (
        text.is_not_null() if trusted else text.is_not_null() & (numbered | (numbered.mean() < 0.5))
    )
    ids = (
        rows.lazy()
        .select(id=pl.when(real).then(text.hash()), day=pl.col("time").cast(pl.Date))
        .collect()
    )
    if trusted or ids["id"].drop_nulls().n_unique() == ids["id"].count():
        return ids["id"]
    dates = ids.lazy().drop_nulls().unique().group_by("id").len()
    scattered = dates.filter(pl.col("len") >= _DAYS_OF_A_PLACEHOLDER * pl.col("len").median())
    is_placeholder = pl.col("id").is_in(scattered.collect()["id"].implode())
    return ids.select(pl.when(~is_placeholder).then("id")).to_series()
