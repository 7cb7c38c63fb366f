"""A report as plain data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import polars as pl

if TYPE_CHECKING:
    from crimescape.reporting.maps import BaseMap, MapLayer

MOST_TABLE_ROWS = 500
Columns = dict[str, tuple[str, str | Callable[[Any], str]]]


@dataclass(frozen=True)
class Text:
    text: str
    quiet: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Figure:
    """A Plotly figure as plain JSON, with a sentence for readers who cannot see it."""

    figure: dict[str, Any]
    description: str
    height: int = 320


@dataclass(frozen=True)
class Map:
    """Made by `BaseMap.map`. A `static` one is the printed picture on the screen too."""

    base: "BaseMap"
    layers: Sequence["MapLayer"]
    description: str
    focus: Any
    height: int
    static: bool
    close_ups: Sequence[Any] = ()  # the ground to enlarge in print, for places 1, 2 and so on


@dataclass(frozen=True)
class TableBlock:
    """Cells are text. With `linked`, row n is place n of the section's map, or the page's."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[bool]
    linked: bool = False
    omitted: int = 0
    grids: Sequence[Sequence[str]] = ()  # a day-by-hour picture for each row
    has_total: bool = False  # the first row

    @classmethod
    def of(
        cls,
        frame: pl.DataFrame,
        columns: Mapping[str, tuple[str, str | Callable[[Any], str]]],
        *,
        linked: bool = False,
    ) -> "TableBlock":
        """`columns` maps a column to its heading and its format; an empty format means text."""

        def cell(value: Any, style: str | Callable[[Any], str]) -> str:
            return (
                "" if value is None else style(value) if callable(style) else format(value, style)
            )

        styles = [style for _, style in columns.values()]
        rows = [
            list(map(cell, row, styles))
            for row in frame.select(*columns).head(MOST_TABLE_ROWS).rows()
        ]
        headings = [heading for heading, _ in columns.values()]
        return cls(headings, rows, list(map(bool, styles)), linked, len(frame) - len(rows))

    @classmethod
    def crossed(
        cls,
        frame: pl.DataFrame,
        rows: Mapping[str, str],
        across: str,
        value: str,
        style: str,
        *,
        sort: bool = False,
    ) -> "TableBlock":
        """The mean `value` for each of the `rows` (columns, with headings) and each of `across`."""
        names = frame[across].unique(maintain_order=True).cast(pl.String).to_list()
        names = sorted(names) if sort else names
        means = (
            pl.col(value).filter(pl.col(across) == name).mean().alias(f"\0{name}") for name in names
        )
        table = frame.group_by(*rows, maintain_order=True).agg(means).sort(*rows)
        columns: Columns = {name: (heading, "") for name, heading in rows.items()}
        return cls.of(table, columns | {f"\0{name}": (name, style) for name in names})


@dataclass(frozen=True)
class Gallery:
    """Small figures side by side, by caption."""

    figures: Mapping[str, Figure | Map]


Block = Text | Bullets | Figure | Map | TableBlock | Gallery


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    new_page: bool = False  # in print


@dataclass(frozen=True)
class Page:
    """`lead` is the answer in plain sentences; `tiles` are (figure, caption) pairs."""

    kicker: str
    title: str
    subtitle: str
    lead: Sequence[str]
    sections: Sequence[Section]
    tiles: Sequence[tuple[str, str]] = ()
    warnings: Sequence[str] = field(default_factory=list)
    compact: bool = False  # small print, to fit a set number of pages
