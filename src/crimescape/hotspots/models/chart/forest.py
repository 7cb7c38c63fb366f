"""CHART (Ahmad et al. 2024): ADASYN, kernel density and a random forest, recalibrated."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from crimescape.arrays import Bools, Floats
from crimescape.errors import InputError, TooLittleDataError
from crimescape.features.signals import SiteGroups
from crimescape.features.units import STKDE, Units
from crimescape.hotspots.models.chart.unit_sample import UnitSample, sample_units
from crimescape.hotspots.report.study import features_section
from crimescape.hotspots.task import FittedModel, Intensity, Past, Task, training_origins
from crimescape.learning.balancing import adasyn, recalibration
from crimescape.learning.splits import time_split
from crimescape.places.kinds import Points
from crimescape.reporting.page import Section

TREES = 60  # few, as a backtest grows a forest for every quarter
POSITIVES, NEGATIVES = 5000, 25_000  # the most training units of each class, which bounds the time
CONTENDERS_PER_BOX = 8  # cells fitted and scored, for each box wanted
TOP_FEATURES = 10  # as the paper lists


def grow_forest(features: Floats, labels: Bools, seed: int) -> Any:
    """Leaves are large, because a single unit's label is almost pure chance."""
    leaf = int(np.clip(len(labels) // 400, 3, 60))
    forest = RandomForestClassifier(
        TREES, min_samples_leaf=leaf, max_samples=0.35, random_state=seed
    )
    return forest.fit(features, labels)


@dataclass(frozen=True)
class Chart(FittedModel):
    units: Units
    used: Bools
    forest: Any
    calibrated: Callable[[Floats], Floats]
    task: Task
    alignment = "grid"

    def chances(self, features: Floats) -> Floats:
        return self.calibrated(self.forest.predict_proba(features[:, self.used])[:, 1])

    def predict(self, past: Past) -> Intensity:
        history, units = past.history, self.units
        cells = SiteGroups.cells(history, self.task.scale)
        snapshot = next(units.snapshots(history, cells, [past.origin]))
        zone = history.site_zone.codes[np.unique(cells.of_site, return_index=True)[1]]
        top = snapshot.contenders(_contenders(self.task))
        days = past.origin + np.arange(min(self.task.horizon.days, 7))
        cell, day, band = (
            each.ravel() for each in np.meshgrid(top, days, np.arange(units.bands), indexing="ij")
        )
        rate = (
            -np.log1p(-self.chances(units.describe(snapshot, cell, day, band)))
            .reshape(len(top), -1)
            .sum(axis=1)
        )
        share = rate / rate.sum() * snapshot.promise[top].sum()
        return Intensity(Points(cells.x[top], cells.y[top], share, zone[top]))

    def describe(self) -> dict[str, float]:
        """The top features by their importance, averaged over the trees."""
        names = [
            name for (name, _), used in zip(self.units.columns, self.used, strict=True) if used
        ]
        top = np.argsort(-self.forest.feature_importances_)[:TOP_FEATURES]
        return {names[i]: round(float(self.forest.feature_importances_[i]), 4) for i in top}

    def sections(self, task: Task) -> list[Section]:
        return [features_section(self.describe())]


def _contenders(task: Task) -> int | None:
    """The forest learns and scores only the cells that could be chosen, where it must be right."""
    return None if task.per_zone else max(CONTENDERS_PER_BOX * task.budget, 200)


def require_days(past: Past) -> None:
    if not past.coverage.resolution.has_days:
        raise InputError(
            f"CHART works day by day, and the records have {past.coverage.resolution}s only. Use "
            "--model auto."
        )


def train_chart(units: Units, sample: UnitSample, task: Task) -> Chart:
    """The latest fifth of the units, all of them real, is kept back for recalibration."""
    split = time_split(sample.day, train_share=0.8)
    training, held_out = sample.take(split.train), sample.take(split.test)
    if min(training.label.sum(), (~training.label).sum()) < 5:
        raise TooLittleDataError(
            "Too little data: CHART needs several weeks with incidents to learn from. Use "
            "--model auto."
        )
    used = np.array([kind != STKDE for _, kind in units.columns])
    forest = grow_forest(*adasyn(training.features[:, used], training.label, task.seed), task.seed)
    scores = forest.predict_proba(held_out.features[:, used])[:, 1]
    return Chart(units, used, forest, recalibration(scores, held_out.label, held_out.weight), task)


def fit_chart(past: Past, task: Task) -> Chart:
    require_days(past)
    origins, days = training_origins(past, 7)
    if not origins:
        raise TooLittleDataError(
            "Too little data: CHART needs several weeks of records. Use --model auto."
        )
    units = Units.choose(past.history, task.scale, task.covariates)
    sample = sample_units(
        units,
        past,
        origins,
        days,
        positives=POSITIVES,
        negatives=NEGATIVES,
        seed=task.seed,
        contenders=_contenders(task),
    )
    return train_chart(units, sample, task)
