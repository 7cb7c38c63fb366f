"""Backtest a hot-spot model against the baselines."""

from datetime import date

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.errors import TooLittleDataError
from crimescape.hotspots.job import HotspotJob
from crimescape.hotspots.options import BacktestOptions
from crimescape.hotspots.report.backtest import (
    backtest_section,
    calibration_section,
    score_tiles,
    skipped_note,
    verdict,
)
from crimescape.hotspots.rolling_origin import BacktestRun, run_backtest
from crimescape.hotspots.scores import calibration, score_models
from crimescape.hotspots.transfer import with_transfer_prior
from crimescape.options import takes
from crimescape.progress import busy
from crimescape.reporting.page import Page
from crimescape.reporting.result import Result, run_record
from crimescape.selection.incidents import Selection
from crimescape.sources.shapes import Layer


@takes(BacktestOptions)
def backtest_hotspots(options: BacktestOptions) -> Result:
    """Each of the `periods` that end at `as_of` is forecast from the incidents before it.

    Tables: `scores`, `periods`, `calibration` and `boxes`. Layer: `boxes`, of every period.
    """
    with busy("Loading"):
        selection = Selection.asked_for(options)
        job = HotspotJob.of(selection, options)
        starts = job.testable_starts()
        # The test periods must not decide the study area, or which times are placeholders.
        uses_hours = job.model.needs_hours or not job.task.shift.is_everything
        if starts and (job.task.area.derived or uses_hours):
            job = HotspotJob.of(selection, options, starts[0])
            starts = [start for start in job.testable_starts() if start >= starts[0]]
    if not starts:
        raise TooLittleDataError(
            f"Too little data: no complete {job.task.horizon} period before {selection.as_of} has "
            "enough incidents before it. Add earlier records, or widen --category."
        )
    backtest, scores = scored_backtest(with_transfer_prior(job, starts[0]), starts)
    page = Page(
        "Hot-spot backtest",
        job.title,
        phrases.period(starts[0], backtest.forecasts[-1].end),
        verdict(scores, job.task.horizon),
        [backtest_section(backtest, scores), calibration_section(backtest), job.data_section()],
        score_tiles(scores),
        [*selection.warnings, *skipped_note(len(starts), options.periods)],
    )
    shapes = np.concatenate([each.boxes.polygons() for each in backtest.forecasts])
    earlier = job.incidents.filter(pl.col("time") < starts[0])
    boxes = backtest.boxes.with_columns(
        selection.names_of(shapes, earlier, backtest.boxes["start"])
    )
    layer = Layer(boxes, shapes, selection.view.crs)
    tables = {
        "scores": scores,
        "periods": backtest.periods,
        "calibration": calibration(backtest.boxes),
        "boxes": boxes,
    }
    run = run_record("backtest", selection.view, job.settings(), options.seed)
    return Result(page, run, tables, {"boxes": layer}).save(options.out)


def scored_backtest(job: HotspotJob, starts: list[date]) -> tuple[BacktestRun, pl.DataFrame]:
    backtest = run_backtest(job.records, job.task, job.model, starts)
    return backtest, score_models(
        backtest.periods, backtest.model, box_share=job.task.place_share, seed=job.task.seed
    )
