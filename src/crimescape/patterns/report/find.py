"""Each pattern as a sentence for the top of the report, and a section."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape import phrases
from crimescape.patterns.emerging import COURSES
from crimescape.patterns.segments import REACH
from crimescape.places.cells import Cells
from crimescape.reporting import maps
from crimescape.reporting.charts import HEAT, PALETTE
from crimescape.reporting.maps import BaseMap, MapLayer
from crimescape.reporting.maps.static import CLOSE_UPS
from crimescape.reporting.page import Block, Columns, Section, TableBlock, Text
from crimescape.sources.shapes import Layer
from crimescape.workspace.preferences import Preferences

Finding = tuple[str | None, Section]
FEWEST_STEPS = 4
CLOSE_UP_REACH = 220.0  # metres
TOP_GROUPS, TOP_SEGMENTS = 25, 25
CLEAR_RATIO = 1.2  # a smaller excess is of no use on patrol, however certain
_COURSE_COLOURS = [PALETTE[number] for number in (5, 1, 7, 0, 4, 3, 6)]


def _nothing(title: str, why: str, *more: Block) -> Finding:
    return None, Section(title, [Text(why), *more])


def clusters(base: BaseMap, cells: Cells, table: pl.DataFrame, groups: Layer) -> Finding:
    hot, z = table["hot"].to_numpy(), table["z"].to_numpy()
    title = "Where it clusters"
    method = Text(
        "Each cell and its eight neighbours are tested by Gi*, and against an even spread. About "
        "5% at most of the cells marked are false alarms.",
        quiet=True,
    )
    if not hot.any():
        none = "No cluster stands out from chance."
        return none, Section(title, [Text(none), method])
    bands = {"z under 5": z < 5, "z from 5 to 10": (z >= 5) & (z < 10), "z of 10 or more": z >= 10}
    layers = [
        maps.cells(cells.shapes[hot & band], colour, name)
        for (name, band), colour in zip(bands.items(), HEAT[2:], strict=True)
        if (hot & band).any()
    ]
    counts = table["count"].to_numpy()
    said = (
        f"{phrases.counted(int(hot.sum()), 'cell')}, "
        f"{phrases.percent(cells.inside[hot].sum() / cells.inside.sum())} "
        f"of the area, form clusters that hold {phrases.percent(counts[hot].sum() / counts.sum())} "
        f"of the incidents. The largest is around {groups.columns['name'][0]}."
    )
    numbered, listed = _listed(groups, "Cluster", "Incidents")
    ranked = table.with_row_index().drop_nulls("cluster").sort("cluster", "count", "index")
    busiest = ranked.unique("cluster", keep="last", maintain_order=True)["index"].to_numpy()
    figure = base.map(
        [*layers, numbered], "Map of significant clusters", close_ups=_around(cells.shapes[busiest])
    )
    return said, Section(title, [figure, *listed, method])


def _around(shapes: Any) -> list[shapely.Geometry]:
    """A few blocks around each of the first shapes, for close-ups."""
    return list(shapely.buffer(shapely.point_on_surface(shapes[:CLOSE_UPS]), CLOSE_UP_REACH))


def _listed(groups: Layer, noun: str, counted: str) -> tuple[MapLayer, list[Block]]:
    """The busiest groups, numbered for a map and in a table."""
    top = groups.columns.head(TOP_GROUPS)
    details = [[f"{counted}: {count:,}"] for count in top["count"]]
    numbered = maps.places(groups.shapes[:TOP_GROUPS], top["name"], details, opacity=0)
    columns: Columns = {
        "rank": ("#", "d"),
        "name": (f"{noun}, by its busiest part", ""),
        "cells": ("Cells", ",d"),
        "count": (counted, ",d"),
        "share": ("Share of all", phrases.percent),
    }
    table = replace(TableBlock.of(top, columns, linked=True), omitted=len(groups.shapes) - len(top))
    return numbered, [table] if len(top) else []


def courses(
    base: BaseMap, cells: Cells, table: pl.DataFrame, steps: Sequence[tuple[date, date]], new: Layer
) -> Finding:
    title = "Emerging hot spots"
    if len(steps) < FEWEST_STEPS:
        return _nothing(title, "The records are too short to follow hot spots over time.")
    last = phrases.period(*steps[-1])
    method = Text(
        f"The same test in each of {len(steps)} steps, the last being {last}.", quiet=True
    )
    if not table["course"].count():
        return _nothing(title, "No cell is hot in the last step, or in most steps.", method)
    found = {name: table["course"].eq_missing(name).to_numpy() for name in COURSES}
    layers = [
        maps.cells(cells.shapes[rows], colour, name.title())
        for (name, rows), colour in zip(found.items(), _COURSE_COLOURS, strict=True)
        if rows.any()
    ]
    lines = [[name.title(), COURSES[name], f"{rows.sum():,}"] for name, rows in found.items()]
    sizes = [f"{rows.sum():,} {name}" for name, rows in found.items() if rows.any()]
    numbered, listed = _listed(new, "New hot spot", "Incidents in the last step")
    figure = base.map(
        [*layers[::-1], numbered], "Map of each hot cell's course", close_ups=_around(new.shapes)
    )
    legend = TableBlock(["Course", "Meaning", "Cells"], lines, [False, False, True])
    said = f"Over time, the hot cells are {phrases.joined(sizes)}."
    return said, Section(title, [figure, *listed, legend, method])


def _band_names(
    limits: Sequence[float], worded: Callable[[float], str], zero: str, step: int = 0
) -> dict[float, str]:
    """`worded` gives a number with its unit, which a band then names once."""

    def band(low: float, high: float) -> str:
        unit = " " + worded(high).partition(" ")[2]
        return f"{worded(low).removesuffix(unit) if low else 0} to {worded(high)}"

    first = zero if limits[0] == 0 else band(0, limits[0])
    return {limits[0]: first} | {high: band(low + step, high) for low, high in pairwise(limits)}


def near_repeats(knox: pl.DataFrame | None, unit: str, units: Preferences) -> Finding:
    title = "Near repeats"
    if knox is None:
        return _nothing(title, f"The records have {unit}s only, which cannot show near repeats.")
    near = _band_names(knox["metres"].unique().sort().to_list(), units.distance, "Same place")
    soon = _band_names(knox["days"].unique().sort().to_list(), "{:g} days".format, "Same day", 1)
    # Bonferroni, unless too few permutations could ever reach it.
    limit = min(max(0.05 / len(knox), 0.001), 0.05)
    knox = knox.with_columns(clear=(pl.col("p") <= limit) & (pl.col("ratio") >= CLEAR_RATIO))
    cells = [
        "" if ratio is None else f"{'▲ ' * bool(clear)}{ratio:.2f}"
        for ratio, clear in knox["ratio", "clear"].rows()
    ]
    lines = np.column_stack([list(near.values()), np.reshape(cells, (len(near), -1))]).tolist()
    # Rows on one day at one place are often one event, recorded once for each victim.
    later = knox.filter("clear", pl.col("days") > 0).sort("ratio", descending=True)
    said = "No clear near-repeat pattern shows after the day itself."
    if len(later):
        top = later.row(0, named=True)
        where = "at the same place" if top["metres"] == 0 else f"{near[top['metres']]} away"
        said = (
            f"After an incident, another {where} and {soon[top['days']]} later is "
            f"{top['ratio']:.1f} times as common as chance would make it."
        )
    method = (
        "Pairs of incidents in each band, over the number expected if dates were shuffled. A pair "
        "exactly on a limit is in the nearer band, and days are calendar days. ▲ marks at least "
        f"{CLEAR_RATIO:g} times the expected number with p at most {limit:.3g}. One event that "
        "is recorded several times shows as the same place and day."
    )
    table = TableBlock(["Distance", *soon.values()], lines, [False] + [True] * len(soon))
    return said, Section(title, [table, Text(method, quiet=True)])


def concentration(table: pl.DataFrame) -> Finding:
    recorded, random = table.tail(2).rows(named=True)
    said = (
        f"Half of the incidents fall on {phrases.percent(recorded['places_with_50'])} of the "
        f"{recorded['unit']}; dropped at random, they would take "
        f"{phrases.percent(random['places_with_50'])}."
    )
    columns: Columns = {
        "unit": ("Places", ""),
        "source": ("Incidents", ""),
        "places": ("Number", ",d"),
    }
    columns |= {
        name: (f"Share with {name.rpartition('_')[2]}%", ".1%")
        for name in table.columns
        if name.startswith("places_with")
    }
    columns["gini"] = ("Generalised Gini", ".2f")
    return said, Section("Concentration", [TableBlock.of(table, columns)])


def top_segments(base: BaseMap, segments: Layer, incidents: float, units: Preferences) -> Finding:
    top, lines = segments.columns.head(TOP_SEGMENTS), segments.shapes[:TOP_SEGMENTS]
    details = [[phrases.counted(count, "incident")] for count in top["count"]]
    ranked = maps.places(lines, top["name"], details, colour=PALETTE[5])
    columns: Columns = {
        "rank": ("#", "d"),
        "name": ("Segment", ""),
        "metres": ("Length", units.distance),
        "count": ("Incidents", ",d"),
        "running_share": ("Running share", ".1%"),
    }
    placed = phrases.percent(float(segments.columns["count"].sum()) / incidents)
    blocks: list[Block] = [
        base.map([ranked], "Map of the top street segments", focus=lines, height=480),
        TableBlock.of(top, columns, linked=True),
        Text(
            f"A segment runs between junctions. {placed} of the incidents lie within "
            f"{units.distance(REACH)} of one.",
            quiet=True,
        ),
    ]
    return None, Section("Top street segments", blocks)
