"""Maps, written once: layers on a base map, drawn live in a page or as an SVG for print.

base.map([*heat(contours, "incidents"), places(boxes, names)], "Map of the boxes")
"""

from crimescape.reporting.maps.base import BaseMap
from crimescape.reporting.maps.layers import (
    MapLayer,
    areas,
    cells,
    heat,
    outlines,
    places,
    points,
    tooltips,
)

__all__ = [
    "BaseMap",
    "MapLayer",
    "areas",
    "cells",
    "heat",
    "outlines",
    "places",
    "points",
    "tooltips",
]
