"""Score cells with models that did not see them: by cross-validation, or from other towns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from crimescape.arrays import Floats, Ints
from crimescape.features.surroundings import Description, count_pois, describe_surroundings
from crimescape.learning.classifiers import LEARNERS, fit
from crimescape.learning.forest import Forest
from crimescape.learning.importance import Scorer, permutation_importance
from crimescape.learning.pool import in_parallel
from crimescape.learning.splits import Fold
from crimescape.risk.auto import fit_auto
from crimescape.risk.towns import Town

PAPER_MODELS = ("logistic", "svm", "tree", "forest")
MODELS = ("auto", *PAPER_MODELS)
MOST_HELPERS = 12
IMPORTANCE_ROWS = 60  # held-out cells in each fold that are shuffled for importance
_STEEPNESS = 2.5  # turns standard deviations above the hot threshold into a score from 0 to 1

# A town, its description, and the cells to learn from.
Lesson = tuple[Town, Description, Ints]


@dataclass(frozen=True)
class Recipe:
    """`auto` also learns the `helpers`: other offences, whose patterns steady the rare ones."""

    model: str
    offences: list[str]
    classes: list[str]
    streets: bool
    helpers: list[str]
    seed: int

    @classmethod
    def of(
        cls,
        model: str,
        offences: list[str],
        classes: list[str],
        teachers: Sequence[Town],
        target: Town,
        seed: int,
    ) -> "Recipe":
        shared = [
            name for name in teachers[0].counts if all(name in town.counts for town in teachers)
        ]
        helpers = [name for name in shared if name not in offences][
            : max(MOST_HELPERS - len(offences), 0)
        ]
        streets = model == "auto" and all(town.streets is not None for town in [*teachers, target])
        return cls(model, offences, classes, streets, helpers, seed)

    def describe(self, town: Town) -> Description:
        if self.model != "auto":
            return count_pois(town.cells, town.pois, self.classes)
        return describe_surroundings(
            town.cells, town.size, town.pois, self.classes, town.streets if self.streets else None
        )


@dataclass(frozen=True)
class Scored:
    """Cells by offences. `changed` is the same for a what-if, if there was one."""

    scores: Floats
    changed: Floats | None
    importance: dict[str, float]


def _learn(
    recipe: Recipe, lessons: Sequence[Lesson], explain: bool
) -> tuple[Scorer, Floats | None]:
    """A scorer of every offence; and for forests, if asked, their out-of-bag importance."""
    features = np.vstack([described.values[rows] for _, described, rows in lessons])
    if recipe.model == "auto":
        names = recipe.offences + recipe.helpers
        targets = np.vstack(
            [
                np.column_stack([_above_threshold(town, name, rows) for name in names])
                for town, _, rows in lessons
            ]
        )
        predict = fit_auto(features, targets, np.array(lessons[0][1].summary), recipe.seed)
        return lambda rows: expit(_STEEPNESS * predict(rows)[:, : len(recipe.offences)]), None
    scorers, importances = [], []
    for name in recipe.offences:
        labels = np.concatenate([town.hot(name)[rows] for town, _, rows in lessons])
        scorers.append(scorer := fit(LEARNERS[recipe.model], features, labels, recipe.seed))
        if explain and isinstance(scorer, Forest):
            importances.append(scorer.mean_decrease_accuracy(features, labels, recipe.seed))
    importance = np.mean(importances, axis=0) if importances else None
    return lambda rows: np.column_stack([score(rows) for score in scorers]), importance


def _above_threshold(town: Town, offence: str, rows: Ints) -> Floats:
    """Log counts on a scale that towns share: zero parts hot from cold, and the spread is one."""
    logs = np.log1p(town.counts[offence][rows])
    return np.asarray(
        (logs - np.log1p(np.floor(town.threshold(offence)) + 0.5)) / max(logs.std(), 0.1)
    )


def _score(
    recipe: Recipe,
    lessons: Sequence[Lesson],
    target: Lesson,
    changed: Description | None,
    explain: bool,
) -> tuple[Floats, Floats | None, Floats]:
    town, described, rows = target
    score, importance = _learn(recipe, lessons, explain)
    groups = list(described.groups().values())
    if importance is None and explain and all(name in town.counts for name in recipe.offences):
        some = np.random.default_rng(recipe.seed).permutation(rows)[
            : IMPORTANCE_ROWS * (1 if lessons[0][0] is town else 10)
        ]
        truth = np.column_stack([town.hot(name)[some] for name in recipe.offences]).astype(float)
        importance = permutation_importance(
            score, described.values[some], truth, groups=groups, seed=recipe.seed
        )
    after = score(changed.values[rows]) if changed else None
    return (
        score(described.values[rows]),
        after,
        np.zeros(len(groups)) if importance is None else importance,
    )


def cross_validate(
    recipe: Recipe,
    town: Town,
    folds: Sequence[Fold],
    *,
    what_if: Town | None = None,
    explain: bool = True,
) -> Scored:
    described, changed = recipe.describe(town), recipe.describe(what_if) if what_if else None
    parts = in_parallel(
        lambda fold: _score(
            recipe, [(town, described, fold.train)], (town, described, fold.test), changed, explain
        ),
        folds,
        "Scoring folds",
    )
    scores, after, importance = zip(*parts, strict=True)
    order = np.argsort(np.concatenate([fold.test for fold in folds]))
    averaged = dict(zip(described.groups(), np.mean(importance, axis=0).tolist(), strict=True))
    return Scored(np.vstack(scores)[order], np.vstack(after)[order] if what_if else None, averaged)


def transfer(
    recipe: Recipe,
    teachers: Sequence[Town],
    town: Town,
    *,
    what_if: Town | None = None,
    explain: bool = True,
) -> Scored:
    *lessons, target = [
        (each, recipe.describe(each), np.arange(len(each.cells))) for each in [*teachers, town]
    ]
    scores, after, importance = _score(
        recipe, lessons, target, recipe.describe(what_if) if what_if else None, explain
    )
    return Scored(scores, after, dict(zip(target[1].groups(), importance.tolist(), strict=True)))
