"""What every model of counts takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from crimescape.arrays import Floats
from crimescape.trends.panel import Panel

PLAIN = ("naive", "seasonal", "sma", "wma", "ema")
NEURAL = ("lstm", "bilstm", "cnn-lstm")
MODELS = ("auto", *PLAIN, *NEURAL)
OPTIMISERS = ("adam", "sgd", "rprop", "nadam")
EPOCHS = 50
Weights = Mapping[str, Floats]


@dataclass(frozen=True)
class Settings:
    """`window` and `freeze` are None where the model should choose."""

    model: str = "auto"
    horizon: int = 1
    window: int | None = None
    optimiser: str = "adam"
    epochs: int = EPOCHS
    freeze: bool | None = None
    guard: bool = True
    seed: int = 0


@dataclass(frozen=True)
class Facts:
    """`fell_back` lists the areas for which the guard refused what the sources taught."""

    chosen: Mapping[str, Any] = field(default_factory=dict)
    fell_back: tuple[str, ...] = ()


class Fitted(Protocol):
    @property
    def facts(self) -> Facts: ...

    def forecast(self, panel: Panel, start: int) -> Floats:
        """Origins by steps by areas, for the origins from `start` to `len(panel)` inclusive.

        Origin `t` sees the counts before period `t`, and its first step is period `t`. The panel
        begins with the periods that the model was fitted on.
        """


def validation_start(panel: Panel) -> int:
    """The last fifth of the periods with records checks choices, or a third of a short series."""
    recorded = np.flatnonzero(np.isfinite(panel.counts).any(axis=1))
    held = max(len(recorded) // 5, min(len(recorded) // 3, 8))
    return int(recorded[-held]) if held else len(panel)


def is_worse(errors: Floats, others: Floats) -> bool:
    """Whether the absolute `errors`, one a period, exceed `others` by over a standard error."""
    excess = (errors - others)[np.isfinite(errors - others)]
    return len(excess) > 1 and bool(excess.mean() > excess.std(ddof=1) / np.sqrt(len(excess)))
