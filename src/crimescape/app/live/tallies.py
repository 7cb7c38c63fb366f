"""The counts behind one view of the dashboard."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from crimescape.app.live.snapshot import Snapshot
from crimescape.arrays import Floats
from crimescape.geo.contours import Contour, contours
from crimescape.geo.density import Surface
from crimescape.geo.raster import blur
from crimescape.selection import gaps as said
from crimescape.selection.filter import ZONE_LEVELS, Filter
from crimescape.selection.shifts import NO_CLOCK
from crimescape.workspace.coverage import (
    Dates,
    Gap,
    Period,
    affecting,
    day_date,
    day_number,
    outside,
)
from crimescape.workspace.spans import Span, period_before

RECENT = 200
MOST_DAYS_BY_DAY, MOST_DAYS_BY_WEEK = 120, 1100  # more bars would be too thin to read
HEAT_BANDWIDTH = 200.0  # metres, or wider where the map's cells are


@dataclass(frozen=True)
class PeriodChange:
    """The complete days of the period, against as many days just before.

    Areas and offences that report in only part of that time are `left_out` of both counts.
    """

    period: Period
    earlier: Period
    now: int
    before: int
    left_out: list[Gap]


@dataclass(frozen=True)
class ViewCounts:
    start: date
    end: date | None
    count: int
    unlocated: int
    untimed: int  # those that the hours alone keep out, for want of a time of day
    gaps: list[Gap]  # of the areas and offences in this view
    comparison: PeriodChange | None
    trend: pl.DataFrame  # period, count (null where records are missing), complete
    week: Floats  # weekday by hour
    ranked: dict[str, pl.DataFrame]  # category, and each level of zones
    heat: list[Contour]
    recent: pl.DataFrame


def count(snapshot: Snapshot, wanted: Filter, *more: pl.Expr) -> int:
    rows = snapshot.matching(wanted).filter(True, *more)
    return int(rows.select(pl.col("count").sum()).collect().item())


def with_default_dates(snapshot: Snapshot, wanted: Filter) -> Filter:
    """The last four complete weeks, or three months of monthly records, and whatever came since."""
    if snapshot.is_empty:
        return wanted
    wanted, dates = wanted.in_whole_units(snapshot.coverage), snapshot.coverage.dates
    span = Span(4, "w") if dates.resolution.has_weeks else Span(3, "m")
    return replace(wanted, start=wanted.start or span.after(wanted.end or dates.end, -1))


def _needs(snapshot: Snapshot, wanted: Filter) -> dict[str, bool]:
    chosen = (snapshot.levels.get(level) for level in ZONE_LEVELS if getattr(wanted, level))
    positions = any(zones and zones.by_position for zones in chosen)
    return {"positions": positions, "hours": wanted.shift.has_hours}


def dates_for(snapshot: Snapshot, wanted: Filter) -> Dates:
    """The dates on which the records have what this filter needs."""
    return snapshot.coverage.dates_with(**_needs(snapshot, wanted))


def gaps_for(snapshot: Snapshot, wanted: Filter) -> list[Gap]:
    """Those of the areas and offences that have incidents in this view, at any date."""
    coverage, rows = snapshot.coverage, snapshot.matching(wanted, at_any_date=True)

    def sizes(column: str) -> dict[str, float]:
        return dict(rows.group_by(column).len().collect().rows())

    return [
        *(affecting(coverage.area_gaps, sizes("area")) if coverage.area_gaps else ()),
        *(coverage.offence_gaps_in(sizes("category")) if coverage.offence_gaps else ()),
    ]


def missing(snapshot: Snapshot, wanted: Filter) -> list[str]:
    """What the records lack of the incidents that this filter asks for, in sentences."""
    if snapshot.is_empty:
        return []
    coverage = snapshot.coverage
    whole, period = coverage.dates, wanted.in_whole_units(coverage).period
    gaps = [gap for gap in gaps_for(snapshot, wanted) if gap.overlaps(*period)]
    return [
        *said.missing(coverage, period, **_needs(snapshot, wanted)),
        *said.silences(gaps, whole),
        *said.beyond(whole, wanted.start, wanted.end),
    ]


def tally(snapshot: Snapshot, wanted: Filter) -> ViewCounts:
    """For a snapshot with incidents."""
    wanted, coverage = with_default_dates(snapshot, wanted), snapshot.coverage
    assert wanted.start is not None
    columns = ["time", "x", "y", "count", "category", "day", "minute", "cell", "precision"]
    columns += snapshot.levels
    rows = snapshot.matching(wanted).select(columns).collect()
    total = pl.col("count").sum()
    queries = [
        rows.lazy().group_by(key).agg(total)
        for key in ("day", "minute", "cell", "category", *snapshot.levels)
    ]
    newest = rows.lazy().filter(pl.col("count") > 0).top_k(RECENT, by="time")
    recent, days, minutes, cells, *groups = pl.collect_all([newest, *queries])
    dates, gaps = dates_for(snapshot, wanted), gaps_for(snapshot, wanted)
    untimed = pl.col("minute") == NO_CLOCK
    # A placeholder midnight is no time of day.
    precision = (
        pl.when(untimed & (pl.col("precision") == "time"))
        .then(pl.lit("day"))
        .otherwise("precision")
    )
    return ViewCounts(
        start=wanted.start,
        end=wanted.end,
        count=int(days["count"].sum()),
        unlocated=int(cells.filter(pl.col("cell").is_null())["count"].sum()),
        untimed=count(snapshot, replace(wanted, hours=None), untimed)
        if wanted.shift.has_hours
        else 0,
        gaps=gaps,
        comparison=_compare(snapshot, wanted, days, dates, gaps),
        trend=trend(snapshot, wanted, days, gaps),
        week=by_hour_of_week(minutes),
        ranked={
            each.columns[0]: each.cast({each.columns[0]: pl.String}).sort(
                "count", each.columns[0], descending=[True, False]
            )
            for each in groups
        },
        heat=[] if coverage.positions.centres else _heat(snapshot, cells.drop_nulls()),
        recent=recent.sort("time", descending=True).with_columns(precision=precision),
    )


def by_hour_of_week(rows: pl.DataFrame) -> Floats:
    timed = rows.filter(pl.col("minute") >= 0)
    return (
        np.bincount(timed["minute"].to_numpy() // 60, timed["count"].to_numpy(), 168)
        .reshape(7, 24)
        .astype(float)
    )


def _compare(
    snapshot: Snapshot, wanted: Filter, days: pl.DataFrame, dates: Dates, gaps: list[Gap]
) -> PeriodChange | None:
    coverage, start = snapshot.coverage, wanted.start
    assert start is not None
    end = min(wanted.end or coverage.dates.end, coverage.dates.end)
    if end <= start or start < dates.start:
        return None
    by_days = coverage.resolution.has_weeks
    earlier = (start - (end - start), start) if by_days else period_before(start, end)
    # A missing stretch of records would pass for a fall.
    if not dates.spans(earlier[0], end):
        return None
    uneven = {(gap.column, gap.name) for gap in coverage.uneven(earlier, (start, end))}
    left_out = [gap for gap in gaps if (gap.column, gap.name) in uneven]
    kept = [outside(left_out)] if left_out else []
    now = (
        count(snapshot, replace(wanted, end=end), *kept)
        if left_out
        else int(days.filter(pl.col("day") < day_number(end))["count"].sum())
    )
    before = count(snapshot, wanted.during(*earlier), *kept)
    if not (now or before) and any(gap.overlaps(earlier[0], end) for gap in gaps):
        return None
    return PeriodChange((start, end), earlier, now, before, left_out)


def trend(snapshot: Snapshot, wanted: Filter, days: pl.DataFrame, gaps: list[Gap]) -> pl.DataFrame:
    """Counts by day, week or month, whichever suits the span. `days` has `day` and `count`."""
    start, end, dates = wanted.start, wanted.end, dates_for(snapshot, wanted)
    assert start is not None
    whole = snapshot.coverage.dates
    complete = day_number(whole.end)
    for gap in gaps:
        dates = dates.without(dates.during(gap.start, gap.end))
    # Far-future strays must not stretch the axis.
    latest = (
        days.filter(pl.col("day") < complete + 31)["day"].to_numpy().max(initial=complete - 1) + 1
    )
    first = max(day_number(start), whole.first)
    last = int(min(day_number(end), latest) if end else latest)
    every = "1d" if whole.resolution.has_days and last - first <= MOST_DAYS_BY_DAY else "1w"
    if not whole.resolution.has_weeks or last - first > MOST_DAYS_BY_WEEK:
        every = "1mo"
    calendar = np.arange(first, max(last, first), dtype=np.int32)
    table = pl.DataFrame({"day": calendar, "covered": dates.on(calendar)}).join(
        days, on="day", how="left"
    )
    period = pl.col("day").cast(pl.Date).dt.truncate(every).alias("period")
    length = (pl.col("period").dt.offset_by(every) - pl.col("period")).dt.total_days()
    periods = table.group_by(period).agg(pl.col("count", "covered").sum()).sort("period")
    known = (pl.col("covered") > 0) | (pl.col("count") != 0)
    return periods.select(
        "period", pl.when(known).then("count"), complete=pl.col("covered") == length
    )


def _heat(snapshot: Snapshot, cells: pl.DataFrame) -> list[Contour]:
    grid = snapshot.binning.grid
    if grid is None or cells["count"].sum() <= 0:
        return []
    counts = np.bincount(cells["cell"].to_numpy(), cells["count"].to_numpy().clip(min=0), grid.size)
    # Few incidents need a wider kernel to show a pattern and not single addresses.
    bandwidth = max(HEAT_BANDWIDTH, grid.cell * max(1.5, 9 * counts.sum() ** (-1 / 6)))
    values = blur(counts.reshape(grid.shape).astype(np.float32), bandwidth / grid.cell)
    return contours(Surface(grid, values.astype(float), bandwidth))


def history(snapshot: Snapshot, wanted: Filter, rows: pl.DataFrame) -> pl.DataFrame:
    """The trend of these rows, which have `area` and `category`, over the last year."""
    start = day_date(day_number(snapshot.coverage.dates.end) - 364)
    year = wanted.during(start - timedelta(start.weekday())).in_whole_units(snapshot.coverage)
    gaps = [
        gap
        for gap in snapshot.coverage.area_gaps
        if gap.affects((rows["area"] == gap.name).sum() / max(len(rows), 1))
    ]
    if snapshot.coverage.offence_gaps:
        gaps += snapshot.coverage.offence_gaps_in(dict(rows.group_by("category").len().rows()))
    return trend(snapshot, year, rows.group_by("day").agg(pl.col("count").sum()), gaps)
