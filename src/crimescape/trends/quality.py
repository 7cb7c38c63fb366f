"""Signs that records say more about how they were kept than about crime."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from crimescape.selection.shifts import masked_categories
from crimescape.trends.profile import daily_counts
from crimescape.workspace.coverage import Coverage

_SURE = 4  # standard deviations
_DAY_HEAP = 1.1
_AREAS_NAMED = 10
_ADDRESS_HEAP, _ADDRESS_SHARE, _ADDRESS_FEWEST, _ADDRESSES_NAMED = 10, 0.002, 30, 3


@dataclass(frozen=True)
class Finding:
    """`incidents` are those affected, and `expected` how many there would be without the fault."""

    kind: str
    about: str
    incidents: float | None = None
    expected: float | None = None


def find_faults(incidents: pl.DataFrame, coverage: Coverage) -> list[Finding]:
    """`incidents` needs the column `zone`."""
    dates, positions = coverage.dates, coverage.positions
    unlocated = dates.covered & ~coverage.dates_with(positions=True).on(dates.days)
    periods = {
        "gap": dates.gaps(),
        "dates without positions": dates.periods(unlocated) if positions.located else [],
        "12-hour clock": coverage.twelve_hour_periods,
    }
    findings = [
        Finding(kind, f"{start} up to {end}") for kind in periods for start, end in periods[kind]
    ]
    findings += [
        Finding("area gap", f"{gap.name} from {gap.start} up to {gap.end}")
        for gap in sorted(coverage.missing_areas(), key=lambda gap: -gap.rate)[:_AREAS_NAMED]
    ]
    findings += [
        Finding("offence gap", f"{gap.name} from {gap.start} up to {gap.end}")
        for gap in sorted(coverage.offence_gaps, key=lambda gap: -gap.rate)[:_AREAS_NAMED]
    ]
    if coverage.resolution.has_days:
        findings += [*_midnight(incidents), *_days(daily_counts(incidents, dates))]
    else:
        findings.append(Finding(f"{coverage.resolution}s only", "all"))
    if at_fallback := positions.fallback_totals["incidents"].sum():
        findings.append(Finding("fallback point", "all", float(at_fallback)))
    findings += (
        [Finding("area centres", f"{positions.centres:,}")]
        if positions.centres
        else _addresses(incidents)
    )
    untimed = ~pl.col("timed") & coverage.resolution.has_days
    for kind, lacking in (("no time of day", untimed), ("no position", pl.col("x").is_null())):
        if number := incidents.filter(lacking)["target"].sum():
            findings.append(Finding(kind, "all", float(number)))
    return findings


def _midnight(incidents: pl.DataFrame) -> Iterator[Finding]:
    """Times are often rounded, so midnight is set against the full hours around it."""
    masked = masked_categories(incidents)
    category, time = pl.col("category").cast(pl.String), pl.col("time")
    is_masked = category.is_in([name for name in masked if name]).fill_null(None in masked)
    on_the_hour = incidents.filter("timed", time.dt.minute() <= 1)
    rows = on_the_hour.filter(is_masked) if masked else on_the_hour
    found, around = (
        float(rows.filter(time.dt.hour().is_in(hours))["target"].sum()) / len(hours)
        for hours in ([0], [22, 23, 1])
    )
    if masked or found > 1.5 * around + _SURE * np.sqrt(around + 1):
        names = sorted(name for name in masked if name)
        yield Finding("midnight", ", ".join(names) or "all", found, around)


def _days(daily: pl.DataFrame) -> Iterator[Finding]:
    """The first day of a month or year, against the rest of its month."""
    day, counted = pl.col("day"), pl.col("incidents")
    others = counted.filter(day.dt.day() > 1)
    firsts = daily.group_by(day.dt.month_start(), maintain_order=True).agg(
        found=counted.filter(day.dt.day() == 1).first(), usual=others.mean(), spread=others.var()
    )
    firsts = firsts.drop_nulls()
    is_january = day.dt.month() == 1
    for kind, chosen in (("first of the month", ~is_january), ("first of the year", is_january)):
        found, usual, spread = firsts.filter(chosen).select("found", "usual", "spread").sum().row(0)
        if found > max(_DAY_HEAP * usual, usual + _SURE * np.sqrt(max(spread, usual, 1))):
            yield Finding(kind, "all", float(found), usual)


def _addresses(incidents: pl.DataFrame) -> Iterator[Finding]:
    """Positions with many times the incidents of all but a twentieth of the others."""

    def commonest(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.String).drop_nulls().mode().min()

    located = incidents.drop_nulls("x")
    sites = (
        located.group_by("x", "y").agg(pl.sum("target")).sort("target", "x", "y", descending=True)
    )
    counts = sites["target"].to_numpy()
    usual = float(np.quantile(counts[1:], 0.95)) if len(counts) > 1 else 1
    least = max(_ADDRESS_HEAP * usual, _ADDRESS_SHARE * counts.sum(), _ADDRESS_FEWEST)
    for x, y, number in sites.filter(pl.col("target") >= least).head(_ADDRESSES_NAMED).rows():
        here = located.filter(x=x, y=y)
        street, zone = here.select(commonest("street"), commonest("zone")).row(0)
        is_shared = (here["street"] == street).sum() >= 3 if street else False
        yield Finding(
            "one address", f"{street}, area {zone}" if is_shared else f"area {zone}", number
        )
