"""A backtest in sentences, a chart and tables."""

from typing import Any

import polars as pl

from crimescape import phrases
from crimescape.hotspots.rolling_origin import BASELINES, HISTORY_ONLY, UNROTATED, VARIANTS, Trial
from crimescape.hotspots.scores import calibration
from crimescape.reporting.charts import ACCENT, PALETTE, bars, chart, line
from crimescape.reporting.page import Figure, Section, Table, Text
from crimescape.workspace.spans import Span

_SAID = {
    HISTORY_ONLY: "the same model on this town's incidents alone",
    "counts_last_year": "last year's counts on a grid",
    "kde_last_year": "last year's kernel density",
    "counts_all_history": "all-history counts in freely placed boxes",
}


def verdict(scores: pl.DataFrame, horizon: Span) -> list[str]:
    """How the model did against counting, in words that do not hide a loss or a tie."""
    ours, *baselines = scores.filter(~pl.col("model").is_in(list(VARIANTS))).rows(named=True)
    span = horizon.in_words(ours["periods"])
    if not ours["incidents"]:
        return [f"No such incident happened in the {span} tested, so there is no score."]
    caught = (
        f"Over {span} of testing, each forecast from earlier records only, this method's boxes "
        f"caught {ours['hits']:,.0f} of {ours['incidents']:,.0f} incidents "
        f"({phrases.percent(ours['hit_rate'])})."
    )
    strongest = max(baselines, key=lambda row: row["hits"])
    usual = baselines[0]
    sentences = [caught, f"That is {_against(usual)}."]
    if strongest is not usual:
        sentences[-1] = f"That is {_against(usual)}, and {_against(strongest)}."
    if strongest["hits"] > ours["hits"]:
        sentences.append(f"On this data, {_SAID[strongest['model']]} did better than the model.")
    return [
        " ".join(filter(None, [*sentences, _help_from_outside(scores), cost_of_rotation(scores)]))
    ]


def _help_from_outside(scores: pl.DataFrame) -> str | None:
    alone = scores.filter(model=HISTORY_ONLY)
    return f"It is {_against(alone.row(0, named=True))}." if len(alone) else None


def cost_of_rotation(scores: pl.DataFrame) -> str | None:
    free = scores.filter(model=UNROTATED)
    if free.is_empty() or not free["hits"][0]:
        return None
    return (
        f"With rotation the boxes caught {scores['hits'][0]:,.0f}, against {free['hits'][0]:,.0f} "
        f"without it ({free['ratio'][0] - 1:+.0%})."
    )


def _against(row: dict[str, Any]) -> str:
    name, ratio = _SAID[row["model"]], row["ratio"]
    if ratio is None:
        return f"against none for {name}"
    size = (
        "as many as"
        if ratio == 1
        else f"{phrases.percent(abs(ratio - 1))} {'more' if ratio > 1 else 'fewer'} than"
    )
    if row["pai_gain_low"] is None:
        return f"{size} {name} (too few periods to tell from chance)"
    clear = row["pai_gain_low"] > 0 or row["pai_gain_high"] < 0
    return f"{size} {name} ({'a clear difference' if clear else 'within chance'})"


def gain_tile(scores: pl.DataFrame) -> list[tuple[str, str]]:
    ratio = scores["ratio"][1]
    return (
        []
        if ratio is None
        else [
            (
                f"{ratio:.2f}\N{MULTIPLICATION SIGN}",
                "the hits of last year's counts, in the backtest",
            )
        ]
    )


def _label(model: str) -> str:
    return (BASELINES | VARIANTS).get(model, f"This model ({model})")


def _hits_chart(trial: Trial) -> Figure:
    traces = []
    for colour, ((model,), rows) in zip(
        PALETTE, trial.periods.group_by("model", maintain_order=True), strict=False
    ):
        days = [start.isoformat() for start in rows["start"]]
        width = 3 if model == trial.model else 1.5
        traces.append(line(_label(str(model)), days, rows["hits"].cum_sum(), colour, width=width))
    traces = (
        [trace | {"mode": "lines+markers"} for trace in traces]
        if len(trial.forecasts) < 4
        else traces
    )
    return chart(
        traces,
        "Incidents caught so far by each method, period by period",
        y="Incidents caught so far",
        height=320,
    )


def backtest_section(trial: Trial, scores: pl.DataFrame) -> Section:
    gain = pl.struct("pai_gain", "pai_gain_low", "pai_gain_high")
    table = Table.of(
        scores.with_columns(
            pl.col("model").replace({m: _label(m) for m in scores["model"]}), gain=gain
        ),
        {
            "model": ("Method", ""),
            "hits": ("Caught", ",.0f"),
            "hit_rate": ("Hit rate", ".1%"),
            "pai": ("PAI", ".1f"),
            "pei": ("PEI*", ".2f"),
            "boxes_hit": ("Boxes with an incident", ".0%"),
            "gain": (
                "Model's PAI gain (95% interval)",
                lambda gain: phrases.with_interval(*gain.values()),
            ),
        },
    )
    first, last = trial.forecasts[0], trial.forecasts[-1]
    ours = scores.row(0, named=True)
    return Section(
        "Does it beat counting?",
        [
            Text(
                "Every method chose the same number of boxes for each period from "
                f"{phrases.period(first.start, last.end)}, seeing only earlier incidents. The "
                f"model expected {ours['expected']:,.0f} incidents in its boxes, and "
                f"{ours['hits']:,.0f} happened."
            ),
            _hits_chart(trial),
            table,
            Text(
                "PAI is the share of incidents caught over the share of the area covered: boxes "
                "dropped at random score 1. PEI* compares the catch with that of boxes placed with "
                "hindsight. An interval that spans zero means that the difference may be chance.",
                quiet=True,
            ),
        ],
    )


def calibration_section(trial: Trial) -> Section:
    bands = calibration(trial.boxes)
    names = [f"Band {band}" for band in bands["band"]]
    traces = [
        bars("Expected", names, bands["expected"], "#a9bfd6"),
        bars("Happened", names, bands["actual"], ACCENT),
    ]
    columns = {
        "band": ("Band", "d"),
        "boxes": ("Boxes", ",d"),
        "expected": ("Expected", ",.1f"),
        "actual": ("Happened", ",.0f"),
        "probability": ("Stated chance of any", ".0%"),
        "boxes_hit": ("Boxes with any", ".0%"),
    }
    return Section(
        "Can the numbers be trusted?",
        [
            Text(
                "All the model's boxes, in equal bands from the lowest expected count to the "
                "highest."
            ),
            chart(
                traces,
                "Expected and actual incidents in each band of boxes",
                y="Incidents",
                height=260,
            ),
            Table.of(bands, columns),
        ],
    )
