"""What the calendar says about weeks and months, without knowing the country.

A week holds a floating holiday, such as a month's fourth Thursday, exactly when it holds a certain
date. A weight for each date of the year therefore learns those holidays as well as the fixed ones.
"""

from functools import partial

import numpy as np
from dateutil.easter import easter
from numpy.typing import NDArray

from crimescape.arrays import Floats, Ints

Days = NDArray[np.datetime64]
_YEAR = 365.2425
_DATES = 12 * 31
_YEAR_TURN = [0, *(11 * 31 + day - 1 for day in (24, 25, 26, 31))]


def yearly_waves(edges: Days, *harmonics: int) -> Floats:
    """Sines and cosines of the time of year, at the middle of each period between `edges`."""
    days = edges.astype(int)
    return _waves((days[1:] + days[:-1]) / 2 / _YEAR, *harmonics)


def _waves(turns: Floats, *harmonics: int) -> Floats:
    angles = 2 * np.pi * turns[:, None] * np.array(harmonics)
    return np.hstack([np.sin(angles), np.cos(angles)])


def easter_sunday(years: Ints) -> Days:
    distinct, places = np.unique(years, return_inverse=True)
    return np.array(list(map(easter, distinct.tolist())), "M8[D]")[places]


def _tally(lengths: Ints, codes: Ints, kinds: int) -> Floats:
    """Each period's days of each kind, from a code for every day. Other codes are not counted."""
    period = np.repeat(np.arange(len(lengths)), lengths)
    kept = (codes >= 0) & (codes < kinds)
    cells = np.bincount((period * kinds + codes)[kept], minlength=len(lengths) * kinds)
    return cells.reshape(-1, kinds).astype(float)


def _month_and_day(days: Days) -> tuple[Ints, Ints]:
    """Both count from zero."""
    months = days.astype("M8[M]")
    return months.astype(int) % 12, (days - months).astype(int)


def calendar_digest(edges: Days) -> Floats:
    """A few columns: the season, a month's length, a month's first day, Christmas and New Year."""
    month, day = _month_and_day(np.arange(edges[0], edges[-1]))
    lengths = np.diff(edges).astype(int)
    dates = _tally(lengths, month * 31 + day, _DATES)[:, [0, 11 * 31 + 24]]
    longer = np.where(lengths > 7, lengths - _YEAR / 12, 0)
    return np.column_stack([yearly_waves(edges, 1, 2), longer, _tally(lengths, day, 1), dates])


def calendar_groups(edges: Days, *, monthly: bool) -> list[tuple[Floats, float]]:
    """Groups of columns, a row for each period, with the usual size of their effects on a log."""
    days, lengths = np.arange(edges[0], edges[-1]), np.diff(edges).astype(int)
    tally, (month, day) = partial(_tally, lengths), _month_and_day(days)
    weekday = (days.astype(int) + 3) % 7
    since_easter = (days - easter_sunday(days.astype("M8[Y]").astype(int) + 1970)).astype(int)
    common = [
        (yearly_waves(edges, 1), 0.05),
        (yearly_waves(edges, 2, 3), 0.01),
        (tally((since_easter + 6) // 7, 2) / 7, 0.01),
    ]
    if monthly:
        return [*common, (tally(month, 12) / lengths[:, None], 0.02)]
    dates, days_of_month = tally(month * 31 + day, _DATES), tally(day, 31)
    on_weekdays = tally(np.where(weekday < 5, month * 31 + day, -1), _DATES)
    return [
        *common,
        (dates, 0.008),
        (dates[:, _YEAR_TURN], 0.03),
        (on_weekdays[:, _YEAR_TURN], 0.03),
        (days_of_month[:, :1], 0.01),  # undated incidents are often recorded on the first
        (days_of_month @ _waves(np.arange(31) / 30.5, 1, 2) / 7, 0.01),
    ]
