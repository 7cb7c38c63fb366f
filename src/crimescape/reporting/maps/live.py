"""Maps as the JSON that the page's script draws on Leaflet, in whole Web Mercator metres."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from crimescape.arrays import Floats, Ints
from crimescape.geo.projection import WEB_MERCATOR, project
from crimescape.geo.raster import Bounds
from crimescape.reporting.maps.base import BaseMap
from crimescape.reporting.maps.drawing import (
    LOOK,
    OSM_CREDIT,
    number_spots,
    steps,
    vertices,
    view_of,
)
from crimescape.reporting.maps.layers import MapLayer, in_legend
from crimescape.reporting.page import Map

Json = dict[str, Any]
OPEN_STREET_MAP = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
SHADING_DETAIL = 6000  # shading is simplified to this many steps across the area


def tile_url() -> str:
    return os.environ.get("CRIMESCAPE_TILES") or OPEN_STREET_MAP


def base_json(base: BaseMap) -> Json:
    """A page holds this once, however many maps it has."""
    streets = base.streets.ranked
    names = {name: n for n, name in enumerate(dict.fromkeys(filter(None, streets.names)))}
    return {
        "look": LOOK,
        "home": _bounds(view_of(base.area.shape, 0.03), base.crs),
        "borders": layers_json(base, base.borders()),
        "zones": _named_points(base.labels, base.crs),
        "censusAreas": _named_points(base.census_areas, base.crs),
        "streetPoints": _named_points(base.streets.points.rows(), base.crs),
        "note": base.streets.note,
        "streets": {
            "names": list(names),
            "name": [names.get(name or "", -1) for name in streets.names],
            "mainCount": int(streets.main.sum()),
            "coarsest": np.ceil(streets.coarsest).astype(int).tolist(),
            "paths": [path for (path,) in _paths(streets.lines, base.crs)],
        },
        "imperial": base.units == "imperial",
        "credit": OSM_CREDIT * base.streets.from_openstreetmap,
        "tiles": {
            "url": tile_url(),
            "credit": os.environ.get("CRIMESCAPE_TILES_CREDIT", OSM_CREDIT),
        },
    }


def map_json(shown: Map) -> Json:
    base, focus = shown.base, shown.focus
    return {
        "view": None if focus is None else _bounds(view_of(focus, 0.08), base.crs),
        "layers": layers_json(base, shown.layers),
    }


def layers_json(base: BaseMap, layers: Sequence[MapLayer]) -> list[Json]:
    west, south, east, north = base.area.shape.bounds
    coarse = max(east - west, north - south) / SHADING_DETAIL
    listed, found = set(map(id, in_legend(layers))), []
    for layer in layers:
        shapes = shapely.simplify(layer.shapes, coarse if layer.style.shading else 0.5)
        found.append(
            {
                **vars(layer.style),
                "name": layer.name if id(layer) in listed else "",
                "shapes": _paths(shapes, base.crs),
                "details": [list(filter(None, lines)) for lines in layer.details],
                "numbers": layer.numbers,
            }
        )
        if layer.numbers:
            spots = [_mercator(xy, base.crs) for xy in number_spots(layer.shapes)]
            found[-1]["spots"] = np.hstack(spots).tolist()
    return found


def _named_points(points: Sequence[tuple[str, float, float]], crs: str) -> list[list[Any]]:
    spots = _mercator(np.reshape([xy for _, *xy in points], (-1, 2)), crs)
    return [[name, *xy] for (name, *_), xy in zip(points, spots.tolist(), strict=True)]


def _mercator(xy: Floats, crs: str) -> Ints:
    return np.asarray(np.rint(np.column_stack(project(xy[:, 0], xy[:, 1], crs, WEB_MERCATOR))), int)


def _bounds(bounds: Bounds, crs: str) -> list[int]:
    corners = _mercator(shapely.get_coordinates(shapely.box(*bounds)), crs)
    return [*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()]


def _paths(shapes: Any, crs: str) -> list[list[list[int]]]:
    xy, path, owners = vertices(shapes)
    by_shape: list[list[list[int]]] = [[] for _ in shapes]
    for owner, moves in zip(owners.tolist(), steps(_mercator(xy, crs), path), strict=True):
        by_shape[owner].append(moves)
    return by_shape
