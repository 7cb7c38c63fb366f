from datetime import date

import polars as pl
import pytest
from pyproj import Geod

import crimescape
from crimescape import InputError


def during(rows, start, end):
    return rows.filter(pl.col("occurred").is_between(start, end, "left"))


def test_one_zone_for_a_season_against_last_year(city, command):
    name = next(iter(city.truth.districts))
    rows = city.truth.incidents.filter(district=name)
    options = {"start": "2025-02-01", "end": "2025-05-01", "within": name.upper(), "by": "category"}
    table = crimescape.count_incidents(workspace=city.workspace, **options)["counts"]
    periods = {
        "count": (date(2025, 2, 1), date(2025, 5, 1)),
        "previous": (date(2024, 11, 1), date(2025, 2, 1)),
        "last_year": (date(2024, 2, 1), date(2024, 5, 1)),
    }
    for column, period in periods.items():
        some = during(rows, *period)
        assert dict(table["category", column].rows()) == {
            "all": len(some),
            **dict(some["offence"].value_counts().rows()),
        }
    printed = command("count", "-w", city.workspace, "--by", "year,weekday").out
    mondays = (
        during(city.truth.incidents, date(2024, 1, 1), date(2025, 1, 1))["occurred"].dt.weekday()
        == 1
    )
    assert ["2024", "Mon", str(mondays.sum())] in [line.split() for line in printed.splitlines()]


def test_export_filters_by_circle_and_shift(city):
    rows = city.truth.incidents.drop_nulls("longitude")
    lon, lat = rows["longitude", "latitude"].row(0)
    metres = pl.Series(
        Geod(ellps="WGS84").inv(
            [lon] * len(rows),
            [lat] * len(rows),
            rows["longitude"].to_numpy(),
            rows["latitude"].to_numpy(),
        )[2]
    )
    evening = pl.col("occurred").dt.hour() >= 18
    found = crimescape.export_incidents(
        workspace=city.workspace, within=f"{lon},{lat},500", hours="18-24"
    )
    inner, outer = (
        set(rows.filter(metres < limit, evening)["id"].cast(pl.String)) for limit in (499, 501)
    )
    assert len(inner) > 20
    assert inner <= set(found["id"]) <= outer
    with pytest.raises(InputError, match="longitude first"):
        crimescape.export_incidents(workspace=city.workspace, within=f"{lat},{lon},500")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"within": "Atlantis"}, "The zones are"),
        ({"by": "lon"}, "by= takes"),
        ({"start": "2031-01-01"}, "records run from"),
    ],
)
def test_mistakes_are_named(city, options, cause):
    with pytest.raises(InputError, match=cause):
        crimescape.count_incidents(workspace=city.workspace, **options)


def test_a_period_off_the_record_is_not_compared(city):
    result = crimescape.count_incidents(
        workspace=city.workspace, start="2025-05-01", end="2025-09-01"
    )
    assert result["counts"].row(0)[1:] == (None, None)
    assert "not all covered" in str(result)
