"""The current period's boxes, with how each has changed, for the dashboard and the bulletin."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Bools, Floats
from crimescape.hotspots.forecast import describe_forecast
from crimescape.hotspots.forecaster import Forecast, fit_forecaster, has_enough
from crimescape.hotspots.job import HotspotJob
from crimescape.hotspots.options import Budget, Modelling
from crimescape.places.kinds import Places
from crimescape.selection.incidents import Selection

SAME_PLACE = 0.25  # the share of a box that the other period's boxes must cover


@dataclass(frozen=True)
class TrackedForecast:
    """`table` is that of `hotspots`, with a `status` column."""

    forecast: Forecast
    table: pl.DataFrame
    profiles: Floats
    fading: Places
    area_share: float
    left_out: list[str]
    warnings: list[str]


def outlook_of(selection: Selection, budget: Budget) -> TrackedForecast:
    """The default model's, for the selection's offences and shift."""
    shift = selection.filter
    options = Modelling(**budget.keywords(Budget), hours=shift.hours, weekdays=shift.weekdays)
    return tracked_forecast(HotspotJob.of(selection, options))


def tracked_forecast(job: HotspotJob) -> TrackedForecast:
    forecaster = fit_forecaster(job.model, job.past, job.task)
    forecast = forecaster.forecast(job.past, explain=True)
    table, profiles = describe_forecast(job, forecast)
    boxes, selection, task = forecast.boxes, job.selection, job.task
    status, fading = pl.Series([None] * len(boxes), dtype=pl.String), boxes.take(np.empty(0, int))
    # Compare with what the same model would have said one period earlier.
    if has_enough(past := job.records.before(task.horizon.after(forecast.start, -1), task.history)):
        earlier = forecaster.forecast(past).boxes
        status = pl.Series(np.where(_covered_by(boxes, earlier), "persistent", "new"))
        fading = earlier.take(~_covered_by(earlier, boxes))
    table, share = table.with_columns(status=status), len(table) * task.place_share
    return TrackedForecast(
        forecast, table, profiles, fading, share, selection.left_out, selection.gap_warnings
    )


def _covered_by(boxes: Places, others: Places) -> Bools:
    mine, theirs = boxes.polygons(), others.polygons()
    box, other = shapely.STRtree(theirs).query(mine, "intersects")
    shared = np.bincount(
        box, shapely.area(shapely.intersection(mine[box], theirs[other])), len(boxes)
    )
    return shared >= SAME_PLACE * boxes.side**2
