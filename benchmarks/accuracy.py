"""Score crimescape on real data: `python benchmarks/accuracy.py DATA [NAME ...]`."""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import polars as pl
import towns
from sklearn.metrics import roc_auc_score
from timing import HERE

import crimescape

YEARS = {"chicago": (towns.CHICAGO, "2017-12-25"), "vancouver": (towns.VANCOUVER, "2025-12-01")}


def row(*cells):
    print(
        "| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def hotspots(data, work):
    row(
        "City",
        "Offence",
        "auto",
        "Last year's counts",
        "Last year's KDE",
        "All-history counts",
        "Expected / actual",
    )
    for city, (offences, end) in YEARS.items():
        ratios = []
        for offence in offences:
            scores = crimescape.backtest_hotspots(
                workspace=towns.build(data, work, city), category=offence, as_of=end
            )["scores"]
            row(city, offence, *scores["pai"], scores["expected"][0] / scores["hits"][0])
            ratios.append(scores["ratio"][1:])
        row(
            city,
            "auto's ratio, geometric mean",
            "",
            *map(geometric_mean, zip(*ratios, strict=True)),
            "",
        )


def risk(data, work):
    row("Case", "forest", "auto", "Counting places", "Error ratio")
    cases = [
        ("gloucester",),
        ("cheltenham",),
        ("gloucester", "cheltenham"),
        ("cheltenham", "gloucester"),
        ("newport",),
        ("newport", "cheltenham", "gloucester"),
        ("vancouver",),
    ]
    for target, *teachers in cases:
        options = {
            "workspace": towns.build(data, work, target),
            "train_on": [towns.build(data, work, name) for name in teachers],
            "category": towns.VANCOUVER if target == "vancouver" else towns.SIX,
        }
        forest, auto = (
            crimescape.score_risk(model=model, **options)["scores"].mean()
            for model in ("forest", "auto")
        )
        name = f"{' and '.join(teachers)} to {target}" if teachers else target
        row(
            name,
            forest["auc"][0],
            auto["auc"][0],
            auto["baseline_auc"][0],
            (1 - auto["auc"][0]) / (1 - forest["auc"][0]),
        )


def forest(data, work):
    row("Offence in Cheltenham", "forest", "R randomForest")
    town = towns.build(data, work, "cheltenham")
    table = towns.for_r(town, work / "cells.csv")
    subprocess.run(
        ["Rscript", HERE / "peers/forest.R", table, work / "r.csv", *towns.SIX], check=True
    )
    ours = crimescape.score_risk(workspace=town, category=towns.SIX, model="forest")["scores"]
    for offence, area in ours["category", "auc"].rows():
        row(
            offence,
            area,
            roc_auc_score(
                pl.read_csv(table)[offence],
                pl.read_csv(work / "r.csv", infer_schema_length=None)[offence],
            ),
        )


MEASURES = {function.__name__: function for function in (hotspots, risk, forest)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[2:] or MEASURES:
            MEASURES[name](Path(sys.argv[1]), Path(folder))
