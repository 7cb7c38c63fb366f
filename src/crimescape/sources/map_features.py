"""Points of interest and streets, from whichever kind of file holds them."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.errors import InputError, listing
from crimescape.geo.projection import LON_LAT
from crimescape.sources import files, osm_classes as osm, vocabulary as v
from crimescape.sources.address_columns import named_parts
from crimescape.sources.columns import position_columns
from crimescape.sources.files import File
from crimescape.sources.gdal import is_for_gdal
from crimescape.sources.positions import read_positions
from crimescape.sources.shapes import (
    Layer,
    layer_from_frame,
    layer_from_table,
    layer_names,
    read_layer,
)
from crimescape.sources.street_addresses import point_addresses, street_facts
from crimescape.sources.tables import (
    Table,
    as_text,
    clean_text,
    open_table,
    read_shapes,
    table_from_frame,
)

_GEOFABRIK = r"(gis[._])?osm_"
_POI_LAYERS, _ROAD_LAYERS = _GEOFABRIK + "(pois|transport)_", _GEOFABRIK + "roads_"
_CLASS = (
    r"^fclass$",
    r"^(class|category|categor\w+|kategorie|type|tipo|kind)$",
    r"class|categor|type",
)
_STREET_NAME = (
    r"^name$",
    r"^(street|st|road|full|str) ?(name|nam|nm)$|^street$",
    r"name|\bnom|naam",
)


class NoShapesError(InputError):
    """The sources hold none of the kind of shape that was asked for."""


@dataclass(frozen=True)
class FeatureOptions:
    """`label` gives every row one class; `columns` names `x`, `y`, `category` or `name` columns."""

    columns: Mapping[str, str]
    label: str | None = None
    crs: str | None = None
    layer: str | None = None


@dataclass(frozen=True)
class Features:
    """One source's rows, in degrees, with how many shapes were mended and how many had none."""

    source: str
    layer: Layer
    repaired: int
    shapeless: int


def _layers(
    source: Any, scratch: Path, options: FeatureOptions, *, streets: bool
) -> Iterator[tuple[str, Layer]]:
    """Each layer that may hold what is wanted, in degrees."""
    wanted = _ROAD_LAYERS if streets else _POI_LAYERS

    def is_other_geofabrik_layer(name: str) -> bool:
        return bool(re.match(_GEOFABRIK + r"\w+_(free|\d)", name) and not re.match(wanted, name))

    def in_degrees(name: str, layer: Layer) -> tuple[str, Layer]:
        return name, Layer(layer.columns, layer.in_degrees(name, options.crs), LON_LAT)

    if not isinstance(source, File):
        if hasattr(source, "active_geometry_name"):
            yield in_degrees("data frame", layer_from_frame(source))
        else:
            yield "data frame", _located(table_from_frame(source), options)
    elif source.suffix in files.OSM:
        yield source.name, _from_osm(source, streets)
    elif is_other_geofabrik_layer(source.path.stem) or (
        not source.named and source.suffix == ".txt"
    ):
        return
    elif is_for_gdal(source):
        names: list[str | None] = (
            [options.layer] if options.layer else [*layer_names(source)] or [None]
        )
        for name in names:
            if not is_other_geofabrik_layer(name or ""):
                yield in_degrees(source.path.name, read_layer(source, name))
    elif streets:
        layer = read_shapes(source, scratch, options.layer)
        yield from [] if layer.shapes is None else [in_degrees(source.path.name, layer)]
    else:
        yield source.path.name, _located(open_table(source, scratch, sheet=options.layer), options)


def _from_osm(file: File, streets: bool) -> Layer:
    from crimescape.sources.osm_files import read_osm

    if streets:
        return read_osm(
            file,
            ["highway"],
            {"highway", "name", "area"},
            lambda tags: tags.get("area") != "yes",
            areas=False,
        )
    return read_osm(file, osm.CLASSES, osm.TAGS, osm.classes_of, areas=True)


def _located(table: Table, options: FeatureOptions) -> Layer:
    position = position_columns(table, options.columns)
    rows = table.collect(lambda frame: frame.filter(~table.is_empty()))
    if (
        position is None
        and (layer := layer_from_table(rows.select(table.columns))).shapes is not None
    ):
        return Layer(layer.columns, layer.in_degrees(table.name, options.crs), LON_LAT)
    if position is None:
        raise InputError(
            f"{table.name} has no coordinates. Name them with --x-column and --y-column."
        )
    lon, lat, _ = read_positions(rows, position, table, crs=options.crs)
    return Layer(
        rows.select(table.columns), np.where(np.isnan(lon), None, shapely.points(lon, lat)), LON_LAT
    )


def _text(layer: Layer, column: str | None) -> pl.Series:
    if column is None:
        return pl.Series([None] * len(layer.shapes), dtype=pl.String)
    return as_text(layer.columns[column]).to_frame().select(clean_text(pl.first())).to_series()


def _column(
    name: str, layer: Layer, named: str | None, option: str, patterns: tuple[str, ...]
) -> str | None:
    if named:
        return Table(name, layer.columns.lazy(), str).require(named, option)
    ranks = {column: v.rank(column, patterns) for column in layer.columns.columns}
    return min(
        (c for c, rank in ranks.items() if rank is not None),
        key=lambda c: ranks[c] or 0,
        default=None,
    )


def _osm_ids(layer: Layer) -> pl.Series:
    found = [_text(layer, c) for c in ("osm_id", "osm_way_id", "@id") if c in layer.columns.columns]
    return pl.select(
        pl.coalesce(map(pl.lit, found or [_text(layer, None)])).str.extract(r"(\d+)")
    ).to_series()


def _tags(layer: Layer) -> list[dict[str, str]] | None:
    """Each row's tags: from columns, from GDAL's `other_tags`, or from a `tags` object."""
    keys = {c: c.strip().lower() for c in layer.columns.columns if c.strip().lower() in osm.TAGS}
    bags = [c for c in ("other_tags", "tags") if c in layer.columns.columns]
    if not bags and not set(keys.values()) & set(osm.CLASSES):
        return None
    tags: list[dict[str, str]] = [{} for _ in layer.shapes]
    for column, key in keys.items():
        for row, value in zip(tags, _text(layer, column), strict=True):
            row.update({key: value} if value else {})
    for column in bags:
        for row, bag in zip(tags, layer.columns[column].to_list(), strict=True):
            text = bag if isinstance(bag, str) else json.dumps(bag, default=str)
            row.update(re.findall(r'"([\w:]+)"\s*(?:=>|:)\s*"([^"]*)"', text))
    return tags


def _classes(name: str, layer: Layer, options: FeatureOptions) -> list[list[str]]:
    if options.label:
        return [[osm.class_of_label(options.label)]] * len(layer.shapes)
    named = options.columns.get("category")
    column = _column(name, layer, named, "--category-column", _CLASS)
    if not named and column != "fclass" and (tags := _tags(layer)) is not None:
        classes = list(map(osm.classes_of, tags))
        if column is None or "osm_id" in layer.columns.columns or any(classes):
            return classes
    if column is None:
        raise InputError(
            f"{name} does not say what its places are; it has {listing(layer.columns.columns)}. "
            "Name the column with --category-column, or give them all one class with --category."
        )
    return [[osm.class_of_label(text)] if text else [] for text in _text(layer, column)]


def read_pois(source: Any, scratch: Path, options: FeatureOptions) -> Iterator[Features]:
    """Points with `class` and `osm_id`. Any other shape counts once, at a point inside it."""
    for name, layer in _layers(source, scratch, options, streets=False):
        if not len(layer.shapes):
            continue
        x, y = layer.points()
        classes = pl.Series("class", _classes(name, layer, options), pl.List(pl.String))
        broken = ~shapely.is_valid(layer.shapes) & np.isfinite(x)
        rows = pl.DataFrame(
            {"class": classes, "osm_id": _osm_ids(layer), "x": x, "y": y, "broken": broken}
        )
        rows = rows.filter(pl.col("class").list.len() > 0)
        placed = rows.filter(pl.col("x").is_not_nan())
        each = placed.explode("class")
        points = Layer(
            each.select("class", "osm_id"), shapely.points(each["x", "y"].to_numpy()), LON_LAT
        )
        yield Features(name, points, int(placed["broken"].sum()), len(rows) - len(placed))


def _street_facts(name: str, layer: Layer, named: str | None) -> pl.DataFrame:
    if layer.columns.is_empty():
        return pl.DataFrame({"name": _text(layer, None)})
    table = Table(name, layer.columns.lazy(), str)
    if named:
        return street_facts(table, layer.columns, named_parts(table, named, "--name-column"))
    label = _column(name, layer, None, "--name-column", _STREET_NAME)
    return street_facts(table, layer.columns, [label] if label else [])


def read_address_points(source: Any, scratch: Path, options: FeatureOptions) -> Iterator[Features]:
    """Points with the parts of their addresses. A building counts at a point inside it."""
    is_osm = isinstance(source, File) and source.suffix in files.OSM
    layers = (
        [(source.name, _addresses_from_osm(source))]
        if is_osm
        else _layers(source, scratch, options, streets=False)
    )
    for name, layer in layers:
        if layer.columns.is_empty():
            continue
        x, y = layer.points()
        rows = point_addresses(
            Table(name, layer.columns.lazy(), str), layer.columns, options.columns
        )
        rows = rows.with_columns(pl.lit(None, pl.String).alias("class"), osm_id=_osm_ids(layer))
        is_named = rows["street"].is_not_null().to_numpy()
        kept = is_named & np.isfinite(x)
        points = Layer(rows.filter(kept), shapely.points(x[kept], y[kept]), LON_LAT)
        yield Features(name, points, 0, int((is_named & ~kept).sum()))


def _addresses_from_osm(file: File) -> Layer:
    from crimescape.sources.osm_files import read_osm

    tags = {"addr:housenumber": "house number", "addr:street": "street", "addr:city": "city"}
    found = read_osm(file, ["addr:housenumber"], tags, lambda has: "addr:street" in has, areas=True)
    return Layer(found.columns.rename(tags), found.shapes, LON_LAT)


def read_streets(source: Any, scratch: Path, options: FeatureOptions) -> Iterator[Features]:
    """Single lines with `name`, `class` and `osm_id`, and any address ranges."""
    for name, layer in _layers(source, scratch, options, streets=True):
        kind = _column(
            name,
            layer,
            options.columns.get("category"),
            "--category-column",
            ("^(highway|fclass)$",),
        )
        facts = pl.DataFrame({"class": _text(layer, kind), "osm_id": _osm_ids(layer)})
        facts = _street_facts(name, layer, options.columns.get("name")).hstack(facts)
        # Where there is a highway tag, lines without one are rivers, fences and the like.
        is_street = ~facts["class"].is_in(osm.NOT_STREETS).fill_null(kind == "highway").to_numpy()
        lines, row = shapely.get_parts(layer.shapes[is_street], return_index=True)
        usable = (shapely.get_dimensions(lines) == 1) & (shapely.length(lines) > 0)
        kept = Layer(facts.filter(pl.Series(is_street))[row[usable]], lines[usable], LON_LAT)
        yield Features(name, kept, 0, int(shapely.is_missing(layer.shapes[is_street]).sum()))
