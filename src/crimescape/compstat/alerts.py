"""How surprising each count is, given how much such series have strayed before."""

import numpy as np
from scipy.special import betainc, gammaln

from crimescape.arrays import Floats
from crimescape.compstat.baseline import Levels, size_classes

# A bulletin's chance of any false flag in one window is at most their sum.
FALSE_RISES, FALSE_FALLS = 0.035, 0.007
FEWEST_FOR_A_RISE = 3
DISPERSIONS = 1 + np.append(0.001, np.geomspace(0.12, 400, 23))  # variance over the mean
MOST_PAST_WINDOWS = 104


def dispersion_posterior(
    counts: Floats, exposure: Floats, levels: Levels, width: int, known: int
) -> Floats | None:
    """Series by `DISPERSIONS`: the chance of each, from earlier windows of `width` blocks.

    Those windows were forecast as today's is, so drift and a wrong season count as dispersion.
    Series of like size share a prior that is estimated from them (Kiefer and Wolfowitz).
    """
    stride = max(width // 2, 1)
    starts = np.arange(known - width, -1, -stride)
    starts = starts[levels.evidence[:, starts].max(axis=0, initial=0) > 0][:MOST_PAST_WINDOWS]

    def summed(values: Floats) -> Floats:
        running = np.pad(values.cumsum(axis=1), ((0, 0), (1, 0)))
        return np.asarray(running[:, starts + width] - running[:, starts])

    actual, length = summed(counts * (exposure > 0)), summed(exposure)
    evidence = levels.evidence[:, starts]
    usable = (length > 0) & (evidence > 0)
    if not usable.any():
        return None
    mean = (levels.rate[:, starts] * length + ~usable).clip(min=1e-9)
    inflation = 1 + length / np.where(usable, evidence, 1)
    row, column = np.nonzero(actual * usable > 0)
    likelihood = np.empty((len(counts), len(DISPERSIONS)))
    for number, dispersion in enumerate(DISPERSIONS):
        ratio = dispersion * inflation
        size = mean / (ratio - 1)
        some, seen = size[row, column], actual[row, column]
        positive = gammaln(seen + some) - gammaln(some) + seen * np.log1p(-1 / ratio[row, column])
        likelihood[:, number] = np.bincount(row, positive, len(counts))
        likelihood[:, number] -= (size * np.log(ratio) * usable).sum(axis=1)
    # Overlapping windows repeat their evidence.
    likelihood = np.exp((likelihood - likelihood.max(axis=1, keepdims=True)) * stride / width)
    posterior = np.empty_like(likelihood)
    for rows in size_classes(counts, exposure):
        prior = vague = DISPERSIONS**-0.5 / np.sum(DISPERSIONS**-0.5)
        for _ in range(30):
            joint = likelihood[rows] * prior
            posterior[rows] = joint / joint.sum(axis=1, keepdims=True)
            prior = posterior[rows].sum(axis=0) + 2 * vague
    return np.asarray(posterior)


def chance_of_at_most(
    count: Floats, expected: Floats, inflation: Floats, posterior: Floats
) -> Floats:
    """Under a mixture of negative binomials. The level's error inflates their variance."""
    ratio = DISPERSIONS * inflation[:, None]
    each = betainc(expected[:, None] / (ratio - 1), count[:, None].clip(min=0) + 1, 1 / ratio)
    return np.asarray((each * posterior).sum(axis=1) * (count >= 0))


def flag_changes(
    count: Floats, expected: Floats, least: Floats, inflation: Floats, posterior: Floats
) -> tuple[Floats, Floats]:
    """1 for a rise, -1 for a fall and 0 for neither; and each count's one-sided chance.

    A fall is judged against `least`, which allows for reports that may still come.
    """
    rise = (1 - chance_of_at_most(count - 1, expected, inflation, posterior)).clip(min=0)
    fall = chance_of_at_most(count, least, inflation, posterior)
    # Bonferroni's limit, over only the series that are large enough to fall (Tarone).
    can_fall = chance_of_at_most(0 * count, least, inflation, posterior) <= FALSE_FALLS
    # The more a series strays, the less sure the shape of its tail, so the higher its bar.
    caution = (posterior @ DISPERSIONS).clip(max=3)
    up = (rise * caution <= FALSE_RISES / len(count)) & (count >= FEWEST_FOR_A_RISE)
    down = fall <= FALSE_FALLS / max(can_fall.sum(), 1)
    return up - down.astype(float), np.minimum(rise, fall)
