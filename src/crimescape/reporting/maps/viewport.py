"""One view of a static map, as SVG."""

import html
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from crimescape.arrays import Floats
from crimescape.geo.raster import Bounds
from crimescape.reporting.charts import QUIET
from crimescape.reporting.maps import drawing
from crimescape.reporting.maps.drawing import LOOK, at_scale
from crimescape.reporting.maps.labels import NUMBER_RADIUS, LabelSpace, StreetLabel, text_width
from crimescape.reporting.maps.layers import SHADING_OPACITY, MapLayer, Style, numbered
from crimescape.reporting.page import Map

FINE = 4  # paths are written in whole quarters of a pixel
MOST_POINT_NAMES = 150  # that are tried in one view
FEW_VERTICES = 100  # quicker to write than to simplify


class Viewport:
    """The window on the workspace's metres. `scale` is metres to a pixel."""

    def __init__(self, shown: Map, view: Bounds, width: int, height: int) -> None:
        self.shown, self.width, self.height = shown, width, height
        west, south, east, north = view
        self.scale = max((east - west) / width, (north - south) / height)
        middle, half = np.array([west + east, south + north]) / 2, np.array([width, height]) / 2
        self.origin = middle + half * [-1, 1] * self.scale
        reach = (half + 8) * self.scale  # so that the edges made by clipping are out of sight
        self.window = (*(middle - reach), *(middle + reach))

    def svg(self, x: int = 0, y: int = 0) -> str:
        size = f'width="{self.width}" height="{self.height}"'
        return (
            f'<svg x="{x}" y="{y}" {size}><rect {size} fill="#fff"/>{"".join(self.drawn())}'
            f'<rect {size} fill="none" stroke="{QUIET}"/></svg>'
        )

    def pixels(self, xy: Floats) -> Floats:
        return np.asarray((xy - self.origin) / [self.scale, -self.scale])

    def in_view(self, shapes: Any) -> Any:
        """Whole parts, since cutting a polygon can fail. The smallest is still drawn."""
        if shapely.get_num_coordinates(shapes).sum() < FEW_VERTICES:
            return shapes
        parts = shapely.get_parts(shapes)
        seen = shapely.intersects(shapely.envelope(parts), shapely.box(*self.window))
        return shapely.simplify(parts[seen], self.scale / 3)

    def path(self, shapes: Any, style: Style, fade: float = 1) -> str:
        if not len(shapes):
            return ""
        xy, path, _ = drawing.vertices(shapes)
        moves = drawing.steps(self.pixels(xy) * FINE, path)
        data = "".join(f"M{x} {y}l{' '.join(map(str, rest))}" for x, y, *rest in moves if rest)
        return f'<path d="{data}" {paint(style, fade, FINE)}/>' if data else ""

    def drawn(self) -> Iterator[str]:
        base, layers = self.shown.base, self.shown.layers
        fade, streets = at_scale(drawing.FADE, self.scale), base.streets.ranked
        rows = np.sort(streets.tree.query(shapely.box(*self.window)))
        rows = rows[streets.coarsest[rows] >= self.scale]
        lines = shapely.clip_by_rect(streets.lines[rows], *self.window)
        lines = shapely.simplify(lines, self.scale / 3, preserve_topology=False)
        thin = at_scale(drawing.STREET_WIDTH, self.scale)
        yield f'<g transform="scale({1 / FINE})" fill-rule="evenodd" stroke-linejoin="round">'
        yield f'<g opacity="{SHADING_OPACITY * fade:.2f}">'
        for layer in layers:
            if layer.style.shading:
                yield self.path(self.in_view(layer.shapes), Style(layer.style.fill))
        yield "</g>"
        for is_main, width in ((False, thin), (True, thin * LOOK["mainWidth"])):
            style = Style(stroke=LOOK["streetColour"], width=width)
            yield self.path(lines[streets.main[rows] == is_main], style)
        area = self.in_view([base.area.shape])
        yield self.path([shapely.box(*self.window), *area], Style(LOOK["outside"]))
        *inner, edge = base.borders()
        for layer in (*inner, replace(edge, shapes=area), *layers):
            if layer.style.symbol:
                yield self.symbols(layer)
            elif not layer.style.shading and layer.style != Style():
                yield self.path(self.in_view(layer.shapes), layer.style, fade)
        yield '</g><g text-anchor="middle">'
        labels = LabelSpace(self.width, self.height)
        numbers = "".join(self.numbers(labels))
        yield '<g stroke="#fff" stroke-width="2.5" stroke-linejoin="round" paint-order="stroke">'
        if self.scale >= LOOK["zoneNamesFrom"] and base.labels:
            names, *xy = zip(*base.labels, strict=True)
            zones = labels.zone_names(names, self.pixels(np.column_stack(xy)))
            yield f'<g fill="#5b4a82" font-weight="bold">{"".join(map(_name, zones))}</g>'
        if len(rows) and self.scale <= LOOK["streetNamesUpTo"]:
            yield from map(_name, self.street_names(labels, rows, lines))
        if self.scale <= LOOK["streetNamesUpTo"]:
            yield from map(_name, self.street_points(labels))
        yield f"</g>{numbers}</g>"

    def street_points(self, labels: LabelSpace) -> Iterator[StreetLabel]:
        """Those in a place come first. A name stands just above its point, clear of any mark."""
        points = self.shown.base.streets.points
        xy = points["x", "y"].to_numpy()
        spots = self.pixels(xy) - [0, 7]
        seen = np.flatnonzero(labels.fit(spots[:, None]))
        first = [shape for _, shape in numbered(self.shown.layers)[: LOOK["alwaysNumbered"]]]
        is_inside = shapely.intersects_xy(np.array(first, object)[:, None], *xy[seen].T).any(axis=0)
        seen = seen[np.argsort(~is_inside, kind="stable")][:MOST_POINT_NAMES]
        clearance = at_scale(drawing.NAME_CLEARANCE, self.scale)
        return labels.point_names(points["name"].gather(seen).to_list(), spots[seen], clearance)

    def symbols(self, layer: MapLayer) -> str:
        xy, size = self.pixels(shapely.get_coordinates(layer.shapes)), layer.style.radius
        xy = xy[((xy >= 0) & (xy <= [self.width, self.height])).all(axis=1)]
        marks = "".join(
            f"M{x:.1f} {y:.1f}{layer.style.symbol}"
            for x, y in (np.unique(xy.round(), axis=0) / size).tolist()
        )
        ink = paint(layer.style, 1, 1 / size)
        return f'<path transform="scale({FINE * size:g})" fill-rule="nonzero" {ink} d="{marks}"/>'

    def numbers(self, labels: LabelSpace) -> Iterator[str]:
        """Black on white, in a ring, which survives a photocopier."""
        places: list[tuple[int, float, Floats, Floats]] = []
        for layer in self.shown.layers:
            if layer.numbers:
                west, south, east, north = shapely.bounds(layer.shapes).T
                sizes = np.maximum(east - west, north - south) / self.scale
                spots = map(self.pixels, drawing.number_spots(layer.shapes))
                places += zip(layer.numbers, sizes, *spots, strict=True)
        rings, are_few = [], len(places) <= LOOK["fewPlaces"]
        for number, size, middle, corner in sorted(places, key=lambda place: place[0]):
            is_small = size < LOOK["numberedFrom"]
            is_seen = 0 <= middle[0] <= self.width and 0 <= middle[1] <= self.height
            if not is_seen or (is_small and number > LOOK["alwaysNumbered"] and not are_few):
                continue
            if (spot := labels.number(number, middle, corner, size)) is None:
                continue
            x, y = spot.round(1)
            if size < LOOK["cornerFrom"]:
                yield f'<path d="M{middle[0]:.1f} {middle[1]:.1f}L{x} {y}" stroke="#000"/>'
            rings.append(
                f'<circle cx="{x}" cy="{y}" r="{NUMBER_RADIUS}" fill="#fff" stroke="#000"/>'
                f'<text x="{x}" y="{y}" dy=".36em" font-size="{12 if number < 100 else 9}" '
                f'font-weight="bold" fill="#000">{number}</text>'
            )
        yield from rings

    def street_names(self, labels: LabelSpace, rows: Any, lines: Any) -> Iterator[StreetLabel]:
        """The streets at the first places come first, since those are the ones to be found."""
        parts, line = shapely.get_parts(shapely.transform(lines, self.pixels), return_index=True)
        names = np.array(self.shown.base.streets.ranked.names, object)[rows[line]]
        parts, names = parts[names.astype(bool)], names[names.astype(bool)]
        first = [shape for _, shape in numbered(self.shown.layers)[: LOOK["alwaysNumbered"]]]
        first = [shape for shape in first if shape.intersects(shapely.box(*self.window))]
        near, order = shapely.Point(self.width / 2, self.height / 2), np.arange(len(parts))
        if first:
            places = shapely.transform(shapely.geometrycollections(first), self.pixels)
            near = shapely.multipoints(shapely.centroid(shapely.get_parts(places)))
            away = np.where(
                shapely.dwithin(parts, places, 2), shapely.distance(parts, near), np.inf
            )
            order = np.argsort(away, kind="stable")
        clearance = at_scale(drawing.NAME_CLEARANCE, self.scale)
        return labels.street_names(names[order].tolist(), parts[order], near, clearance)


def paint(style: Style, fade: float, unit: float) -> str:
    dashes = f' stroke-dasharray="{3 * unit:g}"' * style.dashed
    return (
        f'fill="{style.fill}" fill-opacity="{style.opacity * fade:.2f}" stroke="{style.stroke}" '
        f'stroke-width="{style.width * unit:.2f}"{dashes}'
    )


def _name(name: StreetLabel) -> str:
    place = f"translate({name.x:.1f} {name.y:.1f})rotate({name.degrees:.0f})"
    return f'<text transform="{place}" dy=".36em" {fitted(name.text, text_width(name.text))}</text>'


def fitted(text: str, length: float) -> str:
    return f'textLength="{length:.0f}" lengthAdjust="spacingAndGlyphs">{escaped(text)}'


def escaped(text: str) -> str:
    """XML has no way to hold a control character."""
    return html.escape("".join(each if each >= " " else " " for each in text))
