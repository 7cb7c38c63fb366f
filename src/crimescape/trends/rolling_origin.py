"""Fit on the past, forecast each later period from the counts before it, and then the future."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import numpy as np

from crimescape.arrays import Floats
from crimescape.trends.models import fit_model, forecast_from, model_named
from crimescape.trends.options import ModelSettings
from crimescape.trends.panel import Panel, ahead_of
from crimescape.trends.task import FitFacts, Weights, validation_start

# The weights learnt from the sources when they are cut off at a date.
Pretrainer = Callable[[date], Weights]
_CALIBRATION_YEARS = 3  # of errors before the test, which size its first intervals


@dataclass(frozen=True)
class TimedFit:
    """A model fitted on the first periods, with its forecasts from later origins."""

    forecasts: Floats
    facts: FitFacts
    seconds: float
    source_seconds: float


@dataclass(frozen=True)
class RollingForecast:
    """Forecasts from every origin since `first`, the last of which is the end of the counts.

    The origins before `tested` serve only to size the intervals. `test` is the fit that made
    those from `tested` on, and `final` the one that made the last.
    """

    first: int
    tested: int
    forecasts: Floats
    actuals: Floats
    test: TimedFit
    final: TimedFit


def fit_and_forecast(
    panel: Panel,
    settings: ModelSettings,
    pretrainer: Pretrainer | None,
    fitted: int,
    start: int | None = None,
) -> TimedFit:
    """Fit on `fitted` periods, and forecast from there, or from `start`."""
    began = time.perf_counter()
    pretrained = pretrainer(panel.start_of(fitted)) if pretrainer else None
    learnt = time.perf_counter()
    model = fit_model(panel.head(fitted), settings, pretrained)
    seconds = time.perf_counter() - learnt
    forecasts = forecast_from(model, panel, fitted if start is None else start)
    return TimedFit(forecasts, model.facts, seconds, learnt - began)


def rolling_forecast(
    panel: Panel, settings: ModelSettings, pretrainer: Pretrainer | None, tested: int
) -> RollingForecast:
    past, run = panel.head(tested), partial(fit_and_forecast, panel, settings, pretrainer)
    if model_named(settings.model).validates:
        # The periods that stopped a network's training early were not trained on.
        first = validation_start(past)
        test = run(tested, first)
        forecasts = test.forecasts.copy()
    else:
        first = max(tested - _CALIBRATION_YEARS * panel.per_year, (2 * tested + 2) // 3)
        test = run(tested)
        pretrained = pretrainer(past.end) if pretrainer and not test.facts.fell_back else None
        earlier = fit_model(past.head(first), replace(settings, guard=False), pretrained)
        forecasts = np.concatenate([forecast_from(earlier, past, first)[:-1], test.forecasts])
    final = test if tested == len(panel) else run(len(panel))
    forecasts[-1] = final.forecasts[-1]
    actuals = ahead_of(panel.counts, first, *forecasts.shape[:2])
    return RollingForecast(first, tested, forecasts, actuals, test, final)


def with_total(forecasts: Floats, actuals: Floats) -> tuple[Floats, Floats]:
    """Both arrays with the sum of their last axis put first on it.

    The actual total is NaN unless it covers the same series as the forecast does.
    """
    made = np.isfinite(forecasts)
    alike = (made == np.isfinite(actuals)).all(axis=-1) & made.any(axis=-1)
    forecast = np.where(made.any(axis=-1), np.nansum(forecasts, axis=-1), np.nan)
    actual = np.where(alike, np.nansum(actuals, axis=-1), np.nan)
    return (
        np.concatenate([forecast[..., None], forecasts], axis=-1),
        np.concatenate([actual[..., None], actuals], axis=-1),
    )
