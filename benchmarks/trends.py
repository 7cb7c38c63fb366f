"""Accuracy and speed of `trends`: `python benchmarks/trends.py DATA [NAME ...]`.

The peers need chronos-forecasting and statsforecast. The latter pins an older pandas, so
AUTOETS_PYTHON may name the Python of another environment that has it.
"""

import os
import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import towns
from timing import HERE, call, median, process, product, row

import crimescape
from crimescape.learning.pool import in_parallel
from crimescape.learning.recurrent import one_thread
from crimescape.trends.counting import count
from crimescape.trends.models import fit_model, pretraining_of
from crimescape.trends.options import CountingOptions, ModelSettings
from crimescape.trends.rolling_origin import fit_and_forecast

TESTS = {
    "chicago_weekly": "2014-12-29",
    "new_york_weekly": "2015-10-12",
    "chicago_monthly": "2013-06-01",
}
PEERS = {
    "AutoETS": (os.environ.get("AUTOETS_PYTHON", sys.executable), "statsforecast", "autoets"),
    "Chronos-Bolt tiny": (sys.executable, "chronos", "chronos"),
}
SHORT = 26
SPEED = "\n| Job | crimescape | Peer | Peer's cost | Speed-up |\n|---|---|---|---|---|"


def heading(*names):
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


def line(*cells):
    print(f"| {' | '.join(f'{c:.2f}' if isinstance(c, float) else c for c in cells)} |", flush=True)


def counts_of(data, name):
    return data / "counts" / f"{name}.csv"


def split(data, name):
    panel = count(CountingOptions(counts_of(data, name))).panel
    return panel, panel.ended_by(date.fromisoformat(TESTS[name]))


def with_cpu(measure):
    """A measurement's cost, and the same in seconds of CPU, its child processes' included."""
    before = sum(os.times()[:4])
    cost = measure()
    return cost, type(cost)(sum(os.times()[:4]) - before)


def rows(job, ours, peer, theirs):
    for label, mine, other in zip((job, f"{job}, CPU time"), ours, theirs, strict=True):
        row(label, mine, peer, other)


def peer_mae(counts, forecasts):
    both = pl.read_csv(forecasts).join(pl.read_csv(counts), ["area", "period"])
    return (both["forecast"] - both["count"]).abs().mean()


def mae(panel, cut, settings, taught=None):
    """One period ahead, with the number of areas in which the guard refused what was `taught`."""
    trial = fit_and_forecast(panel, settings, (lambda _: taught) if taught else None, cut)
    return np.abs(trial.forecasts[:-1, 0] - panel.counts[cut:]).mean(), len(trial.facts.fell_back)


def accuracy(data, work):
    models = ["naive", "seasonal", "sma", "wma", "ema", "lstm", "bilstm", "cnn-lstm"]
    heading("MAE one period ahead", *models, "auto", "auto's 80% intervals cover")
    for name, test_from in TESTS.items():
        errors = [mae(*split(data, name), ModelSettings(model=model))[0] for model in models]
        result = crimescape.forecast_trends(counts_of(data, name), test_from=test_from, horizon=1)
        auto = result["scores"].row(0, named=True)
        line(name, *errors, auto["mae"], f"{auto['coverage']:.1%}")


def peers(data, work):
    errors = []
    print(SPEED)
    for name, test_from in TESTS.items():
        counts = counts_of(data, name)
        options = ["--counts", counts, "--test-from", test_from, "--horizon", 1, "--out", work]
        runs = [with_cpu(lambda o=options: product("trends", *o)) for _ in range(3)]
        ours = sorted(runs, key=lambda costs: costs[0].seconds)[1]
        for peer, (python, module, script) in PEERS.items():
            if subprocess.run([python, "-c", f"import {module}"], capture_output=True).returncode:
                errors.append((name, peer, f"not run: {module} is not installed"))
                continue
            command = [python, HERE / "peers" / f"{script}_backtest.py", counts, test_from]
            theirs = with_cpu(lambda c=command: process(*c, work / "peer.csv"))
            rows(f"`trends`, {name}", ours, peer, theirs)
            errors.append((name, peer, peer_mae(counts, work / "peer.csv")))
    heading("Counts", "Peer", "MAE one period ahead")
    for cells in errors:
        line(*cells)


def training(data, work):
    name, settings = "chicago_weekly", ModelSettings(model="bilstm")
    panel, cut = split(data, name)
    fit_model(panel.head(30), ModelSettings(model="bilstm", epochs=1))  # loads PyTorch
    ours = with_cpu(lambda: call(lambda: fit_model(panel.head(cut), settings)))
    counts, out = counts_of(data, name), work / "peer.csv"
    process(sys.executable, HERE / "peers" / "plain_bilstm.py", counts, TESTS[name], out)
    theirs = [type(ours[0])(pl.read_csv(out)[column][0]) for column in ("seconds", "cpu")]
    print(SPEED)
    rows("Training 22 districts' BiLSTMs", ours, "a plain PyTorch loop", theirs)
    heading("BiLSTMs' MAE", "The plain loop's")
    line(mae(panel, cut, settings)[0], peer_mae(counts, out))


def short_history(panel, cut, areas, settings, taught):
    """MAE, refusals and CPU seconds of the fit, from 26 weeks of these areas before the test."""
    target, began = panel.only(areas).since(cut - SHORT), time.process_time()
    fit_model(target.head(SHORT), settings, taught)
    seconds = time.process_time() - began
    return *mae(target, SHORT, settings, taught), seconds


def transfer_row(panel, cut, settings, pairs):
    """`pairs` has the areas to forecast and the panel that teaches them."""
    pretrain = pretraining_of(settings.model).fit
    with one_thread():
        taught = in_parallel(lambda pair: pretrain([pair[1]], settings, None), pairs, "Sources")
    found = [
        [short_history(panel, cut, areas, settings, each) for each in (None, weights)]
        for (areas, _), weights in zip(pairs, taught, strict=True)
    ]
    (alone, _, slow), (helped, refused, quick) = np.mean(found, axis=0).tolist()
    refusals = f"{refused * len(pairs):.0f} of {len(panel.areas)}"
    return alone, helped, f"{helped / alone - 1:+.1%}", quick / slow, refusals


def transfer(data, work):
    cities = {name: split(data, f"{name}_weekly") for name in ("chicago", "new_york")}
    heading(
        "Target, 26 weeks", "Model", "Source", "MAE alone", "MAE with transfer", "Change",
        "Time to fit, over alone", "Areas where the guard refused",
    )  # fmt: skip
    fit_model(
        cities["chicago"][0].head(30), ModelSettings(model="bilstm", epochs=1)
    )  # loads PyTorch
    for (city, (panel, cut)), other in zip(cities.items(), reversed(cities), strict=True):
        abroad = cities[other][0].head(cities[other][0].ended_by(panel.start_of(cut)))
        at_home = [
            ([area], panel.head(cut).only([name for name in panel.areas if name != area]))
            for area in panel.areas
        ]
        for model in ("bilstm", "auto"):
            for source, pairs in (("its other areas", at_home), (other, [(panel.areas, abroad)])):
                line(
                    city,
                    model,
                    source,
                    *transfer_row(panel, cut, ModelSettings(model=model), pairs),
                )


def scaling(data, work):
    real = pl.read_csv(counts_of(data, "chicago_weekly"))
    print(SPEED)
    for copies in (1, 10):
        counts = work / "counts.csv"
        pl.concat(
            real.with_columns(pl.col("area") + 100 * copy) for copy in range(copies)
        ).write_csv(counts)
        size = f"{22 * copies} areas by 1,043 weeks"
        row(
            f"`trends`, {size}",
            median(lambda c=counts: product("trends", "--counts", c, "--out", work)),
        )
        row(
            f"`forecast_trends`, {size}",
            median(lambda c=counts: call(lambda: crimescape.forecast_trends(c))),
        )
    for town in ("vancouver", "chicago"):
        workspace = towns.build(data, work, town)
        for command in ("trends", "explore"):
            cost = median(lambda c=command, w=workspace: product(c, "-w", w, "--out", work))
            row(f"`{command}`, {town}'s workspace", cost)


PARTS = {part.__name__: part for part in (accuracy, peers, training, transfer, scaling)}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(sys.argv[1]), Path(folder))
