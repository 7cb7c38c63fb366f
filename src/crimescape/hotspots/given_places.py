"""Score places that were chosen elsewhere against the baselines."""

from dataclasses import replace
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape import phrases
from crimescape.errors import InputError, TooLittleDataError
from crimescape.geo.area import polygon_of
from crimescape.geo.projection import LON_LAT, project_shapes
from crimescape.hotspots.job import HotspotJob, horizon_of
from crimescape.hotspots.options import BOX_LIMITS, MOST_BOXES, Modelling, ScoreOptions
from crimescape.hotspots.report.backtest import (
    comparison_section,
    score_tiles,
    skipped_note,
    verdict,
)
from crimescape.hotspots.rolling_origin import (
    GIVEN,
    baseline_places,
    hits_in,
    period_rows,
    testable,
)
from crimescape.hotspots.scores import score_models
from crimescape.importing.layers import read_polygons
from crimescape.learning.pool import in_parallel
from crimescape.options import takes
from crimescape.places.placement import Squares
from crimescape.progress import busy
from crimescape.reporting.page import Page
from crimescape.reporting.result import Result, run_record
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.selection.opening import open_view
from crimescape.selection.options import InShift
from crimescape.sources.times import parse_date
from crimescape.workspace.coverage import Period, day_number
from crimescape.workspace.view import View

_METHOD = (
    "In each period, the baselines chose boxes with as much land as your places, seeing only "
    "earlier incidents. The comparison is fair only if your places were chosen before their "
    "period too, which cannot be checked here."
)


@takes(ScoreOptions)
def score_hotspots(options: ScoreOptions) -> Result:
    """Places with no dates are scored in each `horizon` from `start` up to `end`.

    Tables: `scores` and `periods`, as in a backtest, but with the `budget` in square kilometres.
    """
    with busy("Loading"):
        view = open_view(options)
        try:
            layer = read_polygons(options.places, None, None)[1]
        except InputError as error:
            raise InputError(f"--places: {error.with_flags}") from None
        shapes = project_shapes(layer.shapes, LON_LAT, view.crs)
        places = _by_period(layer.columns, shapes, view, options)
        box = options.box or round(np.median(shapely.area(shapes)) ** 0.5, 1)
        box = float(np.clip(box, *BOX_LIMITS))
        as_of = min(max(end for _, end in places), view.coverage.dates.end)
        selection = Selection.of(view, Filter.of(options), as_of)
        counting = options.as_a(Modelling, model="counts", box=box, boxes=1)
        job = HotspotJob.of(selection, counting)
        if periods := testable(job.records, job.task, sorted(places), as_of):
            job = HotspotJob.of(selection, counting, periods[0][0])
            periods = testable(job.records, job.task, periods, as_of)
    if not periods:
        raise TooLittleDataError(
            "Too little data: no period of --places has complete records, and enough incidents "
            f"before it. {view.coverage.range_sentence}"
        )
    if not shapely.intersects(job.task.area.shape, shapes).any():
        raise InputError("--places has no polygon in the study area. Check its coordinate system.")
    rows = pl.concat(in_parallel(lambda each: _test(job, each, places[each]), periods, "Scoring"))
    per_square_km = 1e6 / job.task.area.square_metres
    scores = score_models(rows, GIVEN, box_share=per_square_km, seed=options.seed)
    page = Page(
        "Hot-spot score",
        job.title,
        phrases.period(periods[0][0], periods[-1][1]),
        verdict(scores, None),
        [comparison_section(_METHOD, rows, scores), job.data_section()],
        score_tiles(scores),
        [*selection.gap_warnings, *skipped_note(len(periods), len(places))],
    )
    settings = {**selection.settings(), **options.keywords(InShift), "history": options.history}
    settings |= {"box": box, "from": periods[0][0], "periods": len(periods)}
    run = run_record("score", view, settings, options.seed)
    tables = {"scores": scores.drop("expected"), "periods": rows.drop("expected")}
    return Result(page, run, tables).save(options.out)


def _by_period(
    columns: pl.DataFrame, shapes: Any, view: View, options: ScoreOptions
) -> dict[Period, Any]:
    if {"start", "end"} <= {*columns.columns}:
        if options.start or options.end or options.horizon:
            raise InputError("--places has its own dates, so leave out --from, --to and --horizon.")
        days = columns.select(pl.col("start", "end").cast(pl.String).str.head(10).fill_null(""))
        rows = days.with_row_index().group_by("start", "end").agg("index").rows()
        places = {
            (parse_date(start, "--places: start"), parse_date(end, "--places: end")): shapes[index]
            for start, end, index in rows
        }
    else:
        places = dict.fromkeys(_periods_asked(view, options), shapes)
    edges = [day for period in sorted(places) for day in period]
    if edges != sorted(edges) or any(start == end for start, end in places):
        raise InputError(
            "--places: each period must end after it starts, and before the next one does. `end` "
            "is the day after the last."
        )
    for day in edges:
        view.coverage.require_edge(day, "--places: the date")
    return places


def _periods_asked(view: View, options: ScoreOptions) -> list[Period]:
    if options.start is None:
        raise InputError(
            "--places has no columns `start` and `end`. Give --from, the first day after the "
            "places were chosen."
        )
    start = parse_date(options.start, "--from")
    end = parse_date(options.end, "--to") if options.end else view.coverage.dates.end
    if start >= end:
        raise InputError(f"--from {start} must be before {end}.")
    horizon = horizon_of(options.horizon, view.coverage.resolution)
    edges: list[date] = []
    while (day := horizon.after(start, len(edges))) < end:
        edges.append(day)
    return list(pairwise([*edges, end]))


def _test(job: HotspotJob, period: Period, shapes: Any) -> pl.DataFrame:
    """The boxes grow or shrink a little, so that a whole number of them has the same area."""
    square_metres = shapely.union_all(shapes).area
    budget = int(np.clip(round(square_metres / job.task.scale**2), 1, MOST_BOXES))
    # Rounded, so that the grid does not shift with the last digits of a file's corners.
    side = max(round((square_metres / budget) ** 0.5, 1), 0.1)
    task = replace(job.task, kind=Squares(side), budget=budget)
    outcome = job.records.history.happened(*map(day_number, period))
    place = polygon_of(shapes, outcome.x, outcome.y)
    hits = {GIVEN: np.bincount(place + 1, outcome.target, len(shapes) + 1)[1:].astype(float)}
    hits |= hits_in(baseline_places(job.records.before(period[0], task.history), task), outcome)
    return period_rows(period[0], hits, outcome, task).with_columns(
        budget=square_metres / 1e6, expected=pl.lit(None, pl.Float64)
    )
