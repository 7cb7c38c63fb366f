"""What rows are compared by."""

from collections.abc import Iterable

import polars as pl

from crimescape.sources.address_columns import GIVEN_NUMBER, GIVEN_TOWN
from crimescape.sources.times import PRECISION
from crimescape.workspace.reconcile.matching import Key

ID, CASE = "\0id", "\0case"  # hashed, and null where the text is only a placeholder
FILE = "\0file"  # the stored file that holds a row as it is; null once it is added or amended
VOUCHED = "\0vouched"  # whether an earlier file of this import has the row
PRECISIONS: list[str] = PRECISION.categories.to_list()  # finest first
# Columns that stand or fall together, under the name of the first.
BUNDLES = {"time": ("time", "precision"), "lon": ("lon", "lat", "x", "y")}
ADDRESS_DETAILS = ("block", "cross_street", "house_number")
GIVEN = (GIVEN_NUMBER, GIVEN_TOWN)
DESCRIBING = (
    *("lon", "category", "area", "end_time", "reported", "location_type", "street", "count"),
    *ADDRESS_DETAILS,
)
_NOT_CONTENT = {"precision", "lat", "x", "y", "first_seen", "serial", "match", *GIVEN}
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
    time = pl.col("time" + suffix)
    if precision == "month":
        return time.dt.truncate("1mo").to_physical()
    unit = 60_000_000 * (1440 if precision == "day" else 1)
    return time.to_physical() // unit * unit


def finest(rows: pl.DataFrame) -> str:
    given = rows["precision"].unique().to_list()
    return next(precision for precision in PRECISIONS if precision in given)


def with_ids(rows: pl.DataFrame, *, trusted: bool) -> pl.DataFrame:
    """Add `ID` and `CASE`. Unless they are `trusted`, ids that identify nothing are null."""
    text, case = pl.col("id"), pl.col("case")
    blank = text.str.contains(r"^([^1-9]*|9{4,})$")  # such as PENDING, among numbers
    real = text.is_not_null() if trusted else ~blank | (blank.mean() > 0.5) & text.is_not_null()
    rows = rows.with_columns(
        pl.when(real).then(text.hash()).alias(ID),
        pl.when(case.is_not_null()).then(case.hash()).alias(CASE),
    )
    if trusted or rows[ID].drop_nulls().n_unique() == rows[ID].count():
        return rows
    dates = rows.lazy().select(ID, time_key("day")).drop_nulls().unique().group_by(ID).len()
    scattered = dates.filter(pl.col("len") >= _DAYS_OF_A_PLACEHOLDER * pl.col("len").median())
    return rows.with_columns(pl.when(~pl.col(ID).is_in(scattered.collect()[ID].implode())).then(ID))
