"""Add a boundary or zones to a workspace."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.errors import InputError
from crimescape.geo.area import polygon_of
from crimescape.geo.projection import LON_LAT, project_shapes, utm_zone
from crimescape.importing.options import BoundaryOptions, ZonesOptions
from crimescape.options import PathLike, as_list, takes
from crimescape.sources.files import PARQUET, File
from crimescape.sources.gdal import is_for_gdal
from crimescape.sources.reading import unpacked
from crimescape.sources.shapes import Layer, layer_from_frame, repaired_polygons
from crimescape.sources.tables import Table, read_shapes
from crimescape.sources.vocabulary import words
from crimescape.workspace.layers import write_layer
from crimescape.workspace.preferences import Preferences
from crimescape.workspace.store import Store
from crimescape.workspace.zones import PREFIX, choose_label_column, zones_layer


def read_polygons(
    sources: Any, crs: str | None, layer: str | None, *, assumed_crs: str | None = None
) -> tuple[str, Layer]:
    """The first source's name, and every source's rows that have an area, in degrees."""
    names, columns, shapes = [], [], []
    with unpacked(sources) as (found, scratch):
        for source in found:
            if isinstance(source, File):
                if not (source.named or is_for_gdal(source) or source.suffix in PARQUET):
                    continue
                name, read = source.name, read_shapes(source, scratch, layer)
            elif isinstance(source, shapely.Geometry):
                name, read = (
                    "The shape",
                    Layer(pl.DataFrame({"name": ["shape"]}), np.array([source]), None),
                )
            elif hasattr(source, "active_geometry_name"):
                name, read = "The data frame", layer_from_frame(source)
            else:
                raise InputError("Give polygons as a file, a GeoPandas frame or a Shapely shape.")
            polygons = repaired_polygons(read.in_degrees(name, crs, assumed_crs))
            has_area = shapely.area(polygons) > 0
            if not has_area.any():
                raise InputError(
                    f"{name} holds no polygons. Give a file of areas, not points or lines."
                )
            names.append(name)
            columns.append(
                read.columns.filter(pl.Series(has_area)) if read.columns.width else read.columns
            )
            shapes.append(polygons[has_area])
    if not names:
        raise InputError("No GIS file was found there.")
    return names[0], Layer(
        pl.concat(columns, how="diagonal_relaxed"), np.concatenate(shapes), LON_LAT
    )


def require_overlap(name: str, shapes: Any, store: Store) -> str:
    """A sentence on how many of the stored incidents the shapes hold, which must be some."""
    lon, lat = store.scan().select("lon", "lat").drop_nulls().collect().to_numpy().T
    beyond_the_poles = np.abs(shapely.total_bounds(shapes)[[1, 3]]).max() > 90
    inside = np.count_nonzero(polygon_of(shapes, lon, lat) >= 0)
    if beyond_the_poles or (len(lon) and not inside):
        swapped = beyond_the_poles or (polygon_of(shapes, lat, lon) >= 0).any()
        fix = (
            "They would if longitude and latitude were swapped in one of them."
            if swapped
            else "Check that both are for one city, and check --crs."
        )
        raise InputError(f"{name} and the incidents do not overlap. {fix}")
    return (
        f" It holds {inside:,} of the {len(lon):,} incidents that have a position."
        if len(lon)
        else ""
    )


@takes(BoundaryOptions)
def add_boundary(options: BoundaryOptions) -> str:
    """Returns a sentence on the result."""
    name, polygons = read_polygons(options.sources, options.crs, options.layer)
    store = Store.at(options.workspace)
    outline = np.array([shapely.union_all(polygons.shapes)])
    held = require_overlap(name, outline, store)
    with store.writing():
        write_layer(store, "boundary", Layer(pl.DataFrame(), outline, LON_LAT))
    area = project_shapes(outline[0], LON_LAT, utm_zone(*outline[0].centroid.coords[0])).area
    return f"The boundary covers {Preferences.read(store).area(area)}.{held}"


@takes(ZonesOptions)
def add_zones(options: ZonesOptions) -> str:
    """Returns a sentence on the result."""
    source, polygons = read_polygons(options.sources, options.crs, options.layer)
    is_file = isinstance(as_list(options.sources)[0], str | os.PathLike)
    stem = source.rpartition("/")[2].partition(".")[0] if is_file else "zones"
    name = options.name or words(stem).replace(" ", "_")[:60]
    aliases = options.aliases or {}
    return store_zones(options.workspace, name, source, polygons, options.label_column, aliases)


def store_zones(
    workspace: PathLike,
    name: str,
    source: str,
    polygons: Layer,
    label_column: str | None,
    aliases: Mapping[str, str],
) -> str:
    table = Table(source, polygons.columns.lazy(), str)
    column = choose_label_column(table, label_column) if table.columns else None
    labels = polygons.columns[column] if column else pl.Series(range(1, len(polygons.shapes) + 1))
    zones = zones_layer(labels, polygons.shapes, aliases)
    store = Store.at(workspace)
    held = require_overlap(source, zones.shapes, store)
    with store.writing():
        write_layer(store, PREFIX + name, zones)
    labelled = f"labelled by {column!r}" if column else "numbered in order"
    return f"Layer {name!r} has {len(zones.shapes):,} zones, {labelled}.{held}"
