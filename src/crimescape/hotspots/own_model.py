"""Fit a user's model to the interface that the built-in ones have."""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import get_args

import numpy as np
import polars as pl

from crimescape.arrays import Floats
from crimescape.errors import InputError, listing
from crimescape.hotspots.options import OwnModel
from crimescape.hotspots.task import FittedModel, HotspotModel, Intensity, Past, Task
from crimescape.options import Frame
from crimescape.places.kinds import Alignment, Points
from crimescape.workspace.coverage import day_date

COLUMNS = ("x", "y", "weight")


def adapted(model: OwnModel) -> HotspotModel:
    """Its code runs only on the caller's thread, and only on copies of the object."""
    name = getattr(model, "name", None)
    name = name if name and isinstance(name, str) else type(model).__name__
    if getattr(model, "alignment", "upright") not in get_args(Alignment):
        raise InputError(f"--model: its `alignment` must be among {listing(get_args(Alignment))}.")
    for method, arguments in (("predict", ("history", "start", "end")), ("fit", ("history",))):
        try:
            signature(getattr(model, method, lambda _: None)).bind(*arguments)
        except TypeError:
            raise InputError(
                f"--model: its method must be `{method}({', '.join(arguments)})`."
            ) from None
    return HotspotModel(name, partial(_fit, model), parallel=False)


@dataclass(frozen=True)
class _FittedCopy(FittedModel):
    original: OwnModel
    fitted: OwnModel
    origin: int
    task: Task
    alignment: Alignment = "upright"

    def predict(self, past: Past) -> Intensity:
        if past.origin < self.origin:
            # Calibration looks back, at days that this fit may have learnt by heart.
            return _fit(self.original, past, self.task).predict(past)
        start = day_date(past.origin)
        answer = _copy(self.fitted).predict(_frame(past), start, self.task.horizon.after(start))
        try:
            x, y, share = _shares(answer, self.task)
        except InputError as error:
            raise InputError(f"--model: for {start}, predict returned {error}") from None
        zone = past.history.zone_near(x, y) if self.task.per_zone else None
        return Intensity(Points(x, y, share, zone))


def _fit(original: OwnModel, past: Past, task: Task) -> _FittedCopy:
    model = _copy(original)
    if fit := getattr(model, "fit", None):
        fit(_frame(past))
    return _FittedCopy(original, model, past.origin, task, getattr(model, "alignment", "upright"))


def _copy(model: OwnModel) -> OwnModel:
    """So that what it remembers from one date cannot reach a forecast for another."""
    try:
        return deepcopy(model)
    except TypeError as error:
        raise InputError(
            f"--model: each forecast needs its own copy of the model, which failed ({error}). "
            "Keep locks, files and connections outside it, or give it a `__deepcopy__`."
        ) from None


def _frame(past: Past) -> pl.DataFrame:
    history, labels = past.history, past.history.kinds["category"]
    category = pl.Series(labels.names, dtype=pl.String).replace("", None).gather(labels.codes)
    columns = {"time": history.time, "x": history.x, "y": history.y, "category": category}
    return pl.DataFrame({**columns, "target": history.target.astype(float)})


def _shares(answer: object, task: Task) -> tuple[Floats, Floats, Floats]:
    """The points in the study area, with weights that sum to one."""
    wanted = "Return a pandas or Polars frame with the columns x, y and weight."
    if not isinstance(answer, Frame) or not hasattr(answer, "__len__"):
        raise InputError(f"a {type(answer).__name__}. {wanted}")
    if missing := [name for name in COLUMNS if name not in answer]:  # type: ignore[operator]
        raise InputError(f"no column {listing(missing)}. {wanted}")
    x, y, weight = (_numbers(answer[name], name) for name in COLUMNS)  # type: ignore[index]
    if not len(x):
        raise InputError("no rows. Where it has nothing to go on, fall back on older incidents.")
    if weight.min() < 0 or not weight.any():
        raise InputError("weights that are negative or all zero. They are relative rates.")
    kept = task.area.contains(x, y) & (weight > 0)
    if not kept.any():
        raise InputError(
            f"no weight inside the study area; its first point is ({x[0]:g}, {y[0]:g}). Give x and "
            "y in the metres of `history`, not in degrees."
        )
    weight = weight[kept] / weight[kept].max()
    return x[kept], y[kept], weight / weight.sum()


def _numbers(column: Floats, name: str) -> Floats:
    try:
        values = np.asarray(column, float)
    except (TypeError, ValueError):
        raise InputError(f"a column {name!r} that is not all numbers.") from None
    if not np.isfinite(values).all():
        raise InputError(f"missing or infinite values in the column {name!r}.")
    return values
