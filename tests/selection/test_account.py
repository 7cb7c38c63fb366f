"""What the account makes of each kind of damage, and of what only looks like damage."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from helpers import SHARED, needs_shared_data

from crimescape import InputError, TooLittleDataError
from crimescape.workspace.view import View

DATE, DISTRICT = pl.col("date"), pl.col("district")
JULY, END = date(2024, 7, 1), date(2024, 12, 31)


def near(day, wanted, days=3):
    return abs((day - wanted).days) <= days


def moved(rows, which, **columns):
    return rows.with_columns(
        pl.when(which).then(value).otherwise(name).alias(name) for name, value in columns.items()
    )


def every(step):
    return pl.int_range(pl.len()) % step == 0


@pytest.mark.parametrize(("rate", "seed"), [(0.5, 1), (3, 2), (40, 3)])
def test_clean_records_lack_nothing(town, load, rate, seed):
    coverage = View(load(town(rate=rate, seed=seed))).coverage
    assert (coverage.resolution, coverage.dates.gaps(), coverage.area_gaps) == ("day", [], [])
    assert coverage.dates_with(positions=True, hours=True).covered.all()
    assert coverage.positions.fallback_points.is_empty()
    assert not coverage.positions.centres


@pytest.mark.parametrize(
    "stamp",
    [
        DATE.dt.month_end().dt.date(),
        DATE.dt.replace(day=15).dt.date(),
        DATE.dt.month_end().dt.replace(hour=23, minute=59, second=59),
        DATE.dt.month_end().dt.date().dt.add_business_days(0, roll="backward"),
    ],
)
def test_months_are_months_on_whichever_day(town, load, stamp):
    view = View(load(town(days=365).with_columns(date=stamp)))
    dates = view.coverage.dates
    assert (dates.resolution, dates.start, dates.end) == (
        "month",
        date(2023, 1, 1),
        date(2024, 1, 1),
    )
    assert view.entries().collect()["time"].dt.day().unique().to_list() == [1]


def test_a_weekly_table_is_weekly_and_its_zeros_are_on_record(load):
    weeks = pl.date_range(date(2023, 1, 2), date(2023, 12, 25), "1w", eager=True)
    counts = [0] * 30 + [900] + [0] * 21
    rows = pl.DataFrame({"date": weeks, "district": "A", "count": counts})
    dates = View(load(rows)).coverage.dates
    assert (dates.resolution, dates.start, dates.end) == ("week", weeks[0], date(2024, 1, 1))
    assert dates.gaps() == []


@pytest.mark.parametrize(("rate", "step", "days"), [(16, 10, 730), (60, 40, 730), (30, 12, 365)])
def test_an_off_season_is_on_record(town, load, rate, step, days):
    rows = town(days, rate).filter(DATE.dt.month().is_in([6, 7, 8]) | every(step))
    coverage = View(load(rows)).coverage
    assert near(coverage.dates.start, date(2023, 1, 1), 5)
    assert near(coverage.dates.end, rows["date"].max().date())
    assert (coverage.dates.gaps(), coverage.area_gaps) == ([], [])


def test_a_thin_stretch_that_is_busy_in_other_years_is_missing(town, load):
    lost = DATE.is_between(date(2024, 3, 1), JULY)
    ((start, end),) = View(load(town(rate=30).filter(~lost | every(25)))).coverage.dates.gaps()
    assert near(start, date(2024, 3, 1))
    assert near(end, JULY)


@pytest.mark.parametrize(
    ("start", "end"), [(JULY, END), (date(2023, 1, 1), JULY), (date(2024, 3, 1), JULY)]
)
def test_an_area_that_stops_starts_or_pauses(town, load, start, end):
    lost = (DISTRICT == "NW") & DATE.is_between(start, end)
    (gap,) = View(load(town().filter(~lost | every(200)))).coverage.missing_areas()
    assert (gap.name, near(gap.start, start), near(gap.end, end)) == ("NW", True, True)


def test_small_areas_that_stop_together(town, load):
    cell = (pl.col("lon") * 400).floor() * 31 + (pl.col("lat") * 400).floor()
    rows = town().filter((DISTRICT != "NW") | (DATE < JULY))
    rows = rows.with_columns(DISTRICT + " " + cell.cast(pl.Int32).cast(pl.String))
    assert {gap.name[:2] for gap in View(load(rows)).coverage.missing_areas()} == {"NW"}


@pytest.mark.parametrize("name", [pl.lit("North-west"), pl.lit("NE"), pl.lit(None)])
def test_an_area_that_is_renamed_or_merged_is_not_missing(town, load, name):
    rows = moved(town(), (DISTRICT == "NW") & (DATE >= JULY), district=name)
    coverage = View(load(rows)).coverage
    assert coverage.missing_areas() == []
    assert "NW" in {gap.name for gap in coverage.area_gaps}


@pytest.mark.parametrize("position", [{"lon": None, "lat": None}, {"lon": -3.19, "lat": 55.94}])
def test_dates_without_real_positions(town, load, position):
    coverage = View(load(moved(town(), DATE >= JULY, **position))).coverage
    assert coverage.dates.end == END
    assert near(coverage.dates_with(positions=True).end, JULY, 1)


def fallback_points(folder):
    return len(View(folder).coverage.positions.fallback_points)


def test_a_point_with_rows_from_all_over_is_no_place(town, load):
    assert fallback_points(load(moved(town(), every(50), lon=-3.2, lat=55.95))) == 1
    halves = town().with_columns(DISTRICT.str.slice(1))
    assert fallback_points(load(moved(halves, every(50), lon=-3.185, lat=55.94))) == 1
    street = pl.format("{} Road", (pl.col("lat") * 2000).cast(pl.Int32).cast(pl.String))
    digits = list("0123456789"), list("abcdefghij")
    streets = town().drop("district").with_columns(address=street.str.replace_many(*digits))
    assert fallback_points(load(moved(streets, every(50), lon=-3.2, lat=55.95))) == 1


def test_a_busy_address_and_a_junction_on_a_border_are_places(town, load):
    rows = moved(town(), every(10) & (DISTRICT != "NE"), lon=-3.2, lat=55.95)
    rows = moved(rows, every(7) & (DISTRICT == "NE"), lon=-3.19, lat=55.96)
    rows = moved(rows, every(401), lon=-3.19, lat=55.96)  # a few miscoded areas
    assert fallback_points(load(rows)) == 0


def test_area_centres(town, load):
    rows = town(200).with_columns(pl.col("lon", "lat").mean().over("district"))
    with pytest.raises(TooLittleDataError, match="centres of areas"):
        View(load(rows)).coverage.require_positions()


def test_a_twelve_hour_clock_and_a_night_log(town, load):
    twelve = DATE.dt.replace(hour=(DATE.dt.hour() + 11) % 12 + 1)
    coverage = View(load(moved(town(), DATE < JULY, date=twelve))).coverage
    assert near(coverage.dates_with(hours=True).start, JULY, 1)
    coverage.require_shift(hours=True, period=(date(2024, 8, 1), END))
    with pytest.raises(InputError, match="12-hour clock"):
        coverage.require_shift(hours=True)
    assert View(load(town().filter(DATE.dt.hour() < 6))).coverage.twelve_hour_periods == []


def test_later_records_do_not_change_an_earlier_account(town, load):
    day, rows = date(2024, 1, 1), town()
    past = moved(rows.filter(day > DATE), every(50), lon=-3.2, lat=55.95)
    past = past.filter((DISTRICT != "SE") | (date(2023, 9, 1) > DATE))
    future = moved(town(rate=60, seed=1).filter(day <= DATE), every(2), lon=-3.19, lat=55.96)

    def account(rows):
        coverage = View(load(rows)).coverage.before(day)
        dates = coverage.dates_with(positions=True, hours=True)
        return coverage.corrections, coverage.area_gaps, dates.first, dates.covered.tolist()

    alone = account(past)
    assert alone == account(pl.concat([future, past]))
    assert (len(alone[0][2]), [gap.name for gap in alone[1]]) == (1, ["SE"])


@needs_shared_data
@pytest.mark.parametrize("source", ["newport/crime", "philadelphia/shootings.csv.gz"])
def test_real_records_lose_no_place_and_no_area(load, source):
    coverage = View(load(SHARED / source)).coverage
    assert coverage.positions.fallback_points.is_empty()
    assert (coverage.positions.centres, coverage.missing_areas()) == (0, [])
    assert np.array_equal(coverage.dates_with(positions=True).covered, coverage.dates.covered)


def test_an_area_that_starts_after_gaps_in_all_the_records_is_not_seasonal(town, load):
    rows = town(1095).filter(DATE.dt.month() != 8, (DISTRICT != "NW") | (DATE.dt.year() == 2025))
    assert [gap.name for gap in View(load(rows)).coverage.missing_areas()] == ["NW"]


def test_an_area_without_positions_has_a_gap_on_maps_only(town, load):
    rows = moved(town(), (DISTRICT == "NW") & (DATE >= JULY), lon=None, lat=None)
    coverage = View(load(rows)).coverage
    assert coverage.missing_areas() == []
    assert [(gap.name, gap.unlocated) for gap in coverage.on_a_map.missing_areas()] == [
        ("NW", True)
    ]
