"""Oversample a rare class, and turn the scores of the resulting model back into probabilities."""

from collections.abc import Callable

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from crimescape.arrays import Bools, Floats
from crimescape.learning.roc import has_both

NEIGHBOURS = 5


def adasyn(features: Floats, labels: Bools, seed: int) -> tuple[Floats, Bools]:
    """The rows, then synthetic positives up to parity (He et al. 2008). For training rows only."""
    from imblearn.over_sampling import ADASYN, SMOTE

    if not NEIGHBOURS < labels.sum() < (~labels).sum():
        return features, labels
    scale = features.std(axis=0) + 1e-9
    try:
        scaled, grown = ADASYN(n_neighbors=NEIGHBOURS, random_state=seed).fit_resample(
            features / scale, labels
        )
    except (RuntimeError, ValueError):
        # No positive has a negative among its neighbours, so none is harder than another.
        scaled, grown = SMOTE(k_neighbors=NEIGHBOURS, random_state=seed).fit_resample(
            features / scale, labels
        )
    return np.vstack([features, scaled[len(features) :] * scale]), grown


def recalibration(scores: Floats, labels: Bools, weight: Floats) -> Callable[[Floats], Floats]:
    """Platt scaling, from held-out real rows. `weight` is how many rows each stands for."""

    def odds(values: Floats) -> Floats:
        return np.asarray(logit(values.clip(1e-4, 1 - 1e-4)))[:, None]

    rate = float(np.average(labels, weights=weight)) if len(labels) else 0.5
    if has_both(labels):
        model = LogisticRegression(C=100).fit(
            odds(scores), labels, weight / weight.mean() / max(rate, 1e-3) ** 0.5
        )
        if model.coef_[0, 0] > 0:
            return lambda values: model.predict_proba(odds(values))[:, 1]
    # Too few rows to tell: keep the order, and match the overall rate.
    mean = max(float(np.average(scores, weights=weight)), 1e-9) if len(labels) else 0.5
    return lambda values: (values * max(rate, 1e-6) / mean).clip(max=0.99)
