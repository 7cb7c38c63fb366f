"""The figures and sentences of the dashboard, from the same parts as the reports."""

from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Floats
from crimescape.features.calendar import DAY_NAMES
from crimescape.live.tallies import Tallies
from crimescape.reports import phrases
from crimescape.reports.charts import ACCENT, INK, Trace, chart, heat_grid, week_chart
from crimescape.reports.compstat import alert_sentences, lateness_note, wide_table
from crimescape.reports.maps import BaseMap
from crimescape.reports.page import Figure
from crimescape.workspace.view import ALL

WEEKDAY_BOXES = 10
COMPSTAT_LINES = 40


def trend_chart(trend: pl.DataFrame, height: int = 230) -> Figure:
    colours = [ACCENT if complete else "#a9bfd6" for complete in trend["complete"]]
    notes = ["" if complete else " so far" for complete in trend["complete"]]
    trace = {
        "type": "bar",
        "x": trend["period"].cast(pl.String).to_list(),
        "y": trend["count"].to_list(),
        "marker": {"color": colours},
        "customdata": notes,
        "hovertemplate": "%{y:,}%{customdata}<extra></extra>",
    }
    return chart(
        [trace], "Incidents over time", height=height, margin={"l": 10, "r": 10, "t": 8, "b": 10}
    )


def totals(tallies: Tallies) -> dict[str, str]:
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
        against = (
            f"{compared.now:,} in {phrases.counted(compared.days, 'complete day')}, against "
            f"{compared.before:,} before"
        )
    return {"count": f"{tallies.count:,}", "period": period, "change": change, "against": against}


def recent_trace(base: BaseMap, recent: pl.DataFrame) -> Trace:
    lines = [
        [category or "Incident", f"{time:%a %d %b %Y %H:%M}"]
        for category, time in recent["category", "time"].rows()
    ]
    trace = base.tooltips(shapely.points(recent["x", "y"].to_numpy()), lines)
    marker = {"size": 5, "color": INK, "opacity": 0.7, "line": {"color": "#fff", "width": 0.5}}
    return trace | {"marker": marker, "name": "Latest incidents", "showlegend": True}


def view_figures(base: BaseMap | None, tallies: Tallies) -> dict[str, Any]:
    return {
        "trend": trend_chart(tallies.trend).figure,
        "week": week_chart(tallies.week).figure if tallies.week.any() else None,
        "heat": base.heat(tallies.heat, "incidents") if base else [],
        "dots": [recent_trace(base, tallies.recent)] if base else [],
    }


def weekday_chart(boxes: pl.DataFrame, profiles: Floats) -> Figure:
    top = boxes.head(WEEKDAY_BOXES)
    names = [
        f"{rank}. {(streets or zone).split(';')[0][:22]}"
        for rank, streets, zone in top["rank", "streets", "zone"].rows()
    ]
    counts = profiles[:WEEKDAY_BOXES].sum(axis=2)
    shares = 100 * counts / counts.sum(axis=1, keepdims=True).clip(min=1e-9)
    return heat_grid(
        np.round(shares),
        DAY_NAMES,
        names,
        "Each top box's incidents by weekday",
        unit="% of its incidents",
    )


def compstat(table: pl.DataFrame, basis: str | None, zones: list[str]) -> dict[str, Any]:
    """The table is for the one zone chosen, or else for all; alerts are for any that are chosen."""
    area = zones[0] if len(zones) == 1 else ALL
    rows = table.filter(area=area)
    wide = wide_table(rows, "category", COMPSTAT_LINES)
    said = alert_sentences(table.filter(pl.col("area").is_in(zones)) if zones else table)
    quiet = None if said else "No count is further from its expected value than chance explains."
    return {
        "said": " ".join(filter(None, [quiet, lateness_note(table, basis)])),
        "alerts": said[:COMPSTAT_LINES],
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
