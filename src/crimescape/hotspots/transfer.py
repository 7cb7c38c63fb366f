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
from crimescape.hotspots.describe import box_table, with_positions
from crimescape.hotspots.forecaster import Forecast, chance_of_none
from crimescape.hotspots.job import (
    HotspotJob,
    box_count,
    covariate_grid,
    horizon_of,
    model_of,
    settings_of,
)
from crimescape.hotspots.options import ForecastOptions, Modelling
from crimescape.hotspots.report.forecast import boxes_section, forecast_page
from crimescape.hotspots.report.map import map_section
from crimescape.hotspots.task import TransferPrior
from crimescape.hotspots.transfer_prior import fit_transfer_prior, pooled, rates_from_the_map
from crimescape.options import Frame, as_list
from crimescape.options.common import Seeded
from crimescape.places.placement import Squares
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.result import Result, run_record
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.selection.opening import view_of, zones_name
from crimescape.selection.options import InShift
from crimescape.sources.shapes import Layer
from crimescape.sources.times import parse_date
from crimescape.workspace.coverage import Resolution
from crimescape.workspace.view import View
from crimescape.workspace.zones import UNKNOWN, read_zones

# Another town's level is a rough guide, and the chance of any incident must allow for that.
TRANSFER_DISPERSION = 1.0
NEW_TOWN_DAYS = 56  # the length of record that the other town is fitted for


def _transfer_prior(
    view: View, category: Sequence[str], options: Modelling, before: date, days: int
) -> TransferPrior:
    priors = []
    for source in as_list(options.train_on):
        is_folder = not isinstance(source, Frame)
        if is_folder and Path(source).resolve() == view.store.folder.resolve():
            raise InputError("--train-on takes another town's workspace, not this one.")
        try:
            town = view_of(source)
            # Where it can, the other town too stops at the first forecast.
            coverage = town.coverage.dates_with(positions=True)
            coverage = coverage if len(coverage.covered) else town.coverage.dates
            overlaps = (before - coverage.start).days > 365 and before < coverage.end
            as_of = coverage.unit_of(before.replace(day=1))[0] if overlaps else coverage.end
            selection = Selection.of(town, Filter(options.train_category or category, ()), as_of)
            own = Modelling(box=options.box, **options.keywords(InShift, Seeded))
            job = HotspotJob.of(selection, own)
            priors.append(fit_transfer_prior(job.records, job.task, as_of, days))
        except CrimescapeError as error:
            said, named = error.with_flags, f" {source}" if is_folder else ""
            hint = " Give its name there with --train-category." * ("--category" in said)
            raise type(error)(f"--train-on{named}: {said}{hint}") from None
    return pooled(priors)


def with_transfer_prior(job: HotspotJob, before: date) -> HotspotJob:
    """The job, with what is learnt in the `train_on` towns for a first forecast at `before`."""
    if not job.options.train_on:
        return job
    selection = job.selection
    days = (before - selection.dates.start).days
    days = min(days, job.task.history.days) if job.task.history else days
    prior = _transfer_prior(selection.view, selection.categories or (), job.options, before, days)
    return replace(job, task=replace(job.task, transfer=prior))


def forecast_without_records(view: View, options: ForecastOptions) -> Result:
    """From this town's map and other towns' incidents alone."""
    model, category = model_of(options), list(options.category)
    if view.boundary is None:
        raise TooLittleDataError(
            "With too few records, the town needs an outline. Run `crimescape add boundary FILE`."
        )
    if options.per_zone or options.rotate:
        raise InputError("--per-zone and --rotate need at least ten of the town's own incidents.")
    area, kind = StudyArea(view.boundary, derived=False), Squares(options.box)
    start = parse_date(options.as_of, "--as-of") if options.as_of else date.today()
    end = horizon_of(options.horizon, Resolution.DAY).after(start)
    prior = _transfer_prior(view, category, options, start, NEW_TOWN_DAYS)
    if (rates := rates_from_the_map(prior, covariate_grid(view, area, options))) is None:
        raise TooLittleDataError(
            "With too few records, both towns need points of interest or streets. Run `crimescape "
            "add pois` in each."
        )
    boxes, zone = kind.place(rates, box_count(options, area), "any angle", options.seed)
    held = boxes.totals(rates.x, rates.y, rates.weight)
    order, days = np.argsort(-held, kind="stable"), (end - start).days
    boxes, expected = boxes.take(order), held[order] * days
    chance, total = 1 - chance_of_none(expected, TRANSFER_DISPERSION), rates.weight.sum() * days
    forecast = Forecast(start, end, boxes, expected, chance, float(total), zone, {})
    zones = read_zones(view.store, zones_name(options), view.crs)
    table = box_table([forecast]).with_columns(
        zone=zones.at(boxes.x, boxes.y).cast(pl.String).fill_null(UNKNOWN)
        if zones
        else pl.lit(UNKNOWN),
        streets=pl.lit(None, pl.String),
        reason=pl.lit("Its surroundings are like those of busy places in the other town."),
    )
    table = with_positions(table, boxes, view, None, options.priority)
    settings = settings_of(options, model)
    settings |= {"category": category or "all", "as_of": start}
    towns = phrases.joined([Path(each).name for each in settings["train_on"]])
    warning = (
        f"This town has too few records, so the model comes from {towns} and cannot be tested "
        "here. Trust the order of the boxes more than their counts, which assume that the towns "
        "are alike and equally well mapped."
    )
    sections = [
        map_section(BaseMap.of(view, area, zones, None), forecast, table, []),
        boxes_section(table, np.zeros(0), Resolution.DAY),
    ]
    title, share = phrases.some(category) or "All offences", kind.share_of(area.square_metres)
    page = forecast_page(title, forecast, table, share, sections, [warning], view.preferences)
    run = run_record("hotspots", view, settings, options.seed)
    return Result(page, run, {"boxes": table}, {"boxes": Layer(table, boxes.polygons(), view.crs)})
