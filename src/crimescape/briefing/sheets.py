"""A printable page for each zone and shift."""

from dataclasses import replace
from datetime import date

import polars as pl
import shapely

from crimescape import phrases
from crimescape.briefing.options import BulletinOptions
from crimescape.briefing.report import sheet
from crimescape.compstat.report.table import area_name
from crimescape.geo.area import StudyArea
from crimescape.hotspots.job import HotspotJob
from crimescape.hotspots.options import Modelling
from crimescape.hotspots.outlook import tracked_forecast
from crimescape.hotspots.report.map import box_places
from crimescape.learning.pool import in_parallel
from crimescape.reporting import maps
from crimescape.reporting.charts import HEAT
from crimescape.reporting.maps import BaseMap, MapLayer
from crimescape.reporting.maps.streets import MapStreets
from crimescape.reporting.page import Map, Page
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.selection.shifts import Shift, week_of
from crimescape.workspace.coverage import Resolution
from crimescape.workspace.layers import layer_names, stored_layer
from crimescape.workspace.view import View
from crimescape.workspace.zones import PREFIX, UNKNOWN, in_order

SHIFTS = ("06-14", "14-22", "22-06")
BOXES_PER_SHEET = 3
CATEGORIES = 8


def zone_sheets(view: View, as_of: date, options: BulletinOptions) -> dict[str, Page]:
    """A file of sheets for each shift. By default the zones are the smallest that there are."""
    layers = {
        name: stored_layer(view.store, PREFIX + name) for name in layer_names(view.store, PREFIX)
    }
    sizes = {name: len(layer.shapes) for name, layer in layers.items() if layer}
    zones = options.sheet_zones or max(sizes, key=sizes.__getitem__, default=None)
    selection = Selection.of(view, Filter.of(options), as_of, zones)
    has_times = selection.rows.filter(pl.col("target") > 0)["timed"].to_numpy().mean() > 0.5
    wanted: list[str | None] = [*(options.shifts or SHIFTS * bool(has_times))] or [None]
    streets = MapStreets(view.streets, points=view.street_points)

    def draw(hours: str | None) -> Page:
        asked = options.as_a(Modelling, boxes=None, per_zone=BOXES_PER_SHEET, hours=hours)
        return _page(HotspotJob.of(selection, asked), streets)

    pages = in_parallel(draw, wanted, "Drawing sheets")
    return {
        _file_name(Shift.parse(hours, None)): page
        for hours, page in zip(wanted, pages, strict=True)
    }


def _file_name(shift: Shift) -> str:
    return "-".join(["sheets", *str(shift).replace(":", "").split()[::2]])


def _page(job: HotspotJob, streets: MapStreets) -> Page:
    outlook, selection = tracked_forecast(job), job.selection
    period = phrases.period(outlook.forecast.start, outlook.forecast.end)
    age = (pl.lit(selection.as_of) - pl.col("time").cast(pl.Date)).dt.total_days()
    year = job.incidents.filter(pl.col("offence") > 0, age <= 364).with_columns(age=age)
    by_zone = year.partition_by("zone", as_dict=True)
    boxes, polygons = outlook.table.with_row_index(), outlook.forecast.boxes.polygons()
    names = {*(selection.zones.labels if selection.zones else ()), *boxes["zone"]} - {UNKNOWN}
    sections = []
    for name in in_order(names):
        own = boxes.filter(zone=name).with_columns(rank=pl.int_range(1, pl.len() + 1))
        rows = by_zone.get((name,), year.clear())
        week = week_of(rows, "offence")
        figure = _map(
            job, streets, name, box_places(polygons[own["index"].to_numpy()], own, "Boxes"), rows
        )
        place = area_name(name)
        title = ", ".join(filter(None, [place[0].upper() + place[1:], str(job.task.shift), period]))
        counts = _counts(rows, selection.coverage.resolution)
        sections.append(sheet(title, figure, own, counts, week))
    sections[:1] = [replace(first, new_page=False) for first in sections[:1]]
    return Page("Patrol sheets", job.title, period, [], sections, compact=True)


def _counts(rows: pl.DataFrame, resolution: Resolution) -> pl.DataFrame:
    spans = {"week": 7, "month": 28, "year": 364} if resolution.has_weeks else {"year": 364}
    sums = {
        name: pl.col("target").filter(pl.col("age") <= days).sum().round().cast(pl.Int64)
        for name, days in spans.items()
    }
    each = rows.group_by(pl.col("category").cast(pl.String).fill_null(UNKNOWN)).agg(**sums)
    top = (
        each.filter(pl.col("year") > 0)
        .sort("year", "category", descending=[True, False])
        .head(CATEGORIES)
    )
    return pl.concat([rows.select(category=pl.lit("All"), **sums), top])


def _map(
    job: HotspotJob, streets: MapStreets, name: str, boxes: MapLayer, rows: pl.DataFrame
) -> Map | None:
    view, zones = job.selection.view, job.selection.zones
    if drawn := zones is not None and name in zones.labels:
        assert zones is not None
        shape = zones.shapes[zones.labels.index(name)]
    elif len(rows):
        shape = shapely.multipoints(rows["x", "y"].to_numpy()).convex_hull.buffer(
            job.task.scale / 2, 2
        )
    else:
        return None
    area = StudyArea(shape, derived=not drawn)
    base = BaseMap(view.crs, area, streets=streets, units=view.preferences.units)
    lately = rows.filter(pl.col("age") <= 31, pl.col("target") > 0.5)["x", "y"].unique(
        maintain_order=True
    )
    dots = maps.points(lately.to_numpy(), HEAT[4], "Incidents in the last month")
    whole = [shape, *boxes.shapes]  # a box may reach beyond its zone
    return base.map([dots, boxes], f"Map of {name}", focus=whole, height=400, static=True)
