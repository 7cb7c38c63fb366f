"""How many incidents the whole study area should expect."""

import numpy as np

from crimescape.arrays import Bools, Floats
from crimescape.hotspots.task import Past

HALF_LIFE = 21  # days
EVENTS = 150  # incidents in one half-life, at the least
SEASON_MARGIN = 14  # days either side of the same dates in earlier years
SEASON_PRIOR = 300.0  # incidents' worth of belief that there is no season
YEARS = 5


def daily_counts(past: Past) -> tuple[Floats, Bools]:
    """The target's count on each day up to the origin, and which of those days are on record."""
    targets = past.history.targets()
    first = past.coverage.first if past.start is None else max(past.coverage.first, past.start)
    first = min(first, past.origin - 1)
    days = np.arange(first, past.origin)
    seen = targets.between(first, past.origin)
    counts = np.bincount(seen.day - first, seen.target, len(days)).astype(float)
    covered = past.coverage.on(days)
    if past.coverage.resolution == "month":
        _, month, length = np.unique(
            days.astype("M8[D]").astype("M8[M]"), return_inverse=True, return_counts=True
        )
        counts = (np.bincount(month, counts) / length)[month]
    return counts, covered if covered.any() else np.ones(len(days), bool)


def expected_total(past: Past, days: int) -> float:
    """A fading mean of the days on record, adjusted for the season and the days of the week."""
    counts, covered = daily_counts(past)
    # A rare offence needs a longer memory to give a steady mean.
    half_life = max(HALF_LIFE, EVENTS / max(counts[covered].mean(), 1e-3))
    level = _level(counts, covered, half_life)
    then = now = 0.0
    years = 0
    for year in range(1, YEARS + 1):
        origin = len(counts) - round(365.25 * year)
        window = slice(origin - SEASON_MARGIN, origin + days + SEASON_MARGIN)
        if origin > 60 and covered[origin - 60 : origin].any() and covered[window].all():
            then += _level(counts[:origin], covered[:origin], half_life) * len(counts[window])
            now += counts[window].sum()
            years += 1
    season = ((now + SEASON_PRIOR) / (then + SEASON_PRIOR)) ** (years / (years + 0.5))
    weekday = np.arange(-len(counts), 0) % 7  # 0 is the origin's weekday
    totals, seen = (np.bincount(weekday[covered], w, 7) for w in (counts[covered], None))
    usual = totals.sum() / seen.sum()
    profile = (totals + 5) / (seen * usual + 5)
    return float(level * season * (profile / profile.mean())[np.arange(days) % 7].sum())


def _level(counts: Floats, covered: Bools, half_life: float) -> float:
    age = np.flatnonzero(covered)[-1] - np.flatnonzero(covered)
    return float(np.average(counts[covered], weights=0.5 ** (age / half_life)))
