"""Classify places by the class shares of the imagery around them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Floats
from crimescape.errors import InputError
from crimescape.learning.importance import Scorer
from crimescape.learning.splits import Fold, fold_numbers
from crimescape.options import takes
from crimescape.reporting.page import Page, Section
from crimescape.reporting.result import Result
from crimescape.sources.shapes import Layer
from crimescape.streetview import scoring
from crimescape.streetview.auto import covers_beyond_places
from crimescape.streetview.dataset import Dataset, choose_classes, load_dataset
from crimescape.streetview.names import AROUND, names_of
from crimescape.streetview.options import DEFAULT_K, ClassifyOptions
from crimescape.streetview.regions import MOST_PLACES, Region
from crimescape.streetview.report import classify as report
from crimescape.streetview.report.imagery import coverage_sentence, coverage_warnings
from crimescape.streetview.report.label import count_labels
from crimescape.streetview.report.results import refuse_overwriting, step_result
from crimescape.streetview.report.segment import SHOWN, stored_overlays
from crimescape.streetview.representatives import means_by_label
from crimescape.streetview.sampling import in_degrees
from crimescape.streetview.scoring import ModelSpec
from crimescape.streetview.survey import base_map
from crimescape.streetview.transfer import other_regions, transfer_tables
from crimescape.workspace.street_store import IMAGE


@takes(ClassifyOptions)
def classify_places(options: ClassifyOptions) -> Result:
    """A labelled place is scored by a model that did not see it, and the others by one of all.

    With `places` and `shares`, no workspace is needed. Tables: `places`, `scores`, `classes`, and
    with `transfer_to`, `transfer` and `transfer_places`.
    """
    inputs, seed = (options.places, options.shares, options.score), options.seed
    refuse_overwriting(options.out, ("places", "scores", "classes", "grid"), *inputs)
    dataset = load_dataset(options, options.score)
    region = dataset.region
    spec = _chosen_model(options, region)
    others = other_regions(region, spec.classes, options)
    squares = None if options.grid is None else _squares(region, options.grid)
    blocks = scoring.spatial_folds(region, options)
    found = scoring.classify(spec, region, blocks.folds, options.split, seed)
    rows = scoring.scored_places(region, found.scores)
    rows.insert_column(rows.get_column_index("score"), _fold_column(region, found.folds))
    rows = rows.with_columns(
        names_of(dataset, shapely.buffer(shapely.points(region.points), AROUND, quad_segs=4))
    )
    cells = None if squares is None else _scored_grid(dataset, spec, found.scorer(), squares)
    transfers = transfer_tables(found.specs, region, found.rates, others, blocks.buffer, seed)
    means = means_by_label(region, spec.classes)
    sections = [
        _map_section(dataset, rows, cells),
        report.quality_section(found),
        report.difference_section(region, means, found.features, seed),
        *_overlays(dataset, found.scores),
        *report.transfer_sections(transfers.get("transfer")),
        report.data_section(dataset, blocks, rows),
    ]
    page = Page(
        "Places from street imagery",
        region.name,
        f"{count_labels(rows)}, {spec.name}",
        [coverage_sentence(rows, dataset.units.distance(region.radius)), *report.verdict(found)],
        sections,
        warnings=coverage_warnings(rows),
    )
    held_out = {"split": options.split, "block": blocks.block, "buffer": blocks.buffer}
    settings = dataset.settings() | vars(spec) | held_out | {"grid": options.grid}
    tables = {"places": rows, "scores": found.rates, "classes": means, **transfers}
    mapped = tuple(name for name in tables if name.endswith("places"))
    result = step_result("classify", page, settings, tables, seed=seed, mapped=mapped)
    layers = result.layers | ({"grid": cells} if cells else {})
    return replace(result, layers=layers).save(options.out)


def _chosen_model(options: ClassifyOptions, region: Region) -> ModelSpec:
    classes, name = choose_classes(options.classes, region), options.representative or "mean"
    if options.k is not None and options.k > len(classes):
        raise InputError(
            f"--k {options.k} is more than the {len(classes)} classes. Give a smaller one."
        )
    return ModelSpec(options.model, classes, name, options.k or DEFAULT_K.get(name, 1))


def _fold_column(region: Region, folds: Sequence[Fold]) -> pl.Series:
    """Null for a place that was not tested."""
    column = pl.Series("fold", [], pl.Int64).clear(len(region.places))
    numbers = fold_numbers(list(folds), len(region.high))
    return column.scatter(region.covered[region.labelled], numbers)


def _map_section(dataset: Dataset, rows: pl.DataFrame, cells: Layer | None) -> Section:
    region = dataset.region
    extent = region.points if cells is None else np.vstack([region.points, region.image_points])
    base = base_map(extent, region.crs, dataset.files.store if dataset.files else None)
    under = report.grid_layers(cells.shapes, cells.columns["score"].to_numpy()) if cells else []
    return report.map_section(base, region.points, rows, under)


def _squares(region: Region, side: float) -> np.ndarray:
    """The squares that hold an image."""
    corners = np.unique(region.image_points // side, axis=0) * side
    if len(corners) > MOST_PLACES:
        raise InputError(f"--grid {side:g} gives over {MOST_PLACES:,} squares. Give a larger one.")
    return np.asarray(shapely.box(*corners.T, *(corners + side).T))


def _scored_grid(dataset: Dataset, spec: ModelSpec, scorer: Scorer, squares: np.ndarray) -> Layer:
    region = dataset.region
    lon, lat = in_degrees(shapely.get_coordinates(shapely.centroid(squares)), region.crs).T
    grid = replace(region, places=pl.DataFrame({"lon": lon, "lat": lat}))
    if not len(grid.covered):
        raise InputError("No square of --grid has imagery near its centre. Give a smaller one.")
    (features,) = spec.features(grid, wide_counts=covers_beyond_places(region))
    columns = pl.DataFrame({"score": scorer(features), "images": grid.image_counts[grid.covered]})
    squares = squares[grid.covered]
    return Layer(columns.with_columns(names_of(dataset, squares)), squares, region.crs)


def _overlays(dataset: Dataset, scores: Floats) -> list[Section]:
    """The nearest image at the places with the highest and the lowest scores."""
    region = dataset.region
    if dataset.files is None or region.segmenter is None:
        return []
    order = np.argsort(-scores, kind="stable")
    shown = [*order[: SHOWN // 2], *order[-SHOWN // 2 :]]
    nearest = {row: int(region.images_of(region.covered[row])[0]) for row in shown}
    captions = {region.images[IMAGE][nearest[row]]: f"Score {scores[row]:.2f}" for row in shown}
    return stored_overlays(dataset.files, region.segmenter, captions)
