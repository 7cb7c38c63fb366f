"""Labelled places in counts and maps."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.reporting import maps
from crimescape.reporting.charts import ACCENT
from crimescape.reporting.maps import MapLayer
from crimescape.reporting.page import Map, Page, Section, TableBlock, Text
from crimescape.reporting.result import Result
from crimescape.streetview.narratives import KINDS, Agreement
from crimescape.streetview.report.results import step_result
from crimescape.streetview.sources.places import HIGH, LOWER, UNKNOWN
from crimescape.streetview.survey import Survey
from crimescape.workspace.street_store import StreetStore

UNLABELLED = "unlabelled"
COLOURS = {HIGH: "#d55e00", LOWER: ACCENT, UNLABELLED: "#009e73", UNKNOWN: "#8c8c8c"}
MOST_DOTS = 20_000


def place_layers(
    points: Floats, groups: pl.Series, markers: Mapping[str, tuple[str, str]], tips: Sequence[str]
) -> list[MapLayer]:
    """A layer for each group that has places. `markers` gives its label and its symbol."""
    layers = []
    for name, (label, symbol) in reversed(list(markers.items())):
        rows = (groups == name).arg_true()
        shown = rows.gather_every(len(rows) // MOST_DOTS + 1)
        if len(rows):
            legend, details = f"{name.capitalize()} ({len(rows):,})", [[tips[n]] for n in shown]
            layers.append(
                maps.points(
                    points[shown], COLOURS[label], legend, size=9, symbol=symbol, details=details
                )
            )
    return layers


def label_map(survey: Survey, places: pl.DataFrame, **dots: Floats) -> Map:
    """`places` may have a count of `images`. `dots` are drawn under them, by name."""
    under = [
        maps.points(spots[:: len(spots) // MOST_DOTS + 1], "#56b4e9", name.title(), size=4)
        for name, spots in dots.items()
    ]
    groups, tips = places["label"].fill_null(UNLABELLED), places["origin"]
    if "images" in places.columns:
        groups = groups.zip_with(places["images"] > 0, pl.Series([UNKNOWN]))
        tips = tips + ": " + places["images"].cast(pl.String) + " images"
    markers = {kind: (kind, "x" if kind == UNKNOWN else "circle") for kind in COLOURS}
    layers = [*under, *place_layers(survey.points, groups, markers, tips.to_list())]
    return survey.base_map.map(layers, "Map of the places and their labels", height=560)


def count_labels(places: pl.DataFrame) -> str:
    labels = places["label"].fill_null(UNLABELLED)
    counts = {kind: int((labels == kind).sum()) for kind in (HIGH, LOWER, UNLABELLED)}
    said = [f"{count:,} {kind}" for kind, count in counts.items() if count or kind != UNLABELLED]
    return f"{phrases.joined(said)} places"


def origins_table(places: pl.DataFrame) -> TableBlock:
    label = pl.col("label").fill_null(UNLABELLED)
    kinds = (HIGH, LOWER, UNLABELLED)
    counts = places.group_by("origin").agg((label == kind).sum().alias(kind) for kind in kinds)
    columns = {kind: (kind.capitalize(), ",d") for kind in kinds}
    return TableBlock.of(counts.sort("origin"), {"origin": ("From", ""), **columns})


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
    table = TableBlock(["", *KINDS], rows, [False, *(True for _ in KINDS)])
    return Section("Agreement", [table, Text(note, quiet=True)])
