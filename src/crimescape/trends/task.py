"""What every model of counts takes and gives."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from crimescape.arrays import Floats
from crimescape.trends.options import ModelSettings
from crimescape.trends.panel import Panel

Weights = Mapping[str, Floats]
LEARNING_OPTIONS = ("covariates", "train_on", "source_area", "save_model")


@dataclass(frozen=True)
class FitFacts:
    """`fell_back` lists the areas for which the guard refused the pretrained weights."""

    chosen: Mapping[str, Any] = field(default_factory=dict)
    fell_back: tuple[str, ...] = ()


class FittedCountModel(Protocol):
    @property
    def facts(self) -> FitFacts: ...

    def forecast(self, panel: Panel, start: int) -> Floats:
        """Origins by steps by areas, for the origins from `start` to `len(panel)` inclusive.

        Origin `t` sees the counts before period `t`, and its first step is period `t`. The panel
        begins with the periods that the model was fitted on.
        """


@dataclass(frozen=True)
class Pretraining:
    """How a model learns weights from other areas, and the weights that it has without any."""

    fit: Callable[[Sequence[Panel], ModelSettings, Weights | None], Weights]
    initial: Callable[[Panel, ModelSettings], Weights]


@dataclass(frozen=True)
class CountModel:
    """`fit` takes any pretrained weights last. `uses` has the options that not every model does."""

    fit: Callable[[Panel, ModelSettings, Weights | None], FittedCountModel]
    uses: Collection[str] = ()
    pretraining: Pretraining | None = None
    needs_a_year: bool = False
    validates: bool = False  # whether it keeps the periods from `validation_start` out of its fit


def validation_start(panel: Panel) -> int:
    """The last fifth of the periods with records checks choices, or a third of a short series."""
    recorded = panel.recorded_periods
    held = max(len(recorded) // 5, min(len(recorded) // 3, 8))
    return int(recorded[-held]) if held else len(panel)


def is_worse(errors: Floats, others: Floats) -> bool:
    """Whether the absolute `errors`, one a period, exceed `others` by over a standard error."""
    excess = (errors - others)[np.isfinite(errors - others)]
    return len(excess) > 1 and bool(excess.mean() > excess.std(ddof=1) / np.sqrt(len(excess)))
