"""Score crimescape on real data: `python benchmarks/accuracy.py DATA [NAME ...]`."""

import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import false_alarms
import geopandas
import polars as pl
import shapely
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
            )["scores"].head(4)
            row(city, offence, *scores["pai"], scores["expected"][0] / scores["hits"][0])
            ratios.append(scores["ratio"][1:])
        row(
            city,
            "auto's ratio, geometric mean",
            "",
            *map(geometric_mean, zip(*ratios, strict=True)),
            "",
        )


def shifts(data, work):
    """All boxes are scored here, on the same incidents, by the day their shift starts."""
    row("Offence", "Shift", "auto", "Filter first", "Ignore the shift", "chart", "Last year's KDE")
    whole, ratios = towns.build(data, work, "chicago"), []
    incidents = (
        crimescape.export_incidents(workspace=whole, all_columns=True)
        .drop("first_seen", "precision")
        .drop_nulls("lon")
    )
    boundary = geopandas.read_file(data / "chicago/boundary.geojson").union_all()
    incidents = incidents.filter(
        shapely.contains_xy(boundary, *incidents["lon", "lat"].to_numpy().T)
    )

    @cache
    def test(workspace, offence, **options):
        return crimescape.backtest_hotspots(
            workspace=workspace, category=offence, as_of="2017-12-25", **options
        )

    for start in (6, 14, 22):
        hours, filtered = f"{start:02d}-{(start + 8) % 24:02d}", work / f"from{start}"
        during = incidents.filter((pl.col("time").dt.hour() + 24 - start) % 24 < 8)
        crimescape.ingest(during, workspace=filtered)
        crimescape.add_boundary(boundary, workspace=filtered)
        during = during.with_columns(day=(pl.col("time") - pl.duration(hours=start)).dt.date())
        for offence in ("ROBBERY", "ASSAULT"):
            results = [
                test(whole, offence, hours=hours),
                test(filtered, offence),
                test(whole, offence),
                test(whole, offence, hours=hours, model="chart"),
            ]
            pais = [_pai(result, during.filter(category=offence)) for result in results]
            row(offence, hours, *pais, results[0]["scores"]["pai"][2])
            ratios.append(pais[0] / max(pais[1:3]))
    row(
        "auto over the better of the next two",
        "geometric mean",
        geometric_mean(ratios),
        "",
        "",
        "",
        "",
    )


def _pai(result, incidents):
    hits = total = 0
    for (start, end), boxes in result.to_geopandas().groupby(["start", "end"]):
        points = incidents.filter(pl.col("day").is_between(start.date(), end.date(), "left"))[
            "lon", "lat"
        ].to_numpy()
        hits, total = (
            hits + shapely.contains_xy(boxes.union_all(), *points.T).sum(),
            total + len(points),
        )
    return float(hits / total / result["scores"]["area_share"][0])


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


def fusion(data, work):
    """Each week's model is refitted every 13 weeks, from the history allowed."""
    row("Town", "Offence", "History", "PAI", "Over the model on incidents alone")
    cases = [("vancouver", towns.VANCOUVER, "8w", 52), ("newport", towns.SIX[:4], "2m", 10)]
    for town, offences, short, periods in cases:
        workspace = towns.build(data, work, town)
        lender = towns.build(data, work, "cheltenham")
        trials = {short: {"history": short}, "all": {}}
        trials |= (
            {f"{short}, with Cheltenham": {"history": short, "train_on": lender}}
            if town == "newport"
            else {}
        )
        for name, options in trials.items():
            ratios = []
            for offence in offences:
                scores = crimescape.backtest_hotspots(
                    workspace=workspace, category=offence, periods=periods, **options
                )["scores"]
                ratios.append(scores.filter(model="history_only")["ratio"].item())
                row(town, offence, name, scores["pai"][0], ratios[-1])
            row(town, "geometric mean", name, "", geometric_mean(ratios))


def no_records(data, work):
    """Boxes from the other town's model and this town's map, scored on all this town's records."""
    row("Town", "Learnt from", "Offence", "PAI")
    for town, lender in (("cheltenham", "newport"), ("newport", "cheltenham")):
        workspace, teacher = (towns.build(data, work, name) for name in (town, lender))
        outline = geopandas.read_file(data / towns.FILES[town][1]).to_crs(4326).union_all()
        for offence in towns.SIX[:4]:
            options = {"workspace": workspace, "category": offence}
            result = crimescape.forecast_hotspots(**options, train_on=teacher, as_of="2010-01-01")
            boxes = result.to_geopandas().union_all()
            points = crimescape.export_incidents(**options)["lon", "lat"].drop_nulls().to_numpy()
            caught, every = (
                shapely.contains_xy(each, *points.T).sum() for each in (boxes & outline, outline)
            )
            row(town, lender, offence, caught / every * outline.area / boxes.area)


def alerts(data, work):
    for case, share in false_alarms.shares():
        row(case, f"{share:.1%}")


MEASURES = {
    function.__name__: function
    for function in (hotspots, shifts, risk, forest, fusion, no_records, alerts)
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[2:] or MEASURES:
            MEASURES[name](Path(sys.argv[1]), Path(folder))
