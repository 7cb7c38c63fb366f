"""The current period's boxes, with how each has changed, for the dashboard and the bulletin."""

from dataclasses import dataclass

import polars as pl

from crimescape.arrays import Floats
from crimescape.hotspots.forecast import describe_forecast
from crimescape.hotspots.forecaster import Forecast, fit_forecaster
from crimescape.hotspots.job import HotspotJob
from crimescape.hotspots.options import Budget, Modelling
from crimescape.hotspots.tracking import track
from crimescape.places.kinds import Places
from crimescape.selection.incidents import Selection


@dataclass(frozen=True)
class Outlook:
    """`table` is that of `hotspots`, with a `status` column."""

    forecast: Forecast
    table: pl.DataFrame
    profiles: Floats
    fading: Places
    area_share: float
    left_out: list[str]
    warnings: list[str]


def outlook_of(selection: Selection, budget: Budget) -> Outlook:
    """The default model's, for the selection's offences and shift."""
    shift = selection.filter
    options = Modelling(**budget.keywords(Budget), hours=shift.hours, weekdays=shift.weekdays)
    return tracked_forecast(HotspotJob.of(selection, options))


def tracked_forecast(job: HotspotJob) -> Outlook:
    forecaster = fit_forecaster(job.model, job.past, job.task)
    forecast = forecaster.forecast(job.past, explain=True)
    table, profiles = describe_forecast(job, forecast)
    tracked = track(forecaster, job.records, forecast)
    table = table.with_columns(status=pl.Series(tracked.status, dtype=pl.String))
    return Outlook(
        forecast,
        table,
        profiles,
        tracked.fading,
        len(table) * job.task.place_share,
        job.selection.left_out,
        job.selection.gap_warnings,
    )
