"""Time crimescape beside its peers: `python benchmarks/speed.py DATA [NAME ...]`."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import towns
from scale import scale
from serving import dashboard, load
from statistics_peers import patterns
from timing import HERE, call, median, peer, process, product, row

import crimescape

CHICAGO = "chicago/incidents_2014_2017.parquet"


def chicago_csv(data, path, rows):
    """Chicago's four years, repeated further into the past, in the portal's date format."""
    real = pl.scan_parquet(data / CHICAGO)
    copies = [
        real.with_columns(pl.col("ID") + n * 10**8, pl.col("Date").dt.offset_by(f"-{4 * n}y"))
        for n in range(rows // 10**6 + 1)
    ]
    pl.concat(copies).head(rows).sink_csv(path, datetime_format="%m/%d/%Y %I:%M:%S %p")
    return path


def ingest(data, work):
    for rows in (400_000, 4_000_000):
        export = chicago_csv(data, work / "chicago.csv", rows)
        ours = median(
            lambda export=export: product("ingest", export, "-w", tempfile.mkdtemp(dir=work))
        )
        theirs = median(
            lambda export=export: peer("pandas_ingest.py", export, work / "pandas.parquet")
        )
        row(f"`ingest`, {rows:,} CSV rows", ours, "pandas with GeoPandas", theirs)


def hotspots(data, work):
    export = data / "vancouver/crimedata_csv_AllNeighbourhoods_2024.csv.gz"
    boundary, offence = data / "vancouver/neighbourhoods.geojson", "Theft from Vehicle"
    theirs = peer("predspot_forecast.py", export, boundary, offence)
    options = ["--crs", "EPSG:26910", "--boundary", boundary, "--category", offence, "--out", work]
    row(
        "`run`, one year of Vancouver",
        median(lambda: product("run", export, *options)),
        "predspot",
        theirs,
    )
    crimescape.ingest(data / CHICAGO, workspace=work / "w")
    crimescape.add_boundary(data / "chicago/boundary.geojson", workspace=work / "w")
    options = ["-w", work / "w", "--category", "robbery", "--out", work]
    row(
        "`backtest`, 52 weeks of Chicago",
        median(lambda: product("backtest", *options)),
        "the same predspot forecast",
        theirs,
    )
    row("`hotspots`, Chicago", median(lambda: product("hotspots", *options)))
    python = {"workspace": work / "w", "category": "robbery", "periods": 0}
    row(
        "`forecast_hotspots(periods=0)`, Chicago",
        median(lambda: call(lambda: crimescape.forecast_hotspots(**python))),
    )


def density(data, work):
    from KDEpy import FFTKDE

    from crimescape.geo.density import kernel_density
    from crimescape.geo.projection import LON_LAT, project

    lon, lat = (
        pl.read_parquet(data / CHICAGO)
        .filter(pl.col("Latitude") > 41)["Longitude", "Latitude"][:1_000_000]
        .to_numpy()
        .T
    )
    x, y = project(lon, lat, LON_LAT, "EPSG:32616")
    points, surface = np.column_stack([x, y]), kernel_density(x, y, bandwidth=200)
    ours = median(lambda: call(lambda: kernel_density(x, y, bandwidth=200)), 7)
    theirs = median(
        lambda: call(lambda: FFTKDE(bw=200).fit(points).evaluate(surface.grid.shape)), 7
    )
    column, line = np.unravel_index(surface.values.argmax(), surface.grid.shape)
    xs, ys = surface.grid.centres()
    exact = np.exp(-((x - xs[column]) ** 2 + (y - ys[line]) ** 2) / 8e4).sum() / (8e4 * np.pi)
    error = abs(surface.values.max() / exact - 1)
    row(
        f"KDE, 1,000,000 points (peak within {error:.2%} of exact)",
        ours,
        "KDEpy FFTKDE, same grid",
        theirs,
    )


def chart(data, work):
    """Both fit on one table of all units of 3 weeks, and are scored on the next 13."""
    from imblearn.over_sampling import ADASYN
    from sklearn.ensemble import RandomForestClassifier

    from crimescape.features.units import Units
    from crimescape.hotspots.job import HotspotJob
    from crimescape.hotspots.models.chart import forest as chart
    from crimescape.hotspots.models.chart.unit_sample import sample_units
    from crimescape.hotspots.options import Modelling
    from crimescape.learning.confusion import classification_scores
    from crimescape.selection.filter import Filter
    from crimescape.selection.incidents import Selection
    from crimescape.workspace.view import View

    city = towns.build(data, work, "vancouver")
    row(
        "`hotspots study`, all of Vancouver",
        product("hotspots", "study", "-w", city, "--out", work / "out"),
    )
    selection = Selection.of(View(city), Filter("Theft from Vehicle", ()), "2025-12-01")
    job = HotspotJob.of(selection, Modelling())
    past = job.records.before(selection.as_of, None)
    units, weeks = (
        Units.choose(past.history, 200, {}),
        list(range(past.origin - 7 * 16, past.origin, 7)),
    )
    table, later = (
        sample_units(units, past, part, 7, positives=10**9, negatives=10**9, seed=0)
        for part in (weeks[:3], weeks[3:])
    )
    models = {}
    ours = call(
        lambda: models.update(
            ours=chart.train_chart(
                units, table.thinned(chart.POSITIVES, chart.NEGATIVES, 0), job.task
            )
        )
    )
    theirs = call(
        lambda: models.update(
            theirs=RandomForestClassifier(random_state=0).fit(
                *ADASYN(random_state=0).fit_resample(table.features, table.label)
            )
        )
    )
    scores = (
        models["ours"].chances(later.features),
        models["theirs"].predict_proba(later.features)[:, 1],
    )
    pai = [
        classification_scores(later.label, each, later.weight, threshold=1, top_share=0.01)["pai"]
        for each in scores
    ]
    row(
        f"`chart` fit, {len(table):,} units (PAI {pai[0]:.1f})",
        ours,
        f"ADASYN and scikit-learn's forest (PAI {pai[1]:.1f})",
        theirs,
    )


def risk(data, work):
    town = towns.build(data, work, "cheltenham")
    table = towns.for_r(town, work / "for-r.csv")
    for offences, model in ((towns.SIX[2:3], "forest"), (towns.SIX, "auto")):
        theirs = process("Rscript", HERE / "peers/forest.R", table, work / "r.csv", *offences)
        options = {"workspace": town, "category": offences, "model": model}
        name = f"Cheltenham, `{model}`, {len(offences)} of the offences, 10 folds with importance"
        flags = [f"--category={offence}" for offence in offences]
        row(
            f"`risk`, {name}",
            median(
                lambda f=flags, m=model: product(
                    "risk", "-w", town, "--model", m, *f, "--out", work
                )
            ),
            "R randomForest",
            theirs,
        )
        row(
            f"`score_risk`, {name}",
            median(lambda o=options: call(lambda: crimescape.score_risk(**o))),
            "R randomForest",
            theirs,
        )


def trends(data, work):
    subprocess.run([sys.executable, HERE / "trends.py", data, "peers", "training"], check=True)


def streetview(data, work):
    parts = ["segment", "upernet", "classify"]
    subprocess.run([sys.executable, HERE / "streetview.py", data, *parts], check=True)


BENCHMARKS = {
    function.__name__: function
    for function in (
        ingest,
        hotspots,
        density,
        chart,
        risk,
        dashboard,
        load,
        patterns,
        trends,
        streetview,
        scale,
    )
}

if __name__ == "__main__":
    print("| HotspotJob | crimescape | Peer | Peer's cost | Speed-up |\n|---|---|---|---|---|")
    row("`--help`", median(lambda: product("--help")))
    for name in sys.argv[2:] or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder:
            BENCHMARKS[name](Path(sys.argv[1]), Path(folder))
