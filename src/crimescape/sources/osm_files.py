"""Tagged objects from `.osm.pbf` and `.osm` files."""

from collections.abc import Callable, Collection, Iterator, Mapping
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
Points = list[tuple[float, float]]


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
    rows: dict[tuple[str, int], dict[str, Any]] = {}
    points: dict[tuple[str, int], Points] = {}
    members: dict[int, list[int]] = {}
    unplaced: set[int] = set()
    locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
    locations.ignore_errors()
    kinds = osmium.filter.EntityFilter(osmium.osm.ALL if areas else osmium.osm.WAY)
    for item in _objects(file, osmium.osm.ALL, locations, kinds, osmium.filter.KeyFilter(*keys)):
        found = {key: value for key, value in item.tags if key in tags}
        if not wanted(found) or (item.is_relation() and item.tags.get("type") != "multipolygon"):
            continue
        key = item.type_str(), item.id
        rows[key] = {"osm_id": str(item.id), **found}
        if item.is_relation():
            members[item.id] = [member.ref for member in item.members if member.type == "w"]
        else:
            points[key] = _points(item)
            if item.is_way() and len(points[key]) < len(item.nodes):
                unplaced.add(item.id)
    # A file may list ways before their nodes, and lists a multipolygon after its ways.
    if again := unplaced.union(*members.values()):
        points |= _ways(file, again, locations)
    # Overpass's `out geom` has no nodes, and writes the positions into the ways.
    if bare := {way for way in unplaced if not points["w", way]}:
        points |= _ways(file, bare)
    shapes = [
        _multipolygon([points.get(("w", way), []) for way in set(members[number])])
        if kind == "r"
        else _shape(points[kind, number], areas)
        for kind, number in rows
    ]
    columns = pl.DataFrame(list(rows.values()), dict.fromkeys(["osm_id", *sorted(tags)], pl.String))
    return Layer(columns, np.array(shapes, object), LON_LAT)


def _objects(file: File, kinds: Any, *handlers: Any) -> Iterator[Any]:
    try:
        with osmium.io.Reader(str(file.path), kinds) as reader:
            yield from osmium.OsmFileIterator(reader, *handlers)
    except (RuntimeError, ValueError, osmium.InvalidLocationError):
        raise InputError(
            f"{file.name} is not a whole OpenStreetMap file. Download it again. From Overpass, "
            "end the query with `(._;>;); out;`."
        ) from None


def _ways(file: File, ids: set[int], *handlers: Any) -> dict[tuple[str, int], Points]:
    # An editor numbers the objects that it has not yet uploaded below zero.
    chosen = osmium.filter.IdFilter(way for way in ids if way > 0)
    return {
        ("w", way.id): _points(way) for way in _objects(file, osmium.osm.WAY, chosen, *handlers)
    }


def _points(item: Any) -> Points:
    # An extract cuts ways at its edge, which leaves nodes without a location.
    nodes = [item.location] if item.is_node() else [node.location for node in item.nodes]
    return [(node.lon, node.lat) for node in nodes if node.valid()]


def _shape(points: Points, areas: bool) -> shapely.Geometry | None:
    if len(points) < 2:
        return shapely.points(points[0]) if points and areas else None
    is_ring = areas and len(points) > 3 and points[0] == points[-1]
    return shapely.polygons(points) if is_ring else shapely.linestrings(points)


def _multipolygon(ways: list[Points]) -> shapely.Geometry | None:
    """The area within the rings that the ways form, less its holes."""
    if any(len(way) < 2 for way in ways):
        return None  # without its outer ring, a hole would pass for the area
    area = shapely.build_area(shapely.union_all(list(map(shapely.linestrings, ways))))
    return None if area.is_empty else area
