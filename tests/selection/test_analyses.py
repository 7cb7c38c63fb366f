"""Each analysis gives the right result, or none, on damaged records."""

from datetime import date

import polars as pl
import pytest

import crimescape
from crimescape import InputError, TooLittleDataError
from crimescape.app.dashboard import Dashboard
from crimescape.selection.filter import Filter

DATE, DISTRICT = pl.col("date"), pl.col("district")
JULY = date(2024, 7, 1)


def between(rows, start, end):
    return rows.filter(DATE.is_between(start, end, closed="left"))


@pytest.fixture
def dashboard():
    opened = []
    yield lambda folder: opened.append(Dashboard(folder)) or opened[-1]
    for each in opened:
        each.close()


@pytest.fixture
def stopped(town):
    return town().filter((DISTRICT != "NW") | (DATE < JULY))


def test_counts_are_not_compared_across_an_area_gap(stopped, load):
    found = crimescape.count_incidents(
        workspace=load(stopped), start="2024-10-01", end="2024-11-01", by="area"
    )
    rows = {row["area"]: row for row in found.tables["counts"].to_dicts()}
    then = between(stopped, date(2023, 10, 1), date(2023, 11, 1))
    assert rows["all"]["last_year"] is rows["NW"]["last_year"] is rows["NW"]["previous"] is None
    assert rows["all"]["previous"] == len(between(stopped, date(2024, 9, 1), date(2024, 10, 1)))
    assert rows["SE"]["last_year"] == (then["district"] == "SE").sum()
    assert f"{(then['district'] != 'NW').sum()} then" in found.page.lead[-1]


def test_the_bulletin_expects_only_the_areas_that_report(stopped, load):
    found = crimescape.write_bulletin(workspace=load(stopped), as_of="2024-08-05")
    table = found.tables["compstat"].filter(category="all", window="28d")
    total, silent = (table.filter(area=name).row(0, named=True) for name in ("all", "NW"))
    others = len(stopped.filter(DISTRICT != "NW")) / 730 * 28
    assert total["expected"] == pytest.approx(others, rel=0.12)
    assert total["previous"] is total["last_year"] is silent["expected"] is None
    assert silent["status"] == "incomplete"
    assert table.filter(area="SE")["last_year"].item() > 0
    assert found.tables["alerts"].is_empty()
    assert "NW" not in found.tables["boxes"]["zone"]


def test_the_public_bulletin_hides_small_counts_beside_an_area_gap(town, load):
    rows = town(rate=2).filter((DISTRICT != "NW") | (DATE < JULY))
    table = crimescape.write_bulletin(workspace=load(rows), public=True).tables["compstat"]
    assert not any((table[name] < 5).any() for name in ("count", "previous", "last_year"))


def test_trends_effect_and_explore_know_of_an_area_gap(stopped, load):
    folder = load(stopped)
    forecast = crimescape.forecast_trends(workspace=folder, model="sma").tables["forecast"]
    assert "NW" not in forecast["area"]
    with pytest.raises(TooLittleDataError, match="no records for NW"):
        crimescape.measure_effect(workspace=folder, treated="-3.21,55.96,400", start=JULY)
    tables = crimescape.explore(folder).tables
    assert tables["findings"]["kind"].to_list().count("area gap") == 1
    first, second = tables["by_year"]["per_day"]
    assert second == pytest.approx(first, rel=0.07)


def test_the_dashboard_compares_like_with_like(stopped, load, dashboard):
    view = dashboard(load(stopped)).view(Filter(start=JULY, end=date(2024, 7, 29)))
    before = between(stopped, date(2024, 6, 3), JULY).filter(DISTRICT != "NW")
    assert f"against {len(before)} before, without NW" in view["totals"]["against"]
    assert "no records for NW" in view["lacking"][0]


def test_a_missing_year_is_named(town, load):
    rows = town(1000, 4).filter(DATE.dt.year() != 2024)
    found = crimescape.count_incidents(workspace=load(rows), start="2025-03-01", end="2025-04-01")
    assert found.tables["counts"]["last_year"].item() is None
    assert "Records are missing" in found.page.warnings[0]


def test_forecasts_stop_where_positions_do(town, load):
    rows = town().with_columns(
        pl.when(DATE < JULY).then(axis).alias(axis) for axis in ("lon", "lat")
    )
    folder, options = load(rows), {"model": "counts", "periods": 2}
    found = crimescape.forecast_hotspots(workspace=folder, **options)
    cut = crimescape.forecast_hotspots(workspace=load(rows.filter(DATE < JULY)), **options)
    assert found.tables["boxes"].equals(cut.tables["boxes"])
    with pytest.raises(TooLittleDataError, match="as_of='2024-07-01'"):
        crimescape.backtest_hotspots(workspace=folder, as_of="2024-12-02", **options)
    circle = {"within": "-3.2,55.95,900", "start": "2024-07-01", "end": "2024-08-01"}
    assert crimescape.count_incidents(workspace=folder, **circle).tables["counts"].row(0)[1:] == (
        None,
        None,
    )


def test_unlocated_weeks_are_not_scored(town, load):
    lost = DATE.is_between(date(2024, 12, 2), date(2024, 12, 16))
    rows = town().with_columns(pl.when(~lost).then(axis).alias(axis) for axis in ("lon", "lat"))
    found = crimescape.backtest_hotspots(
        workspace=load(rows), as_of="2024-12-30", periods=5, model="counts"
    )
    assert sorted({day.day for day in found.tables["periods"]["start"]}) == [16, 23, 25]


def test_a_fallback_point_is_no_hot_spot(town, load):
    lost = pl.int_range(pl.len()) % 12 == 0
    rows = town().with_columns(
        lon=pl.when(lost).then(-3.19).otherwise("lon"),
        lat=pl.when(lost).then(55.94).otherwise("lat"),
    )
    folder, options = load(rows), {"model": "counts", "periods": 0}
    blank = load(town().with_columns(pl.when(~lost).then(a).alias(a) for a in ("lon", "lat")))
    found, wanted = (crimescape.forecast_hotspots(workspace=w, **options) for w in (folder, blank))
    assert found.tables["boxes"].equals(wanted.tables["boxes"])
    assert crimescape.count_incidents(workspace=folder).tables["counts"]["count"][0] == len(rows)


def test_area_centres_are_counted_and_not_mapped(town, load):
    rows = town(200).with_columns(pl.col("lon", "lat").mean().over("district"))
    folder = load(rows)
    for analysis in (
        crimescape.forecast_hotspots,
        crimescape.map_density,
        crimescape.find_patterns,
    ):
        with pytest.raises(TooLittleDataError, match="centres of areas"):
            analysis(workspace=folder)
    assert "boxes" not in crimescape.write_bulletin(workspace=folder).tables


def test_a_twelve_hour_clock_gives_no_hours(town, load):
    folder = load(town(200).with_columns(DATE.dt.replace(hour=(DATE.dt.hour() + 11) % 12 + 1)))
    for analysis in (
        crimescape.forecast_hotspots,
        crimescape.count_incidents,
        crimescape.export_incidents,
    ):
        with pytest.raises(InputError, match="12-hour clock"):
            analysis(workspace=folder, hours="22-06")
    assert "by_hour" not in crimescape.explore(folder).tables
    assert "profiles" not in crimescape.forecast_hotspots(workspace=folder, periods=0).tables


def test_counts_that_are_all_zero(town, load, dashboard):
    rows = town(60).with_columns(count=(pl.int_range(pl.len()) == 0).cast(pl.Int32))
    crimescape.forget_incidents(workspace=(folder := load(rows)), ids=[rows["id"][0]])
    with pytest.raises(TooLittleDataError, match="count of zero"):
        crimescape.forecast_hotspots(workspace=folder)
    assert "count of zero" in dashboard(folder).view(Filter())["lacking"][0]


def test_months_dated_at_their_end(town, load, dashboard):
    rows = town(365).filter(DATE.dt.month() != 5)
    folder = load(rows.with_columns(DATE.dt.month_end().dt.date()))
    boxes = crimescape.forecast_hotspots(workspace=folder, model="counts", periods=0).tables[
        "boxes"
    ]
    assert boxes["start", "end"].row(0) == (date(2024, 1, 1), date(2024, 2, 1))
    live, months = dashboard(folder), rows["date"].dt.month()
    view = live.view(Filter(start=date(2023, 11, 10), end=date(2023, 11, 30)))
    assert view["count"] == (months == 11).sum()
    assert view["totals"]["against"].endswith(f"1 month, against {(months == 10).sum()} before")
    assert view["latest"][0][0] == "Nov 2023"
    assert "2023-05-01 up to 2023-06-01" in live.view(Filter(start=date(2023, 4, 1)))["lacking"][0]
    with pytest.raises(InputError, match="months only"):
        live.view(Filter(weekdays="mon"))


def test_rows_without_a_time_are_counted_beside_an_hours_filter(town, load, dashboard):
    rows = town(200).with_columns(
        pl.when(category="Assault").then(DATE.dt.truncate("1d")).otherwise(DATE).alias("date")
    )
    folder, said = load(rows), f"{(rows['category'] == 'Assault').sum():,} more"
    assert (
        said in dashboard(folder).view(Filter(start=date(2023, 1, 1), hours="22-06"))["lacking"][0]
    )
    assert said in crimescape.count_incidents(workspace=folder, hours="22-06").page.warnings[0]


@pytest.mark.parametrize("counts", [[0] * 50 + [1000] + [0] * 69, ([60] * 20 + [0] * 32) * 2])
def test_explicit_zeros_in_a_table_are_counts(counts):
    weeks = pl.date_range(date(2022, 1, 3), date(2025, 1, 1), "1w", eager=True)
    table = pl.DataFrame({"area": "A", "period": weeks[: len(counts)], "count": counts})
    forecast = crimescape.forecast_trends(counts=table, model="naive").tables["forecast"]
    assert forecast["period", "forecast"].row(0) == (weeks[len(counts)], 0)
