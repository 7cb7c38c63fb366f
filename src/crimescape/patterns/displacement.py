"""Did an operation work? The weighted displacement difference (Wheeler and Ratcliffe 2018)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, ndtri

from crimescape.arrays import Floats

Z_95 = float(ndtri(0.975))


@dataclass(frozen=True)
class Estimate:
    """Incidents added for each unit of duration: below zero, the operation cut crime."""

    change: float
    se: float

    @property
    def z(self) -> float:
        return self.change / self.se if self.se else 0.0

    def interval(self, dispersion: float = 1) -> tuple[float, float]:
        margin = Z_95 * self.se * dispersion**0.5
        return self.change - margin, self.change + margin


def displacement_difference(
    counts: Floats, weights: Floats, durations: tuple[float, float] = (1, 1)
) -> Estimate:
    """`counts` is areas by (before, after). Treated areas weigh 1, and controls below zero."""
    factors = np.outer(weights, [-1 / durations[0], 1 / durations[1]])
    return Estimate(float(np.sum(factors * counts)), float(np.sqrt(np.sum(factors**2 * counts))))


def chance_of_such_a_spell(
    treated: tuple[float, float], elsewhere: tuple[float, float], dispersion: float
) -> float:
    """From (earlier, just before) counts: the chance of so bad a spell, had nothing changed.

    A place that was picked for a bad spell improves whatever is done there.
    """
    earlier, before = (round(count / dispersion) for count in treated)
    share = (elsewhere[1] + 0.5) / (sum(elsewhere) + 1)
    return float(bdtrc(before - 1, earlier + before, share)) if before else 1.0


def dispersion_of(counts: Floats, elsewhere: Floats) -> float:
    """How far successive counts swing, against Poisson, beyond the city's own swings."""
    expected = (elsewhere + 0.5) * counts.sum() / (elsewhere + 0.5).sum()
    if len(counts) < 6 or not counts.any():
        return 1.0
    return max(1.0, float(np.sum((counts - expected) ** 2 / expected) / (len(counts) - 1)))
