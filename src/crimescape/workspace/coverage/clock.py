"""When the times of day come from a 12-hour clock that has lost its AM and PM."""

from datetime import timedelta

import polars as pl

from crimescape.workspace.coverage.dates import Period
from crimescape.workspace.coverage.stretches import runs_of

_FEWEST = 15  # rows before 06:00, and as many from 07:00, so that a night shift's log is not one


def twelve_hour_periods(daily: pl.DataFrame) -> list[Period]:
    """Runs of days with many times all through the morning, and none from 13:00 on."""
    days, early, late = daily["day"], daily["small_hours"].to_numpy(), daily["morning"].to_numpy()
    return [
        (days[run.start], days[run.stop - 1] + timedelta(1))
        for run in runs_of(daily["afternoon"].to_numpy() == 0)
        # One morning without its afternoon is a day that is not over yet.
        if run.stop - run.start > 2 and min(early[run].sum(), late[run].sum()) >= _FEWEST
    ]
