"""The paper's comparisons: representatives, classifiers and sets of classes, on two splits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from crimescape.arrays import Bools, Floats
from crimescape.learning.pool import Arrays, resumably
from crimescape.learning.splits import Fold
from crimescape.streetview.options import AUTO, DEFAULT_K, PAPER_MODELS
from crimescape.streetview.regions import Region
from crimescape.streetview.scoring import ModelSpec, both_splits, fold_scores, in_row_order, rates
from crimescape.streetview.sources.classes import SIX

RANKS = (1, 2, 3, 5, 10, 19)
ALL = "all"


@dataclass(frozen=True)
class Experiment:
    model: str
    features: Floats
    labels: Bools
    splits: dict[str, Sequence[Fold]]
    seed: int


def run_experiment(experiment: Experiment) -> Arrays:
    return {
        name: in_row_order(
            folds,
            [
                fold_scores(
                    experiment.model, experiment.features, experiment.labels, f, experiment.seed
                )
                for f in folds
            ],
        )
        for name, folds in experiment.splits.items()
    }


def class_sets(classes: list[str]) -> dict[str, list[str]]:
    """The sets of the paper's second table, where the classes allow."""
    sets = {ALL: classes}
    if set(SIX) <= set(classes):
        sets["the paper's six"] = list(SIX)
        sets["road, sidewalk and building"] = list(SIX[:3])
        sets |= {f"six without {gone}": [c for c in SIX if c != gone] for gone in SIX}
    return sets


def _descriptions(classes: list[str]) -> list[tuple[str, str, ModelSpec]]:
    """The names of the set of classes and of the representative, and the spec, of each row."""
    plain = ModelSpec("forest", classes)
    names = ("exact", "mean", "median", "median-cosine", "pca")
    ranks = sorted({min(k, len(classes)) for k in RANKS})
    return [
        *((ALL, n, replace(plain, representative=n, k=DEFAULT_K.get(n, 1))) for n in names),
        *((ALL, f"svd, k = {k}", replace(plain, representative="svd", k=k)) for k in ranks),
        *(
            (name, "mean", ModelSpec("forest", some))
            for name, some in class_sets(classes).items()
            if name != ALL
        ),
        (ALL, "spread and context", ModelSpec(AUTO, classes)),
    ]


def run_study(
    region: Region, blocks: Sequence[Fold], *, seed: int, progress: Path | None, version: str
) -> pl.DataFrame:
    """`rates` by `classes`, `representative`, `model` and `split`."""
    labels = region.high
    splits = both_splits(blocks, len(labels), seed)
    names, experiments = [], []
    for classes, representative, spec in _descriptions(region.classes):
        (features,) = spec.features(region)
        for model in [AUTO] if spec.model == AUTO else PAPER_MODELS:
            names.append({"classes": classes, "representative": representative, "model": model})
            experiments.append(Experiment(model, features[region.labelled], labels, splits, seed))
    done = resumably(run_experiment, experiments, "Comparing", progress, version)
    return pl.DataFrame(
        {**name, "split": split, **rates(labels, scores[split])}
        for name, scores in zip(names, done, strict=True)
        for split in splits
    )
