"""A small table whose columns are found by what their names mean."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeGuard

import numpy as np
import polars as pl

from crimescape.errors import InputError, listing
from crimescape.options import Data, PathLike
from crimescape.sources.numbers import read_numbers
from crimescape.sources.positions import PositionColumns, choose_position, read_positions
from crimescape.sources.reading import read_table
from crimescape.sources.tables import ROW, Table, as_text, clean_text
from crimescape.sources.vocabulary import matches


@dataclass(frozen=True)
class Rows:
    table: Table
    cells: pl.DataFrame

    @classmethod
    def of(cls, table: Table) -> "Rows":
        """From a table that has been read whole, without its empty rows."""
        cells = table.frame.collect()
        if cells.is_empty():
            raise InputError(f"{table.name} has no rows below its header.")
        return cls(table, cells)

    @property
    def name(self) -> str:
        return self.table.name

    def where(self, index: int) -> str:
        """The file and the row, as a spreadsheet numbers it."""
        return f"{self.name}, row {self.cells[ROW][index]}"

    def column(self, *patterns: str, needed: str | None = None) -> str | None:
        """The first column that the earliest pattern matches. `needed` makes none an error."""
        columns = self.table.columns
        found = next((name for each in patterns for name in columns if matches(name, each)), None)
        if found is None and needed:
            raise InputError(f"{self.name} needs a column {needed!r}. It has {listing(columns)}.")
        return found

    def text(self, *patterns: str, needed: str | None = None) -> pl.Series:
        """Trimmed, and null where it is blank or there is no such column."""
        if (name := self.column(*patterns, needed=needed)) is None:
            return pl.Series([], dtype=pl.String).clear(len(self.cells))
        return as_text(self.cells[name]).to_frame().select(clean_text(pl.first())).to_series()

    def numbers(self, *patterns: str) -> pl.Series:
        return read_numbers(self.text(*patterns), small=True)[0]

    def position_columns(self) -> PositionColumns | None:
        try:
            return choose_position(self.table)
        except InputError:  # its advice is about the options of `ingest`
            raise self._no_positions() from None

    def positions(self, crs: str | None = None) -> pl.DataFrame:
        """Columns `lon` and `lat`, null where a row has none."""
        if (columns := self.position_columns()) is None:
            raise self._no_positions()
        lon, lat, _ = read_positions(self.cells, columns, self.table, crs=crs)
        if np.isnan(lon).all():
            raise self._no_positions()
        return pl.DataFrame({"lon": lon, "lat": lat}).fill_nan(None)

    def _no_positions(self) -> InputError:
        return InputError(
            f"{self.name} needs columns named 'lon' and 'lat', with decimal degrees in them. It "
            f"has {listing(self.table.columns)}."
        )


def is_path(source: object) -> TypeGuard[PathLike]:
    return isinstance(source, str | os.PathLike)


def named(source: Data | None) -> str | None:
    """For `run.json`."""
    return None if source is None else Path(source).name if is_path(source) else "data frame"


def existing_file(source: PathLike) -> Path:
    if not Path(source).is_file():
        raise InputError(f"{source} is not a file. Check the path.")
    return Path(source)


def rows_of(source: Data | None) -> Rows:
    return Rows.of(read_table(existing_file(source) if is_path(source) else source))
