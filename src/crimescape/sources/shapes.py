"""GIS files and GeoPandas frames: columns, with a shape for each row."""

import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Floats
from crimescape.errors import AmbiguousInputError, InputError, listing
from crimescape.geo.projection import LON_LAT, project_shapes
from crimescape.sources import files, vocabulary as v
from crimescape.sources.files import File
from crimescape.sources.gdal import opened
from crimescape.sources.header import distinct_column_names

_GEOMETRY = r"geom|wk[bt]|shape|polygon|boundary|^(multi)?line(string)?$"
_WKT = r"(?i)^\s*(multi)?(point|linestring|polygon)\b"


@dataclass(frozen=True)
class Layer:
    columns: pl.DataFrame
    shapes: Any  # an array of Shapely geometries, or None for a table without any
    crs: str | None

    def points(self) -> tuple[Floats, Floats]:
        """A point on each shape, and NaN where there is none."""
        points = self.shapes.copy()
        other = shapely.get_type_id(points) > shapely.GeometryType.POINT
        points[other] = shapely.point_on_surface(shapely.make_valid(points[other]))
        points[shapely.is_empty(points)] = None
        return shapely.get_x(points), shapely.get_y(points)

    def has_points(self) -> bool:
        return self.shapes is None or (shapely.get_dimensions(self.shapes) > 0).sum() * 2 <= len(
            self.shapes
        )

    def in_degrees(self, name: str, crs: str | None = None, assumed: str | None = None) -> Any:
        """The shapes in longitude and latitude. `crs` overrides the file; `assumed` fills in."""
        if self.shapes is None:
            raise InputError(f"{name} has no shapes. Give a GIS file, such as GeoJSON.")
        crs = crs or self.crs
        fits_degrees = not np.any(np.abs(shapely.bounds(self.shapes)) > 180)
        if crs in {None, LON_LAT} and not fits_degrees and not (crs := assumed):
            raise AmbiguousInputError(
                f"{name} is not in degrees and does not name its coordinate system. Give --crs."
            )
        return project_shapes(shapely.force_2d(self.shapes), crs or LON_LAT, LON_LAT)


def layer_names(file: File, kind: str = "") -> list[str]:
    """A file's layers that hold rows. Those of a `kind` of shape, or of any, hide the others."""
    if file.suffix not in {".gpkg", ".gdb", ".kml", ".kmz", ".gml", ".gpx", ".topojson"}:
        return []
    with opened(file) as (gdal, path):
        layers = dict(gdal.list_layers(path))
        spatial = [name for name, shape in layers.items() if shape]
        fitting = [name for name in spatial if re.search(f"{kind}|Unknown", layers[name])]
        names = fitting or spatial or list(layers)
        if file.suffix == ".gpx":  # these repeat the lines, point by point
            names = [name for name in names if not name.endswith("_points")]
        if len(names) > 1:
            counts = {n: gdal.read_info(path, n, force_feature_count=True) for n in names}
            names = [name for name in names if counts[name]["features"]] or names
    return names


def read_layer(
    file: File, layer: str | None = None, kind: str = "", most: int | None = None
) -> Layer:
    """Without a `layer`, the file must have only one, or only one of this `kind` of shape."""
    if file.suffix in files.PARQUET:
        return _from_parquet(file)
    names = layer_names(file, "" if layer else kind)
    chosen = [name for name in names if layer is None or name.lower() == layer.lower()]
    if names and len(chosen) != 1:
        raise AmbiguousInputError(
            f"{file.name} has layers {listing(names)}. Pick one with --layer."
        )
    name = next(iter(chosen), None)
    with opened(file) as (gdal, path):
        meta, table = gdal.read_arrow(path, layer=name, max_features=most, datetime_as_string=True)
        table.validate(full=True)
        if meta["geometry_type"] is None:
            return Layer(pl.DataFrame(table), None, None)
        column = meta["geometry_name"] or "wkb_geometry"
        try:
            shapes = shapely.from_wkb(table[column].to_numpy(), on_invalid="fix")
        except NotImplementedError:  # curves, which only this slower reader straightens
            shapes = shapely.from_wkb(
                gdal.raw.read(path, name, columns=[], max_features=most)[2], on_invalid="fix"
            )
    return Layer(_columns(table.drop_columns([column])), shapes, meta["crs"])


def _columns(table: Any) -> pl.DataFrame:
    columns = pl.DataFrame(table)
    # GDAL marks a column of mixed numbers and text as JSON.
    mixed = [name for name, kind in columns.schema.items() if isinstance(kind, pl.BaseExtension)]
    return columns.with_columns(pl.col(mixed).ext.storage())


def geometry_column(rows: pl.DataFrame) -> str | None:
    """The column of a plain table that holds shapes, as WKB or WKT."""
    for values in rows.head(1000):
        is_wkt = values.dtype == pl.String and values.str.contains(_WKT).any()
        if v.matches(values.name, _GEOMETRY) and (is_wkt or values.dtype == pl.Binary):
            return values.name
    return None


def layer_from_table(rows: pl.DataFrame) -> Layer:
    if (column := geometry_column(rows)) is None:
        return Layer(rows, None, None)
    parse = shapely.from_wkb if rows[column].dtype == pl.Binary else shapely.from_wkt
    return Layer(rows.drop(column), parse(rows[column].to_numpy(), on_invalid="fix"), None)


def _from_parquet(file: File) -> Layer:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.read_table(file.path)
        if b"geo" not in (table.schema.metadata or {}):
            return layer_from_table(_columns(table))
        geo = json.loads(table.schema.metadata[b"geo"])
        column = geo["primary_column"]
        crs, encoding = (
            geo["columns"][column].get("crs", LON_LAT),
            geo["columns"][column]["encoding"],
        )
        if encoding == "WKB":
            shapes = shapely.from_wkb(table[column].to_numpy(), on_invalid="fix")
        else:
            shapes = _from_geoarrow(table[column].combine_chunks(), encoding)
    except (ValueError, KeyError, OSError, pyarrow.ArrowException):
        raise InputError(f"{file.name} is not a whole Parquet file. Export it again.") from None
    system = json.dumps(crs) if isinstance(crs, dict) else crs
    return Layer(_columns(table.drop_columns([column])), shapes, system)


def _from_geoarrow(nested: Any, encoding: str) -> Any:
    """Shapes stored as lists of lists of x and y."""
    missing = nested.is_null().to_numpy(zero_copy_only=False)
    offsets: list[Any] = []
    while hasattr(nested, "offsets"):
        offsets.insert(0, nested.offsets.to_numpy())
        nested = nested.values
    points = np.column_stack([nested.field(axis).to_numpy(zero_copy_only=False) for axis in "xy"])
    kind = shapely.GeometryType[encoding.upper()]
    return np.where(missing, None, shapely.from_ragged_array(kind, points, offsets or None))


def layer_from_frame(frame: Any) -> Layer:
    if frame.active_geometry_name is None:
        return Layer(from_pandas(frame), None, None)
    columns = frame.drop(columns=frame.active_geometry_name)
    crs = frame.crs.to_string() if frame.crs else None
    return Layer(from_pandas(columns), np.asarray(frame.geometry), crs)


def from_pandas(frame: Any) -> pl.DataFrame:
    """An index that has a name or dates is a column too. What Polars has no type for is text."""
    index = frame.index
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    columns = [(str(name), values) for name, values in frame.items()]
    columns = [
        (str(level.name or "date"), level.to_series())
        for level in levels
        if (level.name or level.dtype.kind == "M") and (level.name or "date") not in frame.columns
    ] + columns
    names = distinct_column_names([name for name, _ in columns])
    plain = (
        values if values.dtype.kind in "biufMm" else values.astype("string")
        for _, values in columns
    )
    return pl.DataFrame(dict(zip(names, map(pl.from_pandas, plain), strict=True)))


def repaired_polygons(shapes: Any) -> Any:
    """Valid polygons, with holes kept. A shape with no area becomes empty."""
    areal = shapely.get_dimensions(shapes) == 2
    fixed = shapely.make_valid(
        np.where(areal, shapes, shapely.Polygon()), method="structure", keep_collapsed=False
    )
    mixed = shapely.get_type_id(fixed) == shapely.GeometryType.GEOMETRYCOLLECTION
    fixed[mixed] = shapely.buffer(fixed[mixed], 0)
    return fixed
