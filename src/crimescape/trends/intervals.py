"""80% intervals from a model's own earlier errors, for each series and step."""

import numpy as np
from scipy.special import ndtri

from crimescape.arrays import Floats
from crimescape.learning.fading import faded_sums

LEVEL = 0.8
_WIDTH = ndtri((1 + LEVEL) / 2) * np.sqrt(np.pi / 2)  # in mean absolute errors, were they normal
_HALF_LIFE_YEARS = 1.0  # so that errors of every season count
_GUESS_WORTH = 3  # the number of errors that the first guess counts as
_USUAL_EXCESS = 0.005  # that guess's variance beyond Poisson's, over the squared count
_GROWTH_PER_YEAR = 2.5  # of the variance, with the lead


def _root(counts: Floats) -> Floats:
    """On Anscombe's scale the noise of small and large counts is alike."""
    return np.asarray(np.sqrt(counts + 3 / 8))


def intervals(forecasts: Floats, actuals: Floats, per_year: int) -> tuple[Floats, Floats]:
    """Low and high bounds. Every array is consecutive origins by steps by series.

    An origin uses only the errors of periods that ended before it. With few of those, it leans
    on the step before, and the first step on a guess.
    """
    centre = _root(forecasts)
    errors = np.abs(_root(actuals) - centre)
    size = np.empty_like(centre)
    guess = np.sqrt((1 + _USUAL_EXCESS * np.nan_to_num(forecasts[:, 0])) / (2 * np.pi))
    for step in range(forecasts.shape[1]):
        known = np.pad(errors[:, step], ((step, 0), (0, 0)), constant_values=np.nan)[: len(size)]
        total, number = (
            faded_sums(each, _HALF_LIFE_YEARS * per_year)[:-1]
            for each in (np.nan_to_num(known), np.isfinite(known) * 1.0)
        )
        worth = _GUESS_WORTH * np.sqrt(step + 1)
        size[:, step] = (total + worth * guess) / (number + worth)
        guess = size[:, step] * np.sqrt(1 + 1 / (step + per_year / _GROWTH_PER_YEAR))
    low, high = ((centre + sign * _WIDTH * size).clip(min=0) ** 2 - 3 / 8 for sign in (-1, 1))
    return low.clip(min=0), high
