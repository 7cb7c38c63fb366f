"""What the dashboard says about the current boxes, and about one box or zone."""

from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.app import figures
from crimescape.app.live import tallies
from crimescape.app.live.snapshot import Snapshot
from crimescape.app.wording import about_filters
from crimescape.errors import InputError
from crimescape.geo.projection import WEB_MERCATOR, project
from crimescape.hotspots.outlook import TrackedForecast
from crimescape.hotspots.report.map import tracked_boxes
from crimescape.reporting.charts import week_chart
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.maps.live import layers_json
from crimescape.selection.filter import Filter
from crimescape.workspace.coverage import day_number

Json = dict[str, Any]
_BOX_COLUMNS = (
    "rank",
    "name",
    "streets",
    "zone",
    "priority",
    "status",
    "expected",
    "probability",
    "since",
)


def _forecast_rows(snapshot: Snapshot, wanted: Filter, outlook: TrackedForecast) -> pl.LazyFrame:
    """The rows that a forecast is about, at any date."""
    rows = snapshot.matching(wanted.in_every_zone(), at_any_date=True)
    is_left_out = pl.col("category").is_in(outlook.left_out).fill_null(False)
    return rows.filter(~is_left_out).drop_nulls("cell")


def current_boxes(
    snapshot: Snapshot, wanted: Filter, outlook: TrackedForecast, base: BaseMap
) -> Json:
    """The forecast, against what has happened since it was made."""
    forecast = outlook.forecast
    rows = _forecast_rows(snapshot, wanted, outlook)
    since = rows.filter(Filter(start=forecast.start, end=forecast.end).date_tests())
    x, y, count, day = since.select("x", "y", "count", "day").collect().to_numpy().T
    hits = forecast.boxes.totals(x, y, count).astype(int)
    days = int(day.max(initial=0)) - day_number(forecast.start) + 1
    expected = forecast.expected.sum() * days / (forecast.end - forecast.start).days
    table = outlook.table.with_columns(since=hits)
    cover = f"{phrases.counted(len(table), 'box')} on {phrases.percent(outlook.area_share)}"
    layers = tracked_boxes(forecast.boxes.polygons(), table, outlook.fading.polygons())
    has_hours = outlook.profiles.any()
    return {
        "state": "ready",
        "period": phrases.period(forecast.start, forecast.end),
        "expected": phrases.about(forecast.expected.sum()),
        "cover": f"{cover} of the area",
        "hits": int(hits.sum()),
        "incidents": int(count.sum()),
        "progress": " ".join(
            [
                figures.progress(int(hits.sum()), int(count.sum()), expected, days),
                *map(about_filters, outlook.warnings),
            ]
        ),
        "boxes": table.select(_BOX_COLUMNS).to_dicts(),
        "fading": len(outlook.fading),
        "layers": layers_json(base, layers),
        "weekdays": figures.weekday_chart(table, outlook.profiles).figure if has_hours else None,
    }


def box_details(snapshot: Snapshot, wanted: Filter, outlook: TrackedForecast, rank: int) -> Json:
    row = outlook.table.row(rank - 1, named=True)
    box = outlook.forecast.boxes.take(np.array([rank - 1]))
    near = ((pl.col(axis) - at[0]).abs() < box.side for axis, at in (("x", box.x), ("y", box.y)))
    rows = _last_year(snapshot, _forecast_rows(snapshot, wanted, outlook).filter(*near))
    rows = rows.filter(pl.Series(box.locate(rows["x"].to_numpy(), rows["y"].to_numpy()) >= 0))
    standing = ", ".join(filter(None, [f"{row['priority'].title()} priority", row["status"]]))
    chance = f"the chance of any is {phrases.chance(row['probability'])}"
    facts = [row["reason"], f"{standing}: {row['expected']:.2f} expected, and {chance}."]
    title = f"Box {rank}: {row['name']}"
    return _details(snapshot, wanted, title, facts, rows)


def zone_details(snapshot: Snapshot, wanted: Filter, outlook: TrackedForecast | None) -> Json:
    rows = _last_year(snapshot, snapshot.matching(wanted, at_any_date=True))
    title = ", ".join(wanted.subzone or wanted.zone) or "Everywhere"
    if outlook is None or wanted.subzone or not wanted.zone:
        return _details(snapshot, wanted, title, [], rows)
    boxes = outlook.table.filter(pl.col("zone").is_in(wanted.zone))
    fact = "No forecast box lies here."
    if len(boxes):
        fact = (
            f"{phrases.counted(len(boxes), 'forecast box')} here, with about "
            f"{phrases.about(float(boxes['expected'].sum()))} incidents expected. The first is box "
            f"{boxes['rank'][0]}. {boxes['reason'][0]}"
        )
    return _details(snapshot, wanted, title, [fact], rows)


def zone_at(snapshot: Snapshot, east: float, north: float) -> str:
    """The zone at a point of the map. A recorded area has no shape: the nearest incident tells."""
    x, y = project(np.array([east]), np.array([north]), WEB_MERCATOR, snapshot.view.crs)
    zones, area = snapshot.levels["zone"], snapshot.binning.area
    if zones is not None:
        zone = zones.at(x, y)[0]
    else:
        distance = (pl.col("x") - x[0]) ** 2 + (pl.col("y") - y[0]) ** 2
        nearest = snapshot.rows.select(pl.col("zone").get(distance.arg_min())).item()
        zone = nearest if area and area.contains(x, y)[0] else None
    if zone is None:
        raise InputError("No zone lies there.")
    return str(zone)


def _last_year(snapshot: Snapshot, rows: pl.LazyFrame) -> pl.DataFrame:
    since = Filter(start=snapshot.coverage.dates.end - timedelta(371))
    year = rows.filter(since.in_whole_units(snapshot.coverage).date_tests())
    return year.select("x", "y", "count", "day", "minute", "category", "area").collect()


def _details(
    snapshot: Snapshot, wanted: Filter, title: str, facts: list[str], rows: pl.DataFrame
) -> Json:
    totals = rows.drop_nulls("category").group_by("category").agg(pl.col("count").sum())
    top = [f"{name} ({n:,})" for name, n in totals.sort("count", descending=True).head(3).rows()]
    commonest = [f"Commonest in the last year: {phrases.joined(top)}."] * (len(top) > 1)
    week = tallies.by_hour_of_week(rows)
    return {
        "title": title,
        "facts": facts + commonest,
        "history": figures.trend_chart(tallies.history(snapshot, wanted, rows)).figure,
        "week": week_chart(week).figure if week.any() else None,
    }
