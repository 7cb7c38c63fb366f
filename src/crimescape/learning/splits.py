"""Ways to hold data out: at random, in spatial blocks, or by time."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from crimescape.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Fold:
    """Row numbers to fit on and to score."""

    train: Ints
    test: Ints


def _folds_from(number: Ints) -> list[Fold]:
    from sklearn.model_selection import PredefinedSplit  # slow, and `time_split` does without

    return [Fold(train, test) for train, test in PredefinedSplit(number).split()]


def random_folds(rows: int, *, folds: int = 10, seed: int, repeat: int = 0) -> list[Fold]:
    """Plain k-fold. Each `repeat` of one seed deals the rows afresh.

    scikit-learn's `KFold` would deal them otherwise, and so change every result for a given seed.
    """
    return _folds_from(np.random.default_rng([seed, repeat]).permutation(rows) % folds)


def block_folds(
    x: Floats, y: Floats, *, block: float, buffer: float = 0, folds: int = 10, seed: int
) -> list[Fold]:
    """Whole squares of side `block` go to one fold (Roberts et al. 2017).

    Rows nearer than `buffer` to a test row are left out of that fold's training.
    """
    _, square = np.unique(np.column_stack([x // block, y // block]), axis=0, return_inverse=True)
    sizes = np.bincount(square)
    fold_of, filled = np.zeros(len(sizes), int), np.zeros(folds)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    for each in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        fold_of[each] = filled.argmin()
        filled[fold_of[each]] += sizes[each]
    points = np.column_stack([x, y])

    def buffered(fold: Fold) -> Fold:
        distance, _ = cKDTree(points[fold.test]).query(points[fold.train])
        return Fold(fold.train[distance >= buffer], fold.test)

    return [buffered(fold) if buffer else fold for fold in _folds_from(fold_of[square])]


def random_split(rows: int, *, train_share: float, seed: int) -> Fold:
    return _split(np.random.default_rng(seed).permutation(rows) < train_share * rows)


def time_split(time: Ints, *, train_share: float) -> Fold:
    """Everything in the test part is strictly later than everything in the training part."""
    return _split(time < np.quantile(time, train_share, method="higher"))


def _split(is_train: Bools) -> Fold:
    return Fold(np.flatnonzero(is_train), np.flatnonzero(~is_train))


def fold_numbers(folds: list[Fold], rows: int) -> Ints:
    """The fold, from 1, in which each row is tested."""
    numbers = np.zeros(rows, int)
    for number, fold in enumerate(folds, 1):
        numbers[fold.test] = number
    return numbers
