from datetime import date, datetime

import polars as pl
import pytest
from helpers import incidents
from hypothesis import given, strategies as st

from crimescape import AmbiguousInputError, InputError
from crimescape.sources.dates import parse_clock, parse_day, read_stamps

SPELLINGS = {
    "%Y-%m-%dT%H:%M:%S": "mdy",
    "%Y/%m/%d %H:%M:%S.%f": "dmy",
    "%m/%d/%Y %I:%M:%S %p": "mdy",
    "%d.%m.%y %H:%M:%S": "dmy",
    "%d-%b-%Y %H:%M:%S": "mdy",
    "%A, %B %d, %Y %I:%M:%S%p": "dmy",
    "%d%b%Y:%H:%M:%S": "mdy",
    "%Y%m%d %H:%M:%S": "dmy",
}


@given(st.datetimes(datetime(1980, 1, 1), datetime(2026, 1, 1)), st.sampled_from(list(SPELLINGS)))
def test_what_strftime_writes_is_read_back(moment, spelling):
    read = read_stamps(pl.Series([moment.strftime(spelling)]), SPELLINGS[spelling]).row(
        0, named=True
    )
    assert (read["day"], read["seconds"]) == (
        moment.date(),
        moment.hour * 3600 + moment.minute * 60 + moment.second,
    )


@given(st.text("0123456789/-.: TZamp+²٣é", max_size=24) | st.text(max_size=12))
def test_any_text_is_a_plausible_time_or_nothing(text):
    day, clock = parse_day(text, "dmy"), parse_clock(text)
    assert day is None or 1901 <= day.date.year <= 2199
    assert clock is None or 0 <= clock.seconds <= 86400
    assert len(read_stamps(pl.Series([text]), "mdy")) == 1


@pytest.mark.parametrize(
    "text",
    ["3 de marzo de 2024 10:30", "3. März 2024 10:30", "March 3rd, 2024 10:30 am", "45354.4375"],
)
def test_other_languages_and_excel_serials(text):
    assert read_stamps(pl.Series([text]), "mdy").select("day", "seconds").row(0) == (
        date(2024, 3, 3),
        37800,
    )


@pytest.mark.parametrize("odd", ["2024-3-5 9:30", "2024-03-05 9:30 AM", "5 March 2024 09:30"])
def test_one_odd_spelling_among_many_alike(odd):
    stamps = read_stamps(pl.Series(["2024-03-01 14:33", odd] + ["2024-03-01 14:33"] * 2000), "mdy")
    assert stamps.select("day", "seconds").row(1) == (date(2024, 3, 5), 34200)


def dated(*texts):
    return incidents(*[(text, "Theft") for text in texts], columns=("date", "category"))


def test_one_column_may_hold_both_dates_and_times(ingest, stored):
    ingest(dated("2024-03-01", "2024-03-01 14:33"))
    rows = stored(all_columns=True)
    assert rows.select("time", "precision").rows() == [
        (datetime(2024, 3, 1), "day"),
        (datetime(2024, 3, 1, 14, 33), "time"),
    ]


def test_day_and_month_are_never_guessed_but_are_remembered(ingest):
    with pytest.raises(AmbiguousInputError, match=r"01/02/2024.*date_order="):
        ingest(dated("01/02/2024"))
    assert ingest(dated("01/02/2024"), date_order="dmy").first == datetime(2024, 2, 1)
    assert ingest(dated("03/04/2024")).first == datetime(2024, 4, 3)
    assert ingest(dated("03/04/2024", "03/25/2024")).first == datetime(2024, 3, 4)


def test_another_file_or_a_weekday_column_settles_the_order(ingest):
    assert ingest([dated("01/02/2024"), dated("25/02/2024")], dry_run=True).first == datetime(
        2024, 2, 1
    )
    assert ingest(dated("01/02/2024").with_columns(DayOfWeek=pl.lit("Tuesday"))).first == datetime(
        2024, 1, 2
    )


def test_mixed_or_contradicted_orders_are_refused(ingest):
    with pytest.raises(AmbiguousInputError, match="mixes"):
        ingest(dated("25/02/2024", "02/25/2024"))
    with pytest.raises(InputError, match="date_order='dmy'"):
        ingest(dated("25/02/2024", "01/02/2024"), date_order="mdy")


@pytest.mark.parametrize(
    "stamp", ["2024-07-01T03:30:00Z", "2024/07/01 03:30:00+00", "1719804600000"]
)
def test_times_marked_utc_need_a_decision(ingest, stamp):
    with pytest.raises(AmbiguousInputError, match="timezone="):
        ingest(dated(stamp))
    assert ingest(dated(stamp), timezone="as-written", dry_run=True).first == datetime(
        2024, 7, 1, 3, 30
    )
    assert ingest(dated(stamp), timezone="america/new_york").first == datetime(2024, 6, 30, 23, 30)


def test_local_offsets_and_utc_midnights_need_none(ingest):
    assert ingest(dated("2024-07-01T03:30:00-04:00")).first == datetime(2024, 7, 1, 3, 30)
    assert ingest(dated("2024-07-02T00:00:00Z"), timezone="America/Chicago").first == datetime(
        2024, 7, 2
    )


def test_when_it_happened_is_used_with_no_fallback_to_the_report(ingest, write):
    imported = ingest(
        write(
            "Date Reported,Date Occurred,Time "
            "Occurred,Updated\n2024-03-05,2024-03-01,45,2024-04-01\n\n2024-03-06,,2130,2024-04-01\n2024-03-07,2024-03-02,2130,2024-04-01\n"
        )
    )
    assert (imported.first, imported.last) == (
        datetime(2024, 3, 1, 0, 45),
        datetime(2024, 3, 2, 21, 30),
    )
    assert imported.rejected.rows() == [("export.csv", 4, "no usable time")]
    assert imported.rows_read == 3


def test_two_equally_likely_date_columns_are_not_guessed_between(ingest, write):
    path = write("date_a,date_b\n2024-03-05,2024-03-01\n")
    with pytest.raises(AmbiguousInputError, match=r"columns=.'time'"):
        ingest(path)
    assert ingest(path, columns={"time": "DATE B"}).first == datetime(2024, 3, 1)
