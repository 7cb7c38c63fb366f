"""Classify places by the class shares of the imagery around them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.checks import one_of, require_between
from crimescape.defaults import MODEL, SEED, WORKSPACE
from crimescape.errors import InputError
from crimescape.learning.importance import Scorer
from crimescape.learning.splits import Fold, fold_numbers
from crimescape.options import PathLike
from crimescape.reporting.page import Page, Section
from crimescape.reporting.result import Result
from crimescape.sources.shapes import Layer
from crimescape.streetview import loading as regions, scoring
from crimescape.streetview.auto import covers_beyond_places
from crimescape.streetview.loading import Loaded
from crimescape.streetview.regions import MOST_PLACES, Region
from crimescape.streetview.report import classify as report
from crimescape.streetview.report.imagery import coverage_sentence, coverage_warnings
from crimescape.streetview.report.label import count_labels
from crimescape.streetview.report.results import require_spared, step_result
from crimescape.streetview.report.segment import SHOWN, stored_overlays
from crimescape.streetview.representatives import DEFAULT_K, REPRESENTATIVES
from crimescape.streetview.sampling import in_degrees
from crimescape.streetview.scoring import AUTO, PAPER_MODELS, Recipe
from crimescape.streetview.survey import base_map
from crimescape.streetview.transfer import other_regions, transfer_tables
from crimescape.workspace.street_store import IMAGE


def check_model(model: str, representative: str | None, k: int | None) -> Recipe:
    """The recipe, as yet without its classes."""
    model = one_of("--model", model.replace("_", "-"), (AUTO, *PAPER_MODELS))
    name = one_of("--representative", representative or "mean", REPRESENTATIVES)
    if model == AUTO and name != "mean":
        raise InputError(
            f"auto describes places in its own way. With --representative {name}, give --model "
            f"{phrases.joined(PAPER_MODELS).replace(' and ', ' or ')}."
        )
    if k is not None and name not in DEFAULT_K:
        raise InputError("--k goes with --representative svd or pca.")
    require_between("--k", k, 1, 300)
    return Recipe(model, [], name, k or DEFAULT_K.get(name, 1))


def check_blocks(block: float | None, buffer: float | None) -> None:
    require_between("--block", block, 10, 100_000)
    require_between("--buffer", buffer, 0, 100_000)


def classify_places(
    *,
    workspace: PathLike = WORKSPACE,
    places: Any = None,
    shares: Any = None,
    model: str = MODEL,
    representative: str | None = None,
    k: int | None = None,
    classes: str | Sequence[str] = "all",
    radius: float | None = None,
    split: str = "blocks",
    block: float | None = None,
    buffer: float | None = None,
    score: Any = None,
    grid: float | None = None,
    transfer_to: PathLike | Sequence[PathLike] = (),
    label_map: Any = None,
    crs: str | None = None,
    seed: int = SEED,
    out: PathLike | None = None,
) -> Result:
    """Score each place from the imagery around it, with a model that did not see that place.

    `places` and `shares` stand in for the workspace's. Places with no label, those in `score` and
    the squares of a `grid` are scored by a model of all the labelled ones. Tables: `places`,
    `scores`, `classes`, and with `transfer_to`, `transfer` and `transfer_places`.
    """
    recipe, split = (
        check_model(model, representative, k),
        one_of("--split", split, ("blocks", "random")),
    )
    check_blocks(block, buffer)
    require_spared(out, ("places", "scores", "classes", "grid"), places, shares, score)
    require_between("--grid", grid, 20, 5000)
    loaded = regions.load_region(
        workspace, places, shares, score=score, radius=radius, label_map=label_map, crs=crs
    )
    region = loaded.region
    recipe = replace(recipe, classes=regions.choose_classes(classes, region))
    if k is not None and k > len(recipe.classes):
        raise InputError(
            f"--k {k} is more than the {len(recipe.classes)} classes. Give a smaller one."
        )
    others = other_regions(transfer_to, region, recipe.classes, label_map)
    squares = None if grid is None else _squares(region, grid)
    scoring.require_labels(region)
    blocks, block, buffer = scoring.spatial_folds(region, block, buffer, seed)
    found = scoring.classify(recipe, region, blocks, split, seed)
    rows = regions.scored(region, found.scores)
    rows.insert_column(rows.get_column_index("score"), _fold_column(region, found.folds))
    cells = None if squares is None else _scored_grid(region, recipe, found.scorer(), squares)
    transfers = transfer_tables(found.recipes, region, found.rates, others, buffer, seed)
    means, difference = regions.differences(region, recipe.classes, found.features, seed)
    sections = [
        _map_section(loaded, rows, cells),
        report.quality_section(found),
        difference,
        *_overlays(loaded, found.scores),
        *report.transfer_sections(transfers.get("transfer")),
        loaded.data_section(regions.blocks_sentence(len(blocks), block, buffer)),
    ]
    page = Page(
        "Places from street imagery",
        region.name,
        f"{count_labels(rows)}, {recipe.name}",
        [coverage_sentence(rows, region.radius), *report.verdict(found)],
        sections,
        warnings=coverage_warnings(rows),
    )
    options = {"split": split, "block": block, "buffer": buffer, "grid": grid}
    settings = loaded.settings() | vars(recipe) | options
    tables = {"places": rows, "scores": found.rates, "classes": means, **transfers}
    mapped = tuple(name for name in tables if name.endswith("places"))
    result = step_result("classify", page, settings, tables, seed=seed, mapped=mapped)
    return replace(result, layers=result.layers | ({"grid": cells} if cells else {})).save(out)


def _fold_column(region: Region, folds: Sequence[Fold]) -> pl.Series:
    """Null for a place that was not tested."""
    column = pl.Series("fold", [], pl.Int64).clear(len(region.places))
    return column.scatter(region.seen[region.known], fold_numbers(list(folds), len(region.high)))


def _map_section(loaded: Loaded, rows: pl.DataFrame, cells: Layer | None) -> Section:
    region = loaded.region
    extent = region.points if cells is None else np.vstack([region.points, region.spots])
    base = base_map(extent, region.crs, loaded.files.store if loaded.files else None)
    under = (
        report.grid_traces(base, cells.shapes, cells.columns["score"].to_numpy()) if cells else []
    )
    return report.map_section(base, region.points, rows, under)


def _squares(region: Region, side: float) -> np.ndarray:
    """The squares that hold an image."""
    corners = np.unique(region.spots // side, axis=0) * side
    if len(corners) > MOST_PLACES:
        raise InputError(f"--grid {side:g} gives over {MOST_PLACES:,} squares. Give a larger one.")
    return np.asarray(shapely.box(*corners.T, *(corners + side).T))


def _scored_grid(region: Region, recipe: Recipe, scorer: Scorer, squares: np.ndarray) -> Layer:
    lon, lat = in_degrees(shapely.get_coordinates(shapely.centroid(squares)), region.crs).T
    grid = replace(region, places=pl.DataFrame({"lon": lon, "lat": lat}))
    if not len(grid.seen):
        raise InputError("No square of --grid has imagery near its centre. Give a smaller one.")
    (features,) = recipe.describe(grid, wide_counts=covers_beyond_places(region))
    columns = pl.DataFrame({"score": scorer(features), "images": grid.image_counts[grid.seen]})
    return Layer(columns, squares[grid.seen], region.crs)


def _overlays(loaded: Loaded, scores: Floats) -> list[Section]:
    """The nearest image at the places with the highest and the lowest scores."""
    region = loaded.region
    if loaded.files is None or region.segmenter is None:
        return []
    order = np.argsort(-scores, kind="stable")
    captions = {
        region.images[IMAGE][int(region.images_of(region.seen[row])[0])]: f"Score {scores[row]:.2f}"
        for row in [*order[: SHOWN // 2], *order[-SHOWN // 2 :]]
    }
    return stored_overlays(loaded.files, region.segmenter, captions)
