"""The figures and sentences of the dashboard, from the same parts as the reports."""

from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.app.live.tallies import ViewCounts
from crimescape.arrays import Floats
from crimescape.compstat.report.table import alert_sentences, lateness_note, wide_table
from crimescape.reporting import maps
from crimescape.reporting.charts import ACCENT, INK, chart, heat_grid, week_chart
from crimescape.reporting.maps import BaseMap, MapLayer
from crimescape.reporting.maps.live import layers_json
from crimescape.reporting.page import Figure
from crimescape.selection import gaps as said
from crimescape.selection.shifts import DAY_NAMES
from crimescape.workspace.coverage import Coverage, Resolution
from crimescape.workspace.view import ALL

WEEKDAY_BOXES = 10
COMPSTAT_LINES = 40


def trend_chart(trend: pl.DataFrame, height: int = 230) -> Figure:
    colours = [ACCENT if complete else "#a9bfd6" for complete in trend["complete"]]
    notes = ["" if complete else " (records incomplete)" for complete in trend["complete"]]
    trace = {
        "type": "bar",
        "x": trend["period"].cast(pl.String).to_list(),
        "y": trend["count"].to_list(),
        "marker": {"color": colours},
        "customdata": notes,
        "hovertemplate": "%{y:,}%{customdata}<extra></extra>",
    }
    # With a bar or two, a date axis would count the hours between them.
    is_monthly = bool((trend["period"].dt.day() == 1).all())
    axis = {"tickformat": "%b %Y" if is_monthly else "%-d %b", "tickvals": trace["x"]}
    return chart(
        [trace],
        "Incidents over time",
        height=height,
        margin={"l": 10, "r": 10, "t": 8, "b": 10},
        xaxis=axis if len(trend) <= 5 else {},
    )


def totals(tallies: ViewCounts, resolution: Resolution) -> dict[str, str]:
    period = (
        f"since {phrases.day(tallies.start)}"
        if tallies.end is None
        else phrases.period(tallies.start, tallies.end)
    )
    change, against = "\N{EN DASH}", "no complete earlier period to compare with"
    if compared := tallies.comparison:
        change = (
            f"{compared.now / compared.before - 1:+.0%}"
            if compared.before > 0
            else f"{compared.now - compared.before:+,}"
        )
        days = (compared.period[1] - compared.period[0]).days
        length = (days, "complete day") if resolution.has_weeks else (round(days / 30.44), "month")
        against = (
            f"{compared.now:,} in {phrases.counted(*length)}, against {compared.before:,} before"
        )
        against += f", without {said.named(compared.left_out)}" * bool(compared.left_out)
    return {"count": f"{tallies.count:,}", "period": period, "change": change, "against": against}


def lacking(coverage: Coverage, tallies: ViewCounts, *, hours: bool) -> list[str]:
    """What the records lack in the dates of this view, and in those that it is compared with."""
    dates, end = coverage.dates, tallies.end or max(coverage.dates.end, tallies.start)
    start = date.fromordinal(max(2 * tallies.start.toordinal() - end.toordinal(), 1))
    gaps = [gap for gap in tallies.gaps if gap.overlaps(start, end)]
    return [
        *said.missing(
            coverage, (start, end), positions=bool(coverage.positions.located), hours=hours
        ),
        *said.silences(gaps, dates),
        *["The trend's pale bars lack those records."]
        * bool(gaps and not tallies.trend["complete"].all()),
        *said.untimed(tallies.untimed),
    ]


def map_note(coverage: Coverage, unlocated: int) -> str:
    if centres := coverage.positions.centres:
        return f"The {centres:,} positions are the centres of areas, so there is no heat map."
    if not unlocated:
        return ""
    note = f"{unlocated:,} of these incidents are not on the map."
    return " ".join([note, *(f"In all the records, {s}" for s in said.fallback_points(coverage))])


def moment(time: datetime, precision: str) -> str:
    """As much of it as is known."""
    return format(time, {"month": "%b %Y", "day": "%d %b %Y"}.get(precision, "%d %b %Y %H:%M"))


def _layers(tallies: ViewCounts) -> list[MapLayer]:
    recent = tallies.recent.drop_nulls("cell")
    lines = [
        [category or "Incident", moment(*when)]
        for category, *when in recent["category", "time", "precision"].rows()
    ]
    dots = maps.points(recent["x", "y"].to_numpy(), INK, "Latest incidents", details=lines)
    return [*maps.heat(tallies.heat, "incidents"), dots]


def view_figures(base: BaseMap | None, tallies: ViewCounts) -> dict[str, Any]:
    return {
        "trend": trend_chart(tallies.trend).figure,
        "week": week_chart(tallies.week).figure if tallies.week.any() else None,
        "layers": layers_json(base, _layers(tallies)) if base else [],
    }


def weekday_chart(boxes: pl.DataFrame, profiles: Floats) -> Figure:
    top = boxes.head(WEEKDAY_BOXES)
    # An axis has room for the street alone, and the rank leads to the rest.
    short = top["name"].str.replace(r"(,| near | \().*", "").str.replace(r" blocks? of", "")
    names = [f"{rank}. {name[:26]}" for rank, name in zip(top["rank"], short, strict=True)]
    counts = profiles[:WEEKDAY_BOXES].sum(axis=2)
    shares = 100 * counts / counts.sum(axis=1, keepdims=True).clip(min=1e-9)
    return heat_grid(
        np.round(shares),
        DAY_NAMES,
        names,
        "Each top box's incidents by weekday",
        unit="% of its incidents",
    )


def compstat(
    table: pl.DataFrame, basis: str | None, zones: list[str], lacking: list[str]
) -> dict[str, Any]:
    """The table is for the one zone chosen, or else for all; alerts are for any that are chosen."""
    area = zones[0] if len(zones) == 1 else ALL
    rows = table.filter(area=area)
    wide = wide_table(rows, "category", COMPSTAT_LINES)
    alerts = alert_sentences(table.filter(pl.col("area").is_in(zones)) if zones else table)
    is_quiet = not alerts and rows["expected"].count()
    quiet = "No count is further from its expected value than chance explains." * bool(is_quiet)
    return {
        "said": " ".join(filter(None, [*lacking, quiet, lateness_note(table, basis)])),
        "alerts": alerts[:COMPSTAT_LINES],
        "headings": wide.headings,
        "rows": wide.rows,
    }


def progress(hits: int, incidents: int, expected: float, days: int) -> str:
    if not incidents:
        return "Nothing has been recorded since these boxes were drawn."
    return (
        f"{hits:,} of the {phrases.counted(incidents, 'incident')} since they were drawn "
        f"({hits / incidents:.0%}) fell in the boxes, where about {phrases.about(expected)} were "
        f"expected by day {days}."
    )
