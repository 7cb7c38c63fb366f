"""What count to expect of each series: a fading mean of its own past, times a shared season."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from crimescape.arrays import Floats, Ints

HALF_LIVES = (28, 63, 140, 365, np.inf)  # days
FEWEST_BLOCKS = 4
_SIZES = (0.3, 1.5, 8, 40, 200)  # mean counts that part series into classes of like size
_PRIOR = 0.5  # Jeffreys' imagined incidents, so that an empty past does not rule out a first one


def size_classes(counts: Floats, exposure: Floats) -> list[Ints]:
    """The rows of series of like size, which share what is estimated about them."""
    size = np.digitize(counts.sum(axis=1) / (exposure > 0).sum(axis=1).clip(min=1), _SIZES)
    return [np.flatnonzero(size == each) for each in np.unique(size)]


def season_of(counts: Floats, exposure: Floats, years: Floats, known: int) -> Floats:
    """Series by blocks: a factor near 1, learnt from the first `known` blocks.

    `years` dates each block. Yearly harmonics are fitted beside a slow trend, and shrunk towards
    nothing as far as noise could explain them (James and Stein).
    """
    used = np.flatnonzero(exposure[:, :known].min(axis=0) > 0)
    factor = np.ones(counts.shape)
    if len(used) < 15 or np.ptp(years[used]) < 1.1:
        return factor
    angles = 2 * np.pi * years[:, None] * np.arange(1, 4 if len(used) > 40 else 3)
    waves = np.hstack([np.sin(angles), np.cos(angles)])
    knots = np.linspace(years[used[0]], years[used[-1]], int(np.ptp(years[used]) / 1.5) + 2)
    trend = np.column_stack([np.interp(years[used], knots, hat) for hat in np.eye(len(knots))])
    usual = (
        exposure[:, used] * (counts[:, used].sum(axis=1) / exposure[:, used].sum(axis=1))[:, None]
    )
    # Near the logarithm for large counts, and steady for those that are mostly zero.
    ratio = np.log((counts[:, used] + 3) / (usual + 3)) * (usual + 3) / (usual + 0.1)

    def fit(design: Floats) -> tuple[Floats, Floats]:
        weights = np.linalg.lstsq(design, ratio.T, rcond=None)[0]
        return weights, ((ratio.T - design @ weights) ** 2).sum(axis=0)

    (_, without), (weights, left) = fit(trend), fit(np.hstack([waves[used], trend]))
    terms = waves.shape[1]
    noise = terms * left / max(len(used) - terms - len(knots), 1)
    shrinkage = (1 - 2 * noise / (without - left + 1e-12)).clip(min=0)
    return np.asarray(np.exp((waves @ (weights[:terms] * shrinkage)).T.clip(-1.5, 1.5)))


@dataclass(frozen=True)
class Levels:
    """Series by block edges: the rate for a unit of exposure, from the blocks before each edge.

    `evidence` is the exposure of a plain mean that would be as precise. It is zero until there are
    enough blocks.
    """

    rate: Floats
    evidence: Floats

    @classmethod
    def fit(cls, counts: Floats, exposure: Floats, block_days: float, known: int) -> "Levels":
        """Each size of series gets the memory that best foresaw its first `known` blocks."""
        rate, evidence = np.zeros((2, len(counts), counts.shape[1] + 1))
        for rows in size_classes(counts, exposure):
            own, seen = counts[rows] * (exposure[rows] > 0), exposure[rows]
            tried = (_fade(own, seen, 0.5 ** (block_days / days)) for days in HALF_LIVES[::-1])
            best = max(tried, key=lambda levels: levels.likelihood(own[:, :known], seen[:, :known]))
            rate[rows], evidence[rows] = best.rate, best.evidence
        return cls(rate, evidence)

    def likelihood(self, counts: Floats, exposure: Floats) -> float:
        blocks = slice(counts.shape[1])
        expected = self.rate[:, blocks] * exposure * (self.evidence[:, blocks] > 0)
        return float(np.sum(counts * np.log(np.where(expected > 0, expected, 1)) - expected))


def _fade(counts: Floats, exposure: Floats, keep: float) -> Levels:
    def faded(values: Floats, factor: float) -> Floats:
        return np.pad(lfilter([1], [1, -factor], values), ((0, 0), (1, 0)))

    total, seen = faded(counts, keep), faded(exposure, keep).clip(min=1e-30)
    evidence = (seen**2 / faded(exposure, keep**2).clip(min=1e-60)).clip(min=1e-9)
    enough = faded(np.sign(exposure), 1) >= FEWEST_BLOCKS
    return Levels(total / seen + _PRIOR / evidence, evidence * enough)
