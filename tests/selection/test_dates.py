from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

from crimescape import InputError
from crimescape.workspace.coverage.dates import find_dates
from crimescape.workspace.coverage.totals import by_day, totals_of
from crimescape.workspace.spans import Span


def steady(first, days, rate=60, seed=0):
    random = np.random.default_rng(seed)
    minutes = random.integers(0, days * 1440, random.poisson(rate * days))
    return (np.datetime64(first) + minutes.astype("m8[m]")).astype("M8[us]").tolist()


def coverage_of(times):
    rows = pl.LazyFrame({"time": times, "count": 1, "area": "A", "category": "B", "x": 0.0})
    return find_dates(by_day(totals_of(rows)))


@given(st.integers(0, 999), st.sampled_from([0.2, 1, 5, 200]))
def test_steady_records_have_no_gaps(seed, rate):
    times = steady("2023-01-01", 400, rate, seed)
    coverage = coverage_of(times)
    assert coverage.gaps() == []
    assert max(times).date() <= coverage.end <= max(times).date() + timedelta(1)


def test_old_late_reports_and_future_strays_do_not_stretch_the_records():
    strays = [
        datetime(2016, 5, 5),
        datetime(2023, 11, 2),
        datetime(2024, 4, 20),
        datetime(2150, 1, 1),
    ]
    coverage = coverage_of(steady("2024-01-01", 60) + strays)
    assert (coverage.start, coverage.end) == (date(2024, 1, 1), date(2024, 3, 1))


def test_an_export_made_at_teatime_has_an_unfinished_last_day():
    times = [time for time in steady("2024-01-01", 60) if time < datetime(2024, 2, 29, 17)]
    assert coverage_of(times).end == date(2024, 2, 29)


def test_a_missing_month_is_a_gap_and_a_quiet_weekend_is_not():
    times = [time for time in steady("2024-01-01", 150) if time.month != 3 and time.weekday() < 5]
    assert coverage_of(times).gaps() == [(date(2024, 3, 1), date(2024, 4, 1))]


def test_monthly_records():
    coverage = coverage_of([datetime(2024, month, 1) for month in (1, 2, 3, 7, 8)] * 300)
    assert (coverage.resolution, coverage.end) == ("month", date(2024, 9, 1))
    assert coverage.gaps() == [(date(2024, 4, 1), date(2024, 7, 1))]


def test_spans():
    assert Span.parse("3 Months", "x").after(date(2023, 11, 30)) == date(2024, 2, 29)
    assert Span.parse("8w", "x").after(date(2024, 3, 1), -1) == date(2024, 1, 5)
    for text in ["0d", "-1w", "soon", "9999y"]:
        with pytest.raises(InputError, match="--history"):
            Span.parse(text, "--history")
