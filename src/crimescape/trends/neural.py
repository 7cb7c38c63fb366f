"""The LSTM, BiLSTM and CNN-LSTM of Butt et al. (2024): a network for each area."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crimescape.arrays import Bools, Floats
from crimescape.errors import TooLittleDataError
from crimescape.features.seasons import calendar_digest
from crimescape.learning import recurrent
from crimescape.learning.fading import faded_means
from crimescape.learning.pool import in_parallel
from crimescape.learning.recurrent import Examples, Trained, Training
from crimescape.trends.options import ModelSettings
from crimescape.trends.panel import Panel
from crimescape.trends.task import (
    LEARNING_OPTIONS,
    CountModel,
    FitFacts,
    Pretraining,
    Weights,
    is_worse,
    validation_start,
)

_WINDOW, _LONG_WINDOW = 12, 24  # periods; the longer needs more examples
FEWEST_PERIODS = 8  # fewer leave nothing to validate on
_FEWEST_INPUTS = 3  # an example with fewer real counts is mostly padding
_LEVEL_HALF_LIFE = 2  # periods; short, so that the network learns only the change
_USUAL_EXCESS = 0.01  # the variance beyond Poisson's, over the squared level
_LONG_YEARS = 2  # a shorter series cannot tell its season from its trend
_MOST_POOLED = 20_000  # examples, which bounds the time of pretraining


class LagWindows:
    """One area's counts as a network's inputs.

    Each window is set against its own level, so that all years and all areas look alike.
    """

    def __init__(
        self, area: Panel, fitted: int, settings: ModelSettings, *, seasonal: bool, ahead: int = 0
    ) -> None:
        self.area, self.counts = area, area.counts[:, 0]
        window = _window(area, settings, seasonal)
        known = np.isfinite(self.counts)
        filled = np.where(known, self.counts, faded_means(self.counts, _LEVEL_HALF_LIFE)[:-1])
        # A series' first count stands in for the periods before it.
        padded = np.pad(filled, (window, 0), constant_values=np.nan)
        padded[np.isnan(padded)] = self.counts[known.argmax()] if known.any() else 0
        self.windows = sliding_window_view(padded, window)
        self.usable = known & (np.cumsum(known) > _FEWEST_INPUTS)
        self.extras = np.hstack(
            [calendar_digest(area.edges(ahead)) * seasonal, area.scaled_covariates(fitted, ahead)]
        )

    def _examples(self, chosen: Bools) -> Examples:
        periods = np.flatnonzero(chosen & self.usable)
        level, unit = _level_and_unit(self.windows[periods])
        targets = (self.counts[periods, None] - level) / unit
        return Examples((self.windows[periods] - level) / unit, self.extras[periods], targets[:, 0])

    def split(self) -> tuple[Examples, Examples]:
        """Examples to train on, and later ones to validate on."""
        early = np.arange(len(self.counts)) < validation_start(self.area)
        return self._examples(early), self._examples(~early)

    def forecast(self, network: recurrent.Network | None, start: int, horizon: int) -> Floats:
        """Origins by steps; each step is an input of the next. With no network, the level."""
        windows, steps = self.windows[start:], []
        for step in range(horizon):
            level, unit = _level_and_unit(windows)
            if network is not None:
                extras = self.extras[start + step :][: len(windows)]
                change = recurrent.predict(network, (windows - level) / unit, extras)
                level = (level + unit * change[:, None]).clip(min=0)
            steps.append(level)
            windows = np.hstack([windows[:, 1:], level])
        return np.hstack(steps)


def _window(panel: Panel, settings: ModelSettings, seasonal: bool) -> int:
    """Looking further back pays only with many examples to learn from."""
    return settings.window or (_LONG_WINDOW if seasonal and not panel.monthly else _WINDOW)


def _level_and_unit(windows: Floats) -> tuple[Floats, Floats]:
    weights = 0.5 ** (np.arange(windows.shape[1])[::-1] / _LEVEL_HALF_LIFE)
    level = np.average(windows, axis=1, weights=weights, keepdims=True)
    return level, np.sqrt(level + 0.3 + _USUAL_EXCESS * level**2)


@dataclass(frozen=True)
class _AreaNetwork:
    """`trained` is None for an area with too few periods to train on."""

    trained: Trained | None
    seasonal: bool
    fell_back: bool = False


@dataclass(frozen=True)
class Networks:
    settings: ModelSettings
    periods: int
    window: int  # the longest of any area
    areas: dict[str, _AreaNetwork]

    @property
    def facts(self) -> FitFacts:
        epochs = [each.trained.epochs for each in self.areas.values() if each.trained]
        chosen = {
            "window": self.window,
            "mean epochs": round(float(np.mean(epochs)), 1) if epochs else 0,
            "areas too short to train": len(self.areas) - len(epochs),
            "device": recurrent.device(),
        }
        return FitFacts(chosen, tuple(name for name, each in self.areas.items() if each.fell_back))

    def forecast(self, panel: Panel, start: int) -> Floats:
        settings, forecasts = self.settings, []
        with recurrent.one_thread():
            for name, fit in self.areas.items():
                area, ahead = panel.only([name]), settings.horizon
                windows = LagWindows(
                    area, self.periods, settings, seasonal=fit.seasonal, ahead=ahead
                )
                network, extras = None, windows.extras.shape[1]
                if fit.trained:
                    network = recurrent.restored(settings.model, extras, fit.trained.weights)
                forecasts.append(windows.forecast(network, start, ahead))
        return np.stack(forecasts, axis=2)


def _is_long(panel: Panel) -> bool:
    return panel.recorded >= _LONG_YEARS * panel.per_year


def _require_periods(panels: Sequence[Panel], settings: ModelSettings) -> None:
    if (most := max(panel.recorded for panel in panels)) < FEWEST_PERIODS:
        raise TooLittleDataError(
            f"--model {settings.model} needs {FEWEST_PERIODS} {panels[0].every}s to train on, and "
            f"there are {most}. Use --model auto, or give more history."
        )


def fit_networks(
    panel: Panel, settings: ModelSettings, pretrained: Weights | None = None
) -> Networks:
    areas = [panel.only([name]) for name in panel.areas]
    if pretrained is None:
        _require_periods(areas, settings)
    with recurrent.one_thread():
        jobs = [(area, settings, pretrained) for area in areas]
        fits = in_parallel(_fit_area, jobs, f"Training {settings.model}")
    window = max(_window(panel, settings, fit.seasonal) for fit in fits)
    return Networks(settings, len(panel), window, dict(zip(panel.areas, fits, strict=True)))


def _train(
    settings: ModelSettings, examples: Examples, validation: Examples, start: Weights | None
) -> Trained:
    how = settings.optimiser, settings.epochs, settings.seed
    job = Training(settings.model, examples, validation, *how, start, bool(settings.freeze))
    return recurrent.train(job)


def _fit_area(job: tuple[Panel, ModelSettings, Weights | None]) -> _AreaNetwork:
    area, settings, pretrained = job
    seasonal = bool(pretrained) or _is_long(area)
    if area.recorded < FEWEST_PERIODS:
        return _AreaNetwork(Trained(pretrained, 0, np.zeros(0)) if pretrained else None, seasonal)
    if settings.freeze is None:
        settings = replace(settings, freeze=not _is_long(area))
    examples, validation = LagWindows(area, len(area), settings, seasonal=seasonal).split()
    trained = _train(settings, examples, validation, pretrained)
    # Training afresh would undo the time that transfer saves, so the guard first asks whether the
    # network does worse than the windows' plain level.
    if pretrained and settings.guard and is_worse(trained.errors, np.abs(validation.targets)):
        afresh = _fit_area((area, settings, None))
        if afresh.trained and is_worse(trained.errors, afresh.trained.errors):
            return replace(afresh, fell_back=True)
    return _AreaNetwork(trained, seasonal)


def pretrain_network(
    sources: Sequence[Panel], settings: ModelSettings, start: Weights | None
) -> Weights:
    """One network for all the sources' areas."""
    areas = [replace(each.only([name]), covariates={}) for each in sources for name in each.areas]
    _require_periods(areas, settings)
    seasonal = any(map(_is_long, areas))
    settings = replace(settings, window=_window(areas[0], settings, seasonal=True))
    splits = [LagWindows(area, len(area), settings, seasonal=seasonal).split() for area in areas]
    examples, validation = (
        Examples.pooled(parts, _MOST_POOLED, settings.seed) for parts in zip(*splits, strict=True)
    )
    with recurrent.one_thread():
        weights = dict(_train(replace(settings, freeze=False), examples, validation, start).weights)
    if not (seasonal or start):
        # These weights met only zeros, and are still random.
        weights["hidden.weight"][:, -examples.extras.shape[1] :] = 0
    return weights


def initial_weights(panel: Panel, settings: ModelSettings) -> Weights:
    extras = calendar_digest(panel.head(0).edges(1)).shape[1]
    return recurrent.blank_weights(settings.model, extras)


NETWORK = CountModel(
    fit_networks,
    (*LEARNING_OPTIONS, "window", "optimiser", "epochs"),
    Pretraining(pretrain_network, initial_weights),
    validates=True,
)
