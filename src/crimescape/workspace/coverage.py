"""Which dates the records really cover: their resolution, their gaps, and where they stop."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
import polars as pl
from scipy import ndimage

from crimescape.arrays import Bools, Floats, Ints

Resolution = Literal["day", "month"]
SHORTEST_GAP = 7  # days; a quiet weekend or holiday is not missing data
_EXPECTED_IN_A_GAP = 25  # incidents that a stretch would usually hold, for its silence to count


def day_number(day: date) -> int:
    return day.toordinal() - date(1970, 1, 1).toordinal()


def day_date(number: int) -> date:
    return date.fromordinal(int(number) + date(1970, 1, 1).toordinal())


@dataclass(frozen=True)
class Coverage:
    """`covered[i]` is about day number `first + i`."""

    resolution: Resolution
    first: int
    covered: Bools

    @property
    def start(self) -> date:
        return day_date(self.first)

    @property
    def end(self) -> date:
        """The day after the last complete day or month."""
        return day_date(self.first + len(self.covered))

    def on(self, days: Ints) -> Bools:
        inside = (days >= self.first) & (days < self.first + len(self.covered))
        return np.append(self.covered, False)[np.where(inside, days - self.first, -1)]

    def spans(self, start: date, end: date) -> bool:
        return bool(self.on(np.arange(day_number(start), day_number(end))).all())

    def gaps(self) -> list[tuple[date, date]]:
        runs = ndimage.find_objects(ndimage.label(~self.covered)[0])
        return [
            (day_date(self.first + run.start), day_date(self.first + run.stop)) for (run,) in runs
        ]


def daily_totals(incidents: pl.LazyFrame) -> pl.DataFrame:
    """What `find_coverage` needs: each `day`'s `rows`, and how many came `late` in it."""
    rows = incidents.group_by(day=pl.col("time").cast(pl.Date))
    return (
        rows.agg(rows=pl.col("count").abs().sum(), late=(pl.col("time").dt.hour() >= 18).sum())
        .sort("day")
        .collect()
    )


def find_coverage(daily: pl.DataFrame, *, before: date | None = None) -> Coverage:
    """From the days before `before`; with none, up to the last complete day that has passed."""
    # Dates after today are typing errors, unless the whole file is dated so.
    limit = before or max(
        date.today(), day_date(int(np.median(daily["day"].to_physical().to_numpy())))
    )
    past = daily.filter(pl.col("day") < limit)
    daily = daily if past.is_empty() and before is None else past
    if daily.is_empty():
        return Coverage("day", day_number(limit), np.zeros(0, bool))
    days, rows = daily["day"].to_numpy(), daily["rows"].to_numpy().astype(float)
    on_firsts = rows[daily["day"].dt.day().to_numpy() == 1].sum() / max(rows.sum(), 1)
    monthly = on_firsts > 0.95 and daily["late"].sum() == 0
    units = days.astype("M8[M]" if monthly else "M8[D]")
    counts = np.bincount((units - units[0]).astype(int), rows).astype(float)
    covered, usual = _covered(counts, 1 if monthly else SHORTEST_GAP)
    last = np.flatnonzero(covered)[-1]
    if before is None and covered.sum() > 1:
        today = np.datetime64(limit, "M" if monthly else "D")
        unfinished = units[0] + last == today or _is_short(counts[last], usual[last])
        covered[last] = not (unfinished or (not monthly and _stops_early(daily, units[0] + last)))
    first, last = np.flatnonzero(covered)[[0, -1]]
    edges = (units[0] + np.arange(first, last + 2)).astype("M8[D]").astype(int)
    return Coverage(
        "month" if monthly else "day",
        int(edges[0]),
        covered[first : last + 1].repeat(np.diff(edges)),
    )


def _covered(counts: Floats, shortest_gap: int) -> tuple[Bools, Floats]:
    """Which units have records at something like the usual rate, and the rate just before each."""
    width = 4 * shortest_gap + 1
    rates = ndimage.uniform_filter1d(counts, width, mode="reflect").clip(min=1e-9)
    # The lower quartile by incident, so that a later rise does not turn early years into gaps.
    rate = np.quantile(rates, 0.25, weights=counts + 1e-9, method="inverted_cdf")
    window = int(np.ceil(_EXPECTED_IN_A_GAP / rate)) | 1
    thin = ndimage.uniform_filter1d(counts, window, mode="reflect") < 0.15 * rate
    silent = ndimage.maximum_filter1d(thin, window)
    # The window reaches a little into good data; give back what runs on from it without a pause.
    pause = int(3 / rate)
    running = ndimage.binary_closing(
        np.pad(counts >= max(0.15 * rate, 1), pause + 1), np.ones(pause + 1)
    )[pause + 1 : -pause - 1]
    covered = ndimage.binary_propagation(~silent, mask=running | ~silent)
    gaps, _ = ndimage.label(~covered)
    short = np.bincount(gaps) < shortest_gap
    short[gaps[[0, -1]]] = False
    covered |= short[gaps]
    recorded = np.flatnonzero(covered & (counts > 0))
    if not len(recorded):
        return np.ones(len(counts), bool), rates
    covered[: recorded[0]] = covered[recorded[-1] + 1 :] = False
    return covered, rates


def _is_short(count: float, usual: float) -> bool:
    return bool(count < 0.5 * usual and count < usual - 3 * np.sqrt(usual))


def _stops_early(daily: pl.DataFrame, day: np.datetime64) -> bool:
    """An export made at noon has no evening on its last day."""
    last = daily.filter(pl.col("day") == day.item())
    evening = float(daily["late"].sum()) / float(daily["rows"].sum())
    return bool(last["late"].sum() == 0 and float(last["rows"].sum()) * evening > 4)
