"""Rolling-origin backtests: forecast each past period from what came before it."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from crimescape.hotspots.baselines import YEAR, Counts, Density
from crimescape.hotspots.forecaster import (
    Forecast,
    Forecaster,
    choose_boxes,
    fit_forecaster,
    has_enough,
)
from crimescape.hotspots.models.auto.fusion import fit_fused
from crimescape.hotspots.task import Fitted, Records, Task
from crimescape.learning.pool import in_parallel
from crimescape.places.boxes import Boxes
from crimescape.places.placement import UPRIGHT, Points, place_boxes
from crimescape.workspace.coverage import day_number

REFIT_DAYS = 91  # a model's weights are refitted this often; its signals are new each period
UNROTATED, HISTORY_ONLY = "without_rotation", "history_only"
VARIANTS = {
    UNROTATED: "This model without rotation",
    HISTORY_ONLY: "This model on the town's incidents alone",
}
BASELINES = {
    "counts_last_year": "Last year's counts, on a grid",
    "kde_last_year": "Last year's KDE, on a grid",
    "counts_all_history": "All-history counts, boxes placed freely",
}


@dataclass(frozen=True)
class Trial:
    """`periods` has a row for each period and model; `boxes` one for each of the model's boxes."""

    model: str
    forecasts: list[Forecast]
    periods: pl.DataFrame
    boxes: pl.DataFrame


def testable_starts(records: Records, task: Task, as_of: date, periods: int) -> list[date]:
    """Of the periods that end at `as_of`, those with full records and a past to forecast from."""
    coverage = records.dates_before(as_of)
    targets = replace(records, history=records.history.targets())
    reach = min(periods, (as_of - coverage.start).days // task.horizon.days + 1)
    starts = [task.horizon.after(as_of, -back) for back in range(reach, 0, -1)]
    return [
        start
        for start in starts
        if coverage.spans(start, task.horizon.after(start))
        and task.shift.days_between(start, task.horizon.after(start))
        and has_enough(targets.before(start, task.history))
    ]


def run_backtest(records: Records, task: Task, model: str, starts: list[date]) -> Trial:
    refits = [starts[0]]
    for start in starts:
        if (start - refits[-1]).days >= REFIT_DAYS:
            refits.append(start)
    has_help = model == "auto" and bool(task.lesson or (task.ground and task.ground.sources))

    def fit(start: date) -> tuple[Forecaster, Fitted]:
        past = records.before(start, task.history)
        forecaster = fit_forecaster(model, past, task)
        is_helped = task.lesson or getattr(forecaster.model, "coefficients", None)
        return forecaster, fit_fused(past, task.history_only()) if is_helped else forecaster.model

    fitted = in_parallel(fit, refits, "Fitting")
    baselines: list[Fitted] = [
        Counts(YEAR, None),
        Density(task, task.side, None),
        Counts(None, UPRIGHT),
    ]

    def test(start: date) -> tuple[Forecast, list[dict[str, object]], pl.DataFrame]:
        past = records.before(start, task.history)
        forecaster, unhelped = fitted[sum(day <= start for day in refits) - 1]
        forecast, free = forecaster.forecast(past), replace(task, rotate=None)
        chosen: dict[str, Boxes] = {model: forecast.boxes}
        for name, baseline in zip(BASELINES, baselines, strict=True):
            chosen[name], _ = choose_boxes(baseline, baseline.predict(past), past, free)
        if has_help:
            chosen[HISTORY_ONLY] = (
                forecast.boxes
                if unhelped is forecaster.model
                else choose_boxes(unhelped, unhelped.predict(past), past, task)[0]
            )
        if task.rotate:
            chosen[UNROTATED] = replace(forecaster, task=free).forecast(past).boxes
        outcome = records.history.happened(past.origin, day_number(forecast.end))
        hits = {
            name: boxes.totals(outcome.x, outcome.y, outcome.target)
            for name, boxes in chosen.items()
        }
        budget = max(map(len, chosen.values())) if task.per_zone else task.boxes
        hindsight, _ = place_boxes(
            Points(outcome.x, outcome.y, outcome.target),
            side=task.side,
            count=budget,
            angles=UPRIGHT,
            seed=task.seed,
        )
        best = max(
            each.sum()
            for each in [hindsight.totals(outcome.x, outcome.y, outcome.target), *hits.values()]
        )
        rows: list[dict[str, object]] = [
            {
                "start": start,
                "model": name,
                "incidents": float(outcome.target.sum()),
                "hits": float(caught.sum()),
                "best_hits": float(best),
                "budget": budget,
                "boxes": len(caught),
                "boxes_hit": np.count_nonzero(caught),
                "expected": float(forecast.expected.sum()) if name == model else None,
            }
            for name, caught in hits.items()
        ]
        boxes = {
            "expected": forecast.expected,
            "probability": forecast.probability,
            "actual": hits[model],
        }
        return forecast, rows, pl.DataFrame(boxes)

    forecasts, rows, boxes = zip(*in_parallel(test, starts, "Backtesting"), strict=True)
    return Trial(
        model,
        list(forecasts),
        pl.DataFrame([row for each in rows for row in each]),
        pl.concat(boxes),
    )
