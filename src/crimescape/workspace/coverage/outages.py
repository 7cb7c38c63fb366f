"""Short runs of empty days that neither chance nor a regular closure explains."""

import numpy as np

from crimescape.arrays import Bools, Floats
from crimescape.workspace.coverage.stretches import EXPECTED_IN_A_GAP, TRICKLE, runs_of

_WEEKS = np.array([-4, -3, -2, -1, 1, 2, 3, 4])
_LONGEST_HOLIDAY = 2  # working days
_MOST_RUNS = 0.03  # for each day; with more, empty days are the way of these records


def find_outages(counts: Floats, covered: Bools) -> Bools:
    """Among the `covered` days, given each day's count."""
    outages, is_low = np.zeros(len(counts), bool), counts <= TRICKLE * counts.max()
    if not (covered & is_low).any():
        return outages
    usual = _usual(counts, covered)
    is_empty = covered & (counts <= TRICKLE * usual)
    is_open, busy = usual > 0, covered & ~is_empty & (usual > 0)
    if not busy.any():
        return outages
    # Records that come in bursts must be silent for longer.
    dispersion = max(float(np.mean((counts - usual)[busy] ** 2 / usual[busy])), 1)
    runs = [run for run in runs_of(is_empty) if usual[run].sum() >= EXPECTED_IN_A_GAP * dispersion]
    if len(runs) > max(2, _MOST_RUNS * covered.sum()):
        return outages
    # An office that closes every week closes for public holidays too.
    closes_weekly = (is_empty & ~is_open).sum() > 0.1 * covered.sum()
    for run in runs:
        days = run.start + np.flatnonzero(is_open[run])
        is_holiday = closes_weekly and len(days) <= _LONGEST_HOLIDAY
        if not is_holiday and not _recurs(run, len(days), is_empty, is_open, covered):
            outages[days[0] : days[-1] + 1] = True
    return outages


def _usual(counts: Floats, covered: Bools) -> Floats:
    """The median of the same weekday in the weeks around, or zero with too few to go by."""
    reach = 7 * _WEEKS.max()
    padded = np.pad(np.where(covered, counts, np.inf), reach, constant_values=np.inf)
    around = np.sort(padded[np.arange(len(counts))[:, None] + reach + 7 * _WEEKS])
    known = np.isfinite(around).sum(axis=1)
    return np.where(known >= 2, around[np.arange(len(counts)), (known - 1) // 2], 0)


def _recurs(run: slice, length: int, is_empty: Bools, is_open: Bools, covered: Bools) -> bool:
    """Whether most other years close on the same dates, or the same weekdays of that week."""
    days, years, votes = np.arange(run.start, run.stop), len(covered) // 365 + 1, []
    for year in {*range(-years, years + 1)} - {0}:
        shift = round(365.25 * year)
        near = [n for n in range(shift - 6, shift + 7) if abs(n - shift) <= 1 or n % 7 == 0]
        then = days + np.array(near)[:, None]
        then = then[(then[:, 0] >= 0) & (then[:, -1] < len(covered))]
        if len(then) > len(near) / 2 and covered[then].all():
            closed = (is_empty & is_open)[then].sum(axis=1).max()
            votes.append(2 * closed >= length)
    return bool(votes) and 2 * sum(votes) >= len(votes)
