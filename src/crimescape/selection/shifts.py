"""Time of day and of week: shifts, and aoristic weights (Ratcliffe 2002) for uncertain times."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from crimescape.arrays import Bools, Floats, Ints
from crimescape.errors import InputError
from crimescape.sources.dates import WEEKDAYS

WEEK = 168  # hours
_MONDAY = 4 * 24  # hours from the epoch to its first Monday
_GROUPS = {"weekdays": range(5), "weekday": range(5), "weekend": (5, 6), "weekends": (5, 6)}
DAY_NAMES = [name[:3].title() for name in WEEKDAYS]
NO_CLOCK = -1
_DAY_MINUTES, _WEEK_MINUTES = 24 * 60, WEEK * 60
_MINUTE = (pl.col("time").dt.epoch("s") // 60 - _MONDAY * 60) % _WEEK_MINUTES
# From `time` and `timed`: the day and the minute since Monday began, as small integers.
TIME_OF_WEEK = {
    "weekday": (_MINUTE // _DAY_MINUTES).cast(pl.Int8),
    "minute": pl.when("timed").then(_MINUTE).otherwise(NO_CLOCK).cast(pl.Int16),
}


@dataclass(frozen=True)
class Windows:
    """When each incident could have happened, in hours since a Monday midnight.

    An exact time has equal ends. A row with no time of day spans its date, and is not `timed`.
    """

    start: Floats
    end: Floats
    timed: Bools

    @classmethod
    def of(cls, incidents: pl.DataFrame) -> "Windows":
        """From the columns `time`, `end_time` and `timed`."""
        start, end = (
            (pl.col(name).dt.epoch("s") / 3600 - _MONDAY) for name in ("time", "end_time")
        )
        spans = incidents.select(
            start=pl.when("timed").then(start).otherwise(start // 24 * 24),
            end=pl.when("timed")
            .then(pl.max_horizontal(start, end))
            .otherwise(start // 24 * 24 + 24),
        )
        return cls(
            spans["start"].to_numpy(), spans["end"].to_numpy(), incidents["timed"].to_numpy()
        )

    def by_hour_of_week(self, weight: Floats, group: Ints, groups: int) -> Floats:
        """Groups by 7 days by 24 hours, with each timed row spread evenly over its window."""
        start, length = self.start % WEEK, self.end - self.start
        weight, exact = weight * self.timed, length == 0
        totals = (
            np.bincount(group * WEEK + start.astype(int), weight * exact, groups * WEEK)
            .reshape(groups, WEEK)
            .astype(float)
        )
        spread = np.flatnonzero(~exact & (weight > 0))
        rate, group = weight[spread] / length[spread], group[spread]
        # A window is all the time up to its end, less all the time up to its start.
        for moment, signed in ((start[spread] + length[spread], rate), (start[spread], -rate)):
            weeks, hour = np.divmod(moment, WEEK)
            slot = group * WEEK + hour.astype(int)
            whole, part = (
                np.bincount(slot, w, groups * WEEK).reshape(groups, WEEK)
                for w in (signed, signed * (hour % 1))
            )
            totals += np.bincount(group, signed * weeks, groups)[:, None] + part
            totals += whole.sum(axis=1, keepdims=True) - whole.cumsum(axis=1)
        return totals.clip(min=0).reshape(groups, 7, 24)


def week_of(incidents: pl.DataFrame, weight: str) -> Floats:
    """Weekdays by hours, for all the rows together."""
    together = np.zeros(len(incidents), int)
    grids = Windows.of(incidents).by_hour_of_week(incidents[weight].to_numpy(), together, 1)
    return np.asarray(grids[0])


def masked_categories(incidents: pl.DataFrame) -> list[str | None]:
    """The categories in which midnight is a placeholder: far commoner than the hours around it."""
    minute = pl.col("time").dt.hour().cast(pl.Int16) * 60 + pl.col("time").dt.minute()
    on_the_hour = (
        incidents.filter("timed")
        .select("category", minute=minute)
        .filter(pl.col("minute") % 60 <= 1)
    )
    hour = pl.col("minute") // 60
    counts = on_the_hour.group_by("category").agg(
        midnight=(hour == 0).sum(), around=hour.is_in([22, 23, 1]).sum() / 3
    )
    heaped = pl.col("midnight") > 3 * pl.col("around") + 3 * pl.col("around").sqrt() + 4
    return counts.filter(heaped)["category"].cast(pl.String).to_list()


def without_masked_times(incidents: pl.DataFrame, masked: list[str | None]) -> pl.DataFrame:
    category = pl.col("category").cast(pl.String)
    is_masked = category.is_in([name for name in masked if name]).fill_null(None in masked)
    at_midnight = pl.col("time").dt.epoch("s") % 86400 < 120
    return (
        incidents.with_columns(timed=pl.col("timed") & ~(is_masked & at_midnight))
        if masked
        else incidents
    )


@dataclass(frozen=True)
class Shift:
    """`length` hours from hour `start`, starting on these `weekdays` (0 is Monday)."""

    start: float = 0
    length: float = 24
    weekdays: tuple[int, ...] = tuple(range(7))

    @classmethod
    def parse(cls, hours: str | None, weekdays: str | None) -> "Shift":
        start, length = _parse_hours(hours) if hours else (0, 24)
        return cls(start, length, _parse_weekdays(weekdays) if weekdays else tuple(range(7)))

    @property
    def has_hours(self) -> bool:
        return (self.start, self.length) != (0, 24)

    @property
    def is_everything(self) -> bool:
        return self == Shift()

    def tests(self) -> list[pl.Expr]:
        """Whether a row with `TIME_OF_WEEK` starts in the shift."""
        if not self.has_hours:
            return [pl.col("weekday").is_in(self.weekdays)]
        minute = pl.col("minute")
        since = (minute + (_WEEK_MINUTES - round(self.start * 60))) % _WEEK_MINUTES
        return [
            minute != NO_CLOCK,
            since % _DAY_MINUTES < round(self.length * 60),
            (since // _DAY_MINUTES).is_in(self.weekdays),
        ]

    def share_of(self, windows: Windows) -> Floats:
        """How much of each window falls in the shift. An untimed row is in no shift of hours."""
        if self.is_everything:
            return np.ones(len(windows.start), np.float32)
        start, length = (windows.start - self.start) % WEEK, windows.end - windows.start
        is_on = np.isin(np.arange(7), self.weekdays)
        before = np.append(0, is_on.cumsum()) * self.length

        def hours_until(moment: Floats) -> Floats:
            weeks, hour = np.divmod(moment, WEEK)
            day = (hour // 24).astype(int)
            return np.asarray(
                weeks * before[-1] + before[day] + is_on[day] * np.minimum(hour % 24, self.length)
            )

        # A second's window stands for an exact time, and a hair's shift absorbs rounding.
        start, length = start + 1e-7, np.maximum(length, 1e-4)
        share = (
            ((hours_until(start + length) - hours_until(start)) / length)
            .round(5)
            .astype(np.float32)
        )
        return share * windows.timed if self.has_hours else share

    def day_of(self, windows: Windows) -> Ints:
        """Each row's day number. A night shift's small hours belong to the day before."""
        spill = max(self.start + self.length - 24, 0) * windows.timed
        return ((windows.start + _MONDAY - spill + 1e-7) // 24).astype(np.int32)

    def widened(self, hours: float) -> "Shift":
        return Shift(self.start - hours, min(self.length + 2 * hours, 24), self.weekdays)

    def days_between(self, start: date, end: date) -> int:
        return sum(
            (start + timedelta(n)).weekday() in self.weekdays for n in range((end - start).days)
        )

    def __str__(self) -> str:
        days = ", ".join(DAY_NAMES[day] for day in self.weekdays) if len(self.weekdays) < 7 else ""
        ends = (
            "{:02d}:{:02d}".format(*divmod(round(hour % 24 * 60), 60))
            for hour in (self.start, self.start + self.length)
        )
        return " ".join(filter(None, [days, " to ".join(ends) if self.has_hours else ""]))


def _parse_hours(text: str) -> tuple[float, float]:
    clock = r"(\d\d?)(?::?([0-5]\d))?"
    match = re.fullmatch(rf"\s*{clock}\s*(?:-|\N{{EN DASH}}|to)\s*{clock}\s*", text)
    start, end = (
        (int(match[n]) + int(match[n + 1] or 0) / 60 for n in (1, 3)) if match else (99, 99)
    )
    if max(start, end) > 24 or start == end:
        raise InputError(f"--hours {text!r} is not a shift. Write it as 22-06 or 07:30-15:30.")
    return start % 24, (end - start) % 24 or 24


def _parse_weekdays(text: str) -> tuple[int, ...]:
    def number(name: str) -> int:
        found = [n for n, day in enumerate(WEEKDAYS) if len(name) > 1 and day.startswith(name)]
        if not found:
            raise InputError(
                f"--weekdays {text!r}: {name!r} is not a day. Write fri,sat or mon-fri."
            )
        return found[0]

    days: set[int] = set()
    for part in re.split(r"[,\s]+", text.lower().strip(", ")):
        if part in _GROUPS:
            days.update(_GROUPS[part])
        else:
            first, last = number(part.partition("-")[0]), number(part.rpartition("-")[2])
            days.update((first + n) % 7 for n in range((last - first) % 7 + 1))
    return tuple(sorted(days))
