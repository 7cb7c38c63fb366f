"""A map as one self-contained SVG, for print: no script, no style sheet and no tiles."""

import math

import shapely

from crimescape.options.distances import FOOT, MILE, Units
from crimescape.reporting.charts import INK
from crimescape.reporting.maps import drawing
from crimescape.reporting.maps.labels import NAME_SIZE, text_width
from crimescape.reporting.maps.layers import Style, in_legend, numbered
from crimescape.reporting.maps.viewport import Viewport, escaped, fitted, paint
from crimescape.reporting.page import Map

PAPER_WIDTH = 690  # pixels between the margins, on A4 and on Letter
TALLEST = 540
CLOSE_UPS, CLOSE_UP_WIDTH, GAP = 3, 250, 4
LEGIBLE_SCALE = 4.0  # metres to a pixel, up to which nearly every street has room for its name
KEY_LINE = 15
NARROWEST_PANEL = 400
_UNITS = {"metric": {"m": 1.0, "km": 1000.0}, "imperial": {"ft": FOOT, "mi": MILE}}


def static_map(shown: Map, width: int = PAPER_WIDTH) -> str:
    """The key and the scale bar are below the map, within its height.

    A map that is only ever static has close-ups of its first places, if those need them.
    `data-panels` lists the parts of the picture, which a narrow page shows one above another.
    """
    height = min(shown.height, TALLEST)
    key, lines = _key(shown, width)
    tall = height - lines * KEY_LINE - GAP
    view = drawing.view_of(shown.base.area.shape if shown.focus is None else shown.focus, 0.04)
    frame, parts = Viewport(shown, view, width, tall), []
    first = [shape for _, shape in numbered(shown.layers)] if shown.static else []
    places = [*(shown.close_ups or first)][:CLOSE_UPS]
    has_names = any(shown.base.streets.ranked.names) or len(shown.base.streets.points)
    used = min(max(round((view[2] - view[0]) / frame.scale), NARROWEST_PANEL), width)
    panels = [((width - used) // 2, 0, used, tall), (0, tall, used, height - tall)]
    if places and has_names and frame.scale > LEGIBLE_SCALE:
        left = width - CLOSE_UP_WIDTH
        key, lines = _key(shown, left)
        tall = height - lines * KEY_LINE - GAP
        frame = Viewport(shown, view, left - GAP, tall)
        parts.append(_close_ups(shown, places, left, tall))
        panels = [(0, 0, left - GAP, height), (left, 0, CLOSE_UP_WIDTH, tall + KEY_LINE + GAP)]
    boxes = ",".join(" ".join(map(str, panel)) for panel in panels)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" role="img" aria-label="{escaped(shown.description)}" '
        f'data-panels="{boxes}" '
        f'font-family="Arial, Helvetica, sans-serif" font-size="{NAME_SIZE}" fill="{INK}">'
        f'{frame.svg()}{"".join(parts)}<g transform="translate(0 {tall + 11})">'
        f"{scale_bar(frame.scale, shown.base.units)}{key}</g></svg>"
    )


def _close_ups(shown: Map, places: list[shapely.Geometry], left: int, tall: int) -> str:
    """One above another, at one scale."""
    step, bounds = (tall + GAP) // len(places), shapely.bounds(places)
    middles, reach = (
        (bounds[:, :2] + bounds[:, 2:]) / 2,
        (bounds[:, 2:] - bounds[:, :2]).max() * 0.6,
    )
    reach = max(reach, drawing.SMALLEST_VIEW / 3)
    frames = [
        Viewport(shown, (x - reach, y - reach, x + reach, y + reach), CLOSE_UP_WIDTH, step - GAP)
        for x, y in middles
    ]
    bar = scale_bar(frames[0].scale, shown.base.units)
    pictures = "".join(frame.svg(left, n * step) for n, frame in enumerate(frames))
    if shown.close_ups:  # a part of a place may not hold its number
        pictures += "".join(
            f'<g transform="translate({left} {n * step})"><rect width="66" height="14"/>'
            f'<text x="4" y="10" fill="#fff" font-weight="bold">In place {n + 1}</text></g>'
            for n in range(len(frames))
        )
    return f'{pictures}<g transform="translate({left} {tall + 11})">{bar}</g>'


def scale_bar(scale: float, units: Units) -> str:
    """A round distance that is at most 90 pixels long."""
    small, large = _UNITS[units].items()
    unit, metres = large if 90 * scale >= large[1] else small
    most = 90 * scale / metres
    power = 10.0 ** math.floor(math.log10(most))
    count = max(step * power for step in (1, 2, 5) if step * power <= most)
    length = count * metres / scale
    return (
        f'<path class="scale-bar" d="M1-4v7h{length:.1f}v-7" fill="none" stroke="#000" '
        f'stroke-width="1.5"/><text x="{length + 6:.1f}" dy=".36em">{count:,.0f} {unit}</text>'
    )


def _key(shown: Map, width: int) -> tuple[str, int]:
    """The legend and the credit, flowing on from the scale bar, and how many lines they take."""
    entries = [(_swatch(layer.style), layer.name) for layer in in_legend(shown.layers)]
    entries += [("", drawing.OSM_CREDIT)] * shown.base.streets.from_openstreetmap
    x, line, parts = 145.0, 0, []
    for swatch, name in entries:
        length = min(text_width(name), width - 16)
        if x + 16 + length > width:
            x, line = 0, line + 1
        parts.append(
            f'<g transform="translate({x + 6:.0f} {line * KEY_LINE})">{swatch}'
            f'<text x="9" dy=".36em" {fitted(name, length)}</text></g>'
        )
        x += length + 26
    if note := shown.base.streets.note:
        line += 1
        length = min(text_width(note), width)
        parts.append(f'<text y="{line * KEY_LINE}" dy=".36em" {fitted(note, length)}</text>')
    return "".join(parts), line + 1


def _swatch(style: Style) -> str:
    if style.symbol:
        ink = paint(style, 1, 1 / style.radius)
        return f'<path transform="scale({style.radius:g})" d="{style.symbol}" {ink}/>'
    return f'<path d="M-5-5h10v10h-10z" {paint(style, 1, 1)}/>'
