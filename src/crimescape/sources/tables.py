"""Any supported file or data frame as one lazy table."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
import xxhash

from crimescape.errors import InputError, listing
from crimescape.sources import files
from crimescape.sources.delimited import open_delimited
from crimescape.sources.files import File, NotATableError as NotATableError
from crimescape.sources.gdal import is_for_gdal
from crimescape.sources.header import ROWS_SEARCHED, find_header
from crimescape.sources.json_records import read_records
from crimescape.sources.shapes import (
    Layer,
    from_pandas,
    geometry_column,
    layer_from_frame,
    layer_from_table,
    read_layer,
)
from crimescape.sources.vocabulary import squashed

ROW, SHEET, SHAPE_X, SHAPE_Y = "\0row", "\0sheet", "\0x", "\0y"
SAMPLE_ROWS = 3000
LARGE_TEXT_BYTES = 1 << 24
BLANKS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "(null)", "<null>", "-", "--", "?"]


@dataclass
class Table:
    """`ROW` numbers the rows as a spreadsheet would; `SHAPE_X` and `SHAPE_Y` hold any geometry."""

    name: str
    frame: pl.LazyFrame
    digest: Callable[[], str]
    crs: str | None = None
    has_header: bool = True
    notes: list[str] = field(default_factory=list)
    excerpt: Callable[[], pl.DataFrame] | None = None

    @cached_property
    def schema(self) -> pl.Schema:
        return self.frame.collect_schema()

    @property
    def columns(self) -> list[str]:
        return [name for name in self.schema if not name.startswith("\0")]

    @cached_property
    def sample(self) -> pl.DataFrame:
        """Rows from all through the table, which may be sorted, with blanks as null."""
        rows = self.excerpt() if self.excerpt else self.collect(_spread)
        rows = rows.filter(~self.is_empty())
        chosen = rows.sample(min(len(rows), SAMPLE_ROWS), seed=0, shuffle=True)
        return chosen.with_columns(clean_text(pl.col(pl.String)))

    def is_empty(self) -> pl.Expr:
        """True for a row with nothing in it, or only a ruled line."""
        cells = [
            pl.col(name).is_null() | ~pl.col(name).str.contains(r"[^\s\-=_]")
            if kind == pl.String
            else pl.col(name).is_null()
            for name, kind in self.schema.items()
            if name not in {ROW, SHEET}
        ]
        return pl.all_horizontal(cells)

    def collect(self, query: Callable[[pl.LazyFrame], pl.LazyFrame]) -> pl.DataFrame:
        try:
            return query(self.frame).collect(engine="streaming")
        except pl.exceptions.ComputeError:
            # Not chained: the scanner's message quotes rows, which may name people.
            raise InputError(
                f"{self.name} is damaged, or is not text in one encoding. Export it again."
            ) from None

    def find(self, name: str) -> str | None:
        """The column that the user means by a name in any letter case, or by a number from 1."""
        columns = self.columns
        if name in self.schema:
            return name
        if name.isdecimal() and 1 <= int(name) <= len(columns):
            return columns[int(name) - 1]
        return next((column for column in columns if squashed(column) == squashed(name)), None)

    def require(self, name: str, option: str) -> str:
        if (column := self.find(name)) is None:
            raise InputError(
                f"{option}: {self.name} has no column {name!r}. It has {listing(self.columns, 60)}."
            )
        return column


def _spread(frame: pl.LazyFrame) -> pl.LazyFrame:
    count = frame.select(pl.len()).collect().item()
    if count <= 50 * SAMPLE_ROWS:
        return frame.gather_every(count // (2 * SAMPLE_ROWS) + 1)
    return pl.concat(
        frame.slice(start, SAMPLE_ROWS // 10) for start in range(0, count, count // 10)
    )


def clean_text(text: pl.Expr) -> pl.Expr:
    trimmed = text.str.strip_chars()
    return pl.when(~trimmed.str.to_lowercase().is_in(BLANKS)).then(trimmed).name.keep()


def per_value(values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply `convert` once to each distinct text, which is quick when values repeat."""
    coded = values if values.dtype == pl.Categorical else as_text(values).cast(pl.Categorical)
    distinct = coded.unique().drop_nulls()
    converted = convert(distinct.cast(pl.String))
    if distinct.is_empty():
        return converted.clear(len(values)).alias(values.name)
    codes = distinct.to_physical()
    place = pl.zeros(int(codes.to_numpy().max()) + 1, pl.UInt32, eager=True)
    place.scatter(codes, pl.int_range(len(codes), dtype=pl.UInt32, eager=True))
    rows = place.gather(coded.to_physical())
    if converted.dtype == pl.Struct:  # field by field is several times quicker
        return converted.struct.unnest().select(pl.all().gather(rows)).to_struct(values.name)
    return converted.gather(rows).alias(values.name)


def as_text(values: pl.Series) -> pl.Series:
    """Text for any cell; whole numbers lose the `.0` that spreadsheets and pandas give them."""
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object, pl.Duration):
        return pl.Series(values.name, [], pl.String).clear(len(values))
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)


def is_wording(values: pl.Series) -> bool:
    return values.str.contains(r"\p{L}{2}").sum() > len(values) / 2


def is_label(values: pl.Series) -> bool:
    """Words that repeat, as categories do and free text does not."""
    repeats = len(values) < 100 or values.n_unique() < 0.7 * len(values)
    return is_wording(values) and repeats and values.str.len_chars().sum() < 100 * len(values)


def open_table(
    file: File, scratch: Path, *, sheet: str | None = None, encoding: str | None = None
) -> Table:
    def digest() -> str:
        whole = xxhash.xxh3_128()
        for path in file.parts():
            with path.open("rb") as stream:
                whole.update(hashlib.file_digest(stream, xxhash.xxh3_128).digest())
        if sheet is not None:
            whole.update(sheet.lower().encode())
        return whole.hexdigest()

    if file.suffix in files.OSM:
        raise NotATableError(f"{file.name} is a map. Read it with `add pois` or `add streets`.")
    if is_for_gdal(file):
        return _from_layer(read_layer(file, sheet, "Point"), file.name, digest)
    if file.suffix in files.JSON:
        return Table(file.name, read_records(file).lazy().with_row_index(ROW, 1), digest)
    if file.suffix in files.EXCEL:
        return _from_workbook(file, sheet, digest)
    if file.suffix in files.PARQUET:
        return _from_parquet(file, digest)
    text = open_delimited(file, encoding, scratch)
    frame = text.scan().with_row_index(ROW, text.header.rows_above_data + 1)
    excerpt = text.excerpt if file.path.stat().st_size > LARGE_TEXT_BYTES else None
    return Table(file.name, frame, digest, has_header=text.header.present, excerpt=excerpt)


def read_shapes(file: File, scratch: Path, layer: str | None = None) -> Layer:
    """Any file as a layer. A plain table has shapes if a column holds them as WKT or WKB."""
    if is_for_gdal(file) or file.suffix in files.PARQUET:
        return read_layer(file, layer, "Polygon")
    table = open_table(file, scratch, sheet=layer)
    return layer_from_table(
        table.collect(lambda rows: rows.filter(~table.is_empty()).select(table.columns))
    )


def table_from_frame(frame: Any, name: str = "data frame") -> Table:
    """A Polars, pandas or GeoPandas frame."""
    if getattr(frame, "shape", (1, 1))[-1] == 0:
        raise InputError(f"The {name} is empty.")
    if hasattr(frame, "active_geometry_name"):
        table = _from_layer(layer_from_frame(frame), name, str)
    elif isinstance(frame, pl.DataFrame | pl.LazyFrame):
        table = Table(name, frame.lazy().with_row_index(ROW, 1), str)
    elif hasattr(frame, "iloc"):
        table = Table(name, from_pandas(frame).lazy().with_row_index(ROW, 1), str)
    else:
        raise InputError(
            f"A {type(frame).__name__} is not a source. Give a path, or a Polars, pandas or "
            "GeoPandas frame."
        )

    def digest() -> str:
        content = table.frame.select(pl.struct(pl.all()).hash()).collect().to_series()
        return xxhash.xxh3_128_hexdigest(content.to_numpy().tobytes())

    return replace(table, digest=digest)


def _from_layer(layer: Layer, name: str, digest: Callable[[], str]) -> Table:
    columns = []
    if layer.shapes is not None:
        x, y = layer.points()
        columns = [pl.Series(SHAPE_X, x), pl.Series(SHAPE_Y, y)]
    frame = pl.DataFrame([*layer.columns.get_columns(), *columns])
    return Table(name, frame.lazy().with_row_index(ROW, 1), digest, layer.crs)


def _from_parquet(file: File, digest: Callable[[], str]) -> Table:
    try:
        is_spatial = "geo" in pl.read_parquet_metadata(file.path)
        empty = pl.scan_parquet(file.path, glob=False).clear().collect()
    except pl.exceptions.PolarsError:
        raise InputError(f"{file.name} is not a whole Parquet file. Export it again.") from None
    if is_spatial or geometry_column(empty):
        return _from_layer(read_layer(file), file.name, digest)
    return Table(file.name, pl.scan_parquet(file.path, glob=False).with_row_index(ROW, 1), digest)


def _from_workbook(file: File, wanted: str | None, digest: Callable[[], str]) -> Table:
    """Reads the sheet that looks most like a table of incidents, and all with the same header."""
    sheets = {name: cells for name, cells in _sheets(file, wanted) if not cells.is_empty()}
    if not sheets:
        raise NotATableError(f"{file.name} is empty.")
    headers = {
        name: find_header(cells.head(ROWS_SEARCHED).rows(), f"{file.name}, sheet {name!r}")
        for name, cells in sheets.items()
    }
    best = headers[max(sheets, key=lambda name: (headers[name].recognised, sheets[name].height))]
    alike = [name for name in sheets if headers[name].names == best.names]
    frames = [
        sheets[name]
        .select(pl.nth(i).alias(column) for i, column in enumerate(best.names))
        .with_row_index(ROW, 1)
        .slice(headers[name].rows_above_data)
        .with_columns([pl.lit(name).alias(SHEET)] if len(alike) > 1 else [])
        for name in alike
    ]
    unread = [name for name in sheets if name not in alike]
    notes = (
        [f"{file.name}: left out sheets {listing(unread)}; --sheet reads one."] if unread else []
    )
    return Table(file.name, pl.concat(frames).lazy(), digest, has_header=best.present, notes=notes)


def _sheets(file: File, wanted: str | None) -> Sequence[tuple[str, pl.DataFrame]]:
    import fastexcel

    try:
        book = fastexcel.read_excel(file.path)
        names = [n for n in book.sheet_names if wanted is None or n.lower() == wanted.lower()]
        if not names:
            raise InputError(f"--sheet: {file.name} has only {listing(book.sheet_names)}.")
        sheets = [book.load_sheet(n, header_row=None, skip_rows=0, dtypes="string") for n in names]
        shown = [sheet for sheet in sheets if wanted or sheet.visible == "visible"]
        return [(sheet.name, sheet.to_polars()) for sheet in shown]
    except fastexcel.FastExcelError:
        raise InputError(
            f"{file.name} is damaged, protected or not a workbook. Save it again from Excel."
        ) from None
