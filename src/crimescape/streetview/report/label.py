"""Labelled places in counts and maps."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
import shapely

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.reporting.charts import ACCENT, Trace, plain
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.page import Figure, Page, Section, Table, Text
from crimescape.reporting.result import Result
from crimescape.streetview.narratives import KINDS, Agreement
from crimescape.streetview.report.results import step_result
from crimescape.streetview.sources.places import HIGH, LOWER, UNKNOWN
from crimescape.streetview.survey import Survey
from crimescape.workspace.street_store import StreetStore

UNLABELLED = "unlabelled"
COLOURS = {HIGH: "#d55e00", LOWER: ACCENT, UNLABELLED: "#009e73", UNKNOWN: "#8c8c8c"}
MOST_DOTS = 20_000


def marker(kind: str, symbol: str = "circle", size: int = 9) -> dict[str, object]:
    edge = {"width": 1.5 if "open" in symbol else 0.6, "color": "#fff"}
    return {"color": COLOURS[kind], "symbol": symbol, "size": size, "line": edge}


def place_traces(
    base: BaseMap,
    points: Floats,
    groups: pl.Series,
    markers: Mapping[str, Mapping[str, object]],
    tips: Sequence[str],
) -> list[Trace]:
    """A trace for each group of `markers` that has places, with its size in the legend."""
    traces = []
    for name, style in reversed(list(markers.items())):
        rows = (groups == name).arg_true()
        shown = rows.gather_every(len(rows) // MOST_DOTS + 1)
        if len(rows):
            traces.append(
                base.at(
                    shapely.points(points[shown]),
                    mode="markers",
                    marker=dict(style),
                    name=f"{name.capitalize()} ({len(rows):,})",
                    showlegend=True,
                    hovertext=[plain(tips[row]) for row in shown],
                    hoverinfo="text",
                )
            )
    return traces


def label_map(survey: Survey, places: pl.DataFrame, **dots: Floats) -> Figure:
    """`places` may have a count of `images`. `dots` are drawn under them, by name."""
    base, style = survey.base_map, {"size": 3, "color": "#56b4e9"}
    small = {"mode": "markers", "marker": style, "showlegend": True, "hoverinfo": "skip"}
    under = [
        base.at(shapely.points(spots[:: len(spots) // MOST_DOTS + 1]), name=name.title(), **small)
        for name, spots in dots.items()
    ]
    groups, tips = places["label"].fill_null(UNLABELLED), places["origin"]
    if "images" in places.columns:
        groups = groups.zip_with(places["images"] > 0, pl.Series([UNKNOWN]))
        tips = tips + ": " + places["images"].cast(pl.String) + " images"
    markers = {kind: marker(kind, "x" if kind == UNKNOWN else "circle") for kind in COLOURS}
    traces = place_traces(base, survey.points, groups, markers, tips.to_list())
    return base.figure([], [*under, *traces], "Map of the places and their labels", height=560)


def count_labels(places: pl.DataFrame) -> str:
    labels = places["label"].fill_null(UNLABELLED)
    counts = {kind: int((labels == kind).sum()) for kind in (HIGH, LOWER, UNLABELLED)}
    said = [f"{count:,} {kind}" for kind, count in counts.items() if count or kind != UNLABELLED]
    return f"{phrases.joined(said)} places"


def origins_table(places: pl.DataFrame) -> Table:
    label = pl.col("label").fill_null(UNLABELLED)
    kinds = (HIGH, LOWER, UNLABELLED)
    counts = places.group_by("origin").agg((label == kind).sum().alias(kind) for kind in kinds)
    columns = {kind: (kind.capitalize(), ",d") for kind in kinds}
    return Table.of(counts.sort("origin"), {"origin": ("From", ""), **columns})


def labels_result(
    command: str,
    files: StreetStore,
    lead: Sequence[str],
    settings: dict[str, Any],
    *,
    sections: Sequence[Section] = (),
    tables: dict[str, pl.DataFrame] | None = None,
    seed: int = 0,
    **facts: Any,
) -> Result:
    """A step's own findings, and then all the labels that the workspace now has."""
    survey = Survey(files)
    places = survey.labels.drop("away")
    if len(places):
        places = survey.places
        figure = label_map(survey, places)
        sections = [*sections, Section("The places", [figure, origins_table(places)])]
    page = Page("Street-view labels", survey.name, count_labels(places), lead, sections)
    every = {"labels": places, **(tables or {})}
    return step_result(
        f"label {command}", page, settings, every, seed=seed, mapped=("labels",), **facts
    )


def agreement_section(agreement: Agreement) -> Section:
    rows = [[kind, *map(str, counts)] for kind, counts in zip(KINDS, agreement.counts, strict=True)]
    note = (
        "Rows are the first reviewer's kinds, and columns the second's. Both saw the suggestions."
    )
    table = Table(["", *KINDS], rows, [False, *(True for _ in KINDS)])
    return Section("Agreement", [table, Text(note, quiet=True)])
