"""The forecast in sentences, a map and ranked lists."""

from dataclasses import replace

import polars as pl

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.hotspots.forecaster import Forecast
from crimescape.reporting.charts import grid_paths
from crimescape.reporting.page import Columns, Page, Section, TableBlock, Text
from crimescape.workspace.coverage import Resolution
from crimescape.workspace.preferences import Preferences
from crimescape.workspace.zones import UNKNOWN


def _where_and_how_many(forecast: Forecast, boxes: pl.DataFrame, area_share: float) -> list[str]:
    inside = forecast.expected.sum()
    share = inside / forecast.expected_everywhere if forecast.expected_everywhere else 0
    how_many = (
        f"Expect about {phrases.about(inside)} incidents in the "
        f"{phrases.counted(len(boxes), 'box')} below, out of about "
        f"{phrases.about(forecast.expected_everywhere)} in the whole study area: "
        f"{phrases.percent(share)} of the incidents on {phrases.percent(area_share)} of the land."
    )
    zones = (
        boxes.filter(pl.col("zone") != UNKNOWN)["zone"]
        .value_counts()
        .sort("count", "zone", descending=[True, False])
    )
    top = boxes.row(0, named=True)
    named = [f"{_zone_name(zone)} ({count})" for zone, count in zones.head(3).rows()]
    where = f"The zones with the most boxes are {phrases.joined(named)}. " if len(named) > 1 else ""
    where += (
        f"In the top box ({top['name']}), the chance of at least one incident is "
        f"{phrases.chance(top['probability'])}."
    )
    return [f"{how_many} {where}"]


def _zone_name(zone: str) -> str:
    return f"zone {zone}" if zone.isdecimal() else zone


def _tiles(forecast: Forecast, area_share: float, units: Preferences) -> list[tuple[str, str]]:
    side = units.distance(forecast.boxes.side)
    return [
        (
            f"{len(forecast.boxes):,}",
            f"boxes of {side}, on {phrases.percent(area_share)} of the area",
        ),
        (phrases.about(forecast.expected.sum()), "incidents expected in the boxes"),
        (phrases.about(forecast.probability.sum()), "boxes likely to see any incident"),
    ]


def boxes_section(boxes: pl.DataFrame, profiles: Floats, resolution: Resolution) -> Section:
    columns: Columns = {
        "rank": ("#", "d"),
        "name": ("Place", ""),
        "priority": ("Priority", ""),
        "expected": ("Expected", ".2f"),
        "probability": ("Chance of any", phrases.chance),
        "recent": ("Last 4 weeks" if resolution.has_weeks else "Last month", ",.0f"),
        "last_year": ("Last year", ",.0f"),
        "peak_hours": ("Peak hours", ""),
        "reason": ("Why", ""),
    }
    shown = {name: each for name, each in columns.items() if name in boxes and boxes[name].count()}
    table = TableBlock.of(boxes, shown, linked=True)
    if not profiles.any():
        return Section("The boxes, ranked", [table])
    key = (
        "Each small grid shows when the offence has happened in that box: Monday at the top, and "
        "midnight at the left."
    )
    return Section(
        "The boxes, ranked",
        [
            replace(table, grids=list(map(grid_paths, profiles[: len(table.rows)]))),
            Text(key, quiet=True),
        ],
    )


def forecast_page(
    title: str,
    forecast: Forecast,
    boxes: pl.DataFrame,
    place_share: float,
    sections: list[Section],
    warnings: list[str],
    units: Preferences,
) -> Page:
    period, share = phrases.period(forecast.start, forecast.end), len(boxes) * place_share
    lead, tiles = _where_and_how_many(forecast, boxes, share), _tiles(forecast, share, units)
    return Page("Hot-spot forecast", title, period, lead, sections, tiles, warnings)
