"""Areas that stop, start or pause their reporting while the rest go on."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from scipy import ndimage

from crimescape.arrays import Bools, Floats
from crimescape.workspace.coverage.dates import Dates, Period
from crimescape.workspace.coverage.positions import Positions, cells_of
from crimescape.workspace.coverage.stretches import EXPECTED_IN_A_GAP, runs_of, shortfalls

NEGLIGIBLE = 0.01  # the share of a count that may be missing from a comparison
_OWN = 0.9  # the share at which a count is the area's own
_STRAYS = 0.1  # of an area's usual rate, which miscoded rows and late reports stay below
_SHORTEST = 5  # days
_CODE = r"\s+\S*\d\S*$"  # what sets `Stroud 001A` apart from the rest of Stroud


@dataclass(frozen=True)
class AreaGap:
    """An area has no records from `start` up to `end`. It usually has `rate` incidents a day.

    If it is `renamed`, its incidents are on record under another name, so totals lack nothing.
    If it is `unlocated`, they are on record, and only their positions are missing.
    """

    area: str
    start: date
    end: date
    rate: float
    renamed: bool
    unlocated: bool = False

    def overlaps(self, start: date, end: date) -> bool:
        return self.start < end and start < self.end

    def affects(self, share: Any) -> Any:
        """Whether it falsifies a count of which the area has this share, or array of shares."""
        return share > (_OWN if self.renamed else NEGLIGIBLE)


def find_area_gaps(totals: pl.DataFrame, dates: Dates, positions: Positions) -> list[AreaGap]:
    names = totals["area"].drop_nulls().unique().sort()
    if len(names) < 2 or not len(dates.covered):
        return []
    everywhere = dates.summed(totals["day"], totals["incidents"])
    rows = totals.drop_nulls("area").select("area", "day", "incidents", "zeros")

    def gaps_by(key: pl.Expr, rows: pl.DataFrame) -> list[AreaGap]:
        large = rows.with_columns(key=key).filter(
            pl.col("incidents").sum().over("key") >= EXPECTED_IN_A_GAP
        )
        parts = sorted(large.partition_by("key", as_dict=True).items())
        return [gap for _, part in parts for gap in _gaps(part, dates, everywhere, positions)]

    # A small area's silence shows only together with that of its town's other areas.
    towns, gaps = names.str.replace(_CODE, ""), []
    if 1 < towns.n_unique() < len(names):
        gaps = gaps_by(pl.col("area").replace_strict(names, towns), rows)
    shared = {gap.area: gap for gap in gaps}
    gaps += [
        gap
        for gap in gaps_by(pl.col("area"), rows)
        if not ((town := shared.get(gap.area)) and gap.overlaps(town.start, town.end))
    ]
    return _with_redrawn_areas(gaps)


def _gaps(
    rows: pl.DataFrame, dates: Dates, everywhere: Floats, positions: Positions
) -> list[AreaGap]:
    """Those that the areas of these rows share."""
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
    sizes = dict(rows.group_by("area").agg(pl.sum("incidents")).sort("area").rows())
    # A gap runs on through days that the whole workspace lacks.
    joined, gaps = ndimage.binary_propagation(silent, mask=silent | ~known), []
    for run in runs_of(joined):
        during = (units >= run.start) & (units < run.stop)
        if during.sum() >= _SHORTEST:
            ((start, end),) = dates.periods(during)
            sides = during & dates.covered, ~joined[units] & dates.covered
            renamed = _is_renamed(list(sizes), rate, *sides, dates, everywhere, positions)
            gaps += [
                AreaGap(area, start, end, rate * size / sum(sizes.values()), renamed)
                for area, size in sizes.items()
            ]
    return gaps


def _with_redrawn_areas(gaps: list[AreaGap]) -> list[AreaGap]:
    """When most of the areas that come or go on one date are renamed, the map was redrawn."""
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
    if not shortfalls(own, expected, _STRAYS).any():
        return np.zeros(len(own), bool)
    # An area whose incidents come in bursts, such as a showground, must be silent for longer.
    blocks = np.add.reduceat(own[active], np.arange(0, high + 1 - low, block))
    if len(blocks) < 2:
        return np.zeros(len(own), bool)
    steps = np.diff(blocks) ** 2 / (blocks[1:] + blocks[:-1]).clip(min=1)
    return shortfalls(own, expected, _STRAYS, max(float(steps.mean()), 1))


def _is_seasonal(silent: Bools, known: Bools, year: int) -> bool:
    """It falls silent at the same time of each year, and reports in between."""
    pairs = known[year:] & known[:-year] & (silent[year:] | silent[:-year])
    both = (silent[year:] & silent[:-year])[pairs]
    return len(runs_of(silent[known])) > 1 and len(both) > 0 and bool(both.mean() > 0.7)


def _is_renamed(
    areas: list[str],
    rate: float,
    during: Bools,
    otherwise: Bools,
    dates: Dates,
    everywhere: Floats,
    positions: Positions,
) -> bool:
    """Whether the areas' ground went on reporting. The masks are for `dates.days`."""
    daily = (everywhere / np.bincount(dates.units))[dates.units]
    rows = positions.without_fallback_points(positions.sample).drop_nulls("x")
    days = rows["day"].to_physical().to_numpy()
    inside, outside = (replace(dates, covered=mask).on(days) for mask in (during, otherwise))
    own = rows["area"].is_in(areas).fill_null(False).to_numpy() & outside
    if own.sum() < 10 or inside.sum() < 10 or positions.centres:
        # With no ground to look at, the total must hold up.
        return bool(daily[otherwise].mean() - daily[during].mean() < 0.5 * rate)
    x, y = rows["x"].to_numpy(), rows["y"].to_numpy()
    spread = np.hypot(*(np.subtract(*np.quantile(axis[own], [0.75, 0.25])) for axis in (x, y)))
    cell = cells_of(x, y, max(100, spread * np.sqrt(20 / own.sum())))
    mine, usual, now = (np.bincount(cell, each) for each in (own, outside, inside))
    weight = mine / usual.clip(min=1)
    by_others = inside.sum() / max((outside & ~own).sum(), 1)
    scale = min(during.sum() / otherwise.sum(), by_others)
    return bool(weight @ (scale * usual - now) < 0.6 * scale * (weight @ mine))
