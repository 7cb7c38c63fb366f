"""Fit or pretrain any model by its name. PyTorch is imported only for the neural ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from crimescape.arrays import Bools, Floats
from crimescape.errors import InputError
from crimescape.learning.fading import carried_forward
from crimescape.trends import auto
from crimescape.trends.panel import Panel
from crimescape.trends.plain import fit_plain
from crimescape.trends.task import PLAIN, Fitted, Settings, Weights

_STEADY_PERIODS = 4
_STALE_YEARS = 0.25
_MOST_RECORDS = 4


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
    """The model's forecasts, under the rules that hold for every model.

    An area that has never varied keeps its count, and none is forecast far above its record. One
    that is not open gets NaN.
    """
    before = np.vstack([np.full(len(panel.areas), np.nan), panel.counts])
    known, lowest = np.isfinite(before), np.fmin.accumulate(before)
    highest = np.fmax.accumulate(before)
    steady = (lowest == highest) & (known.cumsum(axis=0) >= _STEADY_PERIODS)
    forecasts = np.minimum(fitted.forecast(panel, start), _MOST_RECORDS * highest[start:, None])
    forecasts = np.where(steady[start:, None], lowest[start:, None], forecasts)
    return np.where(_is_open(known, panel.per_year)[start:, None], forecasts, np.nan)


def _is_open(known: Bools, per_year: int) -> Bools:
    """An area is closed after a long absence, or once a new area has appeared in its absence.

    Otherwise a renamed or misspelt area would count twice in the total.
    """
    recorded, so_far = known.any(axis=1, keepdims=True).cumsum(axis=0), known.cumsum(axis=0)
    last_seen = carried_forward(np.where(known, recorded, np.nan))
    last_opening = np.maximum.accumulate(
        recorded * (known & (so_far == 1)).any(axis=1, keepdims=True)
    )
    is_recent = recorded - last_seen <= np.minimum(_STALE_YEARS * per_year, so_far - 1)
    return np.asarray(is_recent & (last_seen >= last_opening))
