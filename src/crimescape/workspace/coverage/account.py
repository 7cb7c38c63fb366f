"""The account that every analysis asks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from crimescape.arrays import Bools, Floats
from crimescape.errors import InputError, TooLittleDataError
from crimescape.workspace.coverage.areas import find_area_gaps
from crimescape.workspace.coverage.clock import twelve_hour_periods
from crimescape.workspace.coverage.dates import Dates, Period, find_dates
from crimescape.workspace.coverage.gaps import NEGLIGIBLE, OWN, Gap, affecting, outside
from crimescape.workspace.coverage.offences import find_offence_gaps
from crimescape.workspace.coverage.positions import Frame, Positions
from crimescape.workspace.coverage.resolution import Resolution
from crimescape.workspace.coverage.stretches import lacking_part
from crimescape.workspace.coverage.totals import Totals, by_day, stored_totals
from crimescape.workspace.store import Store

LONGEST_LAG = 14  # days that positions or times may trail the records by, for a forecast
_DRIFT = 0.02  # the change in size after which a live workspace's positions are judged again
_ALL_TIME = date.min, date.max


@dataclass(frozen=True, eq=False)
class Coverage:
    """What the records before `limit` cover. With none, it is of all that are complete.

    Each part is worked out when it is first asked for.
    """

    rows: pl.LazyFrame
    totals: Totals
    limit: date | None = None
    judged: Positions | None = None
    for_map: bool = False
    _earlier: dict[date, "Coverage"] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, store: Store, previous: "Coverage | None" = None) -> "Coverage":
        """`previous`, of an earlier version, spares a live workspace from reading every row."""
        totals = stored_totals(store)
        if not totals.incidents:
            raise TooLittleDataError(
                "Every stored row has a count of zero, so there are no incidents. If each row is "
                "an incident, import the file into a new workspace with --count-column none."
            )
        judged = previous.positions if previous else None
        if judged and abs(totals.located - judged.located) > _DRIFT * judged.located:
            judged = None
        if judged:
            _ = judged.fallback_totals  # read now, while the earlier version's files are kept
        return cls(store.scan(), totals, judged=judged)

    def before(self, day: date) -> "Coverage":
        """The account that could have been given on that day: no later record affects it."""
        if day not in self._earlier:
            rows = self.rows.filter(pl.col("time") < day)
            totals = self.totals.before(day)
            judged = self.positions if len(totals.days) == len(self.totals.days) else None
            self._earlier[day] = Coverage(rows, totals, day, judged)
        return self._earlier[day]

    @property
    def corrections(self) -> object:
        """Equal for two accounts whose `with_true_times` and `with_true_positions` do the same."""
        return self.resolution, self.twelve_hour_periods, self.positions.fallback_points.rows()

    # Dates

    @cached_property
    def daily(self) -> pl.DataFrame:
        return by_day(self.totals)

    @cached_property
    def dates(self) -> Dates:
        return find_dates(self.daily, before=self.limit)

    def dates_before(self, day: date) -> Dates:
        """As `before(day).dates`, but quick enough to ask for each period of a backtest."""
        return find_dates(self.daily, before=day)

    @property
    def resolution(self) -> Resolution:
        return self.dates.resolution

    @property
    def extent(self) -> Period:
        """From the first stored row to just after the last, strays and unfinished days included."""
        days = self.daily["day"]
        return self.dates.unit_of(days[0])[0], self.dates.unit_of(days[-1])[1]

    @property
    def range_sentence(self) -> str:
        start, end = self.extent
        return f"The records run from {start} to {end - timedelta(1)}."

    def dates_with(self, *, positions: bool = False, hours: bool = False) -> Dates:
        """The dates on which the records also have positions, or times of day."""
        lacking = np.zeros(len(self.dates.covered), bool)
        if positions:
            lacking |= self._unlocated
        if hours:
            lacking |= self._untimed
        return self.dates.without(lacking)

    def require_shift(self, *, hours: bool, period: Period = _ALL_TIME) -> None:
        self.resolution.require_days("hours and weekdays")
        if hours:
            self._require_afternoons(period)

    def require_edge(self, day: date, option: str) -> None:
        start, end = self.dates.unit_of(day)
        if day != start:
            raise InputError(
                f"The records have {self.resolution}s only, so {option} {day} must be a "
                f"{self.resolution}'s first day, such as {start} or {end}."
            )

    # Areas and offences

    @cached_property
    def area_gaps(self) -> list[Gap]:
        gaps = find_area_gaps(self.totals.areas, self.dates, self.positions)
        if not self.for_map or self.totals.located == self.totals.incidents:
            return gaps
        located, whole = (
            self.totals.areas.with_columns(incidents="located"),
            {gap.name for gap in gaps},
        )
        return gaps + [
            replace(gap, unlocated=True)
            for gap in find_area_gaps(located, self.dates_with(positions=True), self.positions)
            if gap.name not in whole and not gap.renamed
        ]

    @cached_property
    def offence_gaps(self) -> list[Gap]:
        return find_offence_gaps(self.totals.offences, self.dates)

    @property
    def gaps(self) -> list[Gap]:
        return [*self.area_gaps, *self.offence_gaps]

    def offence_rates(self, sizes: Mapping[str, float]) -> dict[str, float]:
        """From each offence's incidents at all dates: how many a day, while it is on record."""
        days = dict.fromkeys(sizes, int(self.dates.covered.sum()))
        for gap in self.offence_gaps:
            if gap.name in days:
                days[gap.name] -= int(
                    self.dates.covered[self.dates.during(gap.start, gap.end)].sum()
                )
        return {name: size / max(days[name], 1) for name, size in sizes.items()}

    def offence_gaps_in(self, sizes: Mapping[str, float]) -> list[Gap]:
        """Those that falsify a series with so many of each offence, at their rates in it."""
        rates = self.offence_rates(sizes)
        return [replace(gap, rate=rates[gap.name]) for gap in affecting(self.offence_gaps, rates)]

    @cached_property
    def on_a_map(self) -> "Coverage":
        """The same, except that an area also has a gap where only its positions are missing."""
        return replace(self, judged=self.positions, for_map=True, _earlier={})

    def missing_areas(self, *periods: Period) -> list[Gap]:
        """The gaps that leave a total short at some time in these periods."""
        return [
            gap
            for gap in self.area_gaps
            if not gap.renamed and gap.overlaps_any(periods or [_ALL_TIME])
        ]

    def uneven(self, *periods: Period) -> list[Gap]:
        """The gaps that take in some of these days and not all, and so would pass for a change."""
        return [
            gap
            for gap in self.gaps
            if gap.overlaps_any(periods)
            and not all(gap.start <= start and end <= gap.end for start, end in periods)
        ]

    def is_uneven(self, *periods: Period) -> pl.Expr:
        """For a group of rows with `count` and the gaps' columns: whether it cannot be compared."""
        size, gaps = pl.col("count").abs(), self.uneven(*periods)

        def share_of(some: list[Gap]) -> pl.Expr:
            return (size * ~outside(some)).sum() / size.sum().clip(lower_bound=1)

        renamed = (gap.affects(share_of([gap])) for gap in gaps if gap.renamed)
        missing = share_of([gap for gap in gaps if not gap.renamed]) > NEGLIGIBLE
        # Nothing then and nothing now is no comparison either.
        silent = [gap for gap in self.gaps if gap.overlaps(*periods[0])]
        is_blank = (size.sum() > 0) & ((size * outside(silent)).sum() == 0)
        return pl.any_horizontal(missing, is_blank, *renamed)

    def like_for_like(self, dates: Dates, *, current: bool) -> tuple[list[str], Dates]:
        """The areas to leave out, and those of `dates` on which the other areas all report."""
        usual = self.totals.incidents / max(self.dates.covered.sum(), 1)
        return _like_for_like(self.missing_areas(), dates, usual, current=current)

    def offences_like_for_like(
        self, sizes: Mapping[str, float], dates: Dates, *, current: bool
    ) -> tuple[list[str], Dates]:
        """The same for the offences of a series, which has so many incidents of each."""
        usual = sum(self.offence_rates(sizes).values())
        return _like_for_like(self.offence_gaps_in(sizes), dates, usual, current=current)

    # Positions

    @cached_property
    def positions(self) -> Positions:
        return self.judged or Positions(self.rows, self.totals.located)

    @cached_property
    def _unlocated(self) -> Bools:
        false = self.positions.fallback_totals
        located = self.dates.summed(self.daily["day"], self.daily["located"])
        located -= self.dates.summed(false["day"], false["incidents"])
        return self._lacking(located.clip(min=0), 0.5)

    def _lacking(self, part: Floats, share: float) -> Bools:
        whole = self.dates.summed(self.daily["day"], self.daily["incidents"])
        return lacking_part(part, whole, share)[self.dates.units]

    def with_true_positions(self, rows: Frame) -> Frame:
        """`x` and `y` become null at a geocoder's fallback point."""
        return self.positions.without_fallback_points(rows)

    def require_positions(self) -> None:
        if centres := self.positions.centres:
            raise TooLittleDataError(
                f"The positions are the centres of areas, not places: the incidents all lie on "
                f"{centres:,} points. Import the incidents' own coordinates to map them. For "
                "counts by area, use `count --by area`, `bulletin` or `trends`."
            )

    def require_current(self, *, hours: bool = False) -> None:
        """Refuse to speak of the present when the latest records have no positions, or times."""
        dates = self.dates_with(positions=not hours, hours=hours)
        what = "times of day" if hours else "positions"
        if len(dates.covered) and (self.dates.end - dates.end).days > LONGEST_LAG:
            raise TooLittleDataError(
                f"The records from {dates.end} on have no {what}, or too few, so they cannot show "
                f"what is happening now. Import them again with their {what}. For the time "
                f"before that, give --as-of {dates.end}."
            )

    # Times of day

    @cached_property
    def twelve_hour_periods(self) -> list[Period]:
        return twelve_hour_periods(self.daily)

    @cached_property
    def _untimed(self) -> Bools:
        daily = self.daily.filter(~self._on_twelve_hour_clock(pl.col("day")))
        lacking = self._lacking(self.dates.summed(daily["day"], daily["timed"]), 0.25)
        for period in self.twelve_hour_periods:
            lacking |= self.dates.during(*period)
        return lacking

    def _on_twelve_hour_clock(self, time: pl.Expr) -> pl.Expr:
        periods = (time.is_between(*each, closed="left") for each in self.twelve_hour_periods)
        return pl.any_horizontal(time.is_null(), *periods)

    def with_true_times(self, rows: Frame) -> Frame:
        """A month's rows move to its first day, and `precision` claims only what is known."""
        time = pl.col("time")
        if not self.resolution.has_weeks:
            return rows.with_columns(time.dt.truncate("1mo"), precision=pl.lit("month"))
        if not self.resolution.has_days:
            return rows.with_columns(precision=pl.lit("day"))
        if not self.twelve_hour_periods:
            return rows
        unsure = pl.when(self._on_twelve_hour_clock(time))
        return rows.with_columns(precision=unsure.then(pl.lit("day")).otherwise("precision"))

    def _require_afternoons(self, period: Period) -> None:
        """A short spell of a 12-hour clock only leaves its incidents without a time."""
        asked = self.daily.filter(pl.col("day").is_between(*period, closed="left"))
        unsure = asked.filter(self._on_twelve_hour_clock(pl.col("day")))
        if unsure["incidents"].sum() > int(asked["incidents"].sum()) / 4:
            raise InputError(
                f"No incident from {unsure['day'][0]} to {unsure['day'][-1]} is timed after 12:59, "
                "so the times come from a 12-hour clock without AM and PM, and hours cannot be "
                "used. Export the times again with AM and PM, or on a 24-hour clock."
            )


def _like_for_like(
    gaps: Sequence[Gap], dates: Dates, usual: float, *, current: bool
) -> tuple[list[str], Dates]:
    """A gap costs either its name's incidents or everyone's on its days, whichever is less.

    An analysis that must be `current` cannot give up the latest days, and keeps every name that
    reports today.
    """
    lacking: dict[str, Bools] = {}
    rates, stopped = {}, set()
    for gap in gaps:
        if gap.overlaps(dates.start, dates.end):
            lacking[gap.name] = dates.during(gap.start, gap.end) | lacking.get(gap.name, False)
            rates[gap.name] = gap.rate
            stopped |= {gap.name} if gap.end >= dates.end else set()
    offences = {gap.name for gap in gaps if gap.column == "category"}
    left_out, dropped = [], np.zeros(len(dates.covered), bool)
    for name in sorted(rates, key=rates.__getitem__, reverse=True):
        lost = (lacking[name] & dates.covered & ~dropped).sum()
        left = (~lacking[name] & dates.covered & ~dropped).sum()
        is_dear = lost * usual > left * rates[name]
        if name in offences:  # it was asked for, so a short gap does not rule it out
            is_dear &= lost > 0.1 * left and rates[name] <= OWN * usual
        if name in stopped if current else is_dear:
            left_out.append(name)
        elif not is_dear or (rates[name] > 0.1 * usual and left >= 56):
            dropped |= lacking[name]
    return left_out, dates.without(dropped)
