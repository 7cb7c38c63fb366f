"""The counts behind one view of the dashboard."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from crimescape.arrays import Floats
from crimescape.geo.contours import Contour, contours
from crimescape.geo.density import Surface
from crimescape.geo.raster import blur
from crimescape.live.board import Board
from crimescape.live.filters import Filter
from crimescape.workspace.coverage import day_date, day_number

DEFAULT_DAYS = 28
RECENT = 200
HEAT_BANDWIDTH = 200.0  # metres, or wider where the map's cells are


@dataclass(frozen=True)
class Comparison:
    """The complete days of the period, against as many days just before."""

    days: int
    now: int
    before: int


@dataclass(frozen=True)
class Tallies:
    start: date
    end: date | None
    count: int
    unlocated: int
    comparison: Comparison | None
    trend: pl.DataFrame  # period, count (null where records are missing), complete
    week: Floats  # weekday by hour
    ranked: dict[str, pl.DataFrame]  # category, and each level of zones
    heat: list[Contour]
    recent: pl.DataFrame


def count(board: Board, wanted: Filter) -> int:
    rows = board.rows.lazy().filter(wanted.in_dates(), *wanted.apart_from_dates(board))
    return int(rows.select(pl.col("count").sum()).collect().item())


def with_default_dates(board: Board, wanted: Filter) -> Filter:
    """The last four complete weeks, or three months of monthly records, and whatever came since."""
    if wanted.start or board.coverage is None:
        return wanted
    end = wanted.end or board.coverage.end
    if board.coverage.resolution == "month":
        return replace(wanted, start=(end - timedelta(80)).replace(day=1))
    return replace(wanted, start=end - timedelta(DEFAULT_DAYS))


def tally(board: Board, wanted: Filter) -> Tallies:
    """For a board with incidents."""
    wanted, coverage = with_default_dates(board, wanted), board.coverage
    assert wanted.start is not None
    assert coverage is not None
    columns = ["time", "x", "y", "count", "category", "day", "minute", "cell", *board.levels]
    tests = wanted.apart_from_dates(board)
    rows = board.rows.lazy().filter(wanted.in_dates(), *tests).select(columns).collect()
    total = pl.col("count").sum()
    queries = [
        rows.lazy().group_by(key).agg(total)
        for key in ("day", "minute", "cell", "category", *board.levels)
    ]
    newest = rows.lazy().drop_nulls("cell").filter(pl.col("count") > 0).top_k(RECENT, by="time")
    recent, days, minutes, cells, *groups = pl.collect_all([newest, *queries])
    return Tallies(
        start=wanted.start,
        end=wanted.end,
        count=int(days["count"].sum()),
        unlocated=int(cells.filter(pl.col("cell").is_null())["count"].sum()),
        comparison=_compare(board, wanted, days),
        trend=trend(board, days, wanted.start, wanted.end),
        week=by_hour_of_week(minutes),
        ranked={
            each.columns[0]: each.cast({each.columns[0]: pl.String}).sort(
                "count", each.columns[0], descending=[True, False]
            )
            for each in groups
        },
        heat=_heat(board, cells.drop_nulls()),
        recent=recent.sort("time", descending=True),
    )


def by_hour_of_week(rows: pl.DataFrame) -> Floats:
    timed = rows.filter(pl.col("minute") >= 0)
    return (
        np.bincount(timed["minute"].to_numpy() // 60, timed["count"].to_numpy(), 168)
        .reshape(7, 24)
        .astype(float)
    )


def _compare(board: Board, wanted: Filter, days: pl.DataFrame) -> Comparison | None:
    coverage, start = board.coverage, wanted.start
    assert coverage is not None
    assert start is not None
    end = min(wanted.end or coverage.end, coverage.end)
    if coverage.resolution == "month":
        first = np.datetime64(start, "M")
        earlier = (first - (np.datetime64(end, "M") - first)).astype("M8[D]").item()
    else:
        earlier = start - (end - start)
    # A missing stretch of records would pass for a fall.
    if end <= start or not coverage.spans(earlier, end):
        return None
    now = int(days.filter(pl.col("day") < day_number(end))["count"].sum())
    return Comparison(
        (end - start).days, now, count(board, replace(wanted, start=earlier, end=start))
    )


def trend(board: Board, days: pl.DataFrame, start: date, end: date | None) -> pl.DataFrame:
    """Counts by day, week or month, whichever suits the span. `days` has `day` and `count`."""
    coverage = board.coverage
    assert coverage is not None
    complete = day_number(coverage.end)
    # Far-future strays must not stretch the axis.
    latest = (
        days.filter(pl.col("day") < complete + 31)["day"].to_numpy().max(initial=complete - 1) + 1
    )
    first, last = (
        max(day_number(start), coverage.first),
        int(min(day_number(end), latest) if end else latest),
    )
    every = (
        "1mo"
        if coverage.resolution == "month" or last - first > 1100
        else "1w"
        if last - first > 120
        else "1d"
    )
    calendar = np.arange(first, max(last, first), dtype=np.int32)
    table = pl.DataFrame({"day": calendar, "covered": coverage.on(calendar)}).join(
        days, on="day", how="left"
    )
    period = pl.col("day").cast(pl.Date).dt.truncate(every).alias("period")
    length = (pl.col("period").dt.offset_by(every) - pl.col("period")).dt.total_days()
    periods = table.group_by(period).agg(pl.col("count", "covered").sum()).sort("period")
    known = (pl.col("covered") > 0) | (pl.col("count") != 0)
    return periods.select(
        "period", pl.when(known).then("count"), complete=pl.col("covered") == length
    )


def _heat(board: Board, cells: pl.DataFrame) -> list[Contour]:
    grid = board.setting.grid
    if grid is None or cells["count"].sum() <= 0:
        return []
    counts = np.bincount(cells["cell"].to_numpy(), cells["count"].to_numpy().clip(min=0), grid.size)
    # Few incidents need a wider kernel to show a pattern and not single addresses.
    bandwidth = max(HEAT_BANDWIDTH, grid.cell * max(1.5, 9 * counts.sum() ** (-1 / 6)))
    values = blur(counts.reshape(grid.shape).astype(np.float32), bandwidth / grid.cell)
    return contours(Surface(grid, values.astype(float), bandwidth))


def history(board: Board, rows: pl.DataFrame) -> pl.DataFrame:
    """The trend of these rows over the last year."""
    assert board.coverage is not None
    start = day_date(day_number(board.coverage.end) - 364)
    return trend(
        board,
        rows.group_by("day").agg(pl.col("count").sum()),
        start - timedelta(start.weekday()),
        None,
    )
