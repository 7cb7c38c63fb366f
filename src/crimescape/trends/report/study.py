"""The report of the experiments of Butt et al. (2024)."""

from collections.abc import Mapping, Sequence

import polars as pl

from crimescape import phrases
from crimescape.reporting import charts
from crimescape.reporting.page import (
    Block,
    Bullets,
    Columns,
    Figure,
    Gallery,
    Page,
    Section,
    TableBlock,
    Text,
)
from crimescape.trends.experiments import NO_SOURCE, Case
from crimescape.trends.report.forecast import ERRORS, ERRORS_NOTE, MOST_CHARTS

_SECONDS: Columns = {"seconds": ("Seconds to fit", ".3f")}
_SOURCE_SECONDS: Columns = {"source_seconds": ("Seconds on the source", ".2f")}


def study_page(
    cases: Sequence[Case], tables: Mapping[str, pl.DataFrame], notes: Sequence[str]
) -> Page:
    lead, sections = [], []
    for case in cases:
        own = {name: table.filter(**case.labels) for name, table in tables.items()}
        name = f"{case.city} by {case.panel.every}"
        lead.append(f"{name}: {_ranking(own['models'])}{_gain(case, own.get('transfer'))}")
        sections.append(Section(f"{name}: models", _models(case, own)))
        if case.pair and len(own.get("optimisers", ())):
            sections.append(Section(f"{name}: optimisers", _optimisers(case, own["optimisers"])))
        if case.pair:
            title = f"{name}: transfer to area {case.pair[1]}"
            sections.append(Section(title, _transfer(case, own["transfer"])))
    method = [
        "Each model is fitted on the first 70% of the periods. It then forecasts each later "
        "period from the actual counts before it. Sources are cut off at the same date.",
        ERRORS_NOTE,
        "Each figure comes from one seed, and those on transfer from one area, so small "
        "differences may be chance.",
    ]
    sections.append(Section("What was done", [Bullets([*method, *notes])]))
    title = phrases.some(list(dict.fromkeys(case.city for case in cases)))
    return Page("Trends study", title, "The experiments of Butt et al. (2024)", lead, sections)


def _ranking(models: pl.DataFrame) -> str:
    mae = dict(models.select("model", "mae").rows())
    best = min(mae, key=mae.__getitem__)
    others = [f"{mae[name]:,.2f} for {name}" for name in ("bilstm", "naive") if name != best]
    return f"{best} has the lowest MAE, {mae[best]:,.2f}, against {phrases.joined(others)}."


def _gain(case: Case, transfer: pl.DataFrame | None) -> str:
    if case.pair is None or transfer is None:
        return ""
    short = transfer.filter(pl.col("history") == pl.col("history").min(), model="bilstm")
    alone, pretrained = short.filter(source=NO_SOURCE), short.filter("frozen")
    if pretrained.is_empty():
        return ""
    return (
        f" With {phrases.counted(short['history'][0], case.panel.every)} of area {case.pair[1]}, "
        f"the BiLSTM's MAE is {alone['mae'][0]:,.2f} alone, and {pretrained['mae'][0]:,.2f} after "
        f"learning from {pretrained['source'][0]}."
    )


def _models(case: Case, own: Mapping[str, pl.DataFrame]) -> list[Block]:
    forecasts = own["forecasts"].filter(model="bilstm")
    figures = {
        str(area): _against_actual(rows, str(area))
        for (area,), rows in list(forecasts.group_by("area", maintain_order=True))[:MOST_CHARTS]
    }
    by_area = own["areas"].pivot("model", index="area", values="mae")
    columns: Columns = {name: (name, ",.2f") for name in by_area.columns} | {"area": ("Area", "")}
    tested = phrases.period(case.panel.start_of(case.cut), case.panel.end)
    return [
        Text(f"Tested on {tested}, over all areas."),
        TableBlock.of(own["models"], {"model": ("Model", ""), **ERRORS, **_SECONDS}),
        Text("MAE in each area:"),
        TableBlock.of(by_area, columns),
        Text("Recorded counts in black, and the BiLSTM's forecasts in orange:"),
        Gallery(figures),
    ]


def _against_actual(rows: pl.DataFrame, area: str) -> Figure:
    days = rows["period"].cast(pl.String).to_list()
    traces = [
        charts.line("Recorded", days, rows["actual"], charts.INK, width=1),
        charts.line("BiLSTM", days, rows["forecast"].round(1), charts.PALETTE[1]),
    ]
    title, margin = f"Recorded and forecast counts in {area}", {"l": 10, "r": 10, "t": 6, "b": 10}
    return charts.chart(traces, title, height=140, showlegend=False, margin=margin)


def _optimisers(case: Case, rows: pl.DataFrame) -> list[Block]:
    said = (
        f"A BiLSTM trained on area {rows['source'][0]}, then fine-tuned on all of area "
        f"{rows['target'][0]} before {case.panel.start_of(case.cut)}."
    )
    columns: Columns = {"optimiser": ("Optimiser", ""), **ERRORS, **_SECONDS, **_SOURCE_SECONDS}
    return [Text(said), TableBlock.of(rows, columns)]


def _transfer(case: Case, rows: pl.DataFrame) -> list[Block]:
    rows = rows.sort("history", descending=True, maintain_order=True)
    columns: Columns = {
        "history": (f"{case.panel.every.title()}s of history", ","),
        "model": ("Model", ""),
        "source": ("Source", ""),
        "frozen": ("Frozen", lambda frozen: "yes" * frozen),
        **ERRORS,
        **_SECONDS,
        **_SOURCE_SECONDS,
        "fell_back": ("Guard refused", lambda refused: "yes" * refused),
    }
    times = rows.filter(history=case.cut, model="bilstm")
    names = [source + ", frozen" * frozen for source, frozen in times["source", "frozen"].rows()]
    bars = charts.ranked_bars(
        names, times["seconds"], "Time to fit, by source", "Seconds to fit the BiLSTM"
    )
    return [TableBlock.of(rows, columns), bars]
