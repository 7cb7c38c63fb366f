"""Fit or pretrain any model by its name. PyTorch is imported only for the neural ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from crimescape.arrays import Floats
from crimescape.errors import InputError
from crimescape.learning.fading import carried_forward
from crimescape.trends import auto
from crimescape.trends.panel import Panel
from crimescape.trends.plain import fit_plain
from crimescape.trends.task import PLAIN, Fitted, Settings, Weights

_STEADY_PERIODS = 4
_STALE_YEARS = 0.25


@dataclass(frozen=True)
class Learner:
    """A kind of model that can start from what other areas taught it."""

    fit: Callable[[Panel, Settings, Weights | None], Fitted]
    pretrain: Callable[[Sequence[Panel], Settings, Weights | None], Weights]
    untaught: Callable[[Panel, Settings], Weights]


def learner(model: str) -> Learner:
    if model == "auto":
        return Learner(auto.fit_auto, auto.pretrain_auto, auto.untaught_weights)
    try:
        from crimescape.trends import neural
    except ModuleNotFoundError as error:
        raise InputError(
            f'The {model} model needs PyTorch. Run `pip install ".[neural]"` in crimescape\'s '
            "folder, or use `crimescape trends --model auto`, which does not."
        ) from error
    return Learner(neural.fit_networks, neural.pretrain_network, neural.untaught_weights)


def fit_model(panel: Panel, settings: Settings, taught: Weights | None = None) -> Fitted:
    if settings.model in PLAIN:
        return fit_plain(panel, settings)
    return learner(settings.model).fit(panel, settings, taught)


def forecast_from(fitted: Fitted, panel: Panel, start: int) -> Floats:
    """The model's forecasts, under two rules that hold for every model.

    An area that has never varied keeps its count. One that has not yet begun, or that has long
    been absent while others were recorded, gets NaN.
    """
    before = np.vstack([np.full(len(panel.areas), np.nan), panel.counts])
    known, lowest = np.isfinite(before), np.fmin.accumulate(before)
    steady = (lowest == np.fmax.accumulate(before)) & (known.cumsum(axis=0) >= _STEADY_PERIODS)
    recorded = known.any(axis=1, keepdims=True).cumsum(axis=0)
    absence = recorded - carried_forward(np.where(known, recorded, np.nan))
    forecasts = np.where(steady[start:, None], lowest[start:, None], fitted.forecast(panel, start))
    return np.where(absence[start:, None] <= _STALE_YEARS * panel.per_year, forecasts, np.nan)
