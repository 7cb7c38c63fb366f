"""The gaps of offences, and whether other offences took up their incidents."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

import numpy as np
import polars as pl

from crimescape.arrays import Bools, Floats, Ints
from crimescape.workspace.coverage.dates import Dates
from crimescape.workspace.coverage.gaps import STRAYS, Gap, find_gaps, with_shared_renaming
from crimescape.workspace.coverage.stretches import EXPECTED_IN_A_GAP

_SIDE = 61  # days compared on each side of a gap's edge, or more for a rare offence
_DRIFT = 0.05  # how far an offence's rate usually strays from the others' in that time


def find_offence_gaps(totals: pl.DataFrame, dates: Dates) -> list[Gap]:
    if totals["category"].n_unique() < 2 or not len(dates.covered):
        return []
    totals = totals.with_columns(kind=pl.col("category").rank("dense").fill_null(0))
    is_recoded = partial(_is_recoded, totals=totals, dates=dates)
    gaps = find_gaps(totals, "category", pl.col("kind"), dates, is_recoded)
    return with_shared_renaming([gap for gap in gaps if _is_sudden(gap, totals, dates)])


def _is_sudden(gap: Gap, totals: pl.DataFrame, dates: Dates) -> bool:
    """An offence that dwindles to nothing, as some do each winter, has a lull and not a gap."""
    own = totals.filter(pl.col("category") == gap.name)
    length = dates.covered[dates.during(gap.start, gap.end)].sum()
    reach = timedelta(max(31, int(length) // 4))
    for start, end in (gap.start - reach, gap.start), (gap.end, gap.end + reach):
        beside = own.filter(pl.col("day").is_between(start, end, closed="left"))["incidents"].sum()
        days = dates.covered[dates.during(start, end)].sum()
        if days and beside / days * length >= 0.8 * EXPECTED_IN_A_GAP:
            return True
    return False


def _is_recoded(
    _names: list[str],
    rate: float,
    during: Bools,
    otherwise: Bools,
    totals: pl.DataFrame,
    dates: Dates,
) -> bool:
    """Whether other offences gain most of what is lost at the gap's edges.

    The total could not tell: a season moves it by more than most offences hold.
    """
    gap, rest = np.flatnonzero(during), np.flatnonzero(otherwise)
    if not len(gap) or not len(rest):
        return False
    side = max(_SIDE, int(2 * EXPECTED_IN_A_GAP / max(rate, 1e-3)))
    days, sizes = totals["day"].to_physical().to_numpy(), totals["incidents"].to_numpy()
    kinds = totals["kind"].to_numpy()

    def counts_on(chosen: Ints) -> Floats:
        mask = np.zeros(len(during), bool)
        mask[chosen] = True
        return np.bincount(kinds, sizes * replace(dates, covered=mask).on(days)).astype(float)

    is_new, in_rest = counts_on(rest) == 0, replace(dates, covered=otherwise).on(days)
    wander = _wander(days, kinds, sizes * in_rest)
    gained = lost = 0.0
    edges = (gap[:side], rest[rest < gap[0]][-side:]), (gap[-side:], rest[rest > gap[-1]][:side])
    for inside, beside in edges:
        if not len(beside):
            continue
        ratio = len(inside) / len(beside)
        now, usual = counts_on(inside), counts_on(beside) * ratio
        is_silent = now < STRAYS * usual
        if (weights := usual * ~is_silent).any():
            # The change that the offences share, such as a season's.
            changes = now / usual.clip(min=1e-9)
            shared = np.quantile(changes, 0.3, weights=weights, method="inverted_cdf")
            usual *= np.clip(shared, 0.8, 1.25)
        noise = np.sqrt(usual * (1 + ratio) + (_DRIFT * usual) ** 2 + 1)
        noise = np.maximum(noise, wander * usual.sum())
        gains, loss = now - usual, usual[is_silent].sum()
        # A rise far beyond the loss has some other cause.
        is_heir = (gains > 3 * noise) & (gains - noise < 1.5 * loss)
        gained, lost = gained + gains[is_new | is_heir].sum(), lost + loss
    return bool(gained > 0.5 * lost)


def _wander(days: Ints, kinds: Ints, sizes: Floats) -> Floats:
    """How far each offence's share of the total moves from one month to the next."""
    months = days.astype("M8[D]").astype("M8[M]").astype(int)
    counts = np.zeros((np.ptp(months) + 1, kinds.max() + 1))
    np.add.at(counts, (months - months.min(), kinds), sizes)
    counts = counts[counts.sum(axis=1) > 0.3 * counts.sum(axis=1).max()]
    steps = np.diff(counts / counts.sum(axis=1, keepdims=True), axis=0)
    return np.asarray(np.sqrt((steps**2).sum(axis=0) / max(len(steps), 1)))
