"""Backtest a hot-spot model against the baselines."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from crimescape import defaults, phrases
from crimescape.errors import InputError, TooLittleDataError
from crimescape.hotspots.describe import (
    box_table,
)
from crimescape.hotspots.job import BoxOptions, Job
from crimescape.hotspots.report.backtest import (
    backtest_section,
    calibration_section,
    gain_tile,
    verdict,
)
from crimescape.hotspots.rolling_origin import Trial, run_backtest, testable_starts
from crimescape.hotspots.scores import calibration, score_models
from crimescape.hotspots.transfer import with_lesson
from crimescape.options import PathLike
from crimescape.progress import busy
from crimescape.reporting.page import Page
from crimescape.reporting.result import Result, run_record
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.sources.shapes import Layer
from crimescape.workspace.view import View


def backtest_hotspots(
    *,
    workspace: PathLike = defaults.WORKSPACE,
    category: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    as_of: str | date | None = None,
    horizon: str | None = None,
    box: float = defaults.BOX,
    coverage: float = defaults.COVERAGE,
    boxes: int | None = None,
    per_zone: int | None = None,
    zones: str | None = None,
    history: str | None = None,
    hours: str | None = None,
    weekdays: str | None = None,
    rotate: int | None = None,
    history_only: bool = False,
    train_on: PathLike | Sequence[PathLike] = (),
    train_category: str | Sequence[str] = (),
    model: str = defaults.MODEL,
    bandwidth: float | str | None = None,
    covariates: Any = None,
    periods: int = defaults.PERIODS,
    seed: int = defaults.SEED,
    out: PathLike | None = None,
) -> Result:
    """Forecast each of the `periods` that end at `as_of`, and score the model and the baselines.

    Tables: `scores`, `periods`, `calibration` and `boxes`. Layer: `boxes`, of every period.
    """
    options = BoxOptions.among(locals())
    if periods < 1:
        raise InputError("--periods must be at least 1.")
    with busy("Loading"):
        selection = Selection.of(View(workspace), Filter(category, where), as_of, zones)
        job = Job.of(selection, options, selection.as_of)
        starts = testable_starts(job.records, job.task, selection.as_of, periods)
        if starts and (
            job.area.derived or not job.task.shift.is_everything or options.model == "chart"
        ):
            job = Job.of(selection, options, starts[0])
            starts = [
                s
                for s in testable_starts(job.records, job.task, selection.as_of, periods)
                if s >= starts[0]
            ]
    if not starts:
        raise TooLittleDataError(
            f"Too little data: no complete {job.task.horizon} period before {selection.as_of} has "
            "enough incidents before it. Add earlier records, or widen --category."
        )
    trial, scores = scored_trial(with_lesson(job, starts[0]), starts)
    warnings = list(selection.warnings)
    if len(starts) < periods:
        warnings.append(
            f"Only {len(starts)} of the {periods} periods have complete records and a past to "
            "forecast from."
        )
    ours = scores.row(0, named=True)
    tiles = (
        [
            (f"{ours['pai']:.1f}", "PAI"),
            (
                phrases.percent(ours["hit_rate"]),
                f"of incidents caught on {phrases.percent(ours['area_share'])} of the area",
            ),
        ]
        if ours["incidents"]
        else []
    )
    page = Page(
        "Hot-spot backtest",
        job.title,
        phrases.period(starts[0], trial.forecasts[-1].end),
        verdict(scores, job.task.horizon),
        [backtest_section(trial, scores), calibration_section(trial), job.data_section()],
        tiles + gain_tile(scores),
        warnings,
    )
    table = box_table(trial.forecasts).with_columns(trial.boxes["actual"])
    layer = Layer(
        table,
        np.concatenate([each.boxes.polygons() for each in trial.forecasts]),
        selection.view.crs,
    )
    tables = {
        "scores": scores,
        "periods": trial.periods,
        "calibration": calibration(trial.boxes),
        "boxes": table,
    }
    return Result(
        page, run_record("backtest", selection.view, job.settings(), seed), tables, {"boxes": layer}
    ).save(out)


def scored_trial(job: Job, starts: list[date]) -> tuple[Trial, pl.DataFrame]:
    trial = run_backtest(job.records, job.task, job.options.model, starts)
    return trial, score_models(
        trial.periods, trial.model, box_share=job.box_share, seed=job.task.seed
    )
