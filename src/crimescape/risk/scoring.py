"""Score cells with models that did not see them: by cross-validation, or from other towns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crimescape.arrays import Floats
from crimescape.features.surroundings import Description
from crimescape.learning.importance import permutation_importance
from crimescape.learning.pool import in_parallel
from crimescape.learning.splits import Fold
from crimescape.risk.models import CellSample, RiskTask
from crimescape.risk.towns import Town

IMPORTANCE_ROWS = 60  # held-out cells in each fold that are shuffled for importance


@dataclass(frozen=True)
class Scored:
    """Cells by offences. `changed` is the same for a what-if, if there was one."""

    scores: Floats
    changed: Floats | None
    importance: dict[str, float]


def _score(
    task: RiskTask,
    samples: Sequence[CellSample],
    target: CellSample,
    changed: Description | None,
    explain: bool,
) -> tuple[Floats, Floats | None, Floats]:
    town, described, rows = target
    score, importance = task.fit(samples, explain)
    groups = list(described.groups().values())
    if importance is None and explain and all(name in town.counts for name in task.offences):
        most = IMPORTANCE_ROWS * (1 if samples[0].town is town else 10)
        some = np.random.default_rng(task.seed).permutation(rows)[:most]
        truth = np.column_stack([town.hot(name)[some] for name in task.offences]).astype(float)
        importance = permutation_importance(
            score, described.values[some], truth, groups=groups, seed=task.seed
        )
    after = score(changed.values[rows]) if changed else None
    importance = np.zeros(len(groups)) if importance is None else importance
    return score(described.values[rows]), after, importance


def cross_validate(
    task: RiskTask,
    town: Town,
    folds: Sequence[Fold],
    *,
    what_if: Town | None = None,
    explain: bool = True,
) -> Scored:
    described, changed = task.describe(town), task.describe(what_if) if what_if else None

    def score(fold: Fold) -> tuple[Floats, Floats | None, Floats]:
        train, test = (CellSample(town, described, rows) for rows in (fold.train, fold.test))
        return _score(task, [train], test, changed, explain)

    parts = in_parallel(score, folds, "Scoring folds")
    scores, after, importance = zip(*parts, strict=True)
    order = np.argsort(np.concatenate([fold.test for fold in folds]))
    averaged = dict(zip(described.groups(), np.mean(importance, axis=0).tolist(), strict=True))
    return Scored(np.vstack(scores)[order], np.vstack(after)[order] if what_if else None, averaged)


def transfer(
    task: RiskTask,
    training: Sequence[Town],
    town: Town,
    *,
    what_if: Town | None = None,
    explain: bool = True,
) -> Scored:
    *samples, target = [
        CellSample(each, task.describe(each), np.arange(len(each.cells)))
        for each in [*training, town]
    ]
    scores, after, importance = _score(
        task, samples, target, task.describe(what_if) if what_if else None, explain
    )
    return Scored(
        scores, after, dict(zip(target.described.groups(), importance.tolist(), strict=True))
    )
