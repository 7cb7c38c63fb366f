"""The experiments of Ahmad et al. (2024), with `auto` beside them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

from crimescape.arrays import Bools, Floats, Ints
from crimescape.errors import TooLittleDataError
from crimescape.features.units import ENGINEERED, HISTORY, KDE, RAW, STKDE, Units
from crimescape.hotspots.baselines import YEAR, Density, PastCounts
from crimescape.hotspots.forecaster import choose_places
from crimescape.hotspots.models.auto.mixture import fit_sites
from crimescape.hotspots.models.chart import forest as chart
from crimescape.hotspots.models.chart.unit_sample import UnitSample, sample_units
from crimescape.hotspots.task import FittedModel, Past, Task, training_origins
from crimescape.learning.balancing import adasyn
from crimescape.learning.classifiers import LEARNERS, Learner, fit, fit_svm
from crimescape.learning.confusion import best_f1_threshold, classification_scores
from crimescape.learning.importance import Scorer
from crimescape.learning.mixture import fit_mixture
from crimescape.learning.pool import in_parallel
from crimescape.learning.splits import Fold, random_split, time_split
from crimescape.places.kinds import Places

POSITIVES, NEGATIVES = 12_000, 140_000
TRAIN_SHARE = 0.7
MOST_WEEKS = 520
_ALL = (RAW, ENGINEERED, KDE, HISTORY)


def _forest(features: Floats, labels: Bools, seed: int) -> Scorer:
    forest = chart.grow_forest(features, labels, seed)
    return lambda rows: forest.predict_proba(rows)[:, 1]


def _on_logarithm(features: Floats, labels: Bools, seed: int) -> Scorer:
    score = LEARNERS["logistic"](np.log(features + 1e-3), labels, seed)
    return lambda rows: score(np.log(rows + 1e-3))


@dataclass(frozen=True)
class Method:
    """`positives` bounds the training rows, for learners whose cost grows with their square."""

    name: str
    table: str
    learner: Learner
    kinds: tuple[str, ...] = _ALL
    balanced: bool = True
    positives: int = chart.POSITIVES


METHODS = (
    Method("CHART", "both", _forest),
    Method("Naive Bayes", "classifiers", LEARNERS["naive-bayes"]),
    Method("SVM", "classifiers", partial(fit_svm, positive_weight=1), positives=400),
    Method("Logistic regression", "classifiers", LEARNERS["logistic"]),
    Method("Linear regression", "classifiers", LEARNERS["linear"]),
    Method("k nearest neighbours", "classifiers", LEARNERS["neighbours"], positives=1500),
    Method("No ADASYN", "ablation", _forest, balanced=False),
    Method("No engineered features", "ablation", _forest, (RAW, KDE)),
    Method("KDE alone, balanced", "ablation", _on_logarithm, (KDE,)),
    Method("KDE alone, unbalanced", "ablation", _on_logarithm, (KDE,), balanced=False),
    Method("Forest alone", "ablation", _forest, (RAW,), balanced=False),
    Method("Space-time KDE", "ablation", _on_logarithm, (STKDE,), balanced=False),
)
UnitScorer = Callable[[UnitSample], Floats]


def _train(method: Method, units: Units, training: UnitSample, seed: int) -> UnitScorer:
    used = np.isin([kind for _, kind in units.columns], method.kinds)
    rows = training.thinned(
        method.positives, method.positives * chart.NEGATIVES // chart.POSITIVES, seed
    )
    features, labels = rows.features[:, used], rows.label
    score = fit(
        method.learner,
        *(adasyn(features, labels, seed) if method.balanced else (features, labels)),
        seed,
    )
    return lambda sample: score(sample.features[:, used])


def _train_auto(units: Units, training: UnitSample) -> UnitScorer:
    """The mixture of `auto` on these cells, times the city's rate for each weekday and band."""
    used = np.array([kind == HISTORY for _, kind in units.columns])

    def slot(sample: UnitSample) -> Ints:
        return sample.day % 7 * units.bands + sample.band

    events, seen = (
        np.bincount(slot(training), w, 7 * units.bands)
        for w in (training.weight * training.label, training.weight)
    )
    rate = (events + 1) / (seen + seen.sum() / events.sum())
    signals = training.features[:, used] * rate[slot(training), None]
    weights = fit_mixture(
        signals[training.label],
        training.weight[training.label],
        training.weight @ signals,
        np.full(used.sum(), 1e-6),
    )
    return lambda sample: sample.features[:, used] @ weights * rate[slot(sample)]


def splits_of(sample: UnitSample, seed: int) -> dict[str, Fold]:
    return {
        "random": random_split(len(sample), train_share=TRAIN_SHARE, seed=seed),
        "time": time_split(sample.day, train_share=TRAIN_SHARE),
    }


def compare_methods(past: Past, task: Task, top_share: float) -> pl.DataFrame:
    """A row for each split and method. Each threshold gives the best F1 on unseen training rows."""
    chart.require_days(past)
    origins, days = training_origins(past, 7, most=MOST_WEEKS)
    too_few = TooLittleDataError(
        "Too little data: the study needs several weeks of records, and some hundreds of incidents."
    )
    if len(origins) < 4:
        raise too_few
    units = Units.choose(past.history, task.scale, task.covariates)
    sample = sample_units(
        units, past, origins, days, positives=POSITIVES, negatives=NEGATIVES, seed=task.seed
    )
    parts = {}
    for name, split in splits_of(sample, task.seed).items():
        inner = splits_of(sample.take(split.train), task.seed + 1)[name]
        parts[name] = [
            sample.take(rows)
            for rows in (split.train[inner.train], split.train[inner.test], split.test)
        ]
        if min(part.label.sum() for part in parts[name]) < 10:
            raise too_few

    def test(job: tuple[str, Method | str]) -> dict[str, object]:
        split, method = job
        training, tuning, testing = parts[split]
        scores: Floats
        if method == "Always no":
            scores, threshold = np.zeros(len(testing)), np.inf
        else:
            score = (
                _train_auto(units, training)
                if isinstance(method, str)
                else _train(method, units, training, task.seed)
            )
            scores = score(testing)
            threshold = best_f1_threshold(tuning.label, score(tuning), tuning.weight)
        name, table = (method, "both") if isinstance(method, str) else (method.name, method.table)
        measures = classification_scores(
            testing.label, scores, testing.weight, threshold=threshold, top_share=top_share
        )
        return {"split": split, "method": name, "table": table, **measures}

    methods: list[Method | str] = [*METHODS, "auto", "Always no"]
    return pl.DataFrame(in_parallel(test, list(product(parts, methods)), "Comparing methods"))


def compare_clusters(past: Past, task: Task) -> tuple[pl.DataFrame, dict[str, float]]:
    """How the coming hot spots of CHART, `auto` and KDE cluster; and CHART's top features."""
    counts, model = PastCounts(alignment="grid"), chart.fit_chart(past, task)
    usual = choose_places(counts, past, task)
    rivals: dict[str, FittedModel] = {
        "CHART": model,
        "auto": fit_sites(past, task),
        "Last year's KDE": Density(task, task.scale, alignment="grid"),
        "Last year's counts": PastCounts(YEAR, "grid"),
    }
    rows = []
    for name, each in rivals.items():
        boxes = choose_places(each, past, task)
        clusters, silhouette = cluster_boxes(boxes)
        match = float(np.mean(usual.locate(boxes.x, boxes.y) >= 0))
        rows.append(
            {
                "method": name,
                "boxes": len(boxes),
                "clusters": clusters,
                "silhouette": silhouette,
                "match_with_past": match,
            }
        )
    return pl.DataFrame(rows).fill_nan(None), model.describe()


def cluster_boxes(boxes: Places) -> tuple[int, float]:
    """The number and silhouette of the clusters: boxes with less than a box between them."""
    centres = np.column_stack([boxes.x, boxes.y])
    count, cluster = connected_components(
        cdist(centres, centres) < 1.99 * boxes.side, directed=False
    )
    return count, float(silhouette_score(centres, cluster)) if 1 < count < len(boxes) else np.nan
