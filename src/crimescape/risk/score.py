"""Score places by their points of interest."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from scipy.spatial import cKDTree

from crimescape import defaults, phrases
from crimescape.checks import one_of, require_between
from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.importing.surroundings import read_features
from crimescape.learning.roc import auc, has_both, roc_curve
from crimescape.learning.splits import Fold, block_folds, fold_numbers, random_folds
from crimescape.options import PathLike, as_list
from crimescape.progress import busy
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.page import Bullets, Page, Section
from crimescape.reporting.result import Result, run_record
from crimescape.risk.evaluation import evaluate
from crimescape.risk.loading import SHAPES, Layout, LoadedTown, choose_offences, load_towns
from crimescape.risk.report import score as report
from crimescape.risk.scoring import MODELS, Recipe, Scored, cross_validate, transfer
from crimescape.risk.towns import Town, common_classes
from crimescape.sources.map_features import FeatureOptions, read_pois
from crimescape.sources.shapes import Layer
from crimescape.workspace.surroundings import in_metres
from crimescape.workspace.zones import read_zones

FEWEST_CELLS = 20
SAME_PLACE = 50.0  # metres within which a point to remove is taken to be a stored one


def score_risk(
    *,
    workspace: PathLike = defaults.WORKSPACE,
    category: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    as_of: str | date | None = None,
    cell: float = defaults.CELL,
    shape: str = "squares",
    zones: str | None = None,
    model: str = defaults.MODEL,
    split: str = "blocks",
    block: float = defaults.BLOCK,
    buffer: float = 0,
    train_on: PathLike | Sequence[PathLike] = (),
    add_pois: Any = None,
    remove_pois: Any = None,
    seed: int = defaults.SEED,
    out: PathLike | None = None,
) -> Result:
    """Score each cell for each offence, with a model that did not see that cell (Cichosz 2020).

    Tables: `cells`, `scores` and `importance`. Layer: `cells`. `add_pois` and `remove_pois` give
    a what-if, in the `change` column.
    """
    model, split = one_of("--model", model, MODELS), one_of("--split", split, ("blocks", "random"))
    require_between("--block", block, 100, 100_000)
    require_between("--buffer", buffer, 0, 100_000)
    layout = Layout(
        cell, one_of("--shape", shape, SHAPES), zones, as_list(category), as_list(where), as_of
    )
    with busy("Loading"):
        target, *lenders = load_towns([workspace, *as_list(train_on)], layout)
    town, teachers = target.town, [each.town for each in lenders]
    names = choose_offences(lenders or [target], layout.category)
    classes, unshared = common_classes([town, *teachers])
    offences, warnings = learnable(names, teachers or [town])
    recipe = Recipe.of(model, offences, classes, teachers or [town], town, seed)
    changed, said = _what_if(target, classes, add_pois, remove_pois)
    folds = None
    if teachers:
        with busy("Learning"):
            scored = transfer(recipe, teachers, town, what_if=changed)
        how = f"with a model from {phrases.joined([each.name for each in teachers])}"
    else:
        folds = folds_of(town, split, block, buffer, seed)
        scored = cross_validate(recipe, town, folds, what_if=changed)
        how = (
            f"on {block / 1000:g} km blocks that the model had not seen"
            if split == "blocks"
            else "on random folds"
        )
    cells = _cell_table(target, layout, names, offences, scored, folds)
    hot = {names[key]: town.hot(key) for key in offences if key in town.counts}
    by_name = {names[key]: scored.scores[:, column] for column, key in enumerate(offences)}
    counted = replace(recipe, model="forest").describe(town).values.sum(axis=1)
    scores = evaluate(hot, by_name, counted)
    if split == "random" and not teachers:
        strict = cross_validate(
            recipe, town, folds_of(town, "blocks", block, buffer, seed), explain=False
        ).scores
        scores = scores.with_columns(
            blocks_auc=pl.Series([auc(town.hot(k), strict[:, i]) for i, k in enumerate(offences)])
        )
    importance = pl.DataFrame(
        {"feature": list(scored.importance), "importance": list(scored.importance.values())}
    ).sort("importance", "feature", descending=[True, False])

    base = BaseMap.of(
        target.view,
        target.area,
        read_zones(target.view.store, zones, target.view.crs),
        target.incidents,
    )
    lead = [
        f"Each of {len(town.cells):,} cells has a score from 0 to 1 for how likely it is to be "
        f"among the top quarter for recorded crime, judged only from {len(classes)} classes of "
        f"nearby places{' and the streets' if recipe.streets else ''}.",
        report.verdict(scores, how),
    ]
    sections = report.map_sections(base, town.cells.shapes, cells.drop_nulls("score"))
    if changed:
        sentence, section = report.what_if_section(
            base, town.cells.shapes, cells.drop_nulls("score"), said
        )
        lead, sections = [*lead, sentence], [section, *sections]
    if curves := {
        name: roc_curve(labels, by_name[name]) for name, labels in hot.items() if has_both(labels)
    }:
        sections.append(report.quality_section(scores, curves))
    if any(scored.importance.values()):
        sections.append(report.importance_section(importance))
    sections.append(data_section([target, *lenders], unshared))
    title = phrases.some(list(names.values()))
    page = Page(
        "Risk from points of interest",
        title,
        f"{town.name}, {model} model",
        lead,
        sections,
        warnings=warnings,
    )
    options = {
        "model": model,
        "split": None if teachers else split,
        "block": block,
        "buffer": buffer,
        "what_if": said,
    }
    lent = {each.town.name: each.view.store.version for each in lenders}
    run = run_record(
        "risk",
        target.view,
        {**vars(layout), **options, "category": list(names.values()), "train_on": lent},
        seed,
        classes=classes,
    )
    layer = Layer(cells, np.tile(town.cells.shapes, len(names)), target.view.crs)
    return Result(
        page, run, {"cells": cells, "scores": scores, "importance": importance}, {"cells": layer}
    ).save(out)


def learnable(names: dict[str, str], teachers: Sequence[Town]) -> tuple[list[str], list[str]]:
    """The offences with hot cells to learn from, and a warning for the others."""
    for town in teachers:
        if len(town.cells) < FEWEST_CELLS:
            raise TooLittleDataError(
                f"Too little data: {town.name} has {len(town.cells)} cells, and learning needs "
                f"{FEWEST_CELLS}. Give a smaller --cell."
            )
    offences = [key for key in names if any(has_both(town.hot(key)) for town in teachers)]
    flat = listing(name for key, name in names.items() if key not in offences)
    why = f"No cell is hot for {flat}: none has a count above the third quartile"
    if not offences:
        raise TooLittleDataError(f"{why}. Widen --category, or change --cell.")
    return offences, [f"{why}, so there is no score."] if len(offences) < len(names) else []


def folds_of(town: Town, split: str, block: float, buffer: float, seed: int) -> list[Fold]:
    if split == "random":
        return random_folds(len(town.cells), seed=seed)
    folds = block_folds(town.cells.x, town.cells.y, block=block, buffer=buffer, seed=seed)
    if min(len(fold.train) for fold in folds) < FEWEST_CELLS / 2:
        raise TooLittleDataError(
            f"Too little data: {town.name} is too small for {block:g} m blocks. Give a smaller "
            "--block or --buffer."
        )
    return folds


def _what_if(
    target: LoadedTown, classes: list[str], added: Any, removed: Any
) -> tuple[Town | None, str]:
    pois, said = target.town.pois, []
    for verb, sources in (("removed", removed), ("added", added)):
        if not as_list(sources):
            continue
        parts = read_features(sources, read_pois, FeatureOptions({}), "points of interest")
        given = pl.concat([in_metres(part.layer, target.view.crs) for part in parts])
        if unknown := sorted(set(given["class"]) - set(classes)):
            raise InputError(
                f"The model knows nothing of {listing(unknown)}. Its classes are "
                f"{listing(classes, 200)}."
            )
        if not (target.town.cells.locate(*given["x", "y"].to_numpy().T) >= 0).any():
            raise InputError(
                f"The points to be {verb} and the study area do not overlap. Give them in "
                "degrees, or as a GIS file."
            )
        pois = pl.concat([pois, given]) if verb == "added" else _without(pois, given)
        said.append(f"{phrases.counted(len(given), 'place')} {verb}")
    return (replace(target.town, pois=pois) if said else None), " and ".join(said)


def _without(pois: pl.DataFrame, removed: pl.DataFrame) -> pl.DataFrame:
    keep, classes = np.ones(len(pois), bool), pois["class"].to_numpy()
    tree = cKDTree(pois["x", "y"].to_numpy())
    for number, (name, *point) in enumerate(removed["class", "x", "y"].rows(), 1):
        near = [
            i for i in tree.query_ball_point(point, SAME_PLACE) if keep[i] and classes[i] == name
        ]
        if not near:
            raise InputError(
                f"--remove-pois: there is no stored {name} within {SAME_PLACE:g} m of point "
                f"{number}."
            )
        keep[min(near, key=lambda i: np.hypot(*(tree.data[i] - point)))] = False
    return pois.filter(pl.Series(keep))


def _cell_table(
    target: LoadedTown,
    layout: Layout,
    names: dict[str, str],
    offences: list[str],
    scored: Scored,
    folds: list[Fold] | None,
) -> pl.DataFrame:
    town, cells = target.town, target.town.cells
    fold = pl.Series(fold_numbers(folds, len(cells))) if folds else pl.lit(None, pl.Int64)
    facts = pl.DataFrame({"cell": np.arange(1, len(cells) + 1), "pois": _commonest_pois(town)})
    if zones := read_zones(target.view.store, layout.zones, target.view.crs):
        facts = facts.with_columns(zones.at(cells.x, cells.y).cast(pl.String))
    if town.streets is not None:
        facts = facts.with_columns(streets=town.streets.names_in(cells.shapes, 2))
    tables = []
    for key, name in names.items():
        column = offences.index(key) if key in offences else None
        known, nothing = key in town.counts, pl.lit(None, pl.Float64)
        change = (
            {}
            if scored.changed is None
            else {
                "change": nothing
                if column is None
                else pl.Series((scored.changed - scored.scores)[:, column])
            }
        )
        tables.append(
            facts.select(
                pl.lit(name).alias("category"),
                (pl.lit(pl.Series(town.counts[key])) if known else nothing)
                .cast(pl.Int64)
                .alias("count"),
                (pl.lit(pl.Series(town.hot(key))) if known else nothing)
                .cast(pl.Boolean)
                .alias("hot"),
                fold=fold,
                score=nothing
                if column is None
                else pl.Series(scored.scores[:, column], dtype=pl.Float64),
                **change,
            ).hstack(facts)
        )
    return pl.concat(tables)


def _commonest_pois(town: Town) -> pl.Series:
    """For each cell, its commonest classes, as in `3 pub, 2 cafe`."""
    located = town.pois.with_columns(cell=town.cells.locate(*town.pois["x", "y"].to_numpy().T))
    counts = located.group_by("cell", "class").len().sort("len", "class", descending=[True, False])
    said = (
        pl.format("{} {}", "len", pl.col("class").str.replace_all("_", " ")).head(4).str.join(", ")
    )
    by_cell = dict(counts.group_by("cell").agg(said).rows())
    return pl.Series([by_cell.get(cell) for cell in range(len(town.cells))], dtype=pl.String)


def data_section(towns: Sequence[LoadedTown], unshared: dict[str, list[str]]) -> Section:
    notes = [
        f"{each.town.name}: {note}" if len(towns) > 1 else note
        for each in towns
        for note in each.notes
    ]
    notes += [
        f"Left out, since not every town has them: {name}'s {listing(classes, 200)}."
        for name, classes in unshared.items()
        if classes
    ]
    notes.append(
        "Points of interest from OpenStreetMap are © OpenStreetMap contributors, and are mapped "
        "more fully in some places than in others."
    )
    return Section("What was done to the data", [Bullets(notes)])
