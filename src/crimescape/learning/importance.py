"""Permutation importance: how much worse a model does when a feature is shuffled."""

from collections.abc import Callable, Sequence

import numpy as np

from crimescape.arrays import Floats, Ints

Scorer = Callable[[Floats], Floats]


def shuffled_rows(
    features: Floats, groups: Sequence[Sequence[int]], random: np.random.Generator
) -> tuple[Floats, Ints, Ints]:
    """Copies of rows with one group of columns shuffled, and each copy's row and group.

    Rows that a shuffle leaves as they were are skipped; with sparse counts that is most of them.
    """
    copies, rows = [], []
    for columns in groups:
        donated = features[:, columns][random.permutation(len(features))]
        changed = np.flatnonzero((donated != features[:, columns]).any(axis=1))
        copy = features[changed]
        copy[:, columns] = donated[changed]
        copies.append(copy)
        rows.append(changed)
    group = np.repeat(np.arange(len(groups)), list(map(len, rows)))
    return np.vstack(copies), np.concatenate(rows), group


def permutation_importance(
    score: Scorer,
    features: Floats,
    truth: Floats,
    *,
    groups: Sequence[Sequence[int]] | None = None,
    seed: int,
) -> Floats:
    """The rise in mean squared error on held-out rows, for each column or group of columns."""
    groups = groups or [[column] for column in range(features.shape[1])]
    copies, row, group = shuffled_rows(features, groups, np.random.default_rng(seed))
    errors = (score(np.vstack([features, copies])) - np.concatenate([truth, truth[row]])) ** 2
    errors = errors.reshape(len(errors), -1).mean(axis=1)
    return np.bincount(group, errors[len(features) :] - errors[row], len(groups)) / len(features)
