"""What a map can show. Shapes are in the workspace's metres, and a `name` goes in the legend."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from crimescape.arrays import Floats
from crimescape.geo.contours import Contour
from crimescape.reporting.charts import ACCENT, HEAT

Details = Sequence[Sequence[str | None]]  # lines of text for each shape
# Relative SVG paths with a radius of 1, which a canvas reads too.
SYMBOLS = {
    "circle": "m-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0z",
    "diamond": "m0-1.3l1.3 1.3-1.3 1.3-1.3-1.3z",
    "x": "m-.9-.9l1.8 1.8m-1.8 0l1.8-1.8",
}
SHADING_OPACITY = 0.65


@dataclass(frozen=True)
class Style:
    """Sizes are in pixels. Shading lies under the streets, and its layers do not add up."""

    fill: str = "none"
    opacity: float = 1
    stroke: str = "none"
    width: float = 1
    dashed: bool = False
    shading: bool = False
    symbol: str = ""  # a path of SYMBOLS, for points
    radius: float = 0


@dataclass(frozen=True)
class MapLayer:
    """`numbers` tie shapes to the rows of a linked table, counted from 1."""

    shapes: Any
    style: Style
    name: str = ""
    details: Details = ()
    numbers: Sequence[int] = ()


def heat(contours: Sequence[Contour], noun: str) -> list[MapLayer]:
    """The legend lists the densest first, and only that entry says what the shares are of."""
    return [
        _shading(each.shape, colour, f"{each.share:.0%}" + f" of {noun}" * (each is contours[-1]))
        for each, colour in zip(contours, HEAT, strict=False)
    ]


def cells(shapes: Any, colour: str, name: str) -> MapLayer:
    """Neighbouring cells as one shape, which is far smaller than each by itself."""
    return _shading(shapely.union_all(shapes, grid_size=0.5), colour, name)


def _shading(shape: shapely.Geometry, colour: str, name: str) -> MapLayer:
    return MapLayer(np.array([shape]), Style(colour, SHADING_OPACITY, shading=True), name)


def areas(
    shapes: Any, colour: str, name: str, *, opacity: float = 0.7, edge: str | None = None
) -> MapLayer:
    return MapLayer(np.atleast_1d(shapes), Style(colour, opacity, edge or colour), name)


def outlines(
    shapes: Any, colour: str, name: str = "", *, width: float = 1.2, dashed: bool = False
) -> MapLayer:
    """Lines, or the edges of polygons."""
    return MapLayer(np.atleast_1d(shapes), Style(stroke=colour, width=width, dashed=dashed), name)


def points(
    xy: Floats,
    colour: str,
    name: str,
    *,
    size: float = 5,
    symbol: str = "circle",
    details: Details = (),
) -> MapLayer:
    """`symbol` is one of SYMBOLS, and is hollow if `-open` follows."""
    shape = symbol.removesuffix("-open")
    is_hollow = shape != symbol or shape == "x"
    fill, stroke, width = ("none", colour, 1.5) if is_hollow else (colour, "#ffffff", 0.6)
    style = Style(fill, 1, stroke, width, symbol=SYMBOLS[shape], radius=size / 2)
    return MapLayer(shapely.points(np.reshape(xy, (-1, 2))), style, name, details)


def places(
    shapes: Any,
    labels: Iterable[str | None],
    details: Details = (),
    *,
    name: str = "",
    colour: str = ACCENT,
    opacity: float = 0.3,
    numbers: Iterable[int] | None = None,
) -> MapLayer:
    """Polygons or lines, numbered from 1 unless `numbers` says otherwise, that can be chosen."""
    shapes = np.asarray(shapes, object)
    are_lines = len(shapes) and (shapely.get_dimensions(shapes) == 1).all()
    style = Style(stroke=colour, width=5) if are_lines else Style(colour, opacity, colour, 1.6)
    more = details or [()] * len(shapes)
    text = [[label or "Place", *lines] for label, lines in zip(labels, more, strict=True)]
    ranks = range(1, len(shapes) + 1) if numbers is None else numbers
    return MapLayer(shapes, style, name, text, list(map(int, ranks)))


def tooltips(shapes: Any, details: Details) -> MapLayer:
    """Unseen shapes that say something when they are pointed at."""
    return MapLayer(shapes, Style(), details=details)


def numbered(layers: Sequence[MapLayer]) -> list[tuple[int, shapely.Geometry]]:
    """The places with their numbers, in order."""
    pairs = (pair for layer in layers for pair in zip(layer.numbers, layer.shapes, strict=False))
    return sorted(pairs, key=lambda pair: pair[0])


def in_legend(layers: Sequence[MapLayer]) -> list[MapLayer]:
    """The named layers that show anything, the top one first."""
    return [
        each for each in reversed(layers) if each.name and not shapely.is_empty(each.shapes).all()
    ]
