"""Places as users name them: a zone, a file of polygons, a circle or an address."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.errors import InputError, listing
from crimescape.geo.area import polygon_of
from crimescape.geo.projection import LON_LAT, distance_between, project_shapes
from crimescape.options import as_list
from crimescape.options.distances import HOW_TO_WRITE, UNIT, metres_in
from crimescape.sources.where import keys_of
from crimescape.workspace.importing import ANOTHER_PLACE
from crimescape.workspace.layers import layer_names
from crimescape.workspace.summaries import stored_labels
from crimescape.workspace.surroundings import has_addresses
from crimescape.workspace.view import View
from crimescape.workspace.zones import PREFIX, Zones, read_zones, zone_of

_NUMBER = r"\s*(-?\d+(?:\.\d+)?)\s*"
_CIRCLE = re.compile(f"{_NUMBER},{_NUMBER},(.+)")
_AFTER_A_COMMA = re.compile(r"(.*?)(?:(?<!\d),|,(?!\d))\s*([-.]?[\d¼½¾](?:[^,]|(?<=\d),(?=\d))*)")
_AFTER_A_SPACE = re.compile(rf"(?i)(.*?[^\s,])\s+((?:\d \d/)?[\d./]+ ?(?:{UNIT}))")
_NUMBERED_TOWN = re.compile(
    rf"(?!.*\b(?i:{UNIT}|blocks?)$)(\d{{4,5}} [A-ZÀ-Ý]\D+|\d+(?i:st|nd|rd|th) \D+)"
)
_NUMBER_OR_JUNCTION = re.compile(r"(?i)[\d/&@]| (and|at|near) ")
_STRAY_DISTANCE = re.compile(
    rf"(?i)([\s,][\d.,/]*[\d¼½¾]\s*|\b(a|half|quarter|one|two|three|four|five|ten|hundred)[\s-]+)"
    rf"({UNIT}|kms|blocks?)\.?\s*(radius\s*)?(,|$)|\d,\d+$"
)
RADIUS = 200.0  # metres around an address that is given without one


@dataclass(frozen=True)
class Place:
    """Polygons in metres, or a zone. A recorded area with no layer has a label and no shapes."""

    name: str
    shapes: Any = None
    zones: Zones | None = None
    label: str | None = None

    def holds(self, incidents: pl.DataFrame) -> pl.Series:
        if self.label is not None:
            return zone_of(incidents, self.zones) == self.label
        x, y = incidents["x"].to_numpy(), incidents["y"].to_numpy()
        return pl.Series(polygon_of(self.shapes, x, y) >= 0)


def find_places(view: View, given: Any, option: str) -> list[Place]:
    return [_place(view, each, option) for each in as_list(given)]


def _place(view: View, given: Any, option: str) -> Place:
    if isinstance(given, str) and (circle := _CIRCLE.fullmatch(given)):
        lon, lat, metres = float(circle[1]), float(circle[2]), _radius(circle[3], option)
        (centre,) = _in_metres(view, np.array([shapely.Point(lon, lat)]), given)
        return _circle(view, centre, metres, f"{lon:g}, {lat:g}")
    # `os.path`, since a zone's name need not be a legal path.
    if isinstance(given, str | int) and not (Path(str(given)).suffix and os.path.exists(given)):  # noqa: PTH110
        return _zone(view, str(given), option)
    from crimescape.importing.layers import read_polygons

    name, layer = read_polygons(given, None, None, assumed_crs=view.settings.reading.crs)
    return Place(
        name if isinstance(given, str | Path) else "the given area",
        _in_metres(view, layer.shapes, name),
    )


def _radius(text: str, option: str) -> float:
    if (metres := metres_in(text)) is None:
        raise InputError(f"{option}: give the radius as {HOW_TO_WRITE}, not {text.strip()!r}.")
    if not 1 <= metres <= 100_000:
        raise InputError(f"{option}: the radius {metres:g} must be from 1 to 100,000 metres.")
    return metres


def _circle(view: View, centre: shapely.Point, metres: float, name: str) -> Place:
    around = f"the {view.preferences.distance(metres)} around {name}"
    return Place(around, np.array([centre.buffer(metres, 32)]))


def _address_and_radius(text: str) -> tuple[str, str | None]:
    """Whatever looks like a radius is taken for one, so that a wrong one is refused."""
    found = _AFTER_A_COMMA.fullmatch(text.strip()) or _AFTER_A_SPACE.fullmatch(text.strip())
    if not found or _NUMBERED_TOWN.fullmatch(found[2]):
        return text.strip(), None
    # In `Via Roma, 10`, the number is the house's.
    if re.fullmatch(r"(?i)\d+[a-ln-z]?", found[2]) and not _NUMBER_OR_JUNCTION.search(found[1]):
        return text.strip(), None
    return found[1].strip(), found[2]


def _is_radius_unclear(address: str, radius: str | None) -> bool:
    """As in `Via Roma, 10,500ft`, after a postcode's digits, or with a distance left over."""
    if radius and "," in radius and not _NUMBER_OR_JUNCTION.search(address):
        return True
    return bool(re.fullmatch(r"\d{5}", radius or "") or _STRAY_DISTANCE.search(address))


def _around_address(view: View, text: str, option: str) -> Place | None:
    """None if the text does not read as an address."""
    from crimescape.places.addresses import parse_addresses
    from crimescape.places.geocoding.geocoder import UNKNOWN_STREET
    from crimescape.workspace.geocoding import geocoder_of

    address, radius = _address_and_radius(text)
    has_radius = radius is not None
    parts = parse_addresses(pl.Series([address]))
    if not parts["street"].count() or not has_addresses(view.store):
        return None
    is_address = has_radius or parts["block"].count() or parts["cross_street"].count()
    asked = parts.with_columns(area=pl.lit(None, pl.String), is_blurred=False)
    x, y, _, reason = geocoder_of(view.store, view.crs).locate(asked).row(0)
    if reason == UNKNOWN_STREET and not is_address:
        return None
    if _is_radius_unclear(address, radius):
        raise InputError(
            f"{option} {text!r}: the radius is unclear. Put it last, after a comma and a space, "
            f"as {HOW_TO_WRITE}."
        )
    if reason is None:
        metres = RADIUS if radius is None else _radius(radius, option)
        return _circle(view, shapely.Point(x, y), metres, address)
    raise InputError(
        f"{option} {address!r} is not a zone, and cannot be placed as an address: {reason}. Give a "
        "number and street or a junction, with any direction and town, or else LON,LAT,RADIUS."
    )


def _in_metres(view: View, shapes: Any, name: str) -> Any:
    middle, centre = shapely.centroid(shapes[0]).coords[0], view.settings.centre
    if centre and distance_between(middle, centre) > ANOTHER_PLACE:
        swapped = distance_between(middle[::-1], centre) <= ANOTHER_PLACE
        fix = "Put the longitude first." if swapped else "Check that both are for one city."
        raise InputError(f"{name} and the incidents do not overlap. {fix}")
    return shapely.make_valid(project_shapes(shapes, LON_LAT, view.crs))


def _zone(view: View, text: str, option: str) -> Place:
    names = layer_names(view.store, PREFIX)
    layer, _, label = text.partition("=")
    if is_named := layer.strip().lower() in names and bool(label):
        names, text = [layer.strip()], label
    (key,) = keys_of([text])
    layers = list(filter(None, (read_zones(view.store, name, view.crs) for name in names)))
    if len(found := [zones for zones in layers if key in zones.aliases]) > 1:
        choices = listing(f"{zones.name}={text}" for zones in found)
        raise InputError(f"{option} {text!r} is in several zone layers. Write one of {choices}.")
    if found:
        label = found[0].aliases[key]
        shapes = found[0].shapes[[found[0].labels.index(label)]]
        return Place(
            f"{found[0].name} {label}" if label.isdecimal() else label, shapes, found[0], label
        )
    areas = [] if is_named else stored_labels(view.store, "area")
    if recorded := dict(zip(keys_of(areas), areas, strict=True)).get(key):
        return Place(f"area {recorded}" if recorded.isdecimal() else recorded, label=recorded)
    if not is_named and (circle := _around_address(view, text, option)):
        return circle
    known = dict.fromkeys([*areas, *(label for zones in layers for label in zones.labels)])
    raise InputError(
        f"{option} {text!r} is not a file, a circle (LON,LAT,METRES), a known address or a zone. "
        f"The zones are {listing(known)}."
    )
