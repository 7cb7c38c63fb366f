"""The paper's experiments over several towns, with `auto` and spatial blocks beside them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product

import numpy as np
import polars as pl

from crimescape.arrays import Bools, Floats
from crimescape.learning.classifiers import LEARNERS, fit, on_components, on_top_features
from crimescape.learning.forest import Forest
from crimescape.learning.pool import Arrays, resumably
from crimescape.learning.roc import Roc, auc, delong, has_both, roc_curve
from crimescape.learning.splits import Fold, block_folds, random_folds
from crimescape.reporting.result import VERSION, check_folder
from crimescape.risk.models import RiskTask
from crimescape.risk.options import MODELS, PAPER_MODELS, RiskStudyOptions
from crimescape.risk.scoring import cross_validate, transfer
from crimescape.risk.towns import Town

SIZES = (5, 10, 25)
SIGNIFICANCE = 0.01
RANKER = "forest"  # the model whose importance ranks the attributes
TRANSFERRED = ("forest", "auto")
BLOCKS = -1  # in place of a repeat's number
_COLUMNS = {
    "auc": ["town", "category", "split", "model", "auc"],
    "delong": ["town", "category", "split", "model", "against", "p"],
    "reduction": ["town", "category", "split", "method", "model", "size", "auc"],
    "sizes": ["town", "cells", "pois", "category", "incidents", "hot_share"],
    "attributes": ["town", "class", "importance"],
    "transfer": ["trained_on", "town", "category", "model", "auc"],
}
Rows = Iterator[tuple[object, ...]]


@dataclass(frozen=True)
class RiskExperiment:
    """One piece of the study: a round of cross-validation, a transfer, or the reductions."""

    task: RiskTask
    town: Town
    folds: list[Fold] | None = None
    trained_on: Town | None = None
    reduced: bool = False
    explain: bool = False


@dataclass(frozen=True)
class StudyResults:
    tables: dict[str, pl.DataFrame]
    curves: dict[tuple[str, str], dict[str, Roc]]  # by town and offence, then by model


def _run(experiment: RiskExperiment) -> Arrays:
    task, town = experiment.task, experiment.town
    if experiment.folds is None:
        training = experiment.trained_on or town
        return {"scores": transfer(task, [training], town, explain=False).scores}
    if experiment.reduced:
        return _reduced(task, town, experiment.folds)
    scored = cross_validate(task, town, experiment.folds, explain=experiment.explain)
    return {"scores": scored.scores, "importance": np.array(list(scored.importance.values()))}


def _reduced(task: RiskTask, town: Town, folds: Sequence[Fold]) -> Arrays:
    """Each paper model on fewer attributes, chosen within each training fold."""
    features, labels = task.describe(town).values, town.hot(task.offences[0])
    scores: Arrays = {}
    for fold in folds:
        training = features[fold.train], labels[fold.train], task.seed
        forest = fit(LEARNERS[RANKER], *training)
        ranking: Floats = np.zeros(features.shape[1])
        if isinstance(forest, Forest):
            ranking = forest.mean_decrease_accuracy(*training)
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
    towns: Sequence[Town], offences: list[str], classes: list[str], options: RiskStudyOptions
) -> StudyResults:
    repeats, block, seed = options.repeats, options.block, options.seed
    progress = None if options.out is None else check_folder(options.out) / ".progress"
    experiments: dict[tuple[object, ...], RiskExperiment] = {}
    for town in towns:
        rounds = {n: random_folds(len(town.cells), seed=seed, repeat=n) for n in range(repeats)}
        rounds[BLOCKS] = block_folds(town.cells.x, town.cells.y, block=block, seed=seed)
        tasks = {
            model: RiskTask.of(model, offences, classes, [town], town, seed) for model in MODELS
        }
        for offence in offences:
            experiments["reduced", town.name, offence] = RiskExperiment(
                replace(tasks[RANKER], offences=[offence]), town, rounds[0], reduced=True
            )
        for (model, task), (number, folds) in product(tasks.items(), rounds.items()):
            experiments["round", town.name, model, number] = RiskExperiment(
                replace(task, seed=seed + max(number, 0)), town, folds, explain=model == RANKER
            )
    for (trained_on, town), model in product(permutations(towns, 2), TRANSFERRED):
        task = RiskTask.of(model, offences, classes, [trained_on], town, seed)
        experiments["transfer", trained_on.name, town.name, model] = RiskExperiment(
            task, town, trained_on=trained_on
        )
    done = resumably(_run, list(experiments.values()), "Running the study", progress, VERSION)
    results = dict(zip(experiments, done, strict=True))
    return _FinishedStudy(towns, offences, classes, repeats, results).summarised()


@dataclass(frozen=True)
class _FinishedStudy:
    towns: Sequence[Town]
    offences: list[str]
    classes: list[str]
    repeats: int
    results: dict[tuple[object, ...], Arrays]

    def summarised(self) -> StudyResults:
        parts = self.areas, self.tests, self.reductions, self.sizes, self.attributes, self.transfers
        tables = {
            name: pl.DataFrame(list(rows()), columns, orient="row").fill_nan(None)
            for (name, columns), rows in zip(_COLUMNS.items(), parts, strict=True)
        }
        curves = {
            (town, offence): {model: roc_curve(*_pooled(hot, scores[model])) for model in MODELS}
            for (town, offence, _), hot, scores in self.cases("random")
        }
        return StudyResults(tables, curves)

    def cases(self, *splits: str) -> Iterator[tuple[tuple[str, str, str], Bools, Arrays]]:
        """Town, offence and split; the hot cells; and each model's scores, rounds by cells."""
        for town, (column, offence), split in product(self.towns, enumerate(self.offences), splits):
            if has_both(hot := town.hot(offence)):
                rounds = range(self.repeats) if split == "random" else [BLOCKS]
                scores = {
                    model: self.of_rounds(town, model, rounds, "scores")[..., column]
                    for model in MODELS
                }
                yield (town.name, offence, split), hot, scores

    def of_rounds(self, town: Town, model: str, rounds: Sequence[int], what: str) -> Floats:
        return np.array([self.results["round", town.name, model, n][what] for n in rounds])

    def areas(self) -> Rows:
        for (case, hot, scores), model in product(self.cases("random", "blocks"), MODELS):
            yield *case, model, auc(*_pooled(hot, scores[model]))

    def tests(self) -> Rows:
        """The test needs one score a cell: pooled repeats would pass for ten times the cells."""
        for case, hot, scores in self.cases("random", "blocks"):
            for a, b in permutations(MODELS, 2):
                compared = delong(hot, scores[a].mean(axis=0), scores[b].mean(axis=0))
                yield *case, a, b, compared.p_greater

    def reductions(self) -> Rows:
        for case, hot, scores in self.cases("random"):
            for key, each in self.results["reduced", *case[:2]].items():
                yield *case, *key.split(), auc(hot, each)
            for method, model in product(("attributes", "components"), PAPER_MODELS):
                yield *case, method, model, "all", auc(hot, scores[model][0])

    def sizes(self) -> Rows:
        for town, offence in product(self.towns, self.offences):
            pois = sum(town.classes[name] for name in self.classes)
            incidents, hot_share = int(town.counts[offence].sum()), float(town.hot(offence).mean())
            yield town.name, len(town.cells), pois, offence, incidents, hot_share

    def attributes(self) -> Rows:
        for town in self.towns:
            means = self.of_rounds(town, RANKER, range(self.repeats), "importance").mean(axis=0)
            for value, name in sorted(zip(means.tolist(), self.classes, strict=True), reverse=True):
                yield town.name, name, value

    def transfers(self) -> Rows:
        """From a town to itself, the figure is that of spatial blocks."""
        for source, town, model in product(self.towns, self.towns, TRANSFERRED):
            key = "transfer", source.name, town.name, model
            found = self.results[("round", town.name, model, BLOCKS) if source is town else key]
            for offence, scores in zip(self.offences, found["scores"].T, strict=True):
                yield source.name, town.name, offence, model, auc(town.hot(offence), scores)


def _pooled(hot: Bools, scores: Floats) -> tuple[Bools, Floats]:
    return np.tile(hot, len(scores)), scores.ravel()
