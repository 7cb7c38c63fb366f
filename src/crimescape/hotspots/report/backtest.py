"""A backtest in sentences, a chart and tables."""

from typing import Any

import polars as pl

from crimescape import phrases
from crimescape.hotspots.rolling_origin import GIVEN, HISTORY_ONLY, UNROTATED, VARIANTS, BacktestRun
from crimescape.hotspots.scores import calibration
from crimescape.reporting.charts import ACCENT, PALETTE, bars, chart, line
from crimescape.reporting.page import Block, Figure, Section, TableBlock, Text
from crimescape.workspace.spans import Span

_LABELS = {
    GIVEN: "Your places",
    "counts_last_year": "Last year's counts, on a grid",
    "kde_last_year": "Last year's KDE, on a grid",
    "counts_all_history": "All-history counts, boxes placed freely",
    UNROTATED: "This model without rotation",
    HISTORY_ONLY: "This model on the town's incidents alone",
}
_SAID = {
    HISTORY_ONLY: "the same model on this town's incidents alone",
    "counts_last_year": "last year's counts on a grid",
    "kde_last_year": "last year's kernel density",
    "counts_all_history": "all-history counts in freely placed boxes",
}


def verdict(scores: pl.DataFrame, horizon: Span | None) -> list[str]:
    """How the model did against counting, in words that do not hide a loss or a tie.

    With no `horizon`, the places were given, and nothing is known of how they were chosen.
    """
    ours, *baselines = scores.filter(~pl.col("model").is_in(list(VARIANTS))).rows(named=True)
    span = (
        horizon.in_words(ours["periods"]) if horizon else phrases.counted(ours["periods"], "period")
    )
    if not ours["incidents"]:
        return [f"No such incident happened in the {span} tested, so there is no score."]
    whose = "each forecast from earlier records only, this method's boxes"
    caught = (
        f"Over {span} of testing, {whose if horizon else 'your places'} "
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
    ratio, about = scores["ratio"][1], "the hits of last year's counts, in the backtest"
    return [] if ratio is None else [(f"{ratio:.2f}\N{MULTIPLICATION SIGN}", about)]


def score_tiles(scores: pl.DataFrame) -> list[tuple[str, str]]:
    ours = scores.row(0, named=True)
    if not ours["incidents"]:
        return []
    land = f"of incidents caught on {phrases.percent(ours['area_share'])} of the area"
    caught = phrases.percent(ours["hit_rate"])
    return [(f"{ours['pai']:.1f}", "PAI"), (caught, land), *gain_tile(scores)]


def skipped_note(tested: int, asked: int) -> list[str]:
    said = (
        f"Only {tested} of the {asked} periods have complete records and a past to forecast from."
    )
    return [said] if tested < asked else []


def _label(model: str) -> str:
    return _LABELS.get(model, f"This model ({model})")


def _hits_chart(periods: pl.DataFrame) -> Figure:
    traces: list[dict[str, Any]] = []
    methods = periods.partition_by("model", maintain_order=True)
    for colour, rows in zip(PALETTE, methods, strict=False):
        days, label = [start.isoformat() for start in rows["start"]], _label(rows["model"][0])
        trace = line(label, days, rows["hits"].cum_sum(), colour, width=1.5 if traces else 3)
        traces.append(trace | {"mode": "lines+markers"} if len(days) < 4 else trace)
    title = "Incidents caught so far by each method, period by period"
    return chart(traces, title, y="Incidents caught so far", height=320)


def backtest_section(backtest: BacktestRun, scores: pl.DataFrame) -> Section:
    tested = phrases.period(backtest.forecasts[0].start, backtest.forecasts[-1].end)
    method = (
        f"Every method chose the same number of boxes for each period from {tested}, seeing only "
        f"earlier incidents. The model expected {scores['expected'][0]:,.0f} incidents in its "
        f"boxes, and {scores['hits'][0]:,.0f} happened."
    )
    return comparison_section(method, backtest.periods, scores)


def comparison_section(method: str, periods: pl.DataFrame, scores: pl.DataFrame) -> Section:
    gain = pl.struct("pai_gain", "pai_gain_low", "pai_gain_high")
    table = TableBlock.of(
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
    key = (
        "PAI is the share of incidents caught over the share of the area covered: boxes dropped "
        "at random score 1. PEI* compares the catch with that of boxes placed with hindsight. An "
        "interval that spans zero means that the difference may be chance."
    )
    blocks: list[Block] = [Text(method), _hits_chart(periods), table, Text(key, quiet=True)]
    return Section("Does it beat counting?", blocks)


def calibration_section(backtest: BacktestRun) -> Section:
    bands = calibration(backtest.boxes)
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
            TableBlock.of(bands, columns),
        ],
    )
