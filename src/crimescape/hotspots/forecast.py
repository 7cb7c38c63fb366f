"""Forecast hot spots."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from crimescape import defaults, phrases
from crimescape.arrays import Floats
from crimescape.errors import InputError
from crimescape.geo.contours import Contour, contours
from crimescape.geo.density import kernel_density
from crimescape.geo.projection import LON_LAT, project
from crimescape.hotspots.backtest import scored_trial
from crimescape.hotspots.baselines import YEAR, latest
from crimescape.hotspots.describe import (
    STREETS_NAMED,
    box_profiles,
    busiest_hours,
    describe_boxes,
    priorities,
)
from crimescape.hotspots.forecaster import FEWEST_INCIDENTS, Forecast, fit_forecaster
from crimescape.hotspots.job import BoxOptions, Job
from crimescape.hotspots.report.backtest import backtest_section, gain_tile, verdict
from crimescape.hotspots.report.forecast import (
    boxes_section,
    forecast_tiles,
    map_section,
    signals_section,
    where_and_how_many,
)
from crimescape.hotspots.report.study import features_section
from crimescape.hotspots.rolling_origin import testable_starts
from crimescape.hotspots.task import Past
from crimescape.hotspots.transfer import forecast_without_records, with_lesson
from crimescape.learning.pool import repeatable
from crimescape.options import PathLike, as_list
from crimescape.progress import busy
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.page import Page
from crimescape.reporting.result import Result, run_record
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.selection.shifts import DAY_NAMES
from crimescape.sources.shapes import Layer
from crimescape.sources.times import parse_date
from crimescape.workspace.view import View


def forecast_hotspots(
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
    priority: tuple[float, float] | None = None,
    periods: int = defaults.CHECK_PERIODS,
    seed: int = defaults.SEED,
    out: PathLike | None = None,
) -> Result:
    """The boxes where incidents are most likely in the period that starts at `as_of`.

    Tables: `boxes`, `profiles`, and `scores` from testing the `periods` before. Layer: `boxes`.
    """
    options = BoxOptions.among(locals())
    if priority and not 0 <= priority[0] <= priority[1]:
        raise InputError("--priority takes two expected counts, the lower first.")
    view = View(workspace)
    with busy("Forecasting"), repeatable():
        if train_on and not _has_records(view, category, where, as_of):
            lent = forecast_without_records(
                view, as_list(category), as_of, zones, options, priority
            )
            return lent.save(out)
        selection = Selection.of(view, Filter(category, where), as_of, zones)
        job = Job.of(selection, options, selection.as_of)
        starts = testable_starts(job.records, job.task, selection.as_of, periods)
        job = with_lesson(job, selection.as_of)
        if not job.task.shift.days_between(
            selection.as_of, job.task.horizon.after(selection.as_of)
        ):
            raise InputError(
                f"--weekdays {weekdays}: none falls in the {job.task.horizon} from "
                f"{phrases.day(selection.as_of)}. Lengthen --horizon."
            )
        past = job.records.before(selection.as_of, job.task.history)
        forecaster = fit_forecaster(options.model, past, job.task)
        forecast = forecaster.forecast(past, explain=True)
        table, profiles = describe_forecast(job, forecast, priority)
    share = len(table) * job.box_share
    lead, tiles = where_and_how_many(forecast, table, share), forecast_tiles(forecast, share)
    base = BaseMap.of(selection.view, job.area, selection.zones, job.incidents)
    monthly = selection.coverage.monthly
    sections = [
        map_section(base, forecast, table, recent_heat(past, job)),
        boxes_section(table, profiles, monthly=monthly),
    ]
    tables = {"boxes": table}
    if profiles.any():
        rank, weekday, hour = np.indices(profiles.shape).reshape(3, -1)
        slots = {"rank": rank + 1, "weekday": np.array(DAY_NAMES)[weekday], "hour": hour}
        tables["profiles"] = pl.DataFrame({**slots, "incidents": profiles.ravel().round(3)})
    if starts:
        trial, tables["scores"] = scored_trial(job, starts)
        lead += verdict(tables["scores"], job.task.horizon)
        tiles += gain_tile(tables["scores"])
        sections.append(backtest_section(trial, tables["scores"]))
    elif periods:
        lead.append("The records are too short to test this forecast, so treat it with care.")
    if job.task.ground and job.task.ground.sources:
        sections.append(signals_section(forecaster.model))
    if options.model == "chart":
        sections.append(features_section(forecaster.model.describe()))
    warnings = list(selection.warnings)
    if not job.task.per_zone and len(table) < job.task.boxes:
        warnings.append(
            f"Only {len(table):,} of {job.task.boxes:,} boxes could be placed where there is any "
            "record."
        )
    period = phrases.period(forecast.start, forecast.end)
    page = Page(
        "Hot-spot forecast",
        job.title,
        period,
        lead,
        [*sections, job.data_section()],
        tiles,
        warnings,
    )
    run = run_record(
        "hotspots", selection.view, job.settings(), seed, fitted=forecaster.model.describe()
    )
    return Result(
        page, run, tables, {"boxes": Layer(table, forecast.boxes.polygons(), base.crs)}
    ).save(out)


def _has_records(
    view: View, category: str | Sequence[str], where: str | Sequence[str], as_of: str | date | None
) -> bool:
    """Enough to fit on. A new town may not have seen the offence, or any, yet."""
    if not view.store.files() or not view.knows_any(as_list(category)):
        return False
    before = parse_date(as_of, "--as-of") if as_of else view.coverage.dates.end
    rows = Filter(category, where).apply(view, view.incidents(before), ["x"])
    return rows["x"].count() >= FEWEST_INCIDENTS


def describe_forecast(
    job: Job, forecast: Forecast, priority: tuple[float, float] | None
) -> tuple[pl.DataFrame, Floats]:
    """The table of boxes, and each box's day-by-hour profile."""
    selection, boxes = job.selection, forecast.boxes
    table = describe_boxes(forecast, job.incidents, selection.dates)
    if (streets := selection.view.streets) is not None:
        mapped = streets.names_in(boxes.polygons(), STREETS_NAMED)
        table = table.with_columns(streets=mapped.fill_null(table["streets"]))
    if job.task.per_zone:
        names = pl.Series(job.records.history.site_zone.names)
        table = table.with_columns(zone=names.gather(forecast.zone))
    lon, lat = project(boxes.x, boxes.y, selection.view.crs, LON_LAT)
    profiles = box_profiles(boxes, job.incidents)
    peaks = pl.Series("peak_hours", list(map(busiest_hours, profiles)), pl.String)
    more = priorities(table["expected"], priority), peaks
    return table.with_columns(*more, lon=lon.round(6), lat=lat.round(6)), profiles


def recent_heat(past: Past, job: Job) -> list[Contour]:
    seen = latest(past, YEAR)
    # Wide enough to read on a map of the whole area.
    bandwidth = max(job.task.side * 0.75, np.sqrt(job.area.square_metres) / 120)
    return contours(kernel_density(seen.x, seen.y, bandwidth=bandwidth, weight=seen.target))
