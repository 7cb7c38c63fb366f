"""Forecasts of every series and total as tables, and their errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from crimescape.arrays import Floats
from crimescape.learning.bootstrap import bootstrap_interval
from crimescape.trends.intervals import intervals
from crimescape.trends.panel import Panel
from crimescape.trends.rolling_origin import RollingForecast, with_total
from crimescape.workspace.view import ALL

_BLOCKS_A_YEAR = 12  # errors of neighbouring weeks are alike, so they are resampled together


@dataclass(frozen=True)
class ModelForecasts:
    """One model's forecasts. Arrays are origins by steps by series, from the first tested origin.

    `labels` names each series; `parts` marks those that are not totals.
    """

    model: str
    panel: Panel
    tested: int
    labels: pl.DataFrame
    parts: list[int]
    forecast: Floats
    low: Floats
    high: Floats
    actual: Floats
    seconds: float

    @classmethod
    def of(
        cls,
        model: str,
        panel: Panel,
        runs: Sequence[RollingForecast],
        categories: Sequence[str] = (),
    ) -> "ModelForecasts":
        """From one rolling forecast, or from one for each of the `categories`."""
        forecast = np.stack([run.forecasts for run in runs], axis=-1)
        actual = np.stack([run.actuals for run in runs], axis=-1)
        areas, kinds = list(panel.areas), list(categories or [ALL])
        if categories:
            (forecast, actual), kinds = with_total(forecast, actual), [ALL, *kinds]
        forecast, actual = forecast.swapaxes(2, 3), actual.swapaxes(2, 3)
        if areas != [ALL]:
            (forecast, actual), areas = with_total(forecast, actual), [ALL, *areas]
        forecast, actual = (each.reshape(*each.shape[:2], -1) for each in (forecast, actual))
        labels = pl.DataFrame(
            {"area": areas * len(kinds), "category": np.repeat(kinds, len(areas))}
        )
        numbers = np.arange(len(labels)).reshape(len(kinds), len(areas))
        tested = slice(runs[0].tested - runs[0].first, None)
        low, high = intervals(forecast, actual, panel.per_year)
        return cls(
            model,
            panel,
            runs[0].tested,
            labels if categories else labels.drop("category"),
            numbers[-len(runs) :, -len(panel.areas) :].ravel().tolist(),
            forecast[tested],
            low[tested],
            high[tested],
            actual[tested],
            sum(run.test.seconds for run in runs),
        )

    def table(self, *, future: bool) -> pl.DataFrame:
        """The forecasts from the last origin, or those of the test with their actual counts."""
        wanted = np.isfinite(self.forecast if future else self.forecast + self.actual)
        wanted[:-1] &= not future
        series, origin, step = np.nonzero(wanted.transpose(2, 0, 1))
        at, starts = (origin, step, series), self.panel.edges(self.forecast.shape[1])
        numbers = {"forecast": self.forecast, "low": self.low, "high": self.high}
        rows = self.labels[series].with_columns(
            period=starts[self.tested + origin + step],
            step=step + 1,
            model=pl.lit(self.model),
            **{name: values[at].round(4) for name, values in numbers.items()},
        )
        if future:
            return rows
        actual = self.actual[at]
        return rows.with_columns(actual=actual if (actual % 1).any() else actual.astype(int))

    def scores(self, naive: "ModelForecasts", *, by_series: bool = False) -> pl.DataFrame:
        """For each step, over the series that are not totals; or for each series, one step on."""
        at = np.s_[:, :1] if by_series else np.s_[:, :, self.parts]
        errors, plain = ((each.forecast - each.actual)[at] for each in (self, naive))
        inside = ((self.low <= self.actual) & (self.actual <= self.high))[at]
        keys = self.labels if by_series else pl.DataFrame({"step": np.arange(errors.shape[1]) + 1})
        known = np.isfinite(errors)
        rows = pl.DataFrame(
            {
                "group": np.nonzero(known)[2 if by_series else 1],
                "error": errors[known],
                "naive": plain[known],
                "inside": inside[known],
            }
        )
        found = rows.group_by("group").agg(*measures(), coverage=pl.col("inside").mean())
        found = found.sort("group")
        named = keys[found["group"]].insert_column(0, pl.lit(self.model).alias("model"))
        return named.hstack(found.drop("group"))

    def errors_by_period(self) -> Floats:
        errors = np.abs(self.forecast - self.actual)[:-1, 0, self.parts]
        return np.asarray(np.nansum(errors, axis=1)[np.isfinite(errors).any(axis=1)])


def measures() -> list[pl.Expr]:
    """Of the columns `error` and `naive`. MAD is the median absolute error."""
    size, plain = pl.col("error").abs(), pl.col("naive").abs()
    return [
        pl.len().alias("forecasts"),
        size.mean().alias("mae"),
        size.median().alias("mad"),
        (size**2).mean().alias("mse"),
        (size**2).mean().sqrt().alias("rmse"),
        pl.when(plain.sum() > 0).then(size.sum() / plain.sum()).alias("relative_mae"),
    ]


def differences(
    chosen: ModelForecasts, others: Mapping[str, ModelForecasts], seed: int
) -> pl.DataFrame:
    """The percentage by which the chosen model's one-step MAE exceeds each other's."""

    def percent(sums: Floats) -> Floats:
        return np.asarray(100 * (sums[0] / sums[1] - 1))

    rows = []
    for name, other in others.items():
        errors = np.column_stack([chosen.errors_by_period(), other.errors_by_period()])
        if errors[:, 1].sum() > 0:
            block = min(chosen.panel.per_year // _BLOCKS_A_YEAR, len(errors) // 12 + 1)
            blocks = np.add.reduceat(errors, np.arange(0, len(errors), block))
            interval = bootstrap_interval(blocks, percent, seed=seed)
            rows.append((name, float(percent(errors.sum(axis=0))), *interval))
    schema = {"baseline": pl.String, **dict.fromkeys(("percent", "low", "high"), pl.Float64)}
    return pl.DataFrame(rows, schema, orient="row").fill_nan(None)
