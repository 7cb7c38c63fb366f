"""The street-view study in sentences, tables and charts."""

import polars as pl

from crimescape.reporting.charts import PALETTE, bars, chart
from crimescape.reporting.page import Columns, Section, TableBlock, Text
from crimescape.streetview.experiments import ALL
from crimescape.streetview.options import AUTO, PAPER_MODELS
from crimescape.streetview.report.classify import RATES_NOTE

_SPLITS = {"blocks": "spatial blocks", "random": "random splits of 80% and 20%, as in the paper"}


def study_lead(results: pl.DataFrame) -> list[str]:
    def found(
        measure: str, representative: str, model: str = "forest", split: str = "blocks"
    ) -> float:
        chosen = results.filter(
            classes=ALL, representative=representative, model=model, split=split
        )
        return float(chosen[measure].item())

    automatic = results.filter(model=AUTO, split="blocks")["auc"].item()
    best = results.filter(pl.col("model") != AUTO, split="blocks").sort("auc", maintain_order=True)
    classes, representative, model, auc = best["classes", "representative", "model", "auc"].row(-1)
    return [
        f"On spatial blocks, the paper's forest has an AUC of {found('auc', 'mean'):.2f} from the "
        f"mean shares and {found('auc', 'exact'):.2f} from the exact spot. auto has "
        f"{automatic:.2f}.",
        f"On the paper's random splits, where neighbours share images, that forest's accuracy is "
        f"{found('accuracy', 'mean', split='random'):.0%}; on blocks it is "
        f"{found('accuracy', 'mean'):.0%}.",
        f"The best of the paper's methods here is {model} on {representative} with {classes}"
        f"{' classes' if classes == ALL else ''}, at {auc:.2f}. The best of {len(best)} tries "
        "flatters a little.",
    ]


def _comparison(rows: pl.DataFrame, by: str) -> list[Text | TableBlock]:
    models = rows["model"].unique(maintain_order=True).to_list()
    columns: Columns = {by: (by.capitalize(), "")}
    columns |= {m: (m, lambda cell: "{accuracy:.1%} / {auc:.3f}".format(**cell)) for m in models}
    blocks: list[Text | TableBlock] = []
    for split, words in _SPLITS.items():
        cells = rows.filter(split=split).with_columns(cell=pl.struct("accuracy", "auc"))
        table = cells.pivot("model", index=by, values="cell")
        blocks += [Text(f"Accuracy / AUC on {words}:"), TableBlock.of(table, columns)]
    return blocks


def study_sections(results: pl.DataFrame) -> list[Section]:
    means = results.filter(representative="mean")
    shown = pl.concat([means.filter(classes=ALL), results.filter(model=AUTO)]).filter(
        split="blocks"
    )
    cases = ["hh", "hl", "lh", "ll"]
    traces = [
        bars(
            model, [case.upper() for case in cases], shown.filter(model=model)[cases].row(0), colour
        )
        for model, colour in zip([*PAPER_MODELS, AUTO], PALETTE, strict=False)
    ]
    four_cases = chart(traces, "The four rates of each classifier", yaxis={"tickformat": ".0%"})
    note = Text(f"On spatial blocks, from the mean shares. {RATES_NOTE}", quiet=True)
    sections = [
        Section("Representatives", _comparison(results.filter(classes=ALL), "representative")),
        Section("The four cases", [four_cases, note]),
    ]
    if means["classes"].n_unique() > 1:
        return [*sections, Section("Sets of classes", _comparison(means, "classes"))]
    absent = "These shares lack some of the paper's six classes. --label-map gives them."
    return [*sections, Section("Sets of classes", [Text(absent)])]
