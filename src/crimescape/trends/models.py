"""Find a model by its name, and forecast under the rules that hold for every model."""

from pkgutil import resolve_name

import numpy as np

from crimescape.arrays import Bools, Floats
from crimescape.errors import InputError
from crimescape.learning.fading import carried_forward
from crimescape.trends.options import MODELS, ModelSettings
from crimescape.trends.panel import Panel
from crimescape.trends.task import CountModel, FittedCountModel, Pretraining, Weights

_STEADY_PERIODS = 4  # fewer equal counts than this may be chance
_STALE_YEARS = 0.25  # of absence, after which an area is taken to have closed
_MOST_RECORDS = 4  # times an area's highest count, beyond which a forecast is a fault


def model_named(name: str) -> CountModel:
    try:
        model: CountModel = resolve_name(f"{__package__}.{MODELS[name]}")
    except ModuleNotFoundError as error:
        raise InputError(
            f'The {name} model needs PyTorch. Run `pip install ".[neural]"` in crimescape\'s '
            "folder, or use `crimescape trends --model auto`, which does not."
        ) from error
    return model


def pretraining_of(name: str) -> Pretraining:
    pretraining = model_named(name).pretraining
    assert pretraining, "Only a model that has it can use --train-on."
    return pretraining


def fit_model(
    panel: Panel, settings: ModelSettings, pretrained: Weights | None = None
) -> FittedCountModel:
    return model_named(settings.model).fit(panel, settings, pretrained)


def forecast_from(fitted: FittedCountModel, panel: Panel, start: int) -> Floats:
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
