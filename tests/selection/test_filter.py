from datetime import date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given, strategies as st

import crimescape
from crimescape.errors import InputError
from crimescape.selection.shifts import TIME_OF_WEEK, Shift
from crimescape.workspace.zones import in_order


@given(
    st.datetimes(datetime(1960, 1, 1), datetime(2030, 1, 1)),
    st.integers(0, 1439),
    st.integers(1, 1439),
    st.sets(st.integers(0, 6), min_size=1),
)
def test_a_shift_belongs_to_the_day_on_which_it_starts(time, start, length, weekdays):
    shift = Shift(start / 60, length / 60, tuple(weekdays))
    row = pl.DataFrame({"time": [time], "timed": [True]}).select(**TIME_OF_WEEK)
    moved = time - timedelta(minutes=start)
    is_inside = moved.weekday() in weekdays and moved.hour * 60 + moved.minute < length
    assert len(row.filter(shift.tests())) == is_inside


def test_zones_are_in_natural_order():
    names = ["West", "unknown", "beat 10", "Beat 2", "10", "9"]
    assert in_order(names) == ["9", "10", "Beat 2", "beat 10", "West", "unknown"]
    assert in_order(names, last=None)[-2:] == ["unknown", "West"]


@pytest.mark.parametrize(
    ("function", "options"),
    [
        ("count_incidents", {"start": date(2025, 1, 1), "by": "category", "hours": "22-06"}),
        ("find_patterns", {"history": "26w", "permutations": 9, "cell": 500}),
    ],
)
def test_a_frame_gives_the_same_tables_as_a_workspace(city, workspace, function, options):
    frame, analyse = city.truth.incidents, getattr(crimescape, function)
    crimescape.ingest(frame, workspace=workspace)
    stored, in_memory = analyse(workspace, **options), analyse(frame, **options)
    assert stored.tables
    for name in stored.tables:
        assert in_memory[name].equals(stored[name])


@pytest.mark.parametrize(
    ("function", "options", "named"),
    [
        ("count_incidents", {"by": [None]}, "by="),
        ("export_incidents", {"start": "2025-02-01", "end": "2025-01-01"}, "start="),
        ("find_patterns", {"distances": []}, "distances="),
        ("measure_effect", {"treated": [], "start": "2025-03-03"}, "treated="),
    ],
)
def test_a_wrong_argument_is_named(city, function, options, named):
    with pytest.raises(InputError, match=named):
        getattr(crimescape, function)(city.workspace, **options)
