"""Tables and layers as CSV, Excel, Parquet, GeoJSON and GeoPackage files."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import shapely

from crimescape.errors import InputError
from crimescape.geo.projection import LON_LAT, project_shapes
from crimescape.sources.shapes import Layer

MOST_EXCEL_ROWS = 1_048_575
_CSV_ROWS = 200_000
# A plain negative number, such as a longitude that was read as text, is none.
_LIKE_A_FORMULA = r"^(\s*[=+@]|\s*-[0-9.,]*[^0-9.,]|\s*-$|[\t\r])"
GIS_DRIVERS = {".geojson": "GeoJSON", ".gpkg": "GPKG"}
TABLE_SUFFIXES = (".csv", ".xlsx", ".parquet")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` once it is whole, so a failure keeps the old file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        yield Path(folder, path.name)
        Path(folder, path.name).replace(path)


@contextmanager
def _buffered(path: Path) -> Iterator[io.BytesIO]:
    """Libraries write to memory, since each reports a full disk its own way, or not at all."""
    yield (content := io.BytesIO())
    with replacing(path) as draft:
        draft.write_bytes(content.getbuffer())


def write_table(table: pl.DataFrame, path: Path) -> None:
    match path.suffix.lower():
        case ".parquet":
            with _buffered(path) as content:
                table.write_parquet(content)
        case ".xlsx":
            write_workbook({path.stem[:31]: table}, path)
        case _:
            with replacing(path) as draft, draft.open("wb") as file:
                file.writelines(csv_chunks(table))


def csv_chunks(table: pl.DataFrame) -> Iterator[bytes]:
    # Spreadsheets run a cell that starts like a formula, unless an apostrophe leads it.
    text = pl.col(pl.String, pl.Categorical).cast(pl.String)
    for start in range(0, max(len(table), 1), _CSV_ROWS):
        guarded = table.slice(start, _CSV_ROWS).with_columns(
            text.str.replace(_LIKE_A_FORMULA, "'$0")
        )
        yield guarded.write_csv(
            include_header=not start, datetime_format="%Y-%m-%dT%H:%M:%S"
        ).encode()


def write_workbook(sheets: dict[str, pl.DataFrame], path: Path) -> None:
    import xlsxwriter

    if max(map(len, sheets.values())) > MOST_EXCEL_ROWS:
        raise InputError(
            f"Excel holds {MOST_EXCEL_ROWS:,} rows at most. Write a .csv file instead."
        )
    options = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    with (
        _buffered(path) as content,
        xlsxwriter.Workbook(content, {**options, "in_memory": True}) as book,
    ):
        for number, (name, table) in enumerate(sheets.items(), 1):
            sheet = book.add_worksheet(
                name if name.replace(" ", "").isalnum() else f"Sheet{number}"
            )
            # `{=...}` is an array formula whatever the options say, unless written as a string.
            sheet.add_write_handler(
                str, lambda page, row, column, *cell: page.write_string(row, column, *cell)
            )
            formats: dict[Any, str] = {pl.Float64: "General", pl.Int64: "0"}
            table.write_excel(
                book, sheet, dtype_formats=formats, autofit=len(table) < 10_000, freeze_panes=(1, 0)
            )


def write_layer(layer: Layer, path: Path) -> None:
    """In longitude and latitude. Missing values are written as null."""
    import pyarrow
    import pyogrio

    driver = GIS_DRIVERS[path.suffix.lower()]
    columns = layer.columns.with_columns(
        pl.col(pl.Categorical).cast(pl.String), pl.col(pl.Float32, pl.Float64).fill_nan(None)
    )
    columns = columns.rename(_distinct_in_any_case(columns.columns))
    taken = {name.lower() for name in columns.columns}
    geometry, row_number = _unused("geometry", taken), _unused("fid", taken)
    shapes = shapely.orient_polygons(project_shapes(layer.shapes, layer.crs or LON_LAT, LON_LAT))
    kinds = {shapely.GeometryType(kind).name for kind in set(shapely.get_type_id(shapes)) - {-1}}
    known = {
        "POINT": "Point",
        "POLYGON": "Polygon",
        "MULTIPOLYGON": "MultiPolygon",
        "LINESTRING": "LineString",
    }
    table = columns.to_arrow(compat_level=pl.CompatLevel.oldest())
    with _buffered(path) as content:
        pyogrio.write_arrow(
            table.append_column(geometry, pyarrow.array(shapely.to_wkb(shapes), pyarrow.binary())),
            content,
            layer=path.stem,
            driver=driver,
            geometry_name=geometry,
            geometry_type=known.get(kinds.pop(), "Unknown") if len(kinds) == 1 else "Unknown",
            crs=LON_LAT,
            layer_options={"COORDINATE_PRECISION": "9"}
            if driver == "GeoJSON"
            else {"FID": row_number, "GEOMETRY_NAME": _unused("geom", taken)},
        )


def _unused(name: str, taken: set[str]) -> str:
    while name.lower() in taken:
        name += "_"
    return name


def _distinct_in_any_case(names: list[str]) -> dict[str, str]:
    """GIS formats ignore letter case, and GDAL takes `OGC_FID` for its own row number."""
    taken, renamed = {"ogc_fid"}, {}
    for name in names:
        renamed[name] = _unused(name, taken)
        taken.add(renamed[name].lower())
    return renamed
