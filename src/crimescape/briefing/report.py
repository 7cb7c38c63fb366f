"""The bulletin's two pages, and the one-page sheet for a zone and a shift."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.compstat.report import table as compstat
from crimescape.hotspots.forecaster import Forecast
from crimescape.hotspots.report.map import busiest_group, tracked_boxes
from crimescape.reporting.charts import week_chart
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.page import (
    Block,
    Bullets,
    Columns,
    Gallery,
    Map,
    Section,
    TableBlock,
    Text,
)
from crimescape.workspace.view import ALL

LINES = 37  # of alerts, categories and areas together, that fit on the first page
ALERTS, FEWEST_CATEGORIES, BOXES = 5, 8, 8
_BOX_COLUMNS: Columns = {
    "rank": ("#", "d"),
    "name": ("Place", ""),
    "status": ("Status", ""),
    "expected": ("Expected", ".2f"),
    "probability": ("Chance of any", phrases.chance),
    "recent": ("Lately", ",.0f"),
    "peak_hours": ("Peak hours", ""),
}


def count_sections(table: pl.DataFrame) -> list[Section]:
    said = compstat.alert_sentences(table)
    more = [Text(f"{len(said) - ALERTS} more are in the workbook.", quiet=True)] * (
        len(said) > ALERTS
    )
    quiet = (
        "No count is further from its expected value than chance explains."
        if table["expected"].count()
        else "The records are too short, or too incomplete, to say what is unusual."
    )
    lines = LINES - min(len(said), ALERTS + 1)
    areas = min(table["area"].n_unique() - 1, lines - FEWEST_CATEGORIES)
    categories = compstat.wide_table(table.filter(area=ALL), "category", lines - areas)
    sections = [
        Section("Alerts", [Bullets(said[:ALERTS]), *more] if said else [Text(quiet)]),
        Section("By category", [categories]),
    ]
    if areas > 1:
        by_area = compstat.wide_table(table.filter(category=ALL), "area", areas)
        sections.append(Section("By area", [by_area]))
    return sections


def _box_list(boxes: pl.DataFrame, without: Sequence[str] = ()) -> TableBlock:
    shown = {
        name: each
        for name, each in _BOX_COLUMNS.items()
        if name not in without and boxes[name].count()
    }
    return TableBlock.of(boxes, shown, linked=True)


def outlook_section(
    base: BaseMap, forecast: Forecast, boxes: pl.DataFrame, fading: np.ndarray
) -> Section:
    polygons, period = forecast.boxes.polygons(), phrases.period(forecast.start, forecast.end)
    layers = tracked_boxes(polygons, boxes, fading)
    whole = base.map(layers, "Map of the hot spots", height=420)
    figure: Block = whole
    if (crowd := busiest_group(forecast, base.area.shape)) is not None:
        near = base.map(layers, "Close-up of the boxes", focus=polygons[crowd], height=420)
        figure = Gallery({"The whole area": whole, "The busiest group": near})
    new, persistent = (len(boxes.filter(status=status)) for status in ("new", "persistent"))
    changes = f": {new} new and {persistent} persistent, with {len(fading)} fading" * bool(
        new + persistent
    )
    said = f"{phrases.counted(len(boxes), 'box')} for {period}{changes}."
    return Section("Hot spots", [Text(said), figure, _box_list(boxes.head(BOXES))], new_page=True)


def week_blocks(week: Floats, height: int = 170) -> list[Block]:
    return [replace(week_chart(week), height=height)] if week.any() else []


def sheet(
    title: str, figure: Map | None, boxes: pl.DataFrame, counts: pl.DataFrame, week: Floats
) -> Section:
    """`counts` has `category`, and counts for the last `week`, `month` and `year`."""
    columns: Columns = {
        "category": ("In this zone and shift", ""),
        "week": ("7 days", ",d"),
        "month": ("28 days", ",d"),
        "year": ("52 weeks", ",d"),
    }
    blocks: list[Block] = [figure] if figure else []
    if len(boxes):
        blocks += [
            _box_list(boxes, ["peak_hours"]),
            Bullets([f"Box {rank}. {why}" for rank, why in boxes["rank", "reason"].rows()]),
        ]
    else:
        blocks.append(Text("There are too few records here to place a box."))
    shown = {name: each for name, each in columns.items() if name in counts.columns}
    blocks += [replace(TableBlock.of(counts, shown), has_total=True), *week_blocks(week, 150)]
    blocks.append(
        Text(
            (
                "Most boxes see nothing in a given shift. Being in one is no ground for "
                "suspecting anyone."
            ),
            quiet=True,
        )
    )
    return Section(title, blocks, new_page=True)
