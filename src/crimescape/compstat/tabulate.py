"""From a workspace to its CompStat table, for the bulletin and the dashboard."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.arrays import Bools, Ints
from crimescape.compstat.lateness import measure_lateness
from crimescape.compstat.series import Series
from crimescape.compstat.shortfall import Shortfall
from crimescape.compstat.suppression import hidden_cells
from crimescape.compstat.table import YEARS, YTD, CompStat, Window
from crimescape.errors import InputError, TooLittleDataError
from crimescape.selection import gaps as said
from crimescape.selection.filter import Filter
from crimescape.workspace.coverage import LONGEST_LAG, Dates, Period, day_date, day_number
from crimescape.workspace.view import ALL, View
from crimescape.workspace.zones import UNKNOWN, Zones, in_order, zone_of

MOST_SERIES = 60_000


@dataclass(frozen=True)
class Tabulated:
    """`basis` is what late reports were measured by, if anything.

    `lacking` says what records are missing from the periods that the table compares, and
    `unrecorded` has the stretches without records that reach into the shortest window.
    """

    table: pl.DataFrame
    windows: list[Window]
    basis: str | None
    groups: list[str]
    lacking: list[str]
    unrecorded: list[Period]
    series: Series

    def require_recent(self) -> None:
        """Refuse to show boxes for the present when the records stopped weeks before it."""
        for start, end in self.unrecorded:
            if end == self.windows[0].now[1] and (end - start).days > LONGEST_LAG:
                raise TooLittleDataError(
                    f"Records are missing from {start} up to {end}, so they cannot show what is "
                    f"happening now. Import them, or give --as-of {start}."
                )


def tabulate(
    view: View,
    filters: Filter,
    as_of: date,
    zones: Zones | None,
    groups: Mapping[str, Sequence[str]],
) -> Tabulated:
    """Every category is counted, with or without a position."""
    coverage, hours = view.coverage, filters.shift.has_hours
    past, whole = coverage.before(as_of), coverage.dates
    since = day_date(max(day_number(as_of) - (YEARS + 1) * 366, day_number(date.min)))
    columns = ["time", "reported", "first_seen", "count", "category", "area", *"xy" * bool(zones)]
    labels, lately = pl.col("category", "area").cast(pl.Categorical), (as_of - timedelta(28), as_of)
    rows = filters.apply(view, view.entries().filter(pl.col("time") >= since), columns, lately)
    rows = rows.with_columns(labels, day=pl.col("time").cast(pl.Date).to_physical())
    wanted = (rows["day"] < day_number(as_of)).to_numpy()
    if not wanted.any():
        raise TooLittleDataError(
            f"No incident in the {YEARS + 1} years before {as_of} matches. "
            + coverage.range_sentence
        )
    place, areas = _coded(zone_of(rows, zones))
    kind, kinds = _coded(rows["category"].fill_null(UNKNOWN))
    if len(areas) * len(kinds) > MOST_SERIES:
        raise InputError(
            f"{len(areas):,} areas by {len(kinds):,} categories is over the limit of "
            f"{MOST_SERIES:,}. Give coarser --zones, or --category."
        )
    rows = rows.select(
        "day", "count", "area", "category", "reported", "first_seen", place=place, kind=kind
    )
    last_day, today = day_number(whole.end) - 1, day_number(date.today())
    if not whole.resolution.has_weeks:  # a month is published whole
        rows = rows.with_columns(pl.lit(None, pl.Datetime).alias("reported"))
    lateness, known = measure_lateness(rows, len(kinds), last_day, today)
    lateness = lateness if whole.resolution.has_weeks else replace(lateness, basis="whole months")
    groups = {
        name: members
        for name, members in groups.items()
        if set(members) & set(kinds) and name not in kinds
    }
    rows = rows.with_columns(known).filter(pl.Series(wanted))
    series = Series.of(rows, areas, kinds, groups)
    present = {name: set(rows[name].unique()) for name in {gap.column for gap in past.gaps}}
    gaps = [gap for gap in past.gaps if gap.name in present[gap.column]]
    by_position = bool(zones and zones.by_position)
    unlocated = said.lacking(past.dates, past.dates_with(positions=by_position))
    accounts = [each.dates_with(hours=hours) for each in (coverage, past)]

    def on_record(days: Ints) -> Bools:
        return accounts[0].on(days) | accounts[1].on(days)

    shortfall = Shortfall.of(series, rows, gaps, unlocated)
    compstat = CompStat(series, lateness, on_record, as_of, whole.resolution, shortfall)
    periods = [period for window in compstat.windows for period in window.periods.values()]
    sizes = dict(rows.group_by("category").len().rows()) if past.offence_gaps else {}
    missing = [gap for gap in past.missing_areas(*periods) if gap in gaps]
    missing += [g for g in past.offence_gaps_in(sizes) if g.overlaps_any(periods)]
    lacking = said.missing(past, (min(periods)[0], as_of), positions=by_position, hours=hours)
    lacking += said.silences(missing, past.dates)
    if lacking:
        sources = phrases.joined(sorted({said.NOUNS[gap.column] + "s" for gap in missing}) or [""])
        lacking.append(
            "No change is given across missing records"
            + (
                f", and totals and expected counts are of the {sources} that report."
                if missing
                else "."
            )
        )
    days = np.arange(accounts[0].first, day_number(as_of))
    record = Dates(whole.resolution, accounts[0].first, on_record(days))
    unrecorded = [gap for gap in record.gaps() if gap[1] > compstat.windows[0].now[0]]
    return Tabulated(
        compstat.table(),
        compstat.windows,
        lateness.basis,
        list(groups),
        lacking,
        unrecorded,
        series,
    )


def _coded(labels: pl.Series) -> tuple[pl.Series, list[str]]:
    """Codes, and their names with numbers in numeric order. `all` is kept for the totals."""
    names = in_order(labels.unique())
    codes = labels.cast(pl.Enum(names)).to_physical().cast(pl.Int32)
    return codes, [f"{name} (as recorded)" if name == ALL else name for name in names]


def for_the_public(tabulated: Tabulated) -> Tabulated:
    """Small counts, and enough others to protect them, become null."""
    parts = []
    days = {window.name: (window.now[1] - window.now[0]).days for window in tabulated.windows}
    for window in tabulated.windows:
        part = tabulated.table.filter(window=window.name)
        # Two periods that add up to the year so far would give each other back.
        if (
            "previous" in window.periods
            and (window.now[1] - window.periods["previous"][0]).days == days[YTD]
        ):
            part = part.with_columns(previous=pl.lit(None, pl.Int64))
        for name in ("count", "previous", "last_year"):
            if part[name].count():
                # By all that is on record, since a blank cell is still part of its totals.
                period = window.periods["now" if name == "count" else name]
                sums = tabulated.series.between(list(map(day_number, period)))[..., 0]
                hidden = hidden_cells(sums.round().astype(int)).ravel()
                part = part.with_columns(part[name].scatter(np.flatnonzero(hidden), None))
        parts.append(part)
    shown = pl.when(pl.col("count").is_not_null())
    table = pl.concat(parts).select(
        "area",
        "category",
        "window",
        "count",
        shown.then("expected"),
        shown.then("flag"),
        "previous",
        "last_year",
        "status",
    )
    return replace(tabulated, table=table)
