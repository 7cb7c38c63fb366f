"""Layouts in which a column's name alone would mislead."""

from datetime import datetime

import polars as pl
import pytest
import xlsxwriter
from helpers import CLEAN, incidents

from crimescape import AmbiguousInputError, InputError
from crimescape.sources.batches import Reading
from crimescape.sources.incidents import read_incidents
from crimescape.sources.tables import table_from_frame

ROWS = 40


def read(columns, **given):
    """Each column's values are repeated to fill the rows."""
    frame = pl.DataFrame({name: (values * ROWS)[:ROWS] for name, values in columns.items()})
    return read_incidents(table_from_frame(frame), Reading(**given), Reading())


@pytest.mark.parametrize(
    "names",
    [
        ("occur_date", "occur_time", "poss_date", "poss_time"),
        ("Date1", "Time1", "Date2", "Time2"),
        ("OffenseDate", "OffenseTime", "FiledDate", "FiledTime"),
        ("fecha_hecho", "hora_hecho", "fecha_acta", "hora_acta"),
    ],
)
def test_a_date_takes_its_own_clock(names):
    values = [["2024-03-01"], ["09:00"], ["2024-03-02"], ["10:01", "10:02", "10:03"]]
    batch = read(dict(zip(names, values, strict=True)))
    assert set(batch.rows["time"]) == {datetime(2024, 3, 1, 9)}


@pytest.mark.parametrize(
    "columns",
    [
        {"fecha": ["2024-03-15"], "franja": [9]},
        {"date": ["03152024"], "time": ["090000"]},
        {"date": [3152024], "time": [90000]},
        {"date": ["15032024"], "hour": ["09:00-09:59"]},
        {"date": ["202403150900"]},
        {"date": ["20240315T090000"]},
        {"date": ["03/15/2024 0900"]},
        {"date": ["15.3.2024 9.00"]},
        {"date": ["03/15/2024 09:00 - 03/16/2024 10:00"]},
        {"Year": [2024], "Month": [3], "Reported": ["2024-03-15 09:00"]},
        {"Report Date": ["2024-03-15"], "Time": ["9:00 AM"]},
        {"date": ["2024-03-15"], "klo": ["09:00"]},
        {"received": ["2024-03-15 09:00"], "dispatch_time": ["2024-03-15 09:07"]},
        {"Scene Time": ["2024-03-15 08:01", None, None], "Clear Time": ["2024-03-15 09:00"]},
        {"Occurred": ["2024-03-14 08:01", None, None], "Reported": ["2024-03-15 09:00"]},
    ],
    ids=str,
)
def test_ways_to_say_nine_in_the_morning(columns):
    assert read(columns).rows["time"].to_list() == [datetime(2024, 3, 15, 9)] * ROWS


def test_a_blank_date_and_time_keeps_the_date_beside_it():
    columns = {"occ_datetime": ["2024-03-01 09:30", None], "occ_date": ["01/03/2024", "02/03/2024"]}
    assert read(columns).rows.select("time", "precision").rows()[:2] == [
        (datetime(2024, 3, 1, 9, 30), "time"),
        (datetime(2024, 3, 2), "day"),
    ]


@pytest.mark.parametrize(
    ("stamps", "zone"),
    [
        (["2024-01-15T05:00:00Z", "2024-07-15T04:00:00Z"], None),
        (["2024-01-15T04:00:00Z", "2024-07-15T04:00:00Z"], "America/New_York"),
        (["2024-01-14T23:00:00Z", "2024-07-14T22:00:00Z"], "Europe/Berlin"),
    ],
)
def test_one_fixed_hour_in_utc_means_dates(stamps, zone):
    assert read({"date": stamps}, timezone=zone).rows.select("time", "precision").rows()[:2] == [
        (datetime(2024, 1, 15), "day"),
        (datetime(2024, 7, 15), "day"),
    ]


def test_a_lone_utc_midnight_from_a_source_with_times_is_an_instant(ingest):
    usual = [(f"A{minute}", f"2024-07-01T03:{minute}:00Z", "Theft") for minute in (10, 20, 30)]
    ingest(incidents(*usual), timezone="America/Chicago")
    lone = incidents(("B", "2024-07-03T00:00:00Z", "Theft"))
    assert ingest(lone).first == datetime(2024, 7, 2, 19)


@pytest.mark.parametrize(
    "decoy",
    [
        {"Offense Type": ["PART1", "PART2"]},
        {"Crime Category": ["Person", "Property", "Society"]},
        {"Type": ["ST", "AVE"]},
        {"crime_type": ["Theft", None, None]},
        {"Weapon": ["Assault rifle"]},
    ],
    ids=str,
)
def test_the_offence_column_is_one_that_says_something(decoy):
    batch = read({"date": ["2024-03-01"], **decoy, "LIT2": ["BURGLARY", "Hurto", "LITTERING"]})
    assert batch.roles["category"] == "LIT2"


@pytest.mark.parametrize(
    ("column", "values", "is_count"),
    [
        ("Offenses", [1, 1, 2], True),
        ("Number of crimes", [1, 7], True),
        ("Offenses", [2404, 2204], False),
        ("Count", list(range(1, ROWS + 1)), False),
    ],
)
def test_which_number_is_a_count(column, values, is_count):
    assert ("count" in read({"date": ["2024-03-01"], column: values}).roles) == is_count


@pytest.mark.parametrize("filler", [1.0, -1.0, 99.0, 9999.0])
def test_a_placeholder_is_no_position(filler):
    batch = read(
        {"date": ["2024-03-01"], "lon": [filler, filler, -73.6], "lat": [filler] * 2 + [45.5]}
    )
    assert batch.rows["lon"].to_list()[:3] == [None, None, -73.6]


@pytest.mark.parametrize("header", ["", "coord1,coord2,date\n"])
@pytest.mark.parametrize("row", ["-3.1901,55.9511", "55.9511,-3.1901"])
def test_unnamed_degrees_are_read_the_way_round_that_is_on_land(header, row, ingest, write, stored):
    ingest(write(f"{header}{row},2024-03-01\n"))
    assert stored().select("lon", "lat").row(0) == (-3.1901, 55.9511)


def test_what_was_not_found_is_said_with_its_option(ingest, write):
    said = str(ingest(write("493096.4,5458223.4,2024-03-01\n491496.1,5450825.8,2024-03-02\n")))
    assert all(option in said for option in ("--category-column", "--time-column", "--x-column"))
    assert ingest(CLEAN).notes == []


@pytest.mark.parametrize(
    ("lon", "lat", "place"),
    [
        (-123.13, 49.285, "near Vancouver, Canada"),
        (-46.63, -23.55, "near São Paulo, Brazil"),
        (-30.5, 20.5, " km from "),
    ],
)
def test_the_import_says_where_the_points_fall(lon, lat, place, ingest):
    imported = ingest(CLEAN.with_columns(longitude=lon, latitude=lat), dry_run=True)
    assert place in str(imported)
    assert place in imported.to_json()["whereabouts"]


def test_sheets_about_different_cities_are_not_read_together(ingest, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "cities.xlsx") as book:
        CLEAN.write_excel(book, "Edinburgh")
        CLEAN.with_columns(pl.col("longitude") - 1.06).write_excel(book, "Glasgow")
    with pytest.raises(AmbiguousInputError, match=r"'Glasgow'.*sheet="):
        ingest(path)
    assert ingest(path, sheet="glasgow").rows_added == 4


def test_a_time_format_is_asked_for_and_remembered(ingest, write):
    path = write("date,type\n080702_11:08:00,Theft\nsoon,Theft\n080703_11:09:00,Theft\n")
    with pytest.raises(InputError, match="time_format="):
        ingest(path)
    with pytest.raises(InputError, match="strptime"):
        ingest(path, time_format="YYMMDD")
    imported = ingest(path, time_format="%y%m%d_%H:%M:%S")
    assert (imported.first, imported.rows_rejected) == (datetime(2008, 7, 2, 11, 8), 1)
    assert ingest(write("date\n091101_23:00:00\n")).first == datetime(2009, 11, 1, 23)
    assert ingest(CLEAN).first == datetime(2024, 3, 1, 14, 33)
