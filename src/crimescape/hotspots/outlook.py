"""The current period's boxes, with how each has changed, for the dashboard and the bulletin."""

from dataclasses import dataclass

import polars as pl

from crimescape.arrays import Floats
from crimescape.hotspots.forecast import describe_forecast
from crimescape.hotspots.forecaster import Forecast, fit_forecaster
from crimescape.hotspots.job import BoxOptions, Job
from crimescape.hotspots.options import Budget
from crimescape.hotspots.tracking import track
from crimescape.places.boxes import Boxes
from crimescape.selection.incidents import Selection


@dataclass(frozen=True)
class Outlook:
    """`table` is that of `hotspots`, with a `status` column."""

    forecast: Forecast
    table: pl.DataFrame
    profiles: Floats
    fading: Boxes
    area_share: float
    left_out: list[str]
    warnings: list[str]


def outlook_of(selection: Selection, budget: Budget) -> Outlook:
    """The default model's, for the selection's offences and shift."""
    shift = selection.filter
    options = BoxOptions(**budget.keywords(Budget), hours=shift.hours, weekdays=shift.weekdays)
    return look_ahead(Job.of(selection, options, selection.as_of))


def look_ahead(job: Job) -> Outlook:
    past = job.records.before(job.selection.as_of, job.task.history)
    forecaster = fit_forecaster(job.options.model, past, job.task)
    forecast = forecaster.forecast(past, explain=True)
    table, profiles = describe_forecast(job, forecast, None)
    tracked = track(forecaster, job.records, forecast)
    table = table.with_columns(status=pl.Series(tracked.status, dtype=pl.String))
    return Outlook(
        forecast,
        table,
        profiles,
        tracked.fading,
        len(table) * job.box_share,
        job.selection.left_out,
        job.selection.gap_warnings,
    )
