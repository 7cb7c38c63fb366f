"""Fit on the past, forecast each later period from the counts before it, and then the future."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from crimescape.arrays import Floats
from crimescape.trends.models import fit_model, forecast_from
from crimescape.trends.panel import Panel, ahead_of
from crimescape.trends.task import NEURAL, Facts, Settings, Weights, validation_start

# What the sources teach when they are cut off at a date.
Teacher = Callable[[date], Weights]
_CALIBRATION_YEARS = 3


@dataclass(frozen=True)
class Trial:
    """A model fitted on the first periods, with its forecasts from later origins."""

    forecasts: Floats
    facts: Facts
    seconds: float
    source_seconds: float


@dataclass(frozen=True)
class Course:
    """Forecasts from every origin since `first`, the last of which is the end of the counts.

    The origins before `tested` serve only to size the intervals. `test` is the fit that made
    those from `tested` on, and `final` the one that made the last.
    """

    first: int
    tested: int
    forecasts: Floats
    actuals: Floats
    test: Trial
    final: Trial


def run_trial(
    panel: Panel, settings: Settings, teacher: Teacher | None, fitted: int, start: int | None = None
) -> Trial:
    """Fit on `fitted` periods, and forecast from there, or from `start`."""
    began = time.perf_counter()
    taught = teacher(panel.start_of(fitted)) if teacher else None
    learnt = time.perf_counter()
    model = fit_model(panel.head(fitted), settings, taught)
    seconds = time.perf_counter() - learnt
    forecasts = forecast_from(model, panel, fitted if start is None else start)
    return Trial(forecasts, model.facts, seconds, learnt - began)


def run_course(panel: Panel, settings: Settings, teacher: Teacher | None, tested: int) -> Course:
    past = panel.head(tested)
    if settings.model in NEURAL:
        # The periods that stopped a network's training early were not trained on.
        first = validation_start(past)
        test = run_trial(panel, settings, teacher, tested, first)
        forecasts = test.forecasts.copy()
    else:
        first = max(tested - _CALIBRATION_YEARS * panel.per_year, (2 * tested + 2) // 3)
        test = run_trial(panel, settings, teacher, tested)
        taught = teacher(past.end) if teacher else None
        earlier = fit_model(past.head(first), replace(settings, guard=False), _used(taught, test))
        forecasts = np.concatenate([forecast_from(earlier, past, first)[:-1], test.forecasts])
    final = test if tested == len(panel) else run_trial(panel, settings, teacher, len(panel))
    forecasts[-1] = final.forecasts[-1]
    actuals = ahead_of(panel.counts, first, *forecasts.shape[:2])
    return Course(first, tested, forecasts, actuals, test, final)


def _used(taught: Weights | None, trial: Trial) -> Weights | None:
    return None if trial.facts.fell_back else taught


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
