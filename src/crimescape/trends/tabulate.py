"""Dated counts into panels, telling zeros from gaps and whole periods from partial ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from crimescape.arrays import Bools, Floats
from crimescape.errors import InputError, TooLittleDataError
from crimescape.features.seasons import Days
from crimescape.learning.fading import faded_means
from crimescape.trends.panel import Panel, period_edges
from crimescape.workspace.coverage import Dates, Gap
from crimescape.workspace.zones import in_order

MOST_SERIES, MOST_CELLS = 5000, 2_000_000
_ZERO_IS_LIKELY_BELOW = 7  # incidents that a period usually holds
_SILENCE_IS_A_GAP_FROM = 25
_NEIGHBOURS = 8


@dataclass(frozen=True)
class DatedCounts:
    """`rows` has `area`, `category`, `day` and `count`. `blank` is 0 where records are known."""

    rows: pl.DataFrame
    blank: Panel

    def panel(self, categories: Sequence[str] | None = None) -> Panel:
        wanted = pl.col("category").is_in(categories) if categories is not None else pl.lit(True)
        counts = _summed(self.rows.filter(wanted), self.blank.edges(), self.blank.areas)
        # A ledger may retract more than a quiet period holds.
        return replace(self.blank, counts=self.blank.counts + counts.clip(min=0))


def require_size(series: int, periods: int) -> None:
    if series > MOST_SERIES or series * periods > MOST_CELLS:
        raise InputError(
            f"{series:,} series of {periods:,} periods are too many: the limits are "
            f"{MOST_SERIES:,} series and {MOST_CELLS:,} counts. Use larger areas or months."
        )


def _summed(rows: pl.DataFrame, edges: Days, areas: Sequence[str]) -> Floats:
    period = np.searchsorted(edges, rows["day"].to_numpy(), "right") - 1
    area = rows["area"].cast(pl.Enum(areas)).to_physical().to_numpy()
    inside, size = (period >= 0) & (period < len(edges) - 1), (len(edges) - 1) * len(areas)
    counts = rows["count"].fill_null(0).to_numpy()[inside]
    sums = np.bincount((period * len(areas) + area)[inside], counts, size)
    return sums.reshape(-1, len(areas)).astype(float)


def _whole_periods(every: str, start: date, known: Bools, areas: Sequence[str]) -> Panel:
    """From `known` days since `start`: zeros in the weeks or months that have all their days."""
    first = start.replace(day=1) if every == "month" else start - timedelta(start.weekday())
    edges = period_edges(every, first, len(known) // (28 if every == "month" else 7) + 2)
    require_size(len(areas), len(edges))
    days = (edges - np.datetime64(start)).astype(int).clip(0, len(known))
    so_far = np.pad(known.cumsum(axis=0), ((1, 0), (0, 0)))[days]
    whole = np.diff(so_far, axis=0) == np.diff(edges).astype(int)[:, None]
    return Panel(every, first, areas, np.where(whole, np.zeros(len(areas)), np.nan)).trimmed()


def tally_incidents(
    rows: pl.DataFrame, dates: Dates, gaps: Sequence[Gap], every: str | None
) -> DatedCounts:
    """`rows` also has `recorded`, the area that the files give, which the `gaps` are about."""
    unit = dates.resolution
    if not unit.has_days and every not in {None, unit}:
        raise InputError(
            f"The records have {unit}s only, so {every}s are unknown. Give --every {unit}."
        )
    areas = in_order(rows["area"].unique(), last=None)
    known = np.repeat(dates.covered[:, None], len(areas) if gaps else 1, axis=1)
    size = pl.col("count").abs()
    shares = rows.group_by("area", "recorded").agg(size.sum())
    shares = shares.with_columns(size / size.sum().over("area"))
    for gap in gaps:
        own = shares.filter(pl.col("recorded") == gap.name, gap.affects(pl.col("count")))
        known[np.ix_(dates.during(gap.start, gap.end), np.isin(areas, own["area"]))] = False
    every = every or ("week" if unit.has_weeks else "month")
    if unit == "week":
        blank = np.where(known[::7], np.zeros(len(areas)), np.nan)
        return DatedCounts(rows, Panel(every, dates.start, areas, blank))
    return DatedCounts(rows, _whole_periods(every, dates.start, known, areas))


def tally_table(
    rows: pl.DataFrame, source: str, every: str | None, *, by_end: bool, as_of: date | None
) -> tuple[DatedCounts, list[str], list[str]]:
    """Daily, weekly or monthly counts, with notes and warnings on what was made of them."""
    unit = _unit(rows["day"].unique().sort(), source)
    if unit != "day" and every not in {None, unit}:
        raise InputError(
            f"{source} has counts by {unit}, which do not add up to whole {every}s. Give "
            f"--every {unit}, or counts by day or by {every}."
        )
    if unit == "month":
        rows = rows.with_columns(pl.col("day").dt.month_start())
    elif unit == "week" and by_end:
        rows = rows.with_columns(pl.col("day") - timedelta(6))
    if as_of is not None and (rows["day"] < as_of).any():
        rows = rows.filter(pl.col("day") < as_of)
    days, areas = rows["day"].sort(), in_order(rows["area"].unique(), last=None)
    span = (days[-1] - days[0]).days
    require_size(len(areas), span // (31 if unit == "month" else 7))
    edges = (
        np.datetime64(days[0]) + np.arange(span + 2)
        if unit == "day"
        else period_edges(unit, days[0], span // (28 if unit == "month" else 7) + 1)
    )
    known, notes = _known(rows, edges[: np.searchsorted(edges, days.to_numpy()[-1]) + 2], areas)
    blank = (
        _whole_periods(every or "week", days[0], known, areas)
        if unit == "day"
        else Panel(unit, days[0], areas, np.where(known, 0, np.nan))
    )
    blank = (blank if as_of is None else blank.head(blank.ended_by(as_of))).trimmed()
    blank, warnings = _without_partial_ends(DatedCounts(rows, blank), trust_last=as_of is not None)
    return DatedCounts(rows, blank), notes, warnings


def _unit(days: pl.Series, source: str) -> str:
    if len(days) < 2:
        raise TooLittleDataError(f"{source} has only one period. Give more history.")
    steps = days.diff().drop_nulls().dt.total_days()
    if days[-1] > date.today() and steps[-1] > 366:
        raise InputError(f"{source} has the stray date {days[-1]}. Correct or remove its row.")
    in_month = days.dt.day().zip_with(days != days.dt.month_end(), days.dt.day() * 0)
    months = (days.dt.year() * 12 + days.dt.month()).diff().drop_nulls()
    for unit, place, consecutive in (
        ("month", in_month, (months == 1).any()),
        ("week", days.dt.weekday(), (steps == 7).any()),
    ):
        odd = days.filter(place != place.mode().min())
        if consecutive and odd.is_empty():
            return unit
        if consecutive and len(odd) < 0.25 * len(days):
            raise InputError(
                f"{source} has counts by {unit}, but {odd[0]} does not fall on the same day of the "
                f"{unit} as the rest. Correct it, or add a split {unit}'s rows together."
            )
    if not (steps == 1).any():
        raise InputError(
            f"{source} has dates at least {steps.min()!s} days apart that are not consecutive "
            "weeks or months. Give counts by day, week or month."
        )
    return "day"


def _known(rows: pl.DataFrame, edges: Days, areas: Sequence[str]) -> tuple[Bools, list[str]]:
    """Tables made by counting rows leave zeros out, so a missing row of a small series is one."""
    counts = _summed(rows, edges, areas)
    listed, blank = (
        _summed(rows.with_columns(count=which), edges, areas) > 0
        for which in (pl.lit(1), pl.col("count").is_null().cast(pl.Int8))
    )
    given = np.where(listed & ~blank, counts, np.nan)
    usual = faded_means(given, _NEIGHBOURS)[:-1]
    usual = np.where(np.isnan(usual), faded_means(given[::-1], _NEIGHBOURS)[:0:-1], usual)
    silent = ~listed.any(axis=1, keepdims=True)
    expected = np.where(silent, np.nansum(usual, axis=1, keepdims=True), usual)
    zeros = ~listed & (expected < _ZERO_IS_LIKELY_BELOW) & (not (rows["count"] == 0).any())
    filled = _padding(np.nansum(given, axis=1), listed.sum(axis=1) > 0, edges)
    notes = [
        f"{what}: {number:,}."
        for number, what in (
            (zeros.sum(), "Missing rows of small series that were taken for zeros"),
            (filled.sum(), "Periods of nothing but zeros that were taken for missing records"),
        )
        if number
    ]
    return (np.isfinite(given) | zeros) & ~filled[:, None], notes


def _padding(totals: Floats, listed: Bools, edges: Days) -> Bools:
    """Zeros are counts, but for those with which an export fills a gap or the rest of its year.

    Those are told by a series that is otherwise always large, in every season.
    """
    zero, large = listed & (totals == 0), totals[totals > 0]
    months = edges[:-1][zero].astype("M8[M]")
    is_seasonal = np.isin(months + 12, months).any()
    if (
        zero[0]
        or zero.sum() > len(large)
        or is_seasonal
        or large.min(initial=np.inf) < _SILENCE_IS_A_GAP_FROM
    ):
        return np.zeros(len(zero), bool)
    return np.asarray(zero)


def _is_short(counts: Floats, neighbours: Floats) -> bool:
    """Whether a period's total is far below every one of its neighbours'."""
    neighbours = neighbours[np.isfinite(neighbours).any(axis=1)][-_NEIGHBOURS:]
    both = np.isfinite(counts) & np.isfinite(neighbours).all(axis=0)
    if len(neighbours) < 2:
        return False
    least = neighbours[:, both].sum(axis=1).min()
    return bool(counts[both].sum() < min(0.75 * least, least - 3 * np.sqrt(least)))


def _without_partial_ends(dated: DatedCounts, *, trust_last: bool) -> tuple[Panel, list[str]]:
    blank, counts, warnings = dated.blank, dated.panel().counts, []
    if len(blank) < 2:
        return blank, []
    last = blank.start_of(len(blank) - 1)
    if not trust_last and (last <= date.today() < blank.end or _is_short(counts[-1], counts[1:-1])):
        warnings.append(
            f"The last {blank.every}, from {last}, looks unfinished and was left out. If it is "
            f"whole, give --as-of {blank.end}."
        )
        blank = blank.head(len(blank) - 1)
    if _is_short(counts[0], counts[-2:0:-1]):
        warnings.append(
            f"The first {blank.every}, from {blank.first}, looks partial and was left out."
        )
        blank = blank.since(1)
    return blank.trimmed(), warnings
