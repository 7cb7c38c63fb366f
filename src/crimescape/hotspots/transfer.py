"""Hot spots with the help of other towns' workspaces."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.errors import CrimescapeError, InputError, TooLittleDataError
from crimescape.geo.area import StudyArea
from crimescape.geo.projection import LON_LAT, project
from crimescape.hotspots.describe import STREETS_NAMED, box_table, priorities
from crimescape.hotspots.forecaster import Forecast, chance_of_none
from crimescape.hotspots.job import BoxOptions, Job, box_count, ground_of
from crimescape.hotspots.report.forecast import lent_page
from crimescape.hotspots.task import Lesson
from crimescape.hotspots.transfer_prior import pooled, rates_from_the_map, teach
from crimescape.options import as_list
from crimescape.places.placement import ANY_ANGLE, place_boxes
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.result import Result, run_record
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.sources.shapes import Layer
from crimescape.sources.times import parse_date
from crimescape.workspace.spans import Span
from crimescape.workspace.view import View
from crimescape.workspace.zones import UNKNOWN, read_zones

# Another town's level is a rough guide, and the chance of any incident must allow for that.
LENT_DISPERSION = 1.0


def _lesson(
    view: View, category: Sequence[str], options: BoxOptions, before: date, days: int
) -> Lesson:
    lessons = []
    for folder in as_list(options.train_on):
        if Path(folder).resolve() == view.store.folder.resolve():
            raise InputError("--train-on takes another town's workspace, not this one.")
        try:
            teacher = View(folder)
            # Where it can, the other town too stops at the first forecast.
            coverage = teacher.coverage.dates_with(positions=True)
            coverage = coverage if len(coverage.covered) else teacher.coverage.dates
            overlaps = (before - coverage.start).days > 365 and before < coverage.end
            as_of = coverage.unit_of(before.replace(day=1))[0] if overlaps else coverage.end
            selection = Selection.of(
                teacher, Filter(as_list(options.train_category) or category, ()), as_of
            )
            own = BoxOptions(
                box=options.box, hours=options.hours, weekdays=options.weekdays, seed=options.seed
            )
            job = Job.of(selection, own, as_of)
            lessons.append(teach(job.records, job.task, as_of, days))
        except CrimescapeError as error:
            hint = " Give its name there with --train-category." * ("--category" in str(error))
            raise type(error)(f"--train-on {folder}: {error}{hint}") from None
    return pooled(lessons)


def with_lesson(job: Job, before: date) -> Job:
    """The job, with what the `train_on` towns teach for a first forecast at `before`."""
    if not as_list(job.options.train_on):
        return job
    days = (before - job.selection.dates.start).days
    days = min(days, job.task.history.days) if job.task.history else days
    lesson = _lesson(job.selection.view, job.selection.categories or (), job.options, before, days)
    return replace(job, task=replace(job.task, lesson=lesson))


def forecast_without_records(
    view: View,
    category: Sequence[str],
    as_of: str | date | None,
    zones: str | None,
    options: BoxOptions,
    priority: tuple[float, float] | None,
) -> Result:
    """From this town's map and other towns' incidents alone."""
    if view.boundary is None:
        raise TooLittleDataError(
            "With too few records, the town needs an outline. Run `crimescape add boundary FILE`."
        )
    if options.per_zone or options.rotate:
        raise InputError("--per-zone and --rotate need at least ten of the town's own incidents.")
    area, start = (
        StudyArea(view.boundary, derived=False),
        parse_date(as_of, "--as-of") if as_of else date.today(),
    )
    end = options.horizon_for().after(start)
    rates = rates_from_the_map(
        _lesson(view, category, options, start, Span(8, "w").days), ground_of(view, area, options)
    )
    if rates is None:
        raise TooLittleDataError(
            "With too few records, both towns need points of interest or streets. Run `crimescape "
            "add pois` in each."
        )
    boxes, zone = place_boxes(
        rates, side=options.box, count=box_count(options, area), angles=ANY_ANGLE, seed=options.seed
    )
    held = boxes.totals(rates.x, rates.y, rates.weight)
    order, days = np.argsort(-held, kind="stable"), (end - start).days
    boxes, expected = boxes.take(order), held[order] * days
    chance = 1 - chance_of_none(expected, LENT_DISPERSION)
    forecast = Forecast(
        start, end, boxes, expected, chance, float(rates.weight.sum() * days), zone, {}
    )
    layer, polygons = read_zones(view.store, zones, view.crs), boxes.polygons()
    lon, lat = project(boxes.x, boxes.y, view.crs, LON_LAT)
    table = box_table([forecast]).with_columns(
        priorities(pl.Series(expected), priority),
        zone=layer.at(boxes.x, boxes.y).cast(pl.String).fill_null(UNKNOWN)
        if layer
        else pl.lit(UNKNOWN),
        streets=view.streets.names_in(polygons, STREETS_NAMED)
        if view.streets
        else pl.lit(None, pl.String),
        reason=pl.lit("Its surroundings are like those of busy places in the other town."),
        lon=lon.round(6),
        lat=lat.round(6),
    )
    teachers = [Path(each).name for each in as_list(options.train_on)]
    title = phrases.some(list(category)) or "All offences"
    page = lent_page(title, teachers, BaseMap.of(view, area, layer, None), forecast, table)
    settings = {**options.settings(), "category": list(category) or "all", "as_of": start}
    run = run_record("hotspots", view, settings, options.seed)
    return Result(page, run, {"boxes": table}, {"boxes": Layer(table, polygons, view.crs)})
