"""How many incidents the whole study area should expect."""

import numpy as np

from crimescape.arrays import Bools, Floats
from crimescape.hotspots.task import Past
from crimescape.selection.shifts import Shift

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
    seen = targets.happened(first, past.origin)
    counts = np.bincount(seen.shift_day - first, seen.target, len(days)).astype(float)
    covered = past.coverage.on(days)
    if not past.coverage.resolution.has_weeks:
        _, month, length = np.unique(
            days.astype("M8[D]").astype("M8[M]"), return_inverse=True, return_counts=True
        )
        counts = (np.bincount(month, counts) / length)[month]
    return counts, covered if covered.any() else np.ones(len(days), bool)


def expected_total(past: Past, days: int, shift: Shift) -> float:
    """A fading mean of the days on record, adjusted for the season and the days of the week."""
    counts, covered = daily_counts(past)
    if shift.start + shift.length > 24 and covered[:-1].any():
        covered[-1] = False  # the last night's shift is not over
    weekday = (past.origin + 3 + np.arange(-len(counts), days)) % 7
    totals, seen = (
        np.bincount(weekday[: len(counts)][covered], w, 7) for w in (counts[covered], None)
    )
    usual = totals.sum() / max(seen[list(shift.weekdays)].sum(), 1)
    profile = (totals + 5) / (seen * usual + 5) * np.isin(np.arange(7), shift.weekdays)
    coming = profile[weekday[len(counts) :]].sum()
    exposure = profile[weekday[: len(counts)]] * covered
    # A rare offence needs a longer memory to give a steady mean.
    half_life = max(HALF_LIFE, EVENTS / max(counts[covered].mean(), 1e-3))

    def level(origin: int) -> float:
        rows = np.flatnonzero(exposure[:origin])
        weight = 0.5 ** ((rows.max(initial=0) - rows) / half_life)
        return float(weight @ counts[rows] / max(weight @ exposure[rows], 1e-9))

    then = now = 0.0
    years = 0
    for year in range(1, YEARS + 1):
        origin = len(counts) - round(365.25 * year)
        window = slice(origin - SEASON_MARGIN, origin + days + SEASON_MARGIN)
        if origin > 60 and covered[origin - 60 : origin].any() and covered[window].all():
            then += level(origin) * exposure[window].sum()
            now += counts[window].sum()
            years += 1
    season = ((now + SEASON_PRIOR) / (then + SEASON_PRIOR)) ** (years / (years + 0.5))
    return float(level(len(counts)) * season * coming)
