"""Score places by their points of interest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.arrays import Bools, Floats, Ints
from crimescape.errors import TooLittleDataError, listing
from crimescape.features.surroundings import count_pois
from crimescape.learning.roc import auc, has_both, roc_curve
from crimescape.learning.splits import Fold, block_folds, fold_numbers, random_folds
from crimescape.options import as_list, takes
from crimescape.progress import busy
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.page import Bullets, Page, Section
from crimescape.reporting.result import Result, run_record
from crimescape.risk.evaluation import evaluate
from crimescape.risk.loading import LoadedTown, choose_offences, load_towns
from crimescape.risk.models import RiskTask
from crimescape.risk.options import RiskOptions
from crimescape.risk.report import score as report
from crimescape.risk.scoring import Scored, cross_validate, transfer
from crimescape.risk.towns import Town, common_classes
from crimescape.risk.what_if import changed_town
from crimescape.selection.names import name_places
from crimescape.selection.opening import zones_name
from crimescape.selection.towns import for_each_town
from crimescape.sources.shapes import Layer
from crimescape.workspace.view import ALL

FEWEST_CELLS = 20


@takes(RiskOptions)
def score_risk(options: RiskOptions) -> Result:
    """Score each cell for each offence, with a model that did not see that cell (Cichosz 2020).

    Tables: `cells`, `scores` and `importance`. Layer: `cells`. `add_pois` and `remove_pois` give
    a what-if, in the `change` column.
    """
    seed, on_blocks = options.seed, options.split == "blocks"
    with busy("Loading"):
        target, *others = load_towns(_target_and_training(options))
    town, training = target.town, [each.town for each in others]
    names = choose_offences(others or [target], options.category)
    classes, unshared = common_classes([town, *training])
    offences, warnings = learnable(names, training or [town])
    task = RiskTask.of(options.model, offences, classes, training or [town], town, seed)
    changed, said = changed_town(target, classes, options)
    folds = None
    if training:
        with busy("Learning"):
            scored = transfer(task, training, town, what_if=changed)
        how = f"with a model from {phrases.joined([each.name for each in training])}"
    else:
        folds, how = random_folds(len(town.cells), seed=seed), "on random folds"
        if on_blocks:
            folds = spatial_folds(town, options)
            side = target.view.preferences.distance(options.block)
            how = f"on {side} blocks that the model had not seen"
        scored = cross_validate(task, town, folds, what_if=changed)
    cells = _cell_table(target, names, offences, scored, folds)
    if options.shape == "zones":
        cells = cells.with_columns(name="zone")
    hot = {names[key]: town.hot(key) for key in offences if key in town.counts}
    by_name = {names[key]: scored.scores[:, column] for column, key in enumerate(offences)}
    counted = count_pois(town.cells, town.pois, classes).values.sum(axis=1)
    scores = evaluate(hot, by_name, counted)
    if not (on_blocks or training):
        strict = cross_validate(task, town, spatial_folds(town, options), explain=False).scores
        scores = scores.with_columns(
            blocks_auc=pl.Series([auc(town.hot(k), strict[:, i]) for i, k in enumerate(offences)])
        )
    importance = pl.DataFrame(
        {"feature": list(scored.importance), "importance": list(scored.importance.values())}
    ).sort("importance", "feature", descending=[True, False])

    base = BaseMap.of(target.view, target.area, target.zones, target.incidents)
    lead = [
        f"Each of {len(town.cells):,} cells has a score from 0 to 1 for how likely it is to be "
        f"among the top quarter for recorded crime, judged only from {len(classes)} classes of "
        f"nearby places{' and the streets' if task.streets else ''}.",
        report.verdict(scores, how),
    ]
    mapped = base, town.cells.shapes, cells.drop_nulls("score")
    sections = report.map_sections(*mapped)
    if changed:
        sentence, section = report.what_if_section(*mapped, said)
        lead, sections = [*lead, sentence], [section, *sections]
    if curves := {name: roc_curve(hot[name], by_name[name]) for name in hot if has_both(hot[name])}:
        sections.append(report.quality_section(scores, curves))
    if any(scored.importance.values()):
        sections.append(report.importance_section(importance))
    sections.append(data_section([target, *others], unshared))
    title, subtitle = phrases.some(list(names.values())), f"{town.name}, {options.model} model"
    page = Page("Risk from points of interest", title, subtitle, lead, sections, warnings=warnings)
    settings = recorded_settings(options, names) | {
        "model": options.model,
        "split": None if training else options.split,
        "buffer": options.buffer,
        "what_if": said,
        "train_on": {each.town.name: each.view.store.version for each in others},
    }
    run = run_record("risk", target.view, settings, seed, classes=classes)
    layer = Layer(cells, np.tile(town.cells.shapes, len(names)), target.view.crs)
    tables = {"cells": cells, "scores": scores, "importance": importance}
    return Result(page, run, tables, {"cells": layer}).save(options.out)


def _target_and_training(options: RiskOptions) -> list[RiskOptions]:
    if not options.train_on:
        return [options]
    own = options.workspace if options.incidents is None else options.incidents
    target, *others = for_each_town(options, RiskOptions, [own, *as_list(options.train_on)])
    zones = options.zones if options.shape == "zones" else None
    return [target, *(replace(other, boundary=(), zones=zones) for other in others)]


def recorded_settings(options: RiskOptions, names: dict[str, str]) -> dict[str, Any]:
    used = {name: getattr(options, name) for name in ("cell", "shape", "where", "as_of", "block")}
    return used | {"zones": zones_name(options), "category": list(names.values())}


def learnable(names: dict[str, str], training: Sequence[Town]) -> tuple[list[str], list[str]]:
    """The offences with hot cells to learn from, and a warning for the others."""
    for town in training:
        if len(town.cells) < FEWEST_CELLS:
            raise TooLittleDataError(
                f"Too little data: {town.name} has {len(town.cells)} cells, and learning needs "
                f"{FEWEST_CELLS}. Give a smaller --cell."
            )
    offences = [key for key in names if any(has_both(town.hot(key)) for town in training)]
    flat = listing(name for key, name in names.items() if key not in offences)
    why = f"No cell is hot for {flat}: none has a count above the third quartile"
    if not offences:
        raise TooLittleDataError(f"{why}. Widen --category, or change --cell.")
    return offences, [f"{why}, so there is no score."] if len(offences) < len(names) else []


def spatial_folds(town: Town, options: RiskOptions) -> list[Fold]:
    block, cells = options.block, town.cells
    folds = block_folds(cells.x, cells.y, block=block, buffer=options.buffer, seed=options.seed)
    if min(len(fold.train) for fold in folds) < FEWEST_CELLS / 2:
        raise TooLittleDataError(
            f"Too little data: {town.name} is too small for {block:g} m blocks. Give a smaller "
            "--block or --buffer."
        )
    return folds


def _cell_table(
    target: LoadedTown,
    names: dict[str, str],
    offences: list[str],
    scored: Scored,
    folds: list[Fold] | None,
) -> pl.DataFrame:
    town, cells = target.town, target.town.cells
    facts = pl.DataFrame({"cell": np.arange(1, len(cells) + 1), "pois": _commonest_pois(town)})
    if zones := target.zones:
        facts = facts.with_columns(zones.at(cells.x, cells.y).cast(pl.String))
    if town.streets is not None:
        facts = facts.with_columns(streets=town.streets.names_in(cells.shapes, 2))
    facts = facts.with_columns(_cell_names(target, list(names)))
    scores, changes = dict(zip(offences, scored.scores.T, strict=True)), {}
    if scored.changed is not None:
        changes = dict(zip(offences, (scored.changed - scored.scores).T, strict=True))
    tables = []
    for key, name in names.items():
        columns = {
            "category": pl.lit(name),
            "count": _column(town.counts.get(key), pl.Int64),
            "hot": _column(town.hot(key) if key in town.counts else None, pl.Boolean),
            "fold": _column(fold_numbers(folds, len(cells)) if folds else None, pl.Int64),
            "score": _column(scores.get(key), pl.Float64),
        }
        if changes:
            columns["change"] = _column(changes.get(key), pl.Float64)
        tables.append(facts.select(**columns).hstack(facts))
    return pl.concat(tables)


def _cell_names(target: LoadedTown, offences: list[str]) -> pl.Series:
    """One name for a cell in every offence's list, after the incidents of all of them."""
    incidents, town = target.incidents, target.town
    if incidents is not None and ALL not in offences:
        asked = pl.col("category").is_in([target.spellings.get(key, key) for key in offences])
        incidents = incidents.with_columns(pl.col("target") * asked.fill_null(False))
    return name_places(town.cells.shapes, target.view.crs, incidents, town.streets, target.zones)


def _column(values: Floats | Ints | Bools | None, kind: type[pl.DataType]) -> pl.Expr:
    return pl.lit(None if values is None else pl.Series(values)).cast(kind)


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
