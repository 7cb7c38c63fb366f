"""Score places with a model that saw neither them nor their images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from crimescape.arrays import Bools, Floats
from crimescape.errors import TooLittleDataError
from crimescape.learning import classifiers
from crimescape.learning.importance import Scorer
from crimescape.learning.pool import in_parallel
from crimescape.learning.roc import auc, has_both
from crimescape.learning.splits import Fold, block_folds, random_folds
from crimescape.streetview.auto import context_features, covers_beyond_places, fit_auto
from crimescape.streetview.options import AUTO, DEFAULT_K, HoldingOut
from crimescape.streetview.regions import Region
from crimescape.streetview.representatives import represent
from crimescape.streetview.sources.places import HIGH, LOWER, UNKNOWN

THRESHOLD = 0.5
FEWEST_OF_A_LABEL = 3
LARGEST_BLOCK = 1500.0  # metres; a town under five such blocks across gets smaller ones


def _fit_svm(features: Floats, labels: Bools, seed: int) -> Scorer:
    return classifiers.fit_svm(features, labels, seed, positive_weight=1 / labels.mean() - 1)


def fit(model: str, features: Floats, labels: Bools, seed: int) -> Scorer:
    learners: dict[str, classifiers.Learner] = {AUTO: fit_auto, "svm": _fit_svm}
    return classifiers.fit((classifiers.LEARNERS | learners)[model], features, labels, seed)


@dataclass(frozen=True)
class ModelSpec:
    model: str
    classes: list[str]
    representative: str = "mean"
    k: int = 1

    @property
    def name(self) -> str:
        if self.model == AUTO:
            return AUTO
        k = f" (k = {self.k})" if self.representative in DEFAULT_K else ""
        return f"{self.model} on {self.representative}{k}"

    @property
    def baseline(self) -> "ModelSpec":
        """The paper's best."""
        return replace(self, model="forest", representative="mean", k=1)

    def features(self, *regions: Region, wide_counts: bool | None = None) -> list[Floats]:
        """For each region, a row for each place with imagery. Their columns mean the same."""
        if self.model != AUTO:
            return [represent(each, self.classes, self.representative, self.k) for each in regions]
        if wide_counts is None:
            wide_counts = all(map(covers_beyond_places, regions))
        return [context_features(each, self.classes, wide_counts=wide_counts) for each in regions]


class SpatialFolds(NamedTuple):
    folds: list[Fold]
    block: float
    buffer: float


def spatial_folds(region: Region, options: HoldingOut) -> SpatialFolds:
    """Folds of the labelled places with imagery.

    Places that are two radii apart share no image. A small town gets smaller blocks.
    """
    high, lower = int(region.high.sum()), int((~region.high).sum())
    if min(high, lower) < FEWEST_OF_A_LABEL:
        raise TooLittleDataError(
            f"Too little data: {high} high and {lower} lower places of {len(region.places):,} have "
            f"imagery within {region.radius:g} m, and learning needs {FEWEST_OF_A_LABEL} of each. "
            "Add labels or imagery, and check that both are for one city."
        )
    points = region.points[region.covered][region.labelled]
    buffer = 2 * region.radius if options.buffer is None else options.buffer
    if (block := options.block) is None:
        across = float(np.ptp(points, axis=0).max())
        block = min(max(round(across / 5, -2), 100), LARGEST_BLOCK)
    # Just beyond the buffer, since an image at exactly one radius belongs to a place.
    folds = block_folds(*points.T, block=block, buffer=buffer and buffer + 1e-6, seed=options.seed)
    if not all(has_both(region.high[fold.train]) for fold in folds):
        raise TooLittleDataError(
            f"Too little data: with a {block:g} m block and {buffer:g} m around it held out, one "
            "label has no place left to learn from. Label places over a wider area, or give a "
            "smaller --block, --buffer or --radius."
        )
    return SpatialFolds(folds, block, buffer)


def both_splits(blocks: Sequence[Fold], places: int, seed: int) -> dict[str, Sequence[Fold]]:
    """Each of five random folds is the paper's split of 80% and 20%."""
    return {"blocks": blocks, "random": random_folds(places, folds=5, seed=seed)}


def fold_scores(model: str, features: Floats, labels: Bools, fold: Fold, seed: int) -> Floats:
    return fit(model, features[fold.train], labels[fold.train], seed)(features[fold.test])


def in_row_order(folds: Sequence[Fold], scores: Sequence[Floats]) -> Floats:
    """The folds' scores, back in the order of the rows."""
    return np.concatenate(scores)[np.argsort(np.concatenate([fold.test for fold in folds]))]


def cross_validate(
    model: str, features: Floats, labels: Bools, folds: Sequence[Fold], seed: int
) -> Floats:
    scores = in_parallel(
        partial(fold_scores, model, features, labels, seed=seed), folds, "Cross-validating"
    )
    return in_row_order(folds, scores)


@dataclass(frozen=True)
class Classified:
    """`features`, `high` and `tested` are about the labelled places with imagery."""

    specs: list[ModelSpec]  # the chosen one, and then the paper's forest if that is another
    features: Floats
    high: Bools
    split: str
    folds: Sequence[Fold]
    tested: dict[str, Floats]  # by model, on those folds
    rates: pl.DataFrame  # by `model` and `split`, which always includes spatial blocks
    scores: Floats  # for every place with imagery
    scorer: Callable[[], Scorer]  # from all the labelled places, fitted on first use


def classify(
    spec: ModelSpec, region: Region, blocks: Sequence[Fold], split: str, seed: int
) -> Classified:
    high, labelled = region.high, region.labelled
    splits = {name: both_splits(blocks, len(high), seed)[name] for name in (split, "blocks")}
    specs = [spec] if spec == spec.baseline else [spec, spec.baseline]
    described = [each.features(region)[0] for each in specs]
    tested = {
        name: {
            each.name: cross_validate(each.model, features[labelled], high, folds, seed)
            for each, features in zip(specs, described, strict=True)
        }
        for name, folds in splits.items()
    }
    table = pl.DataFrame(
        {"model": model, "split": name, **rates(high, scores)}
        for name, by_model in tested.items()
        for model, scores in by_model.items()
    )
    own, scores = described[0], np.zeros(len(labelled))
    scorer = cache(partial(fit, spec.model, own[labelled], high, seed))
    scores[labelled] = tested[split][spec.name]
    if not labelled.all():
        scores[~labelled] = scorer()(own[~labelled])
    return Classified(
        specs, own[labelled], high, split, splits[split], tested[split], table, scores, scorer
    )


def rates(high: Bools, scores: Floats) -> dict[str, float]:
    """`hl` is the share of high places that were called lower, and so on. NaN where undefined."""
    said = scores >= THRESHOLD

    def share(hits: Bools) -> float:
        return float(hits.mean()) if len(hits) else np.nan

    return {
        "hh": share(said[high]),
        "hl": share(~said[high]),
        "lh": share(said[~high]),
        "ll": share(~said[~high]),
        "accuracy": share(said == high),
        "auc": auc(high, scores),
    }


def scored_places(region: Region, scores: Floats | None = None) -> pl.DataFrame:
    """The places, with a `score` for those that have imagery, and the label `predicted`."""
    score = np.full(len(region.places), np.nan)
    score[region.covered] = np.nan if scores is None else scores
    called = np.select([score >= THRESHOLD, score < THRESHOLD], [HIGH, LOWER], UNKNOWN)
    places = region.places.with_columns(score=score, predicted=called, images=region.image_counts)
    return places.fill_nan(None).with_row_index("place", 1)
