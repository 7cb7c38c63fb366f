"""Forecast hot spots."""

from dataclasses import replace

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.errors import InputError
from crimescape.geo.contours import Contour, contours
from crimescape.geo.density import kernel_density
from crimescape.hotspots.backtest import scored_backtest
from crimescape.hotspots.baselines import YEAR, latest
from crimescape.hotspots.describe import box_profiles, busiest_hours, describe_boxes, with_positions
from crimescape.hotspots.forecaster import FEWEST_INCIDENTS, Forecast, fit_forecaster
from crimescape.hotspots.job import HotspotJob
from crimescape.hotspots.options import ForecastOptions
from crimescape.hotspots.report.backtest import backtest_section, gain_tile, verdict
from crimescape.hotspots.report.forecast import boxes_section, forecast_page
from crimescape.hotspots.report.map import map_section
from crimescape.hotspots.task import Past, Task
from crimescape.hotspots.transfer import forecast_without_records, with_transfer_prior
from crimescape.learning.pool import repeatable
from crimescape.options import takes
from crimescape.progress import busy
from crimescape.reporting.result import Result, run_record
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.selection.opening import open_view, zones_name
from crimescape.selection.shifts import DAY_NAMES
from crimescape.sources.shapes import Layer
from crimescape.sources.times import parse_date
from crimescape.workspace.view import View


@takes(ForecastOptions)
def forecast_hotspots(options: ForecastOptions) -> Result:
    """The period starts at `as_of`.

    Tables: `boxes`, `profiles`, and `scores` from testing the `periods` before. Layer: `boxes`.
    """
    with busy("Forecasting"), repeatable():
        view = open_view(options)
        if options.train_on and not _has_records(view, options):
            return forecast_without_records(view, options).save(options.out)
        selection = Selection.of(view, Filter.of(options), options.as_of, zones_name(options))
        job = with_transfer_prior(HotspotJob.of(selection, options), selection.as_of)
        task = job.task
        if not task.shift.days_between(selection.as_of, task.horizon.after(selection.as_of)):
            raise InputError(
                f"--weekdays {options.weekdays}: none falls in the {task.horizon} from "
                f"{phrases.day(selection.as_of)}. Lengthen --horizon."
            )
        forecaster = fit_forecaster(job.model, job.past, task)
        forecast = forecaster.forecast(job.past, explain=True)
        table, profiles = describe_forecast(job, forecast, options.priority)
    sections = [
        map_section(job.base_map(), forecast, table, recent_heat(job.past, task)),
        boxes_section(table, profiles, selection.coverage.resolution),
    ]
    page = forecast_page(
        job.title, forecast, table, task.place_share, sections, selection.warnings, view.preferences
    )
    tables = {"boxes": table}
    if profiles.any():
        rank, weekday, hour = np.indices(profiles.shape).reshape(3, -1)
        slots = {"rank": rank + 1, "weekday": np.array(DAY_NAMES)[weekday], "hour": hour}
        tables["profiles"] = pl.DataFrame({**slots, "incidents": profiles.ravel().round(3)})
    lead, tiles, warnings = list(page.lead), list(page.tiles), list(page.warnings)
    if starts := job.testable_starts():
        backtest, tables["scores"] = scored_backtest(job, starts)
        lead += verdict(tables["scores"], task.horizon)
        tiles += gain_tile(tables["scores"])
        sections.append(backtest_section(backtest, tables["scores"]))
    elif options.periods:
        lead.append("The records are too short to test this forecast, so treat it with care.")
    if not task.per_zone and len(table) < task.budget:
        warnings.append(
            f"Only {len(table):,} of {task.budget:,} boxes could be placed where there is any "
            "record."
        )
    sections += [*forecaster.model.sections(task), job.data_section()]
    page = replace(page, lead=lead, sections=sections, tiles=tiles, warnings=warnings)
    fitted = forecaster.model.describe()
    run = run_record("hotspots", view, job.settings(), options.seed, fitted=fitted)
    layer = Layer(table, forecast.boxes.polygons(), view.crs)
    return Result(page, run, tables, {"boxes": layer}).save(options.out)


def _has_records(view: View, options: ForecastOptions) -> bool:
    """Enough to fit on. A new town may not have seen the offence, or any, yet."""
    if not view.store.files() or not view.knows_any(list(options.category)):
        return False
    before = parse_date(options.as_of, "--as-of") if options.as_of else view.coverage.dates.end
    rows = Filter(options.category, options.where).apply(view, view.incidents(before), ["x"])
    return rows["x"].count() >= FEWEST_INCIDENTS


def describe_forecast(
    job: HotspotJob, forecast: Forecast, priority: tuple[float, float] | None = None
) -> tuple[pl.DataFrame, Floats]:
    """The table of boxes, and each box's day-by-hour profile."""
    table = describe_boxes(forecast, job.incidents, job.selection.dates)
    if job.task.per_zone:
        names = pl.Series(job.records.history.site_zone.names)
        table = table.with_columns(zone=names.gather(forecast.zone))
    table = with_positions(table, forecast.boxes, job.selection.view, job.incidents, priority)
    profiles = box_profiles(forecast.boxes, job.incidents)
    peaks = pl.Series(
        "peak_hours", [busiest_hours(each, job.task.shift) for each in profiles], pl.String
    )
    return table.insert_column(table.get_column_index("lon"), peaks), profiles


def recent_heat(past: Past, task: Task) -> list[Contour]:
    seen = latest(past, YEAR)
    # Wide enough to read on a map of the whole area.
    bandwidth = max(task.scale * 0.75, np.sqrt(task.area.square_metres) / 120)
    return contours(kernel_density(seen.x, seen.y, bandwidth=bandwidth, weight=seen.target))
