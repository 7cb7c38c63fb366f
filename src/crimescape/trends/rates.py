"""Forecast rates, which are counts over an exposure, as a learnt blend of fading averages."""

from dataclasses import dataclass

import numpy as np

from crimescape.arrays import Floats
from crimescape.learning.fading import faded_means, faded_sums, ratio
from crimescape.learning.shrinkage import HUBER, huber_weights

# Steps ahead that get weights of their own; those between them are interpolated.
STEPS = (1, 2, 3, 4, 6, 9, 13, 26, 52)
_HALF_LIVES = (0, 1, 2, 4, 8, 16, 32, 64, 128)  # weeks
_BASE_HALF_LIFE = 16  # weeks; the average that the others correct
_MONTHS_PER_WEEK = 0.35  # more than a quarter, since a month's count is less noisy
_FAST = 4  # this many of the averages count for more in series with large counts
_LARGE = 150  # the count a period at which they get half of that extra weight
_ADAPTING = slice(5)  # only the quick averages can follow a sudden change
_ADAPTING_YEARS = 0.5  # the half-life of the errors that they adapt to
SIGNALS = len(_HALF_LIVES) + _FAST


@dataclass(frozen=True)
class Prior:
    """The weights that hold without data, and how many periods of data they are worth."""

    fast: tuple[float, ...]
    worth: float
    worth_lately: float

    def weights(self, monthly: bool) -> Floats:
        """`STEPS` by signals. The latest counts trust less about periods further ahead."""
        weeks = (np.array(STEPS) - 1) / (_MONTHS_PER_WEEK if monthly else 1)
        return np.outer(0.5 ** (weeks / 8), [0.0] * len(_HALF_LIVES) + list(self.fast))


CITY = {
    "week": Prior((0.15, 0.25, 0.3, 0.2), 150, 50),
    "month": Prior((0.1, 0.15, 0.25, 0.25), 75, 25),
}
SHARES = Prior((0, 0.1, 0.3, 0.3), 600, 150)


@dataclass(frozen=True)
class Blend:
    """For each of the first `STEPS`: the signals' weights, and the variance beyond Poisson's."""

    weights: Floats
    excess: Floats


class Rates:
    """Series of `counts` and their `exposure`, periods by series. NaN marks a missing count."""

    def __init__(self, counts: Floats, exposure: Floats, monthly: bool, prior: Prior) -> None:
        known = np.isfinite(counts)
        self.counts, self.exposure = np.where(known, counts, 0), np.where(known, exposure, 0)
        self.prior, self.per_year = prior, 12 if monthly else 52
        self.ready = np.cumsum(known, axis=0) - known >= 2
        pace = _MONTHS_PER_WEEK if monthly else 1
        self.base = ratio(*self._sums(_BASE_HALF_LIFE * pace), otherwise=0)
        # After a gap the quick averages are stale, and this much exposure pulls them to the base.
        slack = 0.01 * np.nan_to_num(faded_means(np.where(known, exposure, np.nan), 13 * pace))
        signals = np.empty((SIGNALS, *self.base.shape))
        for signal, half_life in zip(signals, _HALF_LIVES, strict=False):
            counted, exposed = self._sums(half_life * pace)
            signal[:] = ratio(counted - self.base * exposed, exposed + slack, otherwise=0)
        size = self.base * slack * 100
        signals[-_FAST:] = signals[:_FAST] * size / (size + _LARGE)
        self.signals = signals

    def _sums(self, half_life: float) -> tuple[Floats, Floats]:
        return faded_sums(self.counts, half_life), faded_sums(self.exposure, half_life)

    def _outcomes(self, step: int) -> tuple[Floats, Floats, Floats]:
        """For each origin whose `step` is known: exposure, the base's forecast, and its error."""
        origins = max(len(self.counts) - step + 1, 0)
        exposure = self.exposure[step - 1 :] * self.ready[:origins]
        expected = self.base[:origins] * exposure
        return exposure, expected, (self.counts[step - 1 :] - expected) * (exposure > 0)

    def _rows(self, step: int, excess: float) -> tuple[Floats, Floats]:
        """Signals and errors, both in units of the noise."""
        exposure, expected, errors = self._outcomes(step)
        noise = np.sqrt(expected + 0.3 + excess * expected**2)
        return self.signals[:, : len(errors)] * (exposure / noise), errors / noise

    def fit(self, start: Floats, horizon: int) -> Blend:
        """Robust ridge regression over all the series at once, shrunk towards `start`."""
        needed = STEPS[: int(np.searchsorted(STEPS, horizon)) + 1]
        blend = Blend(start[: len(needed)].copy(), np.full(len(needed), 0.01))
        for number, step in enumerate(needed):
            _, expected, errors = self._outcomes(step)
            if not expected.any():
                continue
            beyond = (errors**2 - expected) / (expected + 1) ** 2
            blend.excess[number] = max(np.average(beyond, weights=expected), 1e-4)
            signals, target = self._rows(step, blend.excess[number])
            signals, target = signals.reshape(SIGNALS, -1), target.ravel()
            target, used = target - start[number] @ signals, expected.ravel() > 0
            trust: Floats = used * 1.0
            # Forecasts of several steps overlap, so each tells less.
            penalty = self.prior.worth * np.sqrt(step) * np.eye(SIGNALS)
            for _ in range(3):
                weighted = signals * trust
                change = np.linalg.solve(weighted @ signals.T + penalty, weighted @ target)
                left = target - change @ signals
                trust = used * huber_weights(left, HUBER * 1.25 * np.abs(left[used]).mean() + 1e-9)
            blend.weights[number] += change
        return blend

    def forecast(self, blend: Blend, start: int, horizon: int) -> Floats:
        """Origins from `start`, by steps, by series."""
        steps, rates = STEPS[: len(blend.weights)], []
        for step, weights, excess in zip(steps, blend.weights, blend.excess, strict=True):
            adapted = np.tile(weights, (len(self.base) - start, 1))
            adapted[:, _ADAPTING] += self._correction(step, weights, excess)[start:]
            rates.append(
                self.base[start:] + np.einsum("ok,kos->os", adapted, self.signals[:, start:])
            )
        between = [np.interp(np.arange(horizon) + 1, steps, row) for row in np.eye(len(steps))]
        return np.asarray(np.einsum("kh,kos->ohs", between, rates).clip(min=0))

    def _correction(self, step: int, weights: Floats, excess: float) -> Floats:
        """At each origin, the change of weights that the latest errors call for.

        After a sudden, lasting change the errors keep one sign, and the forecast then speeds up.
        """
        signals, target = self._rows(step, excess)
        left, signals = target - np.tensordot(weights, signals, 1), signals[_ADAPTING]
        weighted, half_life = signals * huber_weights(left, HUBER), _ADAPTING_YEARS * self.per_year
        gram = faded_sums(np.einsum("its,jts->tij", weighted, signals), half_life)
        moments = faded_sums(np.einsum("its,ts->ti", weighted, left), half_life)
        penalty = self.prior.worth_lately * step * np.eye(len(signals))
        change = np.linalg.solve(gram + penalty, moments[..., None])[..., 0]
        return np.pad(change, ((len(self.base) - len(change), 0), (0, 0)))
