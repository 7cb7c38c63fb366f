"""The CompStat table for the windows that end on one date."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from crimescape.arrays import Bools, Floats, Ints
from crimescape.compstat.alerts import dispersion_posterior, flag_changes
from crimescape.compstat.baseline import Levels, season_of
from crimescape.compstat.lateness import Lateness
from crimescape.compstat.series import Series
from crimescape.compstat.shortfall import Shortfall
from crimescape.workspace.coverage import Resolution, day_number
from crimescape.workspace.spans import Span

YEARS = 4  # of history behind the expected counts
YTD = "ytd"
_YEAR = Span(1, "y")


@dataclass(frozen=True)
class Window:
    """Half-open dates: `now`, and the `previous` and `last_year` ones where those exist."""

    name: str
    periods: dict[str, tuple[date, date]]

    @property
    def now(self) -> tuple[date, date]:
        return self.periods["now"]


def windows_before(as_of: date, resolution: Resolution) -> list[Window]:
    windows, year = [], resolution.year
    for span in resolution.horizon, Span(28, "d") if resolution.has_weeks else Span(3, "m"):
        start = span.after(as_of, -1)
        periods = {
            "now": (start, as_of),
            "previous": (span.after(start, -1), start),
            "last_year": (year.after(start, -1), year.after(as_of, -1)),
        }
        windows.append(Window(str(span), periods))
    new_year = date((as_of - timedelta(1)).year, 1, 1)
    last_year = _YEAR.after(new_year, -1), _YEAR.after(as_of, -1)
    return [*windows, Window(YTD, {"now": (new_year, as_of), "last_year": last_year})]


class CompStat:
    """`on_record` says which day numbers have complete records."""

    def __init__(
        self,
        series: Series,
        lateness: Lateness,
        on_record: Callable[[Ints], Bools],
        as_of: date,
        resolution: Resolution = Resolution.DAY,
        shortfall: Shortfall | None = None,
    ) -> None:
        self.series, self.lateness, self.on_record = series, lateness, on_record
        self.shortfall = shortfall or Shortfall.of(series, series.rows, [], [])
        self.windows = windows_before(as_of, resolution)
        block = resolution.horizon
        edges = np.array(
            [day_number(block.after(as_of, -n)) for n in range(YEARS * 365 // block.days, -1, -1)]
        )
        first = np.searchsorted(edges, series.rows["day"][0], "right") - 1
        self.edges = edges[np.clip(first, 0, len(edges) - 2) :]
        days, starts = np.arange(self.edges[0], self.edges[-1]), self.edges[:-1] - self.edges[0]
        counts = series.between(self.edges).clip(min=0)  # a ledger may retract more than it enters
        # A group's lateness is that of its categories, by their sizes.
        mix = series.members * (counts[-1, : series.members.shape[1]].sum(axis=1) + 1e-9) + 1e-12
        self._mix = mix / mix.sum(axis=1, keepdims=True)
        is_whole = np.logical_and.reduceat(on_record(days), starts)
        seen = np.add.reduceat(self._known(days), starts, axis=1) * is_whole
        reported = self.shortfall.reported(days, starts)
        years = (self.edges[:-1] + self.edges[1:]) / 2 / 365.25
        self.season = _season(counts, seen * reported.clip(min=1e-3), years)
        self.exposure = (seen * reported * self.season).reshape(-1, len(starts))
        self.counts = counts.reshape(-1, len(starts))
        self.levels = Levels.fit(self.counts, self.exposure, block.days, len(starts) - 1)

    def _known(self, days: Ints) -> Floats:
        """Categories by days: the share that is on record by now."""
        return np.asarray(self._mix @ self.lateness.known_by_now(days)[:-1])

    def table(self, windows: Sequence[Window] = ()) -> pl.DataFrame:
        areas, categories = self.series.areas, self.series.categories
        names = {"area": np.repeat(areas, len(categories)), "category": categories * len(areas)}
        return pl.concat(
            pl.DataFrame(names).hstack(self._columns(each)) for each in windows or self.windows
        )

    def _columns(self, window: Window) -> pl.DataFrame:
        start, end = map(day_number, window.now)
        days = np.arange(start, end)
        count = self.series.between([start, end]).ravel()
        is_complete = bool(self.on_record(days).all())
        unknown = np.full(len(count), np.nan)
        expected, sign, chance = (
            self._judge(count.clip(min=0), days) if is_complete else (unknown,) * 3
        )
        earlier = {}
        for name in ("previous", "last_year"):
            earlier[name] = earlier[f"{name}_same_age"] = unknown
            if name in window.periods and is_complete:
                then = np.arange(*map(day_number, window.periods[name]))
                if self.on_record(then).all():
                    was = self.series.between([then[0], then[-1] + 1]).ravel()
                    is_even = self.shortfall.is_even(np.append(then, days))
                    earlier[name] = np.where(is_even, was, np.nan)
                    same_age = self._at_same_age(was, then, days)
                    earlier[f"{name}_same_age"] = np.where(is_even, same_age, np.nan)
        is_new = self.lateness.allowance(days).min() < 1
        status = pl.when(pl.Series(self._has_records(days) & is_complete))
        numbers = {"count": count, "expected": expected, "sign": sign, "chance": chance, **earlier}
        return pl.DataFrame(numbers, nan_to_null=True).select(
            pl.lit(window.name).alias("window"),
            pl.col("count").cast(pl.Int64),
            pl.col("expected").round(2),
            pl.col("sign")
            .replace_strict({1: "up", -1: "down"}, default=None, return_dtype=pl.String)
            .alias("flag"),
            pl.col(*earlier).round().cast(pl.Int64),
            pl.col("chance").round_sig_figs(2),
            status=status.then(pl.lit("provisional" if is_new else None, pl.String)).otherwise(
                pl.lit("incomplete")
            ),
        )

    def _has_records(self, days: Ints) -> Bools:
        """For each series: whether it has at least some of its usual sources on every day."""
        states = np.flatnonzero(np.isin(days, self.shortfall.spans) | (days == days[0]))
        return np.asarray(self.shortfall.reported(days, states).all(axis=2)).ravel()

    def _judge(self, count: Floats, days: Ints) -> tuple[Floats, Floats, Floats]:
        """From the level before the window, so that a spike does not raise its own bar."""
        block = (np.searchsorted(self.edges, days, "right") - 1).clip(min=0)
        origin, unknown = block[0], np.full(len(count), np.nan)
        evidence = self.levels.evidence[:, origin]
        judged = (evidence > 0) & self._has_records(days)
        if not judged.any():
            return unknown, unknown, unknown
        in_block = block[:, None] == np.arange(self.counts.shape[1])
        season = self.season * self.shortfall.reported(days)
        length, least = (
            (season * (known @ in_block)).sum(axis=2).ravel()[judged]
            for known in (self._known(days), self._known(days) * self.lateness.allowance(days))
        )
        rate, width = self.levels.rate[judged, origin], int(block[-1] - origin + 1)
        expected, sign, chance = np.tile(unknown, (3, 1))
        expected[judged] = rate * length
        posterior = dispersion_posterior(self.counts, self.exposure, self.levels, width, origin)
        if posterior is not None:
            inflation = 1 + length / evidence[judged]
            sign[judged], chance[judged] = flag_changes(
                count[judged], rate * length, rate * least, inflation, posterior[judged]
            )
        return expected, sign, chance

    def _at_same_age(self, count: Floats, then: Ints, days: Ints) -> Floats:
        """What was known of earlier days when they were as new as these; else an estimate of it."""
        cuts = self.lateness.cuts
        if (cut := cuts[-1] - (days[-1] - then[-1])) in cuts and self.lateness.basis:
            return self.series.between([then[0], then[-1] + 1], known_by=cut).ravel()
        share = self._known(days).mean(axis=1) / self._known(then).mean(axis=1)
        return np.asarray(count * np.tile(share, len(self.series.areas)))


def _season(counts: Floats, seen: Floats, years: Floats) -> Floats:
    """Areas by categories by blocks: the city's season, then each category's and area's own."""
    known = len(years) - 1
    city = season_of(counts[-1, -1:], seen[-1, -1:], years, known)
    categories = season_of(counts[-1], seen[-1] * city, years, known)
    areas = season_of(counts[:, -1], seen[:, -1] * city, years, known)
    return np.asarray(city * categories * areas[:, None])
