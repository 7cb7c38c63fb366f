"""Areas or offences that stop, start or pause their reporting while the rest go on."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from scipy import ndimage

from crimescape.arrays import Bools, Floats
from crimescape.workspace.coverage.dates import Dates, Period
from crimescape.workspace.coverage.stretches import EXPECTED_IN_A_GAP, runs_of, shortfalls

NEGLIGIBLE = 0.01  # the share of a count that may be missing from a comparison
OWN = 0.9  # the share at which a count is an area's or an offence's own
STRAYS = 0.1  # of the usual rate, which miscoded rows and late reports stay below
_SHORTEST = 5  # days

# Of some names, their daily rate, and masks of `dates.days` for their gap and for their records.
IsRenamed = Callable[[list[str], float, Bools, Bools], bool]


@dataclass(frozen=True)
class Gap:
    """An area or offence has no records from `start` up to `end`, and usually `rate` a day.

    If it is `renamed`, its incidents are on record under another name, so totals lack nothing.
    If it is `unlocated`, they are on record, and only their positions are missing.
    """

    name: str
    start: date
    end: date
    rate: float
    renamed: bool
    unlocated: bool = False
    column: str = "area"  # or "category": the one that holds the `name`

    def overlaps(self, start: date, end: date) -> bool:
        return self.start < end and start < self.end

    def overlaps_any(self, periods: Iterable[Period]) -> bool:
        return any(self.overlaps(*period) for period in periods)

    def affects(self, share: Any) -> Any:
        """Whether it falsifies a count of which it has this share, or array of shares."""
        return share > (OWN if self.renamed else NEGLIGIBLE)


def outside(gaps: Sequence[Gap]) -> pl.Expr:
    """Whether a row is of none of these gaps' areas and offences, whatever its date."""
    tests = (
        ~pl.col(column).is_in([gap.name for gap in gaps if gap.column == column]).fill_null(False)
        for column in sorted({gap.column for gap in gaps})
    )
    return pl.all_horizontal(True, *tests)


def affecting(gaps: Sequence[Gap], sizes: Mapping[str, float]) -> list[Gap]:
    """Those gaps of one column that falsify a count which has so much of each name."""
    total = max(sum(sizes.values()), 1e-9)
    together = sum(sizes.get(name, 0) for name in {gap.name for gap in gaps if not gap.renamed})
    return [
        gap
        for gap in gaps
        if gap.name in sizes and gap.affects((sizes[gap.name] if gap.renamed else together) / total)
    ]


def find_gaps(
    totals: pl.DataFrame, column: str, key: pl.Expr, dates: Dates, is_renamed: IsRenamed
) -> list[Gap]:
    """The names in `column` that have the same `key` are judged together."""
    everywhere = dates.summed(totals["day"], totals["incidents"])
    large = (
        totals.drop_nulls(column)
        .with_columns(key=key)
        .filter(pl.col("incidents").sum().over("key") >= EXPECTED_IN_A_GAP)
    )
    parts = sorted(large.partition_by("key", as_dict=True).items())
    return [gap for _, part in parts for gap in _gaps(part, column, dates, everywhere, is_renamed)]


def _gaps(
    rows: pl.DataFrame, column: str, dates: Dates, everywhere: Floats, is_renamed: IsRenamed
) -> list[Gap]:
    """Those that the names in these rows share."""
    own, units = dates.summed(rows["day"], rows["incidents"]), dates.units
    lengths = np.bincount(units, dates.covered)
    known, silent = lengths > 0, np.zeros(len(own), bool)
    silent[known] = _silence(own[known], (everywhere - own)[known], dates)
    if not silent.any():
        return []
    silent &= dates.summed(rows["day"], rows["zeros"]) == 0
    if _is_seasonal(silent, known, dates.resolution.per_year):
        return []
    rate = float(own[~silent].sum() / max(lengths[~silent].sum(), 1))
    sizes = dict(rows.group_by(column).agg(pl.sum("incidents")).sort(column).rows())
    # A gap runs on through days that the whole workspace lacks.
    joined, gaps = ndimage.binary_propagation(silent, mask=silent | ~known), []
    for run in runs_of(joined):
        during = (units >= run.start) & (units < run.stop)
        if during.sum() >= _SHORTEST:
            ((start, end),) = dates.periods(during)
            sides = during & dates.covered, ~joined[units] & dates.covered
            renamed = is_renamed(list(sizes), rate, *sides)
            gaps += [
                Gap(name, start, end, rate * size / sum(sizes.values()), renamed, column=column)
                for name, size in sizes.items()
            ]
    return gaps


def with_shared_renaming(gaps: list[Gap]) -> list[Gap]:
    """When most of the names that come or go on one date are renamed, they all are."""
    votes: Counter[Period] = Counter()
    for gap in gaps:
        votes[gap.start, gap.end] += 1 if gap.renamed else -1
    return [replace(gap, renamed=gap.renamed or votes[gap.start, gap.end] > 0) for gap in gaps]


def _silence(own: Floats, others: Floats, dates: Dates) -> Bools:
    if own.sum() < EXPECTED_IN_A_GAP:
        return np.zeros(len(own), bool)
    low, high = np.searchsorted(own.cumsum(), np.array([0.05, 0.95]) * own.sum())
    active, block = slice(low, high + 1), 7 if dates.resolution.has_days else 1
    # When the others are quiet too, less is expected.
    around = ndimage.uniform_filter1d(others, 2 * block - 1)
    expected = own[active].mean() * (around / max(others[active].mean(), 1e-9)).clip(max=1)
    if not shortfalls(own, expected, STRAYS).any():
        return np.zeros(len(own), bool)
    # A series that comes in bursts, such as a showground's, must be silent for longer.
    blocks = np.add.reduceat(own[active], np.arange(0, high + 1 - low, block))
    if len(blocks) < 2:
        return np.zeros(len(own), bool)
    steps = np.diff(blocks) ** 2 / (blocks[1:] + blocks[:-1]).clip(min=1)
    caution, least = float(steps.mean()), float(np.quantile(blocks, 0.1))
    if least > max(0.4 * float(np.median(blocks)), 2 * EXPECTED_IN_A_GAP):
        # A large one that drifts, and never dips, needs only half a block.
        caution = min(caution, least / 2 / EXPECTED_IN_A_GAP)
    return shortfalls(own, expected, STRAYS, max(caution, 1))


def _is_seasonal(silent: Bools, known: Bools, year: int) -> bool:
    """It falls silent at the same time of each year, and reports in between."""
    pairs = known[year:] & known[:-year] & (silent[year:] | silent[:-year])
    both = (silent[year:] & silent[:-year])[pairs]
    return len(runs_of(silent[known])) > 1 and len(both) > 0 and bool(both.mean() > 0.7)
