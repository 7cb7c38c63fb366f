from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

import crimescape
from crimescape import InputError
from crimescape.hotspots.models import NAMES
from crimescape.selection.shifts import Shift, Windows
from crimescape.workspace.coverage import day_date

MONDAY = datetime(2024, 3, 4)


def window(start, end=None, timed=True):
    times = {
        "time": [MONDAY + timedelta(hours=start)],
        "end_time": [end and MONDAY + timedelta(hours=end)],
    }
    return Windows.of(pl.DataFrame(times).cast(pl.Datetime).with_columns(timed=timed))


@pytest.mark.parametrize(
    ("start", "end", "share"),
    [
        (8, 16, 0.5),
        (8, 13, 0.2),
        (14.55, None, 1),
        (14, 17, 2 / 3),
        (12, None, 1),
        (16, None, 0),
        (13, 9, 1),
    ],
)
def test_aoristic_weights_match_esri(start, end, share):
    assert Shift.parse("12-16", None).share_of(window(start, end)).item() == pytest.approx(
        share, abs=1e-4
    )


def test_aoristic_hours_match_crimepy():
    hours = window(23.5, 25.25).by_hour_of_week(np.ones(1), np.zeros(1, int), 1)[0]
    assert [hours[0, 23], hours[1, 0], hours[1, 1], hours.sum()] == pytest.approx(
        [2 / 7, 4 / 7, 1 / 7, 1]
    )


@given(
    st.integers(0, 700),
    st.integers(1, 900),
    st.integers(0, 23),
    st.integers(1, 23),
    st.sets(st.integers(0, 6), min_size=1),
)
def test_weights_match_counting_quarter_hours(first, quarters, start, length, weekdays):
    moments = [MONDAY + timedelta(minutes=15 * (first + n)) for n in range(quarters)]
    since_start = [moment - timedelta(hours=start) for moment in moments]
    share = np.mean([each.hour < length and each.weekday() in weekdays for each in since_start])
    windows = window(first / 4, (first + quarters) / 4)
    assert Shift(start, length, tuple(weekdays)).share_of(windows).item() == pytest.approx(
        share, abs=1e-4
    )
    slots = np.bincount([m.weekday() * 24 + m.hour for m in moments], minlength=168) / quarters
    assert windows.by_hour_of_week(np.ones(1), np.zeros(1, int), 1).ravel() == pytest.approx(
        slots, abs=1e-6
    )


def test_a_night_belongs_to_the_day_on_which_it_starts():
    friday_night, saturday_small_hours = Shift.parse("22:00-06:00", "Friday"), window(5 * 24 + 2)
    assert friday_night.share_of(saturday_small_hours).item() == 1
    assert friday_night.share_of(window(4 * 24 + 2)).item() == 0
    assert day_date(friday_night.day_of(saturday_small_hours).item()) == date(2024, 3, 8)


def test_a_bare_date_is_in_its_weekday_but_in_no_hours():
    assert Shift.parse(None, "sun-tue").share_of(window(0, timed=False)).item() == 1
    assert Shift.parse("22-06", None).share_of(window(0, timed=False)).item() == 0


@pytest.mark.parametrize(
    ("hours", "weekdays"),
    [("25-03", None), ("night", None), ("6-6", None), (None, "fry"), (None, "s")],
)
def test_bad_shifts_are_refused(hours, weekdays):
    with pytest.raises(InputError, match="--hours" if hours else "--weekdays"):
        Shift.parse(hours, weekdays)


def day_and_night(masked=0):
    """A busy mall by day, a bar at night, and a third place whose times are masked."""
    random = np.random.default_rng(0)
    parts = []
    for lon, count, hours in [
        (10.0, 2400, (9, 18)),
        (10.02, 800, (22, 28)),
        (10.04, masked, (0, 0)),
    ]:
        minutes = random.integers(0, 364, count) * 1440 + (
            random.uniform(*hours, count) * 60
        ).astype(int)
        times = (np.datetime64("2023-01-02T00:00") + minutes.astype("m8[m]")).astype("M8[us]")
        parts.append(
            pl.DataFrame(
                {"date": times, "lon": lon + random.normal(0, 1e-4, count), "lat": 50.0005}
            )
        )
    return (
        pl.concat(parts)
        .with_columns(category=pl.lit("Theft"))
        .filter(pl.col("date") < date(2024, 1, 1))
    )


@pytest.mark.parametrize("model", NAMES)
def test_every_model_finds_the_night_and_ignores_masked_midnights(model, ingest, workspace):
    ingest(day_and_night(masked=3000))
    result = crimescape.forecast_hotspots(
        workspace=workspace,
        model=model,
        boxes=1,
        hours="22-06",
        weekdays="fri,sat",
        periods=0,
        box=400,
    )
    box = result["boxes"].row(0, named=True)
    assert box["lon"] == pytest.approx(10.02, abs=0.004)
    assert box["expected"] == pytest.approx(800 / 364 * 2, rel=0.3)
    assert result["profiles"].filter(pl.col("hour").is_between(4, 21))["incidents"].sum() == 0


def test_a_backtest_counts_whole_nights(ingest, workspace):
    rows = day_and_night()
    ingest(rows)
    periods = crimescape.backtest_hotspots(
        workspace=workspace, boxes=1, hours="22-06", horizon="1d", periods=9, as_of="2023-12-20"
    )["periods"]
    nights = (
        rows.filter(pl.col("lon") > 10.01)
        .group_by(start=(pl.col("date") - timedelta(hours=6)).dt.date())
        .len()
    )
    compared = periods.filter(model="auto").head(8).join(nights, on="start", how="left")
    assert compared["incidents"].to_list() == compared["len"].fill_null(0).to_list()


@pytest.mark.parametrize("times", [pl.col("date").dt.date(), pl.col("date").dt.truncate("1d")])
def test_hours_are_refused_without_a_time_of_day(times, ingest, workspace):
    ingest(day_and_night().with_columns(times))
    with pytest.raises(InputError, match="hours= needs a time of day"):
        crimescape.forecast_hotspots(workspace=workspace, boxes=1, hours="22-06")
    assert (
        len(
            crimescape.forecast_hotspots(
                workspace=workspace, boxes=1, weekdays="weekend", periods=0
            )["boxes"]
        )
        == 1
    )


def test_priority_follows_the_two_thresholds(city):
    boxes = crimescape.forecast_hotspots(
        workspace=city.workspace, category="shoplifting", priority=(1, 2), periods=0
    )["boxes"]
    assert boxes["priority"].to_list() == [
        "high" if n >= 2 else "medium" if n >= 1 else "low" for n in boxes["expected"]
    ]
    assert boxes["priority"].n_unique() == 3
