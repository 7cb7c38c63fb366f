"""Shares of events over places, as the exponential of a weighted sum of features."""

import numpy as np
from scipy.special import softmax

from crimescape.arrays import Floats

_ROUNDS = 25
_MOST_PLACES = 8000  # a sample of this many stands for the rest


def fit_log_linear(
    features: Floats, counts: Floats, penalty: float, centre: Floats | None = None
) -> Floats:
    """Coefficients by Newton's method, with a ridge penalty on their distance from `centre`."""
    centre = np.zeros(features.shape[1]) if centre is None else centre
    # Places with events are rare and extreme, so all of them stay in the sample.
    empty, busy = np.flatnonzero(counts == 0), np.flatnonzero(counts)
    parts = [rows[:: len(rows) // _MOST_PLACES + 1] for rows in (empty, busy)]
    sampled = np.array([len(part) for part in parts])
    stands_for = np.repeat(np.array([len(empty), len(busy)]) / sampled.clip(min=1), sampled)
    sample = features[np.concatenate(parts)].astype(float)
    seen, total = counts[busy] @ features[busy], counts.sum()
    coefficients = centre.copy()
    for _ in range(_ROUNDS):
        share = softmax(sample @ coefficients + np.log(stands_for))
        mean = share @ sample
        covariance = (sample.T * share) @ sample - np.outer(mean, mean)
        curvature = total * covariance + penalty * np.eye(len(mean))
        step = np.linalg.solve(curvature, seen - total * mean - penalty * (coefficients - centre))
        size = np.ptp(sample @ step)
        coefficients += step / max(1, size / 4)
        if size < 0.01:
            break
    return coefficients
