"""Tagged objects from `.osm.pbf` and `.osm` files."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import osmium
import polars as pl
import shapely

from crimescape.errors import InputError
from crimescape.geo.projection import LON_LAT
from crimescape.sources.files import File
from crimescape.sources.shapes import Layer

Tags = Mapping[str, str]


def read_osm(
    file: File,
    keys: Collection[str],
    tags: Collection[str],
    wanted: Callable[[Tags], object],
    *,
    areas: bool,
) -> Layer:
    """The `wanted` objects that have one of `keys`, with `osm_id` and `tags` as columns.

    With `areas`, closed ways and multipolygons are polygons; without, only ways are read, as
    lines. An object whose shape cannot be built has none.
    """
    source = osmium.FileProcessor(str(file.path)).with_locations()
    if areas:
        source = source.with_areas(osmium.filter.KeyFilter(*keys))
    else:
        source = source.with_filter(osmium.filter.EntityFilter(osmium.osm.WAY))
    rows: dict[tuple[str, int], dict[str, Any]] = {}
    shapes: dict[tuple[str, int], Any] = {}
    factory = osmium.geom.WKBFactory()
    try:
        item: Any
        for item in source.with_filter(osmium.filter.KeyFilter(*keys)):
            if item.is_area():
                if not item.from_way() and item.num_rings()[0]:
                    shapes["r", item.orig_id()] = shapely.from_wkb(
                        factory.create_multipolygon(item)
                    )
            elif wanted(found := {key: value for key, value in item.tags if key in tags}):
                if item.is_relation() and item.tags.get("type") != "multipolygon":
                    continue
                rows[item.type_str(), item.id] = {"osm_id": str(item.id), **found}
                if not item.is_relation():
                    shapes[item.type_str(), item.id] = _shape(item, areas)
    except (RuntimeError, ValueError, osmium.InvalidLocationError):
        raise InputError(
            f"{file.name} is not a whole OpenStreetMap file. Download it again."
        ) from None
    columns = pl.DataFrame(list(rows.values()), dict.fromkeys(["osm_id", *sorted(tags)], pl.String))
    return Layer(columns, np.array([shapes.get(key) for key in rows], object), LON_LAT)


def _shape(item: Any, areas: bool) -> shapely.Geometry | None:
    # An extract cuts ways at its edge, which leaves nodes without a location.
    nodes = [item.location] if item.is_node() else [node.location for node in item.nodes]
    points = [(node.lon, node.lat) for node in nodes if node.valid()]
    if len(points) < 2:
        return shapely.points(points[0]) if points and areas else None
    is_ring = areas and len(points) > 3 and points[0] == points[-1]
    return shapely.polygons(points) if is_ring else shapely.linestrings(points)
