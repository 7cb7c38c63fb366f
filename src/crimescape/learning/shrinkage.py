"""Linear regression that finds how far to trust each group of its columns (MacKay 1992)."""

import numpy as np

from crimescape.arrays import Floats, Ints

_ROUNDS = 5
_GROUP_TRUST, _COLUMN_TRUST = 4, 2  # how many fitted weights a first guess at a spread is worth
HUBER = 2.0  # standard deviations beyond which an error counts as an outlier


def huber_weights(errors: Floats, limit: float) -> Floats:
    """Under these weights, errors beyond `limit` pull no harder than those at it."""
    return np.asarray(np.minimum(1, limit / np.maximum(np.abs(errors), 1e-12)))


def shrunk_weights(
    columns: Floats, target: Floats, groups: Ints, spreads: Floats, least_noise: float
) -> Floats:
    """Weights with a heavy-tailed prior around zero, so a few of a group may be large.

    `spreads` has a first guess at the size of the weights in each group. The noise's variance is
    taken to be at least `least_noise`. A second pass gives outlying rows less say.
    """
    first = _by_evidence(columns, target, groups, spreads**2, least_noise)
    errors = target - columns @ first
    usual = max(1.48 * float(np.median(np.abs(errors))), least_noise**0.5)
    scale = np.sqrt(huber_weights(errors, HUBER * usual))
    return _by_evidence(columns * scale[:, None], target * scale, groups, spreads**2, least_noise)


def _by_evidence(
    columns: Floats, target: Floats, groups: Ints, guess: Floats, least_noise: float
) -> Floats:
    gram, moments = columns.T @ columns, columns.T @ target
    shared, own, noise = guess, np.ones(len(groups)), float(np.mean(target**2))
    for _ in range(_ROUNDS):
        noise, prior = max(noise, least_noise), shared[groups] * own
        posterior = np.linalg.inv(gram / noise + np.diag(1 / prior))
        weights = posterior @ moments / noise
        settled = 1 - np.diag(posterior) / prior  # how much of each weight the data decide
        noise = np.sum((target - columns @ weights) ** 2) / max(len(target) - settled.sum(), 1)
        shared = (np.bincount(groups, weights**2 / own) + _GROUP_TRUST * guess) / (
            np.bincount(groups, settled) + _GROUP_TRUST
        )
        own = (weights**2 / shared[groups] + _COLUMN_TRUST) / (settled + _COLUMN_TRUST)
    return np.asarray(weights)
