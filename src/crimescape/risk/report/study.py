"""The results of the points-of-interest study, laid out as the paper has them."""

from collections.abc import Iterator

import polars as pl

from crimescape.reporting.charts import ranked_bars, roc_chart
from crimescape.reporting.page import Block, Columns, Gallery, Section, TableBlock, Text
from crimescape.risk.experiments import SIGNIFICANCE, SIZES, StudyResults
from crimescape.risk.options import PAPER_MODELS

TOP_ATTRIBUTES = 30
_SPLITS = {"random": "Random folds, as in the paper", "blocks": "Spatial blocks"}


def study_lead(results: StudyResults) -> list[str]:
    means = results.tables["auc"].group_by("split", "model").agg(pl.col("auc").mean())
    mean = {(split, model): value for split, model, value in means.rows()}
    best = max(
        (model for _, model in mean if model in PAPER_MODELS),
        key=lambda model: mean["random", model],
    )
    return [
        f"On random folds, as in the paper, the best of its four models is {best}, with a mean "
        f"AUC of {mean['random', best]:.3f}; auto has {mean['random', 'auto']:.3f}. On spatial "
        "blocks, which keep neighbouring cells out of training, they have "
        f"{mean['blocks', best]:.3f} and {mean['blocks', 'auto']:.3f}.",
        "This runs the protocol of Cichosz (2020) on your towns. It does not reproduce that "
        "paper's figures.",
    ]


def study_sections(results: StudyResults) -> list[Section]:
    tables = results.tables
    towns = tables["sizes"]["town"].unique(maintain_order=True)
    return [
        Section("The data", _sizes(tables["sizes"])),
        Section("AUC", list(_areas(tables["auc"]))),
        *(Section(f"ROC curves: {town}", [_curves(results, town)]) for town in towns),
        Section("Which model is better", list(_tests(tables["delong"]))),
        Section(f"The top {TOP_ATTRIBUTES} attributes", [_attributes(tables["attributes"])]),
        Section("Fewer attributes", _reduction(tables["reduction"])),
        *([Section("Transfer", _transfer(tables["transfer"]))] if len(towns) > 1 else []),
    ]


def _sizes(sizes: pl.DataFrame) -> list[Block]:
    totals = sizes.group_by("town", maintain_order=True).agg(
        pl.col("cells", "pois").first(), pl.col("incidents").sum()
    )
    columns: Columns = {
        "town": ("Town", ""),
        "cells": ("Cells", ",d"),
        "pois": ("Points of interest", ",d"),
        "incidents": ("Incidents", ",d"),
    }
    shares = TableBlock.crossed(sizes, {"category": "Offence"}, "town", "hot_share", ".0%")
    return [TableBlock.of(totals, columns), Text("The share of cells that are hot:"), shares]


def _areas(areas: pl.DataFrame) -> Iterator[Block]:
    headings = {"town": "Town", "category": "Offence"}
    for split, title in _SPLITS.items():
        yield Text(f"{title}:")
        yield TableBlock.crossed(areas.filter(split=split), headings, "model", "auc", ".3f")


def _curves(results: StudyResults, town: str) -> Gallery:
    figures = {
        offence: roc_chart(models, f"ROC curves for {offence} in {town}", height=320)
        for (name, offence), models in results.curves.items()
        if name == town
    }
    return Gallery(figures)


def _tests(tests: pl.DataFrame) -> Iterator[Block]:
    yield Text(
        "In how many pairs of town and offence the row's AUC is higher than the column's, by "
        f"DeLong's one-sided test at {SIGNIFICANCE}."
    )
    wins = tests.group_by("split", "model", "against").agg(wins=(pl.col("p") < SIGNIFICANCE).sum())
    for split, title in _SPLITS.items():
        rows = wins.filter(split=split).sort("model", "against")
        yield Text(f"{title}:")
        yield TableBlock.crossed(
            rows, {"model": "Better than"}, "against", "wins", ".0f", sort=True
        )


def _attributes(ranked: pl.DataFrame) -> Gallery:
    figures, measure = {}, "Mean decrease in accuracy"
    for (town,), rows in ranked.group_by("town", maintain_order=True):
        top, title = rows.head(TOP_ATTRIBUTES), f"The most useful classes in {town}"
        figures[str(town)] = ranked_bars(top["class"], top["importance"], title, measure)
    return Gallery(figures)


def _reduction(areas: pl.DataFrame) -> list[Block]:
    rows = areas.cast({"size": pl.Enum([*map(str, SIZES), "all"])}).sort(
        "size", maintain_order=True
    )
    headings = {"method": "Kept", "model": "Model", "town": "Town"}
    said = (
        "Mean AUC over the offences, on the first round of random folds. Attributes and "
        "components are chosen inside each training fold."
    )
    return [Text(said), TableBlock.crossed(rows, headings, "size", "auc", ".3f")]


def _transfer(areas: pl.DataFrame) -> list[Block]:
    headings = {"model": "Model", "category": "Offence", "trained_on": "Trained on"}
    said = "AUC in the column's town. From a town to itself, it is the figure for spatial blocks."
    return [Text(said), TableBlock.crossed(areas, headings, "town", "auc", ".3f")]
