"""GIS files and GeoPandas frames: columns, with a shape for each row."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Floats
from crimescape.errors import AmbiguousInputError, InputError, listing
from crimescape.geo.projection import LON_LAT, project_shapes
from crimescape.sources import files
from crimescape.sources.files import File

# Named outright, so that a file's content cannot pick a driver that opens other files or URLs.
_PREFIX = {".geojson": "GeoJSON:", ".json": "GeoJSON:"}
_MAGIC = {".gpkg": b"SQLite format 3", ".shp": b"\x00\x00\x27\x0a"}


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

    def in_degrees(self, name: str, crs: str | None = None, assumed: str | None = None) -> Any:
        """The shapes in longitude and latitude. `crs` overrides the file; `assumed` fills in."""
        if self.shapes is None:
            raise InputError(f"{name} has no shapes. Give a GeoJSON, GeoPackage or shapefile.")
        crs = crs or self.crs
        fits_degrees = not np.any(np.abs(shapely.total_bounds(self.shapes)) > 180)
        if crs in {None, LON_LAT} and not fits_degrees and not (crs := assumed):
            raise AmbiguousInputError(
                f"{name} is not in degrees and does not name its coordinate system. Give --crs."
            )
        return project_shapes(shapely.force_2d(self.shapes), crs or LON_LAT, LON_LAT)


@contextmanager
def _opened(file: File) -> Iterator[tuple[Any, str]]:
    """pyogrio, which is slow to import, and the path to give it."""
    import pyogrio

    unreadable = InputError(
        f"{file.name} is not a whole GeoJSON, GeoPackage or shapefile (a shapefile needs its "
        ".shx and .dbf beside it). Export it again."
    )
    with file.path.open("rb") as stream:
        start = stream.read(16)
    if file.suffix not in files.GIS or not start.startswith(_MAGIC.get(file.suffix, b"")):
        raise unreadable
    try:
        with warnings.catch_warnings(action="ignore"):  # GDAL's remarks can quote the rows
            yield pyogrio, _PREFIX.get(file.suffix, "") + str(file.path.resolve())
    except ValueError:  # from decoding its text
        raise InputError(f"{file.name} has text in the wrong encoding. Save it as UTF-8.") from None
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, OSError):
        raise unreadable from None


def layer_names(file: File) -> list[str]:
    """A GeoPackage's layers, those with shapes if it has any. Other files have no named layers."""
    if file.suffix != ".gpkg":
        return []
    with _opened(file) as (gdal, path):
        layers = dict(gdal.list_layers(path))
    return [name for name, kind in layers.items() if kind] or list(layers)


def read_layer(file: File, layer: str | None = None) -> Layer:
    if file.suffix in files.PARQUET:
        return _from_geoparquet(file)
    names = layer_names(file)
    chosen = [name for name in names if layer is None or name.lower() == layer.lower()]
    if names and len(chosen) != 1:
        raise AmbiguousInputError(
            f"{file.name} has layers {listing(names)}. Pick one with --layer."
        )
    with _opened(file) as (gdal, path):
        meta, table = gdal.read_arrow(path, layer=next(iter(chosen), None), datetime_as_string=True)
        table.validate(full=True)
    if meta["geometry_type"] is None:
        return Layer(pl.DataFrame(table), None, None)
    return _from_arrow(table, meta["geometry_name"] or "wkb_geometry", meta["crs"])


def _from_arrow(table: Any, column: str, crs: str | None) -> Layer:
    shapes = shapely.from_wkb(table[column].to_numpy(), on_invalid="fix")
    columns = pl.DataFrame(table.drop_columns([column]))
    # GDAL marks a column of mixed numbers and text as JSON.
    mixed = [name for name, kind in columns.schema.items() if isinstance(kind, pl.BaseExtension)]
    return Layer(columns.with_columns(pl.col(mixed).ext.storage()), shapes, crs)


def _from_geoparquet(file: File) -> Layer:
    import pyarrow.parquet

    table = pyarrow.parquet.read_table(file.path)
    if b"geo" not in (table.schema.metadata or {}):
        return Layer(pl.DataFrame(table), None, None)
    geo = json.loads(table.schema.metadata[b"geo"])
    crs = geo["columns"][geo["primary_column"]].get("crs", LON_LAT)
    return _from_arrow(
        table, geo["primary_column"], json.dumps(crs) if isinstance(crs, dict) else crs
    )


def layer_from_frame(frame: Any) -> Layer:
    columns = frame.drop(columns=frame.active_geometry_name)
    crs = frame.crs.to_string() if frame.crs else None
    return Layer(from_pandas(columns), np.asarray(frame.geometry), crs)


def from_pandas(frame: Any) -> pl.DataFrame:
    indexed = frame if frame.index.names == [None] else frame.reset_index()
    mixed = {column: "string" for column, kind in indexed.dtypes.items() if kind == "object"}
    return pl.DataFrame(pl.from_pandas(indexed.astype(mixed).rename(columns=str)))


def repaired_polygons(shapes: Any) -> Any:
    """Valid polygons, with holes kept. A shape with no area becomes empty."""
    areal = shapely.get_dimensions(shapes) == 2
    fixed = shapely.make_valid(
        np.where(areal, shapes, shapely.Polygon()), method="structure", keep_collapsed=False
    )
    mixed = shapely.get_type_id(fixed) == shapely.GeometryType.GEOMETRYCOLLECTION
    fixed[mixed] = shapely.buffer(fixed[mixed], 0)
    return fixed
