"""Maps of labelled places and of their imagery."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
import shapely

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.reporting.charts import ACCENT, Trace, plain
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.page import Figure, Section, Table, Text
from crimescape.streetview.sources.places import HIGH, LOWER, UNKNOWN

UNLABELLED = "unlabelled"
COLOURS = {HIGH: "#d55e00", LOWER: ACCENT, UNLABELLED: "#009e73", UNKNOWN: "#8c8c8c"}
MOST_DOTS = 20_000
UNEVEN_COVERAGE = 0.15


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


def dots(base: BaseMap, spots: Floats, name: str) -> Trace:
    shown = shapely.points(spots[:: len(spots) // MOST_DOTS + 1])
    style = {"size": 3, "color": "#56b4e9"}
    return base.at(
        shown, mode="markers", marker=style, name=name, showlegend=True, hoverinfo="skip"
    )


def label_map(
    base: BaseMap, points: Floats, places: pl.DataFrame, under: Sequence[Trace] = ()
) -> Figure:
    """`places` has `label` and `origin`, and may have a count of `images`."""
    groups, tips = places["label"].fill_null(UNLABELLED), places["origin"]
    if "images" in places.columns:
        groups = groups.zip_with(places["images"] > 0, pl.Series([UNKNOWN]))
        tips = tips + ": " + places["images"].cast(pl.String) + " images"
    markers = {kind: marker(kind, "x" if kind == UNKNOWN else "circle") for kind in COLOURS}
    traces = place_traces(base, points, groups, markers, tips.to_list())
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


def coverage_by_label(places: pl.DataFrame) -> pl.DataFrame:
    images = pl.col("images")
    return (
        places.group_by(pl.col("label").fill_null(UNLABELLED))
        .agg(
            places=pl.len(), covered=(images > 0).mean(), images=images.filter(images > 0).median()
        )
        .sort("label")
    )


def coverage_sentence(places: pl.DataFrame, radius: float) -> str:
    seen = int((places["images"] > 0).sum())
    others = len(places) - seen
    return (
        f"{seen:,} of {phrases.counted(len(places), 'place')} have imagery within {radius:g} m."
        + (
            f" The other {others:,} {'is' if others == 1 else 'are'} unknown, not lower."
            if others
            else ""
        )
    )


def coverage_warnings(places: pl.DataFrame) -> list[str]:
    covered = dict(coverage_by_label(places)["label", "covered"].rows())
    if not abs(covered.get(HIGH, np.nan) - covered.get(LOWER, np.nan)) > UNEVEN_COVERAGE:
        return []
    return [
        f"Imagery covers {covered[HIGH]:.0%} of the high places and {covered[LOWER]:.0%} of the "
        "lower ones, so those that can be scored may not stand for the rest."
    ]


def coverage_table(places: pl.DataFrame) -> Table:
    columns = {
        "label": ("Label", ""),
        "places": ("Places", ",d"),
        "covered": ("With imagery", ".0%"),
        "images": ("Images at such a place (median)", ",.0f"),
    }
    return Table.of(coverage_by_label(places), columns)


def credits_section(views: pl.DataFrame) -> Section:
    counts = (
        views.group_by(pl.col("credit").fill_null("Not recorded"), "licence")
        .agg(photos=pl.col("photo").n_unique())
        .sort("photos", "credit", "licence", descending=[True, False, False])
    )
    columns = {"credit": ("Credit", ""), "licence": ("Licence", ""), "photos": ("Photos", ",d")}
    note = Text("credits.csv has each photo's credit and licence.", quiet=True)
    return Section("Credits", [Table.of(counts.head(15), columns), note])
