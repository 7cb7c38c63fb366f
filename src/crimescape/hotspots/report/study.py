"""The results of the CHART study, laid out as the paper has them."""

import polars as pl

from crimescape.reporting.charts import ranked_bars
from crimescape.reporting.page import Block, Columns, Section, TableBlock, Text

_SPLITS = {"random": "Split at random, as in the paper:", "time": "Split by time:"}


def study_lead(methods: pl.DataFrame, top_share: float) -> list[str]:
    row = {each["method"]: each for each in methods.filter(split="time").rows(named=True)}
    ours, best = row["CHART"], max(row.values(), key=lambda each: each["average_precision"])
    return [
        f"On later days than it was trained on, CHART is right about {ours['accuracy']:.2%} of "
        "units, but so rare are incidents that always saying no is right about "
        f"{row['Always no']['accuracy']:.2%}. Its precision is {ours['precision']:.1%} and its "
        f"recall {ours['recall']:.1%}.",
        f"In the top {top_share:.0%} of units, its PAI is {ours['pai']:.1f}, against "
        f"{row['auto']['pai']:.1f} for auto and {row['KDE alone, unbalanced']['pai']:.1f} for KDE "
        f"alone. By average precision, the best method is {best['method']}. This runs the "
        "protocol of Ahmad et al. (2024), and does not reproduce its figures.",
    ]


def features_section(importance: dict[str, float]) -> Section:
    figure = ranked_bars(
        importance,
        list(importance.values()),
        "The forest's most important features",
        "Importance, averaged over the trees",
    )
    return Section("The top ten features", [figure])


def study_sections(methods: pl.DataFrame, clusters: pl.DataFrame) -> list[Section]:
    measures: Columns = {
        "method": ("Method", ""),
        "accuracy": ("Accuracy", ".2%"),
        "precision": ("Precision", ".1%"),
        "recall": ("Recall", ".1%"),
        "f1": ("F1", ".3f"),
        "average_precision": ("Average precision", ".3f"),
        "pai": ("PAI", ".1f"),
    }

    def by_split(table: str) -> list[Block]:
        rows = methods.filter(pl.col("table").is_in([table, "both"]))
        return [
            block
            for split, title in _SPLITS.items()
            for block in (Text(title), TableBlock.of(rows.filter(split=split), measures))
        ]

    cells = ("true_positive", "false_positive", "false_negative", "true_negative")
    confusion: Columns = {"split": ("Split", ""), "method": ("Method", "")}
    confusion |= {name: (name.replace("_", " ").capitalize() + "s", ",.0f") for name in cells}
    unit = (
        "A unit is a cell on a day in a six-hour band, and is positive if it had any incident. 70% "
        "train and 30% test. Empty units are sampled, and weighted to stand for all of them."
    )
    grouped: Columns = {
        "method": ("Method", ""),
        "boxes": ("Boxes", ",d"),
        "clusters": ("Clusters", ",d"),
        "silhouette": ("Silhouette", ".2f"),
        "match_with_past": ("Centred in a past top cell", ".0%"),
    }
    caution = (
        "Neither figure says whether a forecast comes true: copying the past scores a perfect "
        "match. The backtest does."
    )
    return [
        Section("CHART and other classifiers", [Text(unit), *by_split("classifiers")]),
        Section(
            "Confusion matrices",
            [TableBlock.of(methods.filter(pl.col("method").is_in(["CHART", "auto"])), confusion)],
        ),
        Section("What each part adds", by_split("ablation")),
        Section(
            "The hot-spot clusters", [TableBlock.of(clusters, grouped), Text(caution, quiet=True)]
        ),
    ]
