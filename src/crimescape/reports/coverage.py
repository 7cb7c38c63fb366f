"""What the records lack, in sentences."""

from collections import defaultdict
from collections.abc import Sequence

from crimescape.reports import phrases
from crimescape.workspace.coverage import AreaGap, Coverage, Dates, Period

MOST_NAMED = 3


def spans(periods: Sequence[Period]) -> str:
    latest = [f"{start} up to {end}" for start, end in periods[-MOST_NAMED:]]
    others = len(periods) - len(latest)
    return phrases.joined(latest) + (f" (and {others} earlier)" if others else "")


def areas(names: Sequence[str]) -> str:
    return phrases.some([f"area {name}" if name.isdecimal() else name for name in names])


def lacking(dates: Dates, usable: Dates, period: Period | None = None) -> list[Period]:
    """The stretches of `dates`, within any `period`, that are not `usable`."""
    flags = dates.covered & ~usable.on(dates.days)
    return dates.periods(flags & dates.during(*period) if period else flags)


def area_gaps(gaps: Sequence[AreaGap], dates: Dates) -> list[str]:
    """A sentence for each set of areas that share a gap, the largest first."""
    together: dict[Period, list[str]] = defaultdict(list)
    for gap in sorted(gaps, key=lambda gap: -gap.rate):
        together[gap.start, gap.end].append(gap.area)

    def when(start_and_end: Period) -> str:
        start, end = start_and_end
        if end >= dates.end:
            return f"from {start} on"
        return f"before {end}" if start <= dates.start else f"from {start} up to {end}"

    said = [f"There are no records for {areas(n)} {when(each)}." for each, n in together.items()]
    return said[:MOST_NAMED]


def missing(
    coverage: Coverage, period: Period, *, positions: bool = False, hours: bool = False
) -> list[str]:
    """What the records lack in this period, of the things that a count needs."""
    dates, said = coverage.dates, []
    if gaps := dates.periods(~dates.covered & dates.during(*period)):
        said.append(f"Records are missing from {spans(gaps)}.")
    if positions and (gaps := lacking(dates, coverage.dates_with(positions=True), period)):
        said.append(f"Most incidents have no position from {spans(gaps)}.")
    if hours and (gaps := lacking(dates, coverage.dates_with(hours=True), period)):
        said.append(f"Most incidents have no usable time of day from {spans(gaps)}.")
    return said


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
