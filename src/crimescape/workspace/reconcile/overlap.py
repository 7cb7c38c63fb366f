"""How much of the stored records a file repeats, and where."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from crimescape.arrays import Bools
from crimescape.workspace.reconcile.matching import NEW, OLD, mask_of
from crimescape.workspace.reconcile.pairs import Pairing

NEIGHBOURS = 12  # stored rows on either side in time, by which a file's coverage is judged
MOSTLY = 0.7
NEARLY_ALL = 0.8
FEW_ROWS = 5
MANY_PAIRS = 10  # fewer could be anything, so no pattern is read into them


@dataclass(frozen=True)
class Overlap:
    """`repeats` pairs the rows that agree, and `candidates` those that may be corrections."""

    pairing: Pairing
    repeats: pl.DataFrame
    candidates: pl.DataFrame

    @cached_property
    def _repeated(self) -> Bools:
        return mask_of(self.repeats[OLD], self.pairing.old)

    @cached_property
    def _absent(self) -> Bools:
        return ~self._repeated & ~mask_of(self.candidates[OLD], self.pairing.old)

    @cached_property
    def _old_times(self) -> np.ndarray:
        return self.pairing.old["time"].to_numpy()

    @cached_property
    def _new_times(self) -> np.ndarray:
        return self.pairing.new["time"].to_numpy()

    @cached_property
    def _fresh_times(self) -> np.ndarray:
        paired = pl.concat([self.repeats[NEW], self.candidates[NEW]])
        return self._new_times[~mask_of(paired, self.pairing.new)]

    @cached_property
    def _judged(self) -> Bools:
        """The stored rows that show, by being repeated or not, how complete the file is."""
        return self.pairing.in_dates & self.pairing.in_scope & (self._repeated | self._absent)

    @cached_property
    def _covered(self) -> Bools:
        """The stored rows from times at which the file repeats most of what is stored."""
        judged = self._judged
        order = np.argsort(self._old_times[judged], kind="stable")
        times = self._old_times[judged][order]
        hits = np.append(0, self._repeated[judged][order].cumsum())
        own = self._old_times[self.pairing.in_dates]
        first, last = times.searchsorted(own), times.searchsorted(own, "right")
        sides = (
            ((first - NEIGHBOURS).clip(0), last),
            (first, (last + NEIGHBOURS).clip(max=len(times))),
        )
        # A side that the records' end cuts short is too small to go by.
        enough = min(NEIGHBOURS, len(times)) / 2
        dense = [(hits[b] - hits[a] > MOSTLY * (b - a)) & (b - a >= enough) for a, b in sides]
        covered = np.zeros(len(self._old_times), bool)
        covered[self.pairing.in_dates] = dense[0] | dense[1]
        return covered

    @cached_property
    def is_filtered(self) -> bool:
        """Whether the file is of some offences or areas only."""
        outside = self._covered & ~self.pairing.in_scope
        return bool((outside & self._absent).sum() > (outside & ~self._absent).sum())

    @cached_property
    def expected(self) -> Bools:
        """The stored rows that the file would hold unchanged, had nothing happened to them."""
        return self._covered & (self.pairing.in_scope | (not self.is_filtered))

    @cached_property
    def share_repeated(self) -> float:
        """Of the stored rows in the file's scope, over the middle of the dates that it repeats."""
        times = np.sort(self._old_times[self._repeated])
        if not len(times):
            return 0.0
        start, end = times[len(times) // 10], times[-1 - len(times) // 10]
        between = self._judged & (self._old_times >= start) & (self._old_times <= end)
        return float(self._repeated[between].mean()) if between.any() else 0.0

    @cached_property
    def interleaved(self) -> int:
        """How many of the file's unpaired rows lie within the stored dates."""
        times, first, last = self._fresh_times, self._old_times.min(), self._old_times.max()
        if self.pairing.precision == "month":
            return int(((times >= first) & (times <= last)).sum())
        return int(((times > first) & (times < last)).sum())

    @cached_property
    def is_of_other_offences(self) -> bool:
        """Whether nothing stored from the file's dates is of an offence that it has."""
        return not (self.pairing.of_its_offences & self.pairing.in_dates).any()

    @cached_property
    def lacking(self) -> int:
        return int((self.expected & self._absent).sum())

    @cached_property
    def late(self) -> int:
        """How many of the file's unpaired rows lie among those that it repeats."""
        if not self.expected.any():
            return 0
        covered, times = self._old_times[self.expected], self._fresh_times
        return int(((times >= covered.min()) & (times <= covered.max())).sum())

    @cached_property
    def ends_earlier(self) -> bool:
        later = self._old_times > self._new_times.max() + np.timedelta64(1, "D")
        return bool((later & self.pairing.in_scope).sum() >= FEW_ROWS)

    @cached_property
    def starts_earlier(self) -> bool:
        return bool((self._fresh_times < self._old_times.min()).sum() >= FEW_ROWS)

    def is_all_but_the_last(self, days: int) -> bool:
        """Whether the file begins with the stored rows, and ends at most so long before them."""
        start, end = self._new_times.min(), self._new_times.max() + np.timedelta64(days, "D")
        return bool(start <= self._old_times.min() and end >= self._old_times.max())

    def lacking_period(self) -> tuple[int, date, date] | None:
        """How many stored rows the file lacks on the days that it covers whole, and those days.

        Replacing those days must lose nothing that the file was never meant to hold.
        """
        if self.is_filtered or not self.lacking:
            return None
        stored = pl.DataFrame(
            {"time": self._old_times, "covered": self._covered, "absent": self._absent}
        ).sort("time", maintain_order=True)
        runs = stored.with_columns(run=pl.col("covered").rle_id()).filter(
            "covered", ~pl.col("absent")
        )
        if runs.is_empty():
            return None
        longest = runs.filter(pl.col("run") == pl.col("run").mode().min())["time"]
        first, last, time = longest[0], longest[-1], pl.col("time")
        start, end = first.date(), last.date() + timedelta(1)
        # An export may start or stop in the middle of a day, even at a row that has no clock.
        edges = stored.filter("absent").select(
            start=time.is_between(start, first).any(),
            end=time.is_between(last, end, closed="left").any(),
        )
        start, end = start + timedelta(edges["start"][0]), end - timedelta(edges["end"][0])
        absent = stored.filter(time.is_between(start, end, closed="left"))["absent"]
        # Publishers delete few records. A file that lacks many was filtered in some other way.
        lacking = int(absent.sum())
        return (lacking, start, end) if 0 < lacking <= max(0.1 * len(absent), 2) else None
