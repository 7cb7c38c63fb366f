"""Which dates the records cover: their resolution, their gaps, and where they stop."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl
from scipy import ndimage

from crimescape.arrays import Bools, Floats, Ints
from crimescape.workspace.coverage.outages import find_outages
from crimescape.workspace.coverage.resolution import Resolution
from crimescape.workspace.coverage.stretches import EXPECTED_IN_A_GAP, TRICKLE, runs_of

Period = tuple[date, date]
SHORTEST_GAP = 7  # days; less than this may be a weekend or a holiday
_THIN = 0.15  # of the usual rate, below which records are missing or out of season


def day_number(day: date) -> int:
    return day.toordinal() - date(1970, 1, 1).toordinal()


def day_date(number: int) -> date:
    return date.fromordinal(int(number) + date(1970, 1, 1).toordinal())


@dataclass(frozen=True)
class Dates:
    """`covered[i]` is about day number `first + i`."""

    resolution: Resolution
    first: int
    covered: Bools

    @property
    def start(self) -> date:
        return day_date(self.first)

    @property
    def end(self) -> date:
        """The day after the last complete day, week or month."""
        return day_date(self.first + len(self.covered))

    @property
    def days(self) -> Ints:
        return self.first + np.arange(len(self.covered))

    @cached_property
    def units(self) -> Ints:
        """The day, week or month of each of `days`, from zero."""
        return _units(self.days, self.resolution)[0] if len(self.covered) else self.days

    def on(self, days: Ints) -> Bools:
        inside = (days >= self.first) & (days < self.first + len(self.covered))
        return np.append(self.covered, False)[np.where(inside, days - self.first, -1)]

    def spans(self, start: date, end: date) -> bool:
        return bool(self.on(np.arange(day_number(start), day_number(end))).all())

    def periods(self, flags: Bools) -> list[Period]:
        """The runs in a flag for each of `days`."""
        runs = runs_of(flags)
        return [(day_date(self.first + run.start), day_date(self.first + run.stop)) for run in runs]

    def gaps(self) -> list[Period]:
        return self.periods(~self.covered)

    def during(self, start: date, end: date) -> Bools:
        return (self.days >= day_number(start)) & (self.days < day_number(end))

    def without(self, lacking: Bools) -> "Dates":
        """Less the flagged `days`, from the first day that is left to the last."""
        covered = self.covered & ~lacking
        if not len(kept := np.flatnonzero(covered)):
            return replace(self, covered=covered[:0])
        return Dates(self.resolution, self.first + int(kept[0]), covered[kept[0] : kept[-1] + 1])

    def unit_of(self, day: date) -> Period:
        """The day, week or month that holds this date."""
        if not self.resolution.has_weeks:
            month = np.datetime64(day, "M")
            return month.astype("M8[D]").item(), (month + 1).astype("M8[D]").item()
        length = self.resolution.unit.days
        start = day_number(day) - (day_number(day) - self.first) % length
        return day_date(start), day_date(start + length)

    def summed(self, days: pl.Series, values: pl.Series) -> Floats:
        """Values by `units`. Those on days that are not covered are left out."""
        numbers, units = days.to_physical().to_numpy(), self.units
        kept = self.on(numbers)
        size = int(units.max(initial=-1)) + 1
        sums = np.bincount(units[numbers[kept] - self.first], values.to_numpy()[kept], size)
        return sums.astype(float)


def _units(days: Ints, resolution: Resolution) -> tuple[Ints, Ints]:
    """Each sorted day's unit from zero, and the day numbers at which the units start and end."""
    if not resolution.has_weeks:
        months = days.astype("M8[D]").astype("M8[M]")
        edges = np.arange(months[0], months[-1] + 2).astype("M8[D]").astype(int)
        return (months - months[0]).astype(int), edges
    length = resolution.unit.days
    return (days - days[0]) // length, np.arange(days[0], days[-1] + length + 1, length)


def find_resolution(daily: pl.DataFrame) -> Resolution:
    """Records are monthly if each month has one date, and weekly if all share a weekday."""
    day, size = pl.col("day"), pl.col("listed")
    # A stamp such as 23:59:59 on a month's last day is no time of day.
    stamped = size * (pl.col("earliest") == pl.col("latest"))
    facts = daily.select(
        total=size.sum(),
        firsts=size.filter(day.dt.day() == 1).sum() * (pl.col("evening").sum() == 0),
        weekdays=day.dt.weekday().n_unique(),
        stamped=stamped.sum(),
        places=pl.when(day == day.dt.month_end()).then(0).otherwise(day.dt.day()).n_unique(),
    ).row(0, named=True)
    months = daily.group_by(day.dt.month_start()).agg(top=stamped.max())["top"]
    total, is_regular = facts["total"], facts["places"] == 1
    # A rare offence may fall once a month by chance.
    fewest, each = (2, 3) if is_regular else (3, 8)
    enough = len(months) >= fewest and daily["incidents"].sum() >= each * len(months)
    if facts["firsts"] > 0.95 * total or (enough and months.sum() > 0.95 * total):
        return Resolution.MONTH
    is_weekly = facts["weekdays"] == 1 and len(daily) >= 6 and facts["stamped"] == total
    return Resolution.WEEK if is_weekly else Resolution.DAY


def find_dates(daily: pl.DataFrame, *, before: date | None = None) -> Dates:
    """From the days before `before`; with none, up to the last complete day that has passed."""
    # Dates after today are typing errors, unless the whole file is dated so.
    limit = before or max(
        date.today(), day_date(int(np.median(daily["day"].to_physical().to_numpy())))
    )
    past = daily.filter(pl.col("day") < limit)
    daily = daily if past.is_empty() and before is None else past
    if daily.is_empty():
        return Dates(Resolution.DAY, day_number(limit), np.zeros(0, bool))
    resolution = find_resolution(daily)
    units, edges = _units(daily["day"].to_physical().to_numpy(), resolution)
    counts = np.bincount(units, daily["incidents"].to_numpy()).astype(float)
    covered, usual = _covered(counts, resolution)
    if daily["zeros"].sum():
        # A table that lists its zeros shows by its rows, and not its counts, what it covers.
        counts = np.bincount(units, daily["listed"].to_numpy()).astype(float)
        listed, usual = _covered(counts, resolution)
        covered |= listed & (counts > 0)
    last = np.flatnonzero(covered)[-1]
    if before is None and covered.sum() > 1:
        covered[last] = not (
            edges[last] <= day_number(limit) < edges[last + 1]
            or _is_short(counts[last], usual[last])
            or (resolution.has_days and _stops_early(daily, day_date(edges[last])))
        )
    if resolution.has_days:
        incidents, zeros = (np.bincount(units, daily[n].to_numpy()) for n in ("incidents", "zeros"))
        covered &= ~find_outages(incidents.astype(float), covered) | (zeros > 0)
    whole = Dates(resolution, int(edges[0]), covered.repeat(np.diff(edges)))
    return whole.without(~whole.covered)


def _covered(counts: Floats, resolution: Resolution) -> tuple[Bools, Floats]:
    """Which units have records at something like the usual rate, and the rate around each."""
    shortest = SHORTEST_GAP if resolution.has_days else 1
    rates = ndimage.uniform_filter1d(counts, 4 * shortest + 1, mode="reflect").clip(min=1e-9)
    if not counts.any():
        return np.ones(len(counts), bool), rates
    # The lower quartile by incident, so that a later rise does not turn early years into gaps.
    rate = float(np.quantile(rates, 0.25, weights=counts + 1e-9, method="inverted_cdf"))
    covered = _with_lulls(counts, _at_rate(counts, rate, shortest), 4 * shortest)
    if quiet := _off_season_rate(counts, covered, rate, resolution.per_year):
        return _at_rate(counts, quiet, shortest) | covered, rates.clip(max=quiet)
    return covered, rates


def _at_rate(counts: Floats, rate: float, shortest_gap: int) -> Bools:
    window = int(np.ceil(EXPECTED_IN_A_GAP / rate)) | 1
    thin = ndimage.uniform_filter1d(counts, window, mode="reflect") < _THIN * rate
    silent = ndimage.maximum_filter1d(thin, window)
    # The window reaches a little into good data; give back what runs on from it without a pause.
    pause = int(3 / rate)
    running = ndimage.binary_closing(
        np.pad(counts >= max(_THIN * rate, 1), pause + 1), np.ones(pause + 1)
    )[pause + 1 : -pause - 1]
    covered = ndimage.binary_propagation(~silent, mask=running | ~silent)
    gaps, _ = ndimage.label(~covered)
    short = np.bincount(gaps) < shortest_gap
    short[gaps[[0, -1]]] = False
    covered |= short[gaps]
    recorded = np.flatnonzero(covered & (counts > 0))
    if not len(recorded):
        return np.ones(len(counts), bool)
    covered[: recorded[0]] = covered[recorded[-1] + 1 :] = False
    return np.asarray(covered)


def _with_lulls(counts: Floats, covered: Bools, reach: int) -> Bools:
    """A silence is no gap where the records on both sides of it are thin as well."""
    covered = covered.copy()
    for run in runs_of(~covered):
        sides = counts[max(run.start - reach, 0) : run.start], counts[run.stop : run.stop + reach]
        if all(map(len, sides)):
            expected = max(side.mean() for side in sides) * (run.stop - run.start)
            covered[run] = expected < 0.8 * EXPECTED_IN_A_GAP
    return covered


def _off_season_rate(counts: Floats, covered: Bools, rate: float, year: int) -> float | None:
    """The rate of any thin season: one that is steady, and that no other year shows as busy."""
    if covered.all():
        return None
    # Chance lifts odd days of a quiet season over the bar, so they are joined up first.
    reach = year // 24
    busy = ndimage.uniform_filter1d(counts * covered, 2 * reach + 1) >= 0.4 * rate
    rates = []
    for run in runs_of(~(covered & busy)):
        units = np.arange(run.start, run.stop)
        if not year / 8 <= len(units) <= 0.92 * year or covered[run].all():
            continue
        steady = min(part.mean() for part in np.array_split(counts[run], min(len(units), 3)))
        others = np.concatenate([units - year, units + year])
        others = others[(others >= 0) & (others < len(counts))]
        if len(others) >= len(units) / 3:
            is_season = (covered & busy)[others].mean() < 0.3 and counts[run].sum() >= 10
        else:
            is_season = steady >= TRICKLE * rate and counts[run].sum() >= EXPECTED_IN_A_GAP
        if is_season and steady > 0:
            rates.append(float(steady))
    return min(rates, default=None)


def _is_short(count: float, usual: float) -> bool:
    return bool(count < 0.5 * usual and count < usual - 3 * np.sqrt(usual))


def _stops_early(daily: pl.DataFrame, day: date) -> bool:
    """An export made at noon has no evening on its last day."""
    last = daily.filter(pl.col("day") == day)
    recent = daily.filter(pl.col("day") <= day).tail(28)
    evening = float(recent["evening"].sum()) / float(recent["listed"].sum())
    return bool(last["evening"].sum() == 0 and float(last["listed"].sum()) * evening > 4)
