from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

from crimescape import AmbiguousInputError, CrimescapeError
from crimescape.trends.counting import count
from crimescape.trends.options import CountingOptions

CLEAN = """area,period,count
North,2024-01-01,1200
North,2024-01-08,1210
North,2024-01-15,1220
South,2024-01-01,30
South,2024-01-08,31
South,2024-01-15,32
"""
NAN = np.nan


def read(source, **asked):
    return count(CountingOptions(source, **asked))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Weekly report\n\n" + CLEAN.replace(",", ";").upper() + ";;\nTotal;;3723\nSource: police\n",
        CLEAN.replace("1200", '"1,200"').replace("North,2024-01-08", " NORTH ,8 Jan 2024"),
        CLEAN.replace("area,period,count", "unique_id,ds,y"),
        CLEAN.removeprefix("area,period,count\n"),
        CLEAN + "All,2024-01-01,1230\nAll,2024-01-08,1241\nAll,2024-01-15,1252\n",
        (
            "Week,North,South,Total\n2024-W01,1200,30,1230\n2024-W02,1210,31,1241\n2024-W03,1220,32,1252"
        ),
        "Year,Week,North,South\n2024,1,1200,30\n2024,2,1210,31\n2024,3,1220,32\n",
        "Week ending,North,South\n07/01/2024,1200,30\n14/01/2024,1210,31\n21/01/2024,1220,32\n",
    ],
)
def test_layouts_give_the_same_counts(write, text):
    panel = read(write(text)).panel
    assert (panel.every, panel.first) == ("week", date(2024, 1, 1))
    assert [name.lower() for name in panel.areas] == ["north", "south"]
    assert panel.counts.tolist() == [[1200, 30], [1210, 31], [1220, 32]]


@given(
    st.dates(date(1995, 1, 1), date(2020, 1, 1)),
    st.sampled_from(["%Y-%m", "%Y%m", "%b %Y", "%d/%m/%Y", "%m/%d/%Y", "%B-%y", "%Y-%m-%d 00:00"]),
    st.lists(st.integers(90, 110), min_size=3, max_size=30),
)
def test_months_in_any_spelling(day, spelling, counts):
    first = day.replace(day=1)
    months = pl.date_range(first, first + timedelta(1000), "1mo", eager=True)[: len(counts)]
    panel = read(pl.DataFrame({"month": months.dt.strftime(spelling), "count": counts})).panel
    assert (panel.every, panel.first, panel.counts[:, 0].tolist()) == ("month", first, counts)


@given(st.dates(date(2015, 1, 1), date(2020, 1, 1)), st.sampled_from(["week", "month"]))
def test_days_add_up_to_whole_periods_only(first, every):
    days = pl.date_range(first, first + timedelta(130), eager=True)
    panel = read(pl.DataFrame({"date": days, "count": 10}), every=every).panel
    assert first <= panel.first < first + timedelta(7 if every == "week" else 31)
    assert panel.end <= days[-1] + timedelta(1) < panel.start_of(len(panel) + 1)
    assert panel.first.weekday() == 0 if every == "week" else panel.first.day == 1
    assert panel.counts[:, 0].tolist() == (10 * np.diff(panel.edges()).astype(int)).tolist()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("31", "many", "row 6: 'many' in column 'count' is not a number"),
        ("31", "-31", "row 6: '-31' .* is negative"),
        ("South,2024-01-08", "South,soon", "row 6: 'soon' .* is not a date"),
        ("South,2024-01-08", "South,2024-01-01", "more than one row"),
        ("1210", "1.210", "thousands or a fraction"),
        ("2024-01-15", "2094-01-11", "stray date 2094-01-11"),
        ("2024-01-08", "2024-01-29", "not consecutive"),
        ("2024-01-", "week ", "no column of dates"),
    ],
)
def test_faults_are_named(write, old, new, said):
    with pytest.raises(CrimescapeError, match=said):
        read(write(CLEAN.replace(old, new)))


def test_days_that_could_be_either_way_round_need_the_option():
    days = pl.DataFrame({"date": [f"{day:02d}/03/2024" for day in range(1, 13)], "count": 5})
    with pytest.raises(AmbiguousInputError, match="--date-order"):
        read(days)


def test_incidents_and_folders_are_not_taken_for_a_table_of_counts(write):
    with pytest.raises(CrimescapeError, match="crimescape ingest"):
        read(write("date,x,y\n2024-01-01,5,7\n2024-01-02,6,8\n2024-01-03,4,9\n"))
    with pytest.raises(CrimescapeError, match="2 tables"):
        read(write(CLEAN, "other.csv").parent)


def test_weeks_do_not_make_months(write):
    with pytest.raises(CrimescapeError, match="do not add up to whole months"):
        read(write(CLEAN), every="month")


def test_a_missing_row_is_a_zero_only_in_a_small_series(table):
    counts = [[90, 2], [NAN, NAN], [95, NAN], [NAN, 1], [92, 3]]
    expected = [[90, 2], [NAN, NAN], [95, 0], [NAN, 1], [92, 3]]
    np.testing.assert_array_equal(read(table(counts)).panel.counts, expected)


def test_zeros_that_fill_a_gap_or_the_future_are_not_counts(table):
    panel = read(table([90, 95, 0, 0, 92, 91, 0, 0])).panel
    np.testing.assert_array_equal(panel.counts[:, 0], [90, 95, NAN, NAN, 92, 91])


def test_partial_ends_are_left_out_unless_vouched_for(table):
    counts = table([150, 500, 510, 490, 505, 495, 200])
    counted = read(counts)
    assert counted.panel.counts[:, 0].tolist() == [500, 510, 490, 505, 495]
    assert "--as-of 2016-02-22" in counted.warnings[0]
    assert read(counts, as_of="2016-02-22").panel.counts[-1, 0] == 200


def test_the_running_week_is_left_out_whatever_its_count(table):
    monday = date.today() - timedelta(date.today().weekday())
    assert read(table([50] * 6, monday - timedelta(35))).panel.end == monday


def test_categories_add_up_without_those_found_by_looking(table):
    counts = pl.concat(
        table([size] * 4).with_columns(offence=pl.lit(name))
        for name, size in {"Theft": 20, "Robbery": 3, "Narcotics": 100}.items()
    )
    assert read(counts).panel.counts[0, 0] == 23
    assert read(counts, category="NARCOTICS").panel.counts[0, 0] == 100
    with pytest.raises(CrimescapeError, match=r"'arson' matches nothing.*'Robbery'"):
        read(counts, category="arson")


def test_too_many_series_are_refused():
    areas = pl.DataFrame({"area": range(5001)})
    weeks = pl.DataFrame({"period": ["2024-01-01", "2024-01-08", "2024-01-15"], "count": 1})
    with pytest.raises(CrimescapeError, match="5,000 series"):
        read(areas.join(weeks, how="cross"))
