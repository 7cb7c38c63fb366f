"""The paper's experiments over several towns, with `auto` and spatial blocks beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product
from pathlib import Path

import numpy as np
import polars as pl

from crimescape.arrays import Floats
from crimescape.learning.classifiers import LEARNERS, fit, on_components, on_top_features
from crimescape.learning.forest import Forest
from crimescape.learning.pool import Arrays, resumably
from crimescape.learning.roc import Roc, auc, delong, has_both, roc_curve
from crimescape.learning.splits import Fold, block_folds, random_folds
from crimescape.risk.scoring import MODELS, PAPER_MODELS, Recipe, cross_validate, transfer
from crimescape.risk.towns import Town

SIZES = (5, 10, 25)
SIGNIFICANCE = 0.01
BLOCKS = -1  # in place of a repeat's number


@dataclass(frozen=True)
class Trial:
    """One piece of the study: a round of cross-validation, a transfer, or the reductions."""

    recipe: Recipe
    town: Town
    folds: list[Fold] | None = None
    teacher: Town | None = None
    reduced: bool = False


@dataclass(frozen=True)
class Findings:
    tables: dict[str, pl.DataFrame]
    curves: dict[tuple[str, str], dict[str, Roc]]  # by town and offence, then by model


def _run(trial: Trial) -> Arrays:
    recipe, town = trial.recipe, trial.town
    if trial.folds is None:
        return {"scores": transfer(recipe, [trial.teacher or town], town, explain=False).scores}
    if trial.reduced:
        return _reduced(recipe, town, trial.folds)
    scored = cross_validate(recipe, town, trial.folds, explain=recipe.model == "forest")
    return {"scores": scored.scores, "importance": np.array(list(scored.importance.values()))}


def _reduced(recipe: Recipe, town: Town, folds: Sequence[Fold]) -> Arrays:
    """Each paper model on fewer attributes, chosen within each training fold."""
    features, labels = recipe.describe(town).values, town.hot(recipe.offences[0])
    scores: Arrays = {}
    for fold in folds:
        training = features[fold.train], labels[fold.train], recipe.seed
        forest = fit(LEARNERS["forest"], *training)
        ranking = (
            forest.mean_decrease_accuracy(*training)
            if isinstance(forest, Forest)
            else np.zeros(features.shape[1])
        )
        for model, size in product(PAPER_MODELS, SIZES):
            learners = {
                "attributes": on_top_features(LEARNERS[model], size, ranking),
                "components": on_components(LEARNERS[model], size),
            }
            for method, learner in learners.items():
                column = scores.setdefault(f"{method} {model} {size}", np.zeros(len(labels)))
                column[fold.test] = fit(learner, *training)(features[fold.test])
    return scores


def run_study(
    towns: Sequence[Town],
    offences: list[str],
    classes: list[str],
    *,
    repeats: int,
    block: float,
    seed: int,
    progress: Path | None,
    version: str,
) -> Findings:
    trials: dict[tuple[object, ...], Trial] = {}
    for town in towns:
        rounds = {n: random_folds(len(town.cells), seed=seed, repeat=n) for n in range(repeats)}
        rounds[BLOCKS] = block_folds(town.cells.x, town.cells.y, block=block, seed=seed)
        recipes = {
            model: Recipe.of(model, offences, classes, [town], town, seed) for model in MODELS
        }
        for offence in offences:
            trials["reduced", town.name, offence] = Trial(
                replace(recipes["forest"], offences=[offence]), town, rounds[0], reduced=True
            )
        for (model, recipe), (number, folds) in product(recipes.items(), rounds.items()):
            trials["round", town.name, model, number] = Trial(
                replace(recipe, seed=seed + max(number, 0)), town, folds
            )
    for (teacher, town), model in product(permutations(towns, 2), ("forest", "auto")):
        recipe = Recipe.of(model, offences, classes, [teacher], town, seed)
        trials["transfer", teacher.name, town.name, model] = Trial(recipe, town, teacher=teacher)
    results = dict(
        zip(
            trials,
            resumably(_run, list(trials.values()), "Running the study", progress, version),
            strict=True,
        )
    )
    return _Summary(towns, offences, classes, repeats, results).findings()


@dataclass(frozen=True)
class _Summary:
    towns: Sequence[Town]
    offences: list[str]
    classes: list[str]
    repeats: int
    results: dict[tuple[object, ...], Arrays]

    def scores(self, town: Town, offence: str, model: str, rounds: Sequence[int]) -> Floats:
        """Rounds by cells."""
        column = self.offences.index(offence)
        return np.array(
            [self.results["round", town.name, model, n]["scores"][:, column] for n in rounds]
        )

    def findings(self) -> Findings:
        cases = [
            (town, name)
            for town, name in product(self.towns, self.offences)
            if has_both(town.hot(name))
        ]
        splits = {"random": range(self.repeats), "blocks": [BLOCKS]}
        curves: dict[tuple[str, str], dict[str, Roc]] = {}
        quality, tests, reductions = [], [], []
        for (town, offence), (split, rounds) in product(cases, splits.items()):
            hot, case = town.hot(offence), {"town": town.name, "category": offence, "split": split}
            scores = {model: self.scores(town, offence, model, rounds) for model in MODELS}
            pooled = np.tile(hot, len(rounds))
            quality += [
                {**case, "model": model, "auc": auc(pooled, each.ravel())}
                for model, each in scores.items()
            ]
            # The test needs one score a cell: pooled repeats would pass for ten times the cells.
            tests += [
                {
                    **case,
                    "model": a,
                    "against": b,
                    "p": delong(hot, scores[a].mean(axis=0), scores[b].mean(axis=0)).p_greater,
                }
                for a, b in permutations(MODELS, 2)
            ]
            if split == "random":
                curves[town.name, offence] = {
                    model: roc_curve(pooled, each.ravel()) for model, each in scores.items()
                }
                whole = {
                    f"{method} {model} all": scores[model][0]
                    for method in ("attributes", "components")
                    for model in PAPER_MODELS
                }
                for key, each in (self.results["reduced", town.name, offence] | whole).items():
                    method, model, size = key.split()
                    reductions.append(
                        {
                            **case,
                            "method": method,
                            "model": model,
                            "size": size,
                            "auc": auc(hot, each),
                        }
                    )
        tables = {
            "auc": quality,
            "delong": tests,
            "reduction": reductions,
            "sizes": self.sizes(),
            "attributes": self.attributes(),
            "transfer": self.transfers(),
        }
        return Findings(
            {name: pl.DataFrame(rows).fill_nan(None) for name, rows in tables.items() if rows},
            curves,
        )

    def sizes(self) -> list[dict[str, object]]:
        return [
            {
                "town": town.name,
                "cells": len(town.cells),
                "pois": sum(town.classes[name] for name in self.classes),
                "category": offence,
                "incidents": int(town.counts[offence].sum()),
                "hot_share": float(town.hot(offence).mean()),
            }
            for town, offence in product(self.towns, self.offences)
        ]

    def attributes(self) -> list[dict[str, object]]:
        rows: list[dict[str, object]] = []
        for town in self.towns:
            rounds = [
                self.results["round", town.name, "forest", n]["importance"]
                for n in range(self.repeats)
            ]
            ranked = sorted(
                zip(np.mean(rounds, axis=0).tolist(), self.classes, strict=True), reverse=True
            )
            rows += [
                {"town": town.name, "class": name, "importance": value} for value, name in ranked
            ]
        return rows

    def transfers(self) -> list[dict[str, object]]:
        """From a town to itself, the figure is that of spatial blocks."""
        rows: list[dict[str, object]] = []
        for teacher, town, model, (column, offence) in product(
            self.towns, self.towns, ("forest", "auto"), enumerate(self.offences)
        ):
            key = (
                ("round", town.name, model, BLOCKS)
                if teacher is town
                else ("transfer", teacher.name, town.name, model)
            )
            area = auc(town.hot(offence), self.results[key]["scores"][:, column])
            rows.append(
                {
                    "trained_on": teacher.name,
                    "town": town.name,
                    "category": offence,
                    "model": model,
                    "auc": area,
                }
            )
        return rows
