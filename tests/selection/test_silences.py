"""Empty days and absent offences are missing records; closures and recodings are not."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

import crimescape
from crimescape import TooLittleDataError
from crimescape.app.dashboard import Dashboard
from crimescape.selection.filter import Filter
from crimescape.workspace.coverage.dates import find_dates
from crimescape.workspace.coverage.totals import by_day, totals_of

DATE, CATEGORY = pl.col("date"), pl.col("category")
DECEMBER, END = date(2024, 12, 3), date(2024, 12, 31)
LATE_THEFT = (CATEGORY == "Theft") & (DATE >= DECEMBER)


def gaps_in(rows):
    rows = rows.select("category", time=DATE.cast(pl.Datetime), area="district", x="lon")
    return find_dates(by_day(totals_of(rows.lazy().with_columns(count=1)))).gaps()


def on(start, days):
    return DATE.is_between(start, start + timedelta(days), closed="left")


def city_lines(folder, **options):
    found = crimescape.write_bulletin(workspace=folder, **options)
    rows = found.tables["compstat"].filter(area="all", window="28d").to_dicts()
    return found, {row["category"]: row for row in rows}


@given(st.integers(0, 999))
def test_totals_are_plain_sums(seed):
    random = np.random.default_rng(seed)
    rows = pl.DataFrame(
        {
            "time": (random.integers(-48, 48, 60) * 3600 * 10**6).astype("M8[us]"),
            "count": random.choice([1, 1, 1, 0, -2, 3], 60),
            "x": random.choice([1.0, np.nan], 60),
            "area": random.choice(["A", "B", ""], 60),
            "category": random.choice(["B", "C"], 60),
        },
        nan_to_null=True,
    ).with_columns(pl.col("area").replace("", None))
    totals, size, time = totals_of(rows.lazy()), pl.col("count").abs(), pl.col("time")
    sums = {
        "incidents": size.sum(),
        "located": size.filter(pl.col("x").is_not_null()).sum(),
        "zeros": (size == 0).sum(),
    }
    clock = {"timed": size.filter(time.dt.hour() > 0).sum(), "evening": (time.dt.hour() > 17).sum()}
    for found, keys, more in (
        (totals.days, [], clock),
        (totals.areas, ["area"], {}),
        (totals.offences, ["category"], {}),
    ):
        wanted = rows.group_by(*keys, day=time.dt.date()).agg(**sums, **more)
        assert set(found.select(wanted.columns).rows()) == set(wanted.rows())


@pytest.mark.parametrize("days", [1, 4])
def test_empty_days_are_missing_where_many_were_expected(town, days):
    start = date(2024, 5, 27)
    assert gaps_in(town(rate=60).filter(~on(start, days))) == [(start, start + timedelta(days))]
    assert gaps_in(town(rate=3).filter(~on(start, days))) == []


def test_closures_are_not_missing(town):
    rows, weekday = town(rate=60), DATE.dt.weekday()
    christmas = (DATE.dt.month() == 12) & DATE.dt.day().is_in([25, 26])
    thanksgiving = on(date(2023, 11, 23), 1) | on(date(2024, 11, 28), 1)
    assert gaps_in(rows.filter(~christmas, ~thanksgiving)) == []
    office, start = rows.filter(weekday < 6), date(2024, 5, 27)
    assert gaps_in(office.filter(~on(start, 1))) == []
    assert gaps_in(office.filter(~on(start, 4))) == [(start, date(2024, 5, 31))]


def test_empty_days_are_no_fall_unless_they_are_listed_as_zeros(town, load):
    rows = town(200, 40).with_columns(count=1)
    start, week = date(2023, 7, 10), {"start": "2023-07-10", "end": "2023-07-17"}
    folder = load(rows.filter(~on(start, 4)))
    found = crimescape.write_bulletin(workspace=folder, as_of=week["end"], public=True)
    assert found.tables["alerts"].is_empty()
    assert "missing from 2023-07-10 up to 2023-07-14" in found.page.lead[0]
    assert crimescape.count_incidents(workspace=folder, **week).tables["counts"][0, 1] is None
    zeros = load(rows.with_columns(count=(~on(start, 4)).cast(pl.Int32)))
    counts = crimescape.count_incidents(workspace=zeros, **week).tables["counts"]
    assert counts["previous"].item() == len(rows.filter(on(date(2023, 7, 3), 7)))


def test_an_absent_offence_is_no_fall(town, load):
    rows = town().filter(~LATE_THEFT)
    found, lines = city_lines(folder := load(rows))
    assert found.tables["alerts"].is_empty()
    assert lines["all"]["previous"] is lines["Theft"]["expected"] is None
    assert lines["all"]["expected"] == pytest.approx(8 * 28 * 2 / 3, rel=0.12)
    before = rows.filter(on(date(2024, 11, 5), 28))
    assert lines["Assault"]["previous"] == (before["category"] == "Assault").sum()
    assert "no records for Theft" in " ".join(found.page.warnings)

    counted = crimescape.count_incidents(workspace=folder, start=DECEMBER, end=END, by="category")
    assert counted.tables["counts"].row(-1) == ("Theft", None, None, None)
    others = (before["category"] != "Theft").sum()
    assert f"Theft out of both: {others} then" in counted.page.lead[1]
    for forecast in (crimescape.forecast_hotspots, crimescape.forecast_trends):
        with pytest.raises(TooLittleDataError, match="no records for Theft"):
            forecast(workspace=folder, category="Theft")

    live = Dashboard(folder)
    against = live.view(Filter())["totals"]["against"]
    missing = [live.missing(Filter(category=name, start=DECEMBER)) for name in ("Theft", "Assault")]
    live.close()
    assert f"against {others} before, without Theft" in against
    assert "no records for Theft" in missing[0][0]
    assert missing[1] == []


def test_an_offence_that_paused_is_forecast_from_its_other_dates(town, load):
    paused = (CATEGORY == "Theft") & on(date(2024, 11, 18), 35)
    found = crimescape.forecast_trends(
        workspace=load(town(rate=24).filter(~paused)), category="Theft", model="sma"
    )
    first = found.tables["forecast"].filter(pl.col("period") == pl.col("period").min())
    assert first.filter(pl.col("area") != "all")["forecast"].sum() == pytest.approx(56, rel=0.2)


@pytest.mark.parametrize("name", ["Larceny", "Burglary"])
def test_a_recoded_offence_leaves_totals_whole(town, load, name):
    rows = town().with_columns(category=pl.when(LATE_THEFT).then(pl.lit(name)).otherwise(CATEGORY))
    folder = load(rows)
    _, lines = city_lines(folder, public=True)
    before = len(rows.filter(on(date(2024, 11, 5), 28)))
    assert lines["all"]["previous"] == before
    assert lines["all"]["expected"] == pytest.approx(8 * 28, rel=0.12)
    assert lines["Theft"]["previous"] is None
    counts = crimescape.count_incidents(workspace=folder, start=DECEMBER, end=END).tables["counts"]
    assert counts["previous"].item() == before


def test_no_records_are_not_called_zero(town, load):
    folder = load(town().filter(~on(date(2024, 3, 1), 122)))
    found = crimescape.write_bulletin(workspace=folder, as_of="2024-06-03")
    assert found.page.lead[0].startswith("Records are missing from 2024-03-01 up to 2024-06-03, so")
    assert "boxes" not in found.tables
    counted = crimescape.count_incidents(workspace=folder, start="2024-04-01", end="2024-05-01")
    assert counted.tables["counts"]["count"].item() is None

    folder = load(town().filter((pl.col("district") != "NW") | (date(2024, 7, 1) > DATE)))
    month = {"workspace": folder, "start": "2024-09-01", "end": "2024-10-01"}
    assert crimescape.count_incidents(by="area", **month).page.sections[0].blocks[0].rows[-1][
        :2
    ] == [
        "NW",
        "no records",
    ]
    assert crimescape.count_incidents(where="area=NW", **month).tables["counts"][0, 0] is None
