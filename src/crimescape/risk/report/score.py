"""Risk scores in sentences, maps and tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.learning.roc import Roc
from crimescape.reporting import maps
from crimescape.reporting.charts import ACCENT, HEAT, PALETTE, ranked_bars, roc_chart
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.page import Block, Columns, Map, Section, TableBlock, Text

# The share of cells that score at least as high, and that band's colour.
BANDS = ((0.5, HEAT[0]), (0.25, HEAT[2]), (0.1, HEAT[4]), (0.03, "#7f2704"))
MAPS_SHOWN = 6
PLACES_LISTED = 20
SMALLEST_CHANGE = 0.01


def verdict(scores: pl.DataFrame, how: str) -> str:
    scored = scores.drop_nulls("auc")
    if scored.is_empty():
        return "There are no records here to check these scores against."
    ours, baseline = (float(scored[name].sum()) / len(scored) for name in ("auc", "baseline_auc"))
    mean = "a mean AUC" if len(scored) > 1 else "an AUC"
    sentence = (
        f"Tested {how}, the scores have {mean} of {ours:.2f}: how often a hot cell outranks one "
        "that is not, where a coin gives 0.50. Counting each cell's points of interest gives "
        f"{baseline:.2f}."
    )
    lost = scored.filter(pl.col("baseline_auc") > pl.col("auc"))["category"].to_list()
    return sentence + (f" Counting did better for {phrases.joined(lost)}." if lost else "")


def _risk_map(base: BaseMap, shapes: Any, cells: pl.DataFrame, listed: Any, height: int) -> Map:
    score = cells["score"].to_numpy()
    above = 1 - np.searchsorted(np.sort(score), score) / len(score)
    band = np.sum([above <= share for share, _ in BANDS], axis=0)
    layers = [
        maps.cells(shapes[band == number], colour, f"Top {share:.0%} of cells")
        for number, (share, colour) in enumerate(BANDS, 1)
    ]
    top = np.argsort(-score, kind="stable")[:1000]
    tips = [
        [f"Score {value:.2f}", *([] if count is None else [f"{count:,} recorded"]), nearby or ""]
        for value, count, nearby in cells[top].select("score", "count", "pois").rows()
    ]
    named = [[name, *tip] for name, tip in zip(cells["name"].gather(top), tips, strict=True)]
    layers.append(maps.tooltips(shapes[top], named))
    layers.append(
        maps.places(shapes[listed], cells["name"].gather(listed), tips[: len(listed)], opacity=0)
    )
    return base.map(layers, f"Map of risk scores for {cells['category'][0]}", height=height)


def map_sections(base: BaseMap, shapes: Any, cells: pl.DataFrame) -> list[Section]:
    """`cells` has the rows of one category after another, each in the order of `shapes`."""
    sections = []
    groups = cells.partition_by("category", maintain_order=True)
    for number, rows in enumerate(groups):
        listed = PLACES_LISTED if len(groups) == 1 else PLACES_LISTED // 2
        top = np.argsort(-rows["score"].to_numpy(), kind="stable")[:listed]
        is_mapped = number < MAPS_SHOWN
        shown: Block = (
            _risk_map(base, shapes, rows, top, 420 if number else 620)
            if is_mapped
            else Text("Name this offence with --category to map it.", quiet=True)
        )
        table = _top_cells(rows[top], linked=is_mapped)
        sections.append(Section(f"Risk: {rows['category'][0]}", [shown, table]))
    return sections


def _top_cells(rows: pl.DataFrame, *, linked: bool) -> TableBlock:
    columns: Columns = {
        "rank": ("#", "d"),
        "name": ("Place", ""),
        "score": ("Score", ".2f"),
        "count": ("Recorded", ",d"),
        "pois": ("What is there", ""),
    }
    rows = rows.with_row_index("rank", 1)
    filled = {n: c for n, c in columns.items() if rows[n].count()}
    return TableBlock.of(rows, filled, linked=linked)


def quality_section(scores: pl.DataFrame, curves: Mapping[str, Roc]) -> Section:
    columns: Columns = {
        "category": ("Offence", ""),
        "hot_cells": ("Hot cells", ",d"),
        "auc": ("AUC", ".3f"),
        "blocks_auc": ("AUC on spatial blocks", ".3f"),
        "baseline_auc": ("AUC of counting places", ".3f"),
        "gain": (
            "Gain (95% interval)",
            lambda gain: phrases.with_interval(*gain.values(), digits=2),
        ),
        "found_at_cap": ("Hot cells found at 20% false alarms", ".0%"),
    }
    table = scores.with_columns(
        gain=pl.struct((pl.col("auc") - pl.col("baseline_auc")), "gain_low", "gain_high")
    )
    note = (
        "A cell is hot when its count is above the third quartile of all cells. The interval is "
        "DeLong's, which takes cells to be independent, so it is somewhat too narrow."
    )
    shown = dict(list(curves.items())[: len(PALETTE)])
    blocks: list[Block] = [
        TableBlock.of(table, {n: c for n, c in columns.items() if n in table.columns}),
        roc_chart(shown, "ROC curve of each offence"),
        Text(note, quiet=True),
    ]
    return Section("How good are the scores?", blocks)


def importance_section(importance: pl.DataFrame) -> Section:
    top = importance.head(15)
    note = (
        "How much worse the scores get when a feature is shuffled. These go with risk; they need "
        "not cause it."
    )
    title = "The most useful features"
    bars = ranked_bars(top["feature"], top["importance"], title, "Loss when shuffled")
    return Section("What goes with risk", [bars, Text(note, quiet=True)])


def what_if_section(
    base: BaseMap, shapes: Any, cells: pl.DataFrame, said: str
) -> tuple[str, Section]:
    """A sentence on the change, and its map, averaged over the offences."""
    change = cells["change"].to_numpy().reshape(-1, len(shapes)).mean(axis=0)
    up, down = change >= SMALLEST_CHANGE, change <= -SMALLEST_CHANGE
    sentence = (
        f"With {said}, the score rises by {SMALLEST_CHANGE} or more in "
        f"{phrases.counted(int(up.sum()), 'cell')} and falls in {int(down.sum()):,}; the largest "
        f"change is {change[np.abs(change).argmax()]:+.2f}. That is how such places go with "
        "recorded crime elsewhere, and not what the change would cause."
    )
    strong = np.abs(change) >= 5 * SMALLEST_CHANGE
    bands = [
        (down & strong, ACCENT, "Down 0.05 or more"),
        (down & ~strong, "#a9c8e6", "Down 0.01 to 0.05"),
        (up & ~strong, HEAT[1], "Up 0.01 to 0.05"),
        (up & strong, HEAT[4], "Up 0.05 or more"),
    ]
    layers = [maps.cells(shapes[rows], colour, name) for rows, colour, name in bands]
    moved = up | down
    tips = maps.tooltips(shapes[moved], [[f"{value:+.3f}"] for value in change[moved]])
    focus = shapes[moved] if moved.any() else None
    figure = base.map([*layers, tips], "Map of the change in score", focus=focus, height=480)
    note = "The mean change over the offences. It shows association, not cause."
    return sentence, Section("What if", [figure, Text(note, quiet=True)])
