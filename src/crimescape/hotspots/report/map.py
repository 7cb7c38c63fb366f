"""A forecast's boxes on the map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape import phrases
from crimescape.geo.contours import Contour
from crimescape.hotspots.forecaster import Forecast
from crimescape.reporting import maps
from crimescape.reporting.charts import ACCENT, QUIET
from crimescape.reporting.maps import BaseMap, MapLayer
from crimescape.reporting.page import Block, Section, Text

PRIORITY_OPACITY = {"low": 0.15, "medium": 0.45, "high": 0.85}
_SHADING = (
    " Shading marks the smallest areas that held each share of last year's incidents, once "
    "smoothed."
)


def box_places(polygons: Any, boxes: pl.DataFrame, name: str, opacity: float = 0.4) -> MapLayer:
    rows = boxes.to_dicts()
    details = [
        [
            f"{row['priority'].title()} priority: {row['expected']:.2f} expected; "
            f"{phrases.chance(row['probability'])} chance of any.",
            row["reason"],
        ]
        for row in rows
    ]
    labels = boxes["name"]
    return maps.places(
        polygons, labels, details, name=name, colour=ACCENT, opacity=opacity, numbers=boxes["rank"]
    )


def tracked_boxes(polygons: Any, boxes: pl.DataFrame, fading: Any) -> list[MapLayer]:
    """Darker for a higher priority, ringed when new, and dotted where a box has faded."""
    layers = [maps.outlines(fading, QUIET, "Fading", dashed=True)]
    for priority, opacity in PRIORITY_OPACITY.items():
        rows, name = boxes["priority"] == priority, f"{priority.title()} priority"
        layers.append(box_places(polygons[rows.to_numpy()], boxes.filter(rows), name, opacity))
    new = polygons[boxes["status"].eq_missing("new").to_numpy()]
    return [*layers, maps.outlines(new, "#000", "New", width=2.5)]


def map_section(
    base: BaseMap, forecast: Forecast, boxes: pl.DataFrame, heat: Sequence[Contour]
) -> Section:
    polygons = forecast.boxes.polygons()
    layers = [*maps.heat(heat, "last year's incidents"), box_places(polygons, boxes, "Boxes")]
    blocks: list[Block] = [
        base.map(layers, "Map of the forecast boxes over last year's density"),
        Text("Numbers are ranks." + _SHADING * bool(heat), quiet=True),
    ]
    if (crowd := busiest_group(forecast, base.area.shape)) is not None:
        description = "A close-up of the busiest group of boxes"
        blocks.append(base.map(layers, description, focus=polygons[crowd], height=520))
        blocks.append(Text(f"{description}.", quiet=True))
    return Section("Where", blocks)


def busiest_group(forecast: Forecast, area: shapely.Geometry) -> np.ndarray | None:
    """The heaviest group of neighbouring boxes, when the whole map is too wide to read them."""
    boxes, (west, south, east, north) = forecast.boxes, area.bounds
    if max(east - west, north - south) < 40 * boxes.side:
        return None
    top = slice(0, 200)
    near = np.hypot(boxes.x[top, None] - boxes.x, boxes.y[top, None] - boxes.y) < 6 * boxes.side
    crowd = near[np.argmax(near @ forecast.expected)]
    return np.flatnonzero(crowd) if crowd.sum() >= 4 else None
