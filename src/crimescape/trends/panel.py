"""Counts in consecutive weeks or months, with a column for each area."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from crimescape.arrays import Floats, Ints
from crimescape.features.seasons import Days

PER_YEAR = {"week": 52, "month": 12}
_FURTHEST = 8  # standard deviations; a mistyped covariate must not blow a forecast up


@dataclass(frozen=True)
class Panel:
    """`counts` is periods by areas, and NaN where records are missing.

    `covariates` start at the same period, and run on through the periods to be forecast.
    """

    every: str
    first: date
    areas: Sequence[str]
    counts: Floats
    covariates: Mapping[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def monthly(self) -> bool:
        return self.every == "month"

    @property
    def per_year(self) -> int:
        return PER_YEAR[self.every]

    @property
    def recorded_periods(self) -> Ints:
        """Those with any count."""
        return np.flatnonzero(np.isfinite(self.counts).any(axis=1))

    @property
    def recorded(self) -> int:
        return len(self.recorded_periods)

    def edges(self, ahead: int = 0) -> Days:
        """The start of each period and of `ahead` more, and then the end of the last."""
        return period_edges(self.every, self.first, len(self) + ahead)

    def start_of(self, period: int) -> date:
        day: date = period_edges(self.every, self.first, period)[-1].item()
        return day

    @property
    def end(self) -> date:
        return self.start_of(len(self))

    def ended_by(self, day: date) -> int:
        """The number of periods that are over when `day` begins."""
        return int((self.edges()[1:] <= np.datetime64(day)).sum())

    def head(self, periods: int) -> "Panel":
        return replace(self, counts=self.counts[:periods])

    def since(self, period: int) -> "Panel":
        covariates = {name: values[period:] for name, values in self.covariates.items()}
        return Panel(
            self.every, self.start_of(period), self.areas, self.counts[period:], covariates
        )

    def only(self, areas: Sequence[str]) -> "Panel":
        column = {name: number for number, name in enumerate(self.areas)}
        return replace(self, areas=areas, counts=self.counts[:, [column[name] for name in areas]])

    def trimmed(self) -> "Panel":
        """Without the periods that have no count at the start and at the end."""
        recorded = self.recorded_periods
        return self.head(recorded[-1] + 1).since(recorded[0]) if len(recorded) else self.head(0)

    def scaled_covariates(self, fitted: int, ahead: int = 0) -> Floats:
        """Periods by covariates, standardised on the first `fitted` periods; zero if unknown."""
        scaled = np.zeros((len(self) + ahead, len(self.covariates)))
        for column, values in zip(scaled.T, self.covariates.values(), strict=True):
            seen = values[:fitted][np.isfinite(values[:fitted])]
            if len(seen) and np.ptp(seen):
                known = np.nan_to_num((values - seen.mean()) / seen.std())[: len(column)]
                column[: len(known)] = known
        return scaled.clip(-_FURTHEST, _FURTHEST)


def period_edges(every: str, first: date, periods: int) -> Days:
    steps = np.arange(periods + 1)
    if every == "month":
        return np.asarray((np.datetime64(first, "M") + steps).astype("M8[D]"))
    return np.asarray(np.datetime64(first, "D") + 7 * steps)


def ahead_of(values: Floats, start: int, origins: int, horizon: int) -> Floats:
    """Origins by steps: row `o`, step `s` is `values[start + o + s]`, and NaN past the end."""
    padded = np.concatenate([values, np.full((1, *values.shape[1:]), np.nan)])
    periods = start + np.arange(origins)[:, None] + np.arange(horizon)
    return np.asarray(padded[np.minimum(periods, len(values))])
