"""Classified places in sentences, a map, tables and charts."""

import numpy as np
import polars as pl
import shapely
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.preprocessing import StandardScaler

from crimescape import phrases
from crimescape.arrays import Bools, Floats
from crimescape.learning.pool import repeatable
from crimescape.learning.roc import delong, roc_curve
from crimescape.reporting import maps
from crimescape.reporting.charts import HEAT, PALETTE, bars, chart, plain, roc_chart, values
from crimescape.reporting.maps import BaseMap, MapLayer
from crimescape.reporting.page import (
    Bullets,
    Columns,
    Figure,
    Gallery,
    Section,
    TableBlock,
    Text,
)
from crimescape.streetview.dataset import Dataset
from crimescape.streetview.regions import Region
from crimescape.streetview.report.imagery import coverage_table
from crimescape.streetview.report.label import COLOURS, place_layers
from crimescape.streetview.scoring import Classified, SpatialFolds
from crimescape.streetview.sources.places import HIGH, LOWER, UNKNOWN
from crimescape.streetview.vision.segmenters import licence_note

RATE_COLUMNS: Columns = {
    **{rate: (rate.upper(), ".0%") for rate in ("hh", "hl", "lh", "ll")},
    "accuracy": ("Accuracy", ".1%"),
    "auc": ("AUC", ".3f"),
}
RATES_NOTE = (
    "HH is the share of high places that were called high, and HL the share called lower. LH and "
    "LL are the same for lower places. A score of 0.5 or more is called high."
)
CLASSES_SHOWN = 12
PLACES_LISTED = 20
MOST_EMBEDDED = 400
_MARKERS = {
    "high, called high": (HIGH, "circle"),
    "high, called lower": (HIGH, "circle-open"),
    "lower, called lower": (LOWER, "circle"),
    "lower, called high": (LOWER, "circle-open"),
    "unlabelled, called high": (HIGH, "diamond"),
    "unlabelled, called lower": (LOWER, "diamond"),
    "unknown: no imagery": (UNKNOWN, "x"),
}


def verdict(found: Classified) -> list[str]:
    scores, high = found.rates, found.high
    auc, accuracy = scores["auc", "accuracy"].row(0)
    how = "in areas that the model had not seen"
    if found.split == "random":
        strict = scores.filter(split="blocks")["auc"][0]
        how = f"on random splits, where neighbours share images (spatial blocks give {strict:.2f})"
    sentences = [
        f"Tested {how}, the scores have an AUC of {auc:.2f}: how often a high place outranks a "
        f"lower one, where a coin gives 0.50. {accuracy:.0%} of the places were called rightly; "
        f"always giving the commoner label gets {max(high.mean(), 1 - high.mean()):.0%}."
    ]
    if len(found.tested) > 1:
        gain = delong(high, *found.tested.values())
        difference = phrases.with_interval(gain.difference, *gain.interval, digits=2)
        sentences.append(
            f"The paper's forest on the mean shares has an AUC of {scores['auc'][1]:.2f}"
            f"{', which is better' if gain.difference < 0 else ''}. The difference, with its 95% "
            f"interval, is {difference}."
        )
    return sentences


def grid_layers(squares: np.ndarray, score: Floats) -> list[MapLayer]:
    bands = ((0, "#d4e3f2"), (0.25, HEAT[0]), (0.5, HEAT[2]), (0.75, HEAT[4]))
    band = (score // 0.25).clip(max=3)
    return [
        maps.cells(squares[band == n], colour, f"Grid: {low:g} to {low + 0.25:g}")
        for n, (low, colour) in enumerate(bands)
    ]


def map_section(
    base: BaseMap, points: Floats, places: pl.DataFrame, under: list[MapLayer]
) -> Section:
    called = pl.format("{}, called {}", pl.col("label").fill_null("unlabelled"), "predicted")
    group = pl.when(pl.col("score").is_null()).then(pl.lit("unknown: no imagery")).otherwise(called)
    tips = [
        "No imagery"
        if score is None
        else f"Score {score:.2f}, from {phrases.counted(count, 'image')}"
        for score, count in places["score", "images"].rows()
    ]
    layers = place_layers(points, places.select(group).to_series(), _MARKERS, tips)
    scored = places.with_row_index().drop_nulls("score")
    # Where some places have no label, those are the ones that the user wants ranked.
    unlabelled = scored.filter(pl.col("label").is_null())
    ranked = (unlabelled if len(unlabelled) else scored).sort(
        "score", descending=True, maintain_order=True
    )
    top = ranked.head(PLACES_LISTED).with_row_index("rank", 1)
    around = shapely.buffer(shapely.points(points[top["index"]]), 100)
    listed = maps.places(around, top["name"], [[tips[n]] for n in top["index"]], opacity=0.1)
    columns: Columns = {
        "rank": ("#", "d"),
        "name": ("Riskiest unlabelled places" if len(unlabelled) else "Riskiest places", ""),
        "place": ("Row", "d"),
        **({} if len(unlabelled) else {"label": ("Label", "")}),
        "lon": ("Longitude", ".5f"),
        "lat": ("Latitude", ".5f"),
        "score": ("Score", ".2f"),
        "images": ("Images", ",d"),
    }
    figure = base.map([*under, *layers, listed], "Map of the classified places")
    return Section("Where", [figure, TableBlock.of(top, columns, linked=True)])


def quality_section(found: Classified) -> Section:
    curves = {name: roc_curve(found.high, scores) for name, scores in found.tested.items()}
    table = TableBlock.of(
        found.rates, {"model": ("Model", ""), "split": ("Split", ""), **RATE_COLUMNS}
    )
    note = f"{RATES_NOTE} The interval is DeLong's, which takes places to be independent."
    return Section(
        "How good are the scores?",
        [table, Text(note, quiet=True), roc_chart(curves, "ROC curve of each model")],
    )


def embeddings(features: Floats, high: Bools, seed: int) -> tuple[dict[str, Floats], Bools]:
    """PCA and t-SNE of a sample of the places, and that sample's labels. Neither sees a label."""
    rows = np.sort(np.random.default_rng(seed).permutation(len(high))[:MOST_EMBEDDED])
    if np.count_nonzero(np.ptp(features[rows], axis=0) > 1e-9) < 2:
        return {}, high[rows]
    inputs = StandardScaler().fit_transform(features[rows])
    neighbours = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=400, random_state=seed)
    with repeatable():
        flat = PCA(2, svd_solver="full").fit_transform(inputs)
        return {"PCA": flat, "t-SNE": neighbours.fit_transform(inputs)}, high[rows]


def _scatter(points: Floats, high: Bools, name: str) -> Figure:
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": label.capitalize(),
            "x": values(points[rows, 0], 2),
            "y": values(points[rows, 1], 2),
            "marker": {"color": COLOURS[label], "symbol": symbol, "size": 7},
            "hoverinfo": "skip",
        }
        for label, rows, symbol in ((HIGH, high, "circle"), (LOWER, ~high, "square"))
    ]
    bare = {"showticklabels": False, "showgrid": False, "rangemode": "normal"}
    return chart(
        traces, f"The places in two dimensions, by {name}", height=340, xaxis=bare, yaxis=bare
    )


def difference_section(region: Region, means: pl.DataFrame, features: Floats, seed: int) -> Section:
    """`means` has each `class` with its mean share at `high` and at `lower` places."""
    flat, high = embeddings(features, region.high, seed)
    top = means.sort(pl.col(HIGH) + pl.col(LOWER), "class", descending=True).head(CLASSES_SHOWN)
    names = top["class"].str.replace_all("_", " ").to_list()
    traces = [bars(kind.capitalize(), names, top[kind], COLOURS[kind]) for kind in (HIGH, LOWER)]
    note = (
        "These go with the labels; they need not cause crime. How a street looks also goes with "
        "income and housing, so use the scores to choose where to look, not whom to suspect."
    )
    return Section(
        "How the places differ",
        [
            chart(
                traces, "Mean class shares by label", y="Mean share", yaxis={"tickformat": ".0%"}
            ),
            Gallery({name: _scatter(points, high, name) for name, points in flat.items()}),
            Text(note, quiet=True),
        ],
    )


def transfer_sections(transfers: pl.DataFrame | None) -> list[Section]:
    if transfers is None:
        return []
    columns: Columns = {
        "region": ("Region", ""),
        "km": ("Distance (km)", ",.0f"),
        "model": ("Model", ""),
        "places": ("Labelled places", ",d"),
    }
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": plain(rows["model"][0]),
            "x": values(rows["km"], 0),
            "y": values(rows["auc"]),
            "hovertext": list(map(plain, rows["region"])),
            "line": {"color": colour},
        }
        for rows, colour in zip(transfers.partition_by("model"), PALETTE, strict=False)
    ]
    figure = chart(
        traces,
        "AUC against distance",
        x="Kilometres from the training region",
        y="AUC",
        yaxis={"rangemode": "normal"},
    )
    note = Text("The training region's own rows are from its spatial blocks.", quiet=True)
    return [
        Section("Other regions", [figure, TableBlock.of(transfers, columns | RATE_COLUMNS), note])
    ]


def data_section(dataset: Dataset, blocks: SpatialFolds, places: pl.DataFrame) -> Section:
    worded = dataset.units.distance
    notes = [
        f"The shares of {len(dataset.region.images):,} images are from {dataset.source}.",
        *filter(None, [licence_note(dataset.source)]),
        *dataset.notes,
        f"The {len(blocks.folds)} spatial folds are made of {worded(blocks.block)} blocks, and "
        f"places within {worded(blocks.buffer)} of a fold are left out of its training.",
    ]
    return Section("What was done to the data", [coverage_table(places), Bullets(notes)])
