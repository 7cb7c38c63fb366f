"""What the records lack, in sentences."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from crimescape import phrases
from crimescape.workspace.coverage import Coverage, Dates, Gap, Period

MOST_NAMED = 3
NOUNS = {"area": "area", "category": "offence"}


def spans(periods: Sequence[Period]) -> str:
    latest = [f"{start} up to {end}" for start, end in periods[-MOST_NAMED:]]
    others = len(periods) - len(latest)
    return phrases.joined(latest) + (f" (and {others} earlier)" if others else "")


def areas(names: Sequence[str]) -> str:
    return phrases.some([f"area {name}" if name.isdecimal() else name for name in names])


def lacking(dates: Dates, usable: Dates) -> list[Period]:
    """The stretches of `dates` that are not `usable`."""
    return dates.periods(dates.covered & ~usable.on(dates.days))


def named(gaps: Sequence[Gap]) -> str:
    """Each area and offence once."""
    names = {(gap.column, gap.name): None for gap in gaps}
    return phrases.some([f"{NOUNS[c]} {name}" if name.isdecimal() else name for c, name in names])


def silences(gaps: Sequence[Gap], dates: Dates) -> list[str]:
    """A sentence for each set of areas or offences that share a gap, the largest first."""
    together: dict[tuple[date, date, bool], list[Gap]] = defaultdict(list)
    for gap in sorted(gaps, key=lambda gap: -gap.rate):
        together[gap.start, gap.end, gap.unlocated].append(gap)

    def when(start: date, end: date) -> str:
        if end >= dates.end:
            return f"from {start} on"
        return f"before {end}" if start <= dates.start else f"from {start} up to {end}"

    said = [
        f"There are no {'positions' if unlocated else 'records'} for {named(sharing)} "
        f"{when(start, end)}."
        for (start, end, unlocated), sharing in together.items()
    ]
    return said[:MOST_NAMED]


def missing(
    coverage: Coverage, period: Period, *, positions: bool = False, hours: bool = False
) -> list[str]:
    """What the records lack in this period, of the things that a count needs."""
    dates = coverage.dates
    kinds = {
        "Records are missing": dates.gaps(),
        "Most incidents have no position": lacking(dates, coverage.dates_with(positions=positions)),
        "Most incidents have no usable time of day": lacking(
            dates, coverage.dates_with(hours=hours)
        ),
    }
    return [
        f"{what} from {spans(within)}."
        for what, gaps in kinds.items()
        if (within := [gap for gap in gaps if gap[0] < period[1] and period[0] < gap[1]])
    ]


def beyond(dates: Dates, start: date | None, end: date | None) -> list[str]:
    """Whether the dates that were asked for reach outside the records."""
    edges = [day for day in (start, end) if day]
    if all(dates.start <= day <= dates.end for day in edges):
        return []
    return [
        f"Complete records run from {dates.start} up to {dates.end}, so these dates are not all "
        "covered."
    ]


def untimed(incidents: int) -> list[str]:
    said = f"{incidents:,} more in these dates have no usable time of day, so fall in no hours."
    return [said] if incidents > 0 else []


def fallback_points(coverage: Coverage) -> list[str]:
    positions = coverage.positions
    if positions.fallback_points.is_empty():
        return []
    points = phrases.counted(len(positions.fallback_points), "point")
    return [
        f"{positions.fallback_totals['incidents'].sum():,} incidents from many areas or streets "
        f"share {points}, as when a geocoder cannot find an address. They count as having no "
        "position."
    ]
