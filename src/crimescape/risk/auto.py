"""The default risk model: one regression on the log counts of all offences at once."""

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from crimescape.arrays import Bools, Floats
from crimescape.learning.importance import Scorer

TREES = 100  # the kernel smooths what more trees would
SUMMARY_WEIGHT = 3  # a few summaries would otherwise drown among hundreds of single classes
MOST_ROWS_PER_TREE = 3000  # bounds the time in a large city
LANDMARKS = 600  # cells that stand for all in the kernel, which is then linear in the cells


def fit_auto(features: Floats, targets: Floats, summary: Bools, seed: int) -> Scorer:
    """The mean of extremely randomised trees and a kernel ridge regression.

    The trees find the one class that matters to an offence, and the kernel is smooth where cells
    are few. Neither extrapolates, which is what ruins a linear model in another town.
    """
    repeats = np.where(summary, SUMMARY_WEIGHT, 1)
    is_large = len(features) > 2 * MOST_ROWS_PER_TREE
    subsample = {"bootstrap": True, "max_samples": MOST_ROWS_PER_TREE} if is_large else {}
    trees = ExtraTreesRegressor(
        TREES, min_samples_leaf=3, max_features=0.15, random_state=seed, **subsample
    )
    trees.fit(features.repeat(repeats, axis=1), targets[:, 0] if targets.shape[1] == 1 else targets)
    # The added spread keeps a class that is nearly absent from counting as much as a common one.
    scale = np.sqrt(repeats) / (features.std(axis=0) + 0.3)
    gamma = 0.5 / max(float((features * scale).var(axis=0).sum()), 1e-9)
    landmarks = Nystroem(gamma=gamma, n_components=min(LANDMARKS, len(features)), random_state=seed)
    kernel = make_pipeline(landmarks, Ridge(alpha=1.0)).fit(features * scale, targets)

    def predict(rows: Floats) -> Floats:
        both = trees.predict(rows.repeat(repeats, axis=1)), kernel.predict(rows * scale)
        return np.asarray(sum(each.reshape(len(rows), -1) for each in both) / 2)

    return predict
