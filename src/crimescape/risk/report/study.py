"""The results of the points-of-interest study, laid out as the paper has them."""

import polars as pl

from crimescape.reporting.charts import ranked_bars, roc_chart
from crimescape.reporting.page import Block, Gallery, Section, Table, Text
from crimescape.risk.experiments import SIGNIFICANCE, Findings

TOP_ATTRIBUTES = 30
_SPLITS = {"random": "Random folds, as in the paper", "blocks": "Spatial blocks"}


def study_lead(findings: Findings) -> list[str]:
    means = findings.tables["auc"].group_by("split", "model").agg(pl.col("auc").mean())
    mean = {(split, model): value for split, model, value in means.rows()}
    best = max(
        (model for split, model in mean if model != "auto"), key=lambda model: mean["random", model]
    )
    return [
        f"On random folds, as in the paper, the best of its four models is {best}, with a mean "
        f"AUC of {mean['random', best]:.3f}; auto has {mean['random', 'auto']:.3f}. On spatial "
        "blocks, which keep neighbouring cells out of training, they have "
        f"{mean['blocks', best]:.3f} and {mean['blocks', 'auto']:.3f}.",
        "This runs the protocol of Cichosz (2020) on your towns. It does not reproduce that "
        "paper's figures.",
    ]


def study_sections(findings: Findings) -> list[Section]:
    tables = findings.tables
    sizes = tables["sizes"]
    totals = sizes.group_by("town", maintain_order=True).agg(
        pl.col("cells", "pois").first(), pl.col("incidents").sum()
    )
    data: list[Block] = [
        Table.of(
            totals,
            {
                "town": ("Town", ""),
                "cells": ("Cells", ",d"),
                "pois": ("Points of interest", ",d"),
                "incidents": ("Incidents", ",d"),
            },
        ),
        Text("The share of cells that are hot:"),
        Table.crossed(sizes, {"category": "Offence"}, "town", "hot_share", ".0%"),
    ]
    quality: list[Block] = []
    tests: list[Block] = [
        Text(
            "In how many pairs of town and offence the row's AUC is higher than the column's, by "
            f"DeLong's one-sided test at {SIGNIFICANCE}."
        )
    ]
    wins = (
        tables["delong"]
        .group_by("split", "model", "against", maintain_order=True)
        .agg(wins=(pl.col("p") < SIGNIFICANCE).sum())
    )
    for split, title in _SPLITS.items():
        quality += [
            Text(f"{title}:"),
            Table.crossed(
                tables["auc"].filter(split=split),
                {"town": "Town", "category": "Offence"},
                "model",
                "auc",
                ".3f",
            ),
        ]
        tests += [
            Text(f"{title}:"),
            Table.crossed(
                wins.filter(split=split).sort("model", "against"),
                {"model": "Better than"},
                "against",
                "wins",
                ".0f",
                sort=True,
            ),
        ]
    curves = [
        Section(
            f"ROC curves: {town}",
            [
                Gallery(
                    {
                        offence: roc_chart(
                            models, f"ROC curves for {offence} in {town}", height=320
                        )
                        for (name, offence), models in findings.curves.items()
                        if name == town
                    }
                )
            ],
        )
        for town in totals["town"]
    ]
    attributes = {
        str(town): ranked_bars(
            rows["class"][:TOP_ATTRIBUTES],
            rows["importance"][:TOP_ATTRIBUTES],
            f"The most useful classes in {town}",
            "Mean decrease in accuracy",
        )
        for (town,), rows in tables["attributes"].group_by("town", maintain_order=True)
    }
    reduction = (
        tables["reduction"]
        .with_columns(pl.col("size").cast(pl.Enum(["5", "10", "25", "all"])))
        .sort("size", maintain_order=True)
    )
    reduced = Table.crossed(
        reduction, {"method": "Kept", "model": "Model", "town": "Town"}, "size", "auc", ".3f"
    )
    sections = [
        Section("The data", data),
        Section("AUC", quality),
        *curves,
        Section("Which model is better", tests),
        Section(f"The top {TOP_ATTRIBUTES} attributes", [Gallery(attributes)]),
        Section(
            "Fewer attributes",
            [
                Text(
                    "Mean AUC over the offences, on the first round of random folds. Attributes "
                    "and components are chosen inside each training fold."
                ),
                reduced,
            ],
        ),
    ]
    if len(totals) > 1:
        matrix = Table.crossed(
            tables["transfer"],
            {"model": "Model", "category": "Offence", "trained_on": "Trained on"},
            "town",
            "auc",
            ".3f",
        )
        sections.append(
            Section(
                "Transfer",
                [
                    Text(
                        "AUC in the column's town. From a town to itself, it is the figure for "
                        "spatial blocks."
                    ),
                    matrix,
                ],
            )
        )
    return sections
