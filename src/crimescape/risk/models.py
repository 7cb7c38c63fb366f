"""The risk models: what each sees of a town, and how it is fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from crimescape.arrays import Floats, Ints
from crimescape.features.surroundings import Description, count_pois, describe_surroundings
from crimescape.learning.classifiers import LEARNERS, Learner, fit
from crimescape.learning.forest import Forest
from crimescape.learning.importance import Scorer
from crimescape.risk.auto import fit_auto
from crimescape.risk.options import PAPER_MODELS
from crimescape.risk.towns import Town

MOST_TARGETS = 12  # offences that `auto` learns at once, which bounds its time
_STEEPNESS = 2.5  # turns standard deviations above the hot threshold into a score from 0 to 1


class CellSample(NamedTuple):
    """Some `rows` of a town's cells, with the features of all of them."""

    town: Town
    described: Description
    rows: Ints


@dataclass(frozen=True)
class RiskTask:
    """`auto` also learns the `auxiliary` offences, whose patterns steady the rare ones."""

    model: str
    offences: list[str]
    classes: list[str]
    streets: bool
    auxiliary: list[str]
    seed: int

    @classmethod
    def of(
        cls,
        model: str,
        offences: list[str],
        classes: list[str],
        training: Sequence[Town],
        target: Town,
        seed: int,
    ) -> "RiskTask":
        shared = [
            name for name in training[0].counts if all(name in town.counts for town in training)
        ]
        room = max(MOST_TARGETS - len(offences), 0)
        auxiliary = [name for name in shared if name not in offences][:room]
        has_streets = all(town.streets is not None for town in [*training, target])
        streets = has_streets and MODELS[model].sees_surroundings
        return cls(model, offences, classes, streets, auxiliary, seed)

    def describe(self, town: Town) -> Description:
        if not MODELS[self.model].sees_surroundings:
            return count_pois(town.cells, town.pois, self.classes)
        return describe_surroundings(
            town.cells, town.size, town.pois, self.classes, town.streets if self.streets else None
        )

    def fit(self, samples: Sequence[CellSample], explain: bool) -> tuple[Scorer, Floats | None]:
        """A scorer of every offence; and for forests, if asked, their out-of-bag importance."""
        features = np.vstack([described.values[rows] for _, described, rows in samples])
        return MODELS[self.model].fit(self, samples, features, explain)


@dataclass(frozen=True)
class RiskModel:
    """Without `sees_surroundings`, its features are the points of interest in the cell itself."""

    fit: Callable[[RiskTask, Sequence[CellSample], Floats, bool], tuple[Scorer, Floats | None]]
    sees_surroundings: bool = False


def _fit_regression(
    task: RiskTask, samples: Sequence[CellSample], features: Floats, _explain: bool
) -> tuple[Scorer, None]:
    names = task.offences + task.auxiliary
    targets = np.vstack(
        [
            np.column_stack([_above_threshold(town, name, rows) for name in names])
            for town, _, rows in samples
        ]
    )
    predict = fit_auto(features, targets, np.array(samples[0].described.summary), task.seed)
    return lambda rows: expit(_STEEPNESS * predict(rows)[:, : len(task.offences)]), None


def _above_threshold(town: Town, offence: str, rows: Ints) -> Floats:
    """Log counts on a scale that towns share: zero parts hot from cold, and the spread is one."""
    logs = np.log1p(town.counts[offence][rows])
    return np.asarray(
        (logs - np.log1p(np.floor(town.threshold(offence)) + 0.5)) / max(logs.std(), 0.1)
    )


def _fit_classifiers(
    learner: Learner, task: RiskTask, samples: Sequence[CellSample], features: Floats, explain: bool
) -> tuple[Scorer, Floats | None]:
    scorers, importances = [], []
    for name in task.offences:
        labels = np.concatenate([town.hot(name)[rows] for town, _, rows in samples])
        scorers.append(scorer := fit(learner, features, labels, task.seed))
        if explain and isinstance(scorer, Forest):
            importances.append(scorer.mean_decrease_accuracy(features, labels, task.seed))
    importance = np.mean(importances, axis=0) if importances else None
    return lambda rows: np.column_stack([score(rows) for score in scorers]), importance


MODELS = {
    "auto": RiskModel(_fit_regression, sees_surroundings=True),
    **{name: RiskModel(partial(_fit_classifiers, LEARNERS[name])) for name in PAPER_MODELS},
}
