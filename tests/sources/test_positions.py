import polars as pl
import pytest
from helpers import CLEAN
from hypothesis import given, strategies as st

from crimescape import AmbiguousInputError, InputError
from crimescape.sources.numbers import read_numbers

# The City of Chicago publishes this position both in state-plane feet and in degrees.
IN_FEET = pl.DataFrame(
    {"date": ["2024-03-01"], "X Coordinate": [1136799], "Y Coordinate": [1907656]}
)


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_numbers_in_any_convention(hundredths, marks):
    texts = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in hundredths]
    assert read_numbers(pl.Series(texts))[0].to_list() == [n / 100 for n in hundredths]


def test_projected_coordinates_need_their_system_once(ingest, stored):
    with pytest.raises(AmbiguousInputError, match="crs="):
        ingest(IN_FEET)
    ingest(IN_FEET, crs="EPSG:3435")
    assert stored().select("lon", "lat").row(0) == pytest.approx((-87.772958, 41.902766), abs=3e-5)
    assert ingest(IN_FEET.with_columns(date=pl.lit("2024-04-01"))).rows_added == 1


def test_the_wrong_system_is_refused(ingest):
    with pytest.raises(InputError, match="outside the region"):
        ingest(IN_FEET, crs="EPSG:27700")
    with pytest.raises(InputError, match="not a known coordinate system"):
        ingest(IN_FEET, crs="feet")


@pytest.mark.parametrize("point", ["(55.95, -3.19)", "POINT (-3.19 55.95)"])
def test_one_column_may_hold_both_coordinates(point, ingest, stored):
    ingest(pl.DataFrame({"date": ["2024-03-01"], "Location": [point]}))
    assert stored().select("lon", "lat").row(0) == (-3.19, 55.95)


def test_blank_zero_and_impossible_positions_are_kept_without_one(ingest, stored):
    odd = CLEAN.with_columns(
        id=pl.col("id") + "b", longitude=pl.Series([None, 0, 999, float("nan")], dtype=float)
    )
    imported = ingest(pl.concat([CLEAN, odd]))
    assert (imported.rows_added, imported.rows_unlocated, stored()["lon"].null_count()) == (8, 4, 4)


def test_swapped_coordinates_are_named(ingest):
    swap = {"longitude": "latitude", "latitude": "longitude"}
    with pytest.raises(InputError, match="swapped"):
        ingest(CLEAN.with_columns(longitude=-123.1).rename(swap))
    ingest(CLEAN)
    with pytest.raises(InputError, match=r"does not overlap.*swapped"):
        ingest(CLEAN.rename(swap))
    with pytest.raises(InputError, match=r"does not overlap.*own workspace"):
        ingest(CLEAN.with_columns(longitude=100.5))
