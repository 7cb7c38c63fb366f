"""What every analysis returns: tables, layers and a report, which it can save and show."""

import html
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self, TypeVar

import polars as pl

from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.geo.projection import LON_LAT, project_shapes
from crimescape.options import PathLike
from crimescape.reporting.files import (
    GIS_DRIVERS,
    replacing,
    write_layer,
    write_table,
    write_workbook,
)
from crimescape.reporting.page import Page
from crimescape.reporting.rendering import render
from crimescape.sources.shapes import Layer
from crimescape.workspace.view import View

VERSION = version("crimescape")
Part = TypeVar("Part")


@dataclass(frozen=True, repr=False)
class Result:
    """`result["boxes"]` is a table by name; `run` is what `run.json` holds."""

    page: Page
    run: dict[str, Any]
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    layers: dict[str, Layer] = field(default_factory=dict)
    more_pages: dict[str, Page] = field(default_factory=dict)
    workbook: dict[str, pl.DataFrame] = field(default_factory=dict)  # by sheet

    def __getitem__(self, name: str) -> pl.DataFrame:
        return _named(self.tables, name, "table")

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def keys(self) -> list[str]:
        """The tables' names."""
        return list(self.tables)

    def to_pandas(self, name: str | None = None) -> Any:
        """The table of this `name`, by default the main one. Needs pandas."""
        _library("pandas")
        return _named(self.tables, name, "table").to_pandas()

    def to_geopandas(self, name: str | None = None) -> Any:
        """The layer of this `name`, by default the main one, in degrees. Needs GeoPandas."""
        geopandas, layer = _library("geopandas"), _named(self.layers, name, "layer")
        shapes = project_shapes(layer.shapes, layer.crs or LON_LAT, LON_LAT)
        return geopandas.GeoDataFrame(layer.columns.to_pandas(), geometry=shapes, crs=LON_LAT)

    def to_html(self) -> str:
        return self._rendered(self.page)

    def _rendered(self, page: Page) -> str:
        return render(page, VERSION, self.run.get("paper"))

    def save(self, out: PathLike | None) -> Self:
        """Write `report.html`, `run.json`, the tables and the layers into the folder, if any."""
        if out is None:
            return self
        folder = check_folder(out)
        for name, table in self.tables.items():
            write_table(table, folder / f"{name}.csv")
        for name, layer in self.layers.items():
            for suffix in GIS_DRIVERS:
                write_layer(layer, folder / f"{name}{suffix}")
        run = json.dumps(self.run, indent=2, default=str)
        if self.workbook:
            write_workbook(self.workbook, folder / f"{self.run['command']}.xlsx")
        pages = {f"{name}.html": self._rendered(page) for name, page in self.more_pages.items()}
        for name, text in {**pages, "report.html": self.to_html(), "run.json": run}.items():
            with replacing(folder / name) as draft:
                draft.write_text(text, encoding="utf-8")
        return self

    def __repr__(self) -> str:
        page = self.page
        warnings = [f"Note: {warning}" for warning in page.warnings]
        return "\n".join([f"{page.kicker}: {page.title}, {page.subtitle}", *warnings, *page.lead])

    def _repr_html_(self) -> str:
        page = html.escape(self.to_html())
        style = "width:100%;height:900px;border:0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


class UnknownPartError(InputError, KeyError):
    """A result has no such table or layer."""

    __str__ = InputError.__str__


def _named(parts: dict[str, Part], name: str | None, noun: str) -> Part:
    if not parts:
        raise UnknownPartError(f"This result has no {noun}s.")
    if (chosen := str(name or next(iter(parts)))) not in parts:
        raise UnknownPartError(f"This result has no {noun} {chosen!r}. It has {listing(parts)}.")
    return parts[chosen]


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(f"This needs {name}. Install it with `pip install {name}`.") from None


def check_folder(out: PathLike) -> Path:
    if Path(out).is_file():
        raise InputError(f"The output folder {out} is a file. Give a folder.")
    return Path(out)


def run_record(
    command: str, view: View | None, settings: dict[str, Any], seed: int, **facts: Any
) -> dict[str, Any]:
    """Enough to tell two runs apart, and to repeat one."""
    data: dict[str, Any] = {}
    if view is not None:
        data = {"data_version": view.store.version, "paper": view.preferences.paper}
    with suppress(TooLittleDataError):  # counts need no positions
        data |= {} if view is None else {"crs": view.crs}
    return {
        "command": command,
        "product_version": VERSION,
        "seed": seed,
        **data,
        "settings": settings,
        **facts,
    }
