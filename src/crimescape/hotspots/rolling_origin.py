"""Rolling-origin backtests: forecast each past period from what came before it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from crimescape.arrays import Floats
from crimescape.features.history import History
from crimescape.hotspots.baselines import baselines
from crimescape.hotspots.describe import box_table
from crimescape.hotspots.forecaster import (
    Forecast,
    Forecaster,
    choose_places,
    fit_forecaster,
    has_enough,
)
from crimescape.hotspots.task import FittedModel, HotspotModel, Past, Records, Task
from crimescape.learning.pool import Done, in_parallel, repeatable
from crimescape.places.kinds import Places, Points
from crimescape.progress import counted
from crimescape.workspace.coverage import Period, day_number

REFIT_DAYS = 91  # a model's weights are refitted this often; its signals are new each period
UNROTATED, HISTORY_ONLY = "without_rotation", "history_only"
GIVEN = "given"  # the name of places that were chosen elsewhere
VARIANTS = (UNROTATED, HISTORY_ONLY)


@dataclass(frozen=True)
class BacktestRun:
    """`periods` has a row for each period and model; `boxes` one for each of the model's boxes."""

    model: str
    forecasts: list[Forecast]
    periods: pl.DataFrame
    boxes: pl.DataFrame


def testable(records: Records, task: Task, periods: list[Period], as_of: date) -> list[Period]:
    """Those with full records before `as_of`, and a past to forecast from."""
    coverage = records.dates_before(as_of)
    targets = replace(records, history=records.history.targets())
    return [
        (start, end)
        for start, end in periods
        if coverage.spans(start, end)
        and task.shift.days_between(start, end)
        and has_enough(targets.before(start, task.history))
    ]


def testable_starts(records: Records, task: Task, as_of: date, periods: int) -> list[date]:
    """Of so many periods that end at `as_of`."""
    reach = min(periods, (as_of - records.dates_before(as_of).start).days // task.horizon.days + 1)
    starts = [task.horizon.after(as_of, -back) for back in range(reach, 0, -1)]
    wanted = [(start, task.horizon.after(start)) for start in starts]
    return [start for start, _ in testable(records, task, wanted, as_of)]


def baseline_places(past: Past, task: Task) -> dict[str, Places]:
    free = replace(task, rotate=None)
    return {name: choose_places(each, past, free) for name, each in baselines(task).items()}


def hits_in(chosen: dict[str, Places], outcome: History) -> dict[str, Floats]:
    return {
        name: each.totals(outcome.x, outcome.y, outcome.target) for name, each in chosen.items()
    }


def period_rows(start: date, hits: dict[str, Floats], outcome: History, task: Task) -> pl.DataFrame:
    """A row for each method, from the incidents in each of its places."""
    budget = max(map(len, hits.values())) if task.per_zone else task.budget
    happened = Points(outcome.x, outcome.y, outcome.target)
    hindsight, _ = task.kind.place(happened, budget, "upright", task.seed)
    best = max(each.sum() for each in (hits | hits_in({"": hindsight}, outcome)).values())
    return pl.DataFrame(
        {
            "start": start,
            "model": name,
            "incidents": float(outcome.target.sum()),
            "hits": float(caught.sum()),
            "best_hits": float(best),
            "budget": budget,
            "boxes": len(caught),
            "boxes_hit": np.count_nonzero(caught),
        }
        for name, caught in hits.items()
    )


def run_backtest(
    records: Records, task: Task, model: HotspotModel, starts: list[date]
) -> BacktestRun:
    refits = [starts[0]]
    for start in starts:
        if (start - refits[-1]).days >= REFIT_DAYS:
            refits.append(start)
    # A user's model may be named like a baseline.
    name = f"own {model.name}" if model.name in {*baselines(task), *VARIANTS, GIVEN} else model.name

    def fit(start: date) -> tuple[Forecaster, FittedModel | None]:
        past = records.before(start, task.history)
        forecaster = fit_forecaster(model, past, task)
        is_helped = task.transfer or forecaster.model.uses_map
        return forecaster, model.fit(past, task.history_only()) if is_helped else None

    def test(start: date) -> tuple[Forecast, pl.DataFrame, Floats]:
        past = records.before(start, task.history)
        forecaster, unhelped = fitted[sum(day <= start for day in refits) - 1]
        forecast = forecaster.forecast(past)
        chosen = {name: forecast.boxes, **baseline_places(past, task)}
        if task.transfer or task.has_map:
            chosen[HISTORY_ONLY] = choose_places(unhelped, past, task) if unhelped else chosen[name]
        if task.rotate:
            chosen[UNROTATED] = choose_places(forecaster.model, past, replace(task, rotate=None))
        outcome = records.history.happened(past.origin, day_number(forecast.end))
        hits = hits_in(chosen, outcome)
        expected = pl.when(model=name).then(float(forecast.expected.sum()))
        rows = period_rows(start, hits, outcome, task).with_columns(expected=expected)
        return forecast, rows, hits[name]

    for_each = in_parallel if model.parallel else _in_turn
    fitted = for_each(fit, refits, "Fitting")
    forecasts, rows, actual = zip(*for_each(test, starts, "Backtesting"), strict=True)
    boxes = box_table(forecasts).with_columns(actual=np.concatenate(actual))
    return BacktestRun(name, list(forecasts), pl.concat(rows), boxes)


def _in_turn(work: Callable[[date], Done], starts: Sequence[date], what: str) -> list[Done]:
    with repeatable():
        return [work(start) for start in counted(starts, what, len(starts))]
