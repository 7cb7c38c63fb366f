"""The learner behind `auto`: three different models, whose mean is steadier than any one."""

import numpy as np
from scipy.special import expit
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from crimescape.arrays import Bools, Floats
from crimescape.learning.importance import Scorer

TREES = 100
FARTHEST = 4.0  # standard deviations; a rare class can otherwise outweigh all the rest
MOST_FOR_KERNEL = 3000  # rows; its cost grows with their square


def fit_auto(features: Floats, labels: Bools, seed: int) -> Scorer:
    """Both labels weigh the same, so that scores from folds with different mixes compare."""
    scaler = StandardScaler().fit(features)

    def scaled(rows: Floats) -> Floats:
        return np.asarray(scaler.transform(rows).clip(-FARTHEST, FARTHEST))

    inputs, weight = scaled(features), compute_sample_weight("balanced", labels)
    line = LogisticRegression(C=0.03, max_iter=300).fit(inputs, labels, weight)
    trees = ExtraTreesRegressor(TREES, max_features=0.2, min_samples_leaf=2, random_state=seed)
    trees.fit(inputs, labels, weight)
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    some = np.concatenate(
        [shuffled[labels[shuffled] == side][: MOST_FOR_KERNEL // 2] for side in (0, 1)]
    )
    curve = SVC(gamma=0.7 / inputs.shape[1], class_weight="balanced").fit(
        inputs[some], labels[some]
    )

    def score(rows: Floats) -> Floats:
        rows = scaled(rows)
        smooth = line.predict_proba(rows)[:, 1] + expit(2 * curve.decision_function(rows))
        return np.asarray((smooth + trees.predict(rows)) / 3)

    return score
