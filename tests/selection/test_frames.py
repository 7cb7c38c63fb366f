"""A data frame in place of a workspace."""

import sys
import tempfile

import geopandas
import pandas as pd
import polars as pl
import pytest

import crimescape
from crimescape import InputError


@pytest.fixture(scope="module")
def recent(city):
    return city.truth.incidents.tail(4000).with_columns(odd=pl.int_range(pl.len()) % 2)


def as_geopandas(rows):
    frame = rows.drop_nulls("longitude").to_pandas()
    points = geopandas.points_from_xy(frame.pop("longitude"), frame.pop("latitude"), crs=4326)
    return geopandas.GeoDataFrame(frame, geometry=points)


@pytest.mark.parametrize("convert", [pl.DataFrame.lazy, pl.DataFrame.to_pandas, as_geopandas])
def test_it_gives_what_a_workspace_gives_and_writes_nothing(
    recent, ingest, workspace, convert, tmp_path, monkeypatch
):
    ingest(recent, keep="odd")
    expected = crimescape.map_density(workspace, where="odd=1", bandwidth=200)["contours"]
    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    monkeypatch.setattr(tempfile, "tempdir", str(empty))
    result = crimescape.map_density(convert(recent), where="odd=1", bandwidth=200)
    assert result["contours"]["square_km"].equals(expected["square_km"])
    assert result.to_pandas()["share"].tolist() == expected["share"].to_list()
    assert not list(empty.iterdir())


def test_what_goes_with_a_frame_is_refused_beside_a_workspace(city):
    with pytest.raises(InputError, match="crs= in this form"):
        crimescape.map_density(city.workspace, crs=26910)


def test_a_missing_library_or_table_is_named(recent, monkeypatch):
    result = crimescape.map_density(recent, bandwidth=200)
    with pytest.raises(InputError, match="It has 'contours'"):
        result["boxes"]
    monkeypatch.setitem(sys.modules, "geopandas", None)
    with pytest.raises(InputError, match="pip install geopandas"):
        result.to_geopandas()


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.set_index("occurred", drop=False),
        lambda frame: frame.set_index("occurred").rename_axis(None),
        lambda frame: frame.assign(bin=pd.cut(frame.odd, 2), p=frame.occurred.dt.to_period("M")),
        lambda frame: pd.concat([frame, frame[["odd"]]], axis=1),
        lambda frame: frame.astype({"offence": "category"}),
        lambda frame: frame.assign(other=geopandas.points_from_xy(frame.odd, frame.odd)),
    ],
)
def test_frames_as_pandas_users_have_them(recent, change):
    assert len(crimescape.export_incidents(change(recent.to_pandas()))) == len(recent)


def test_what_changes_a_total_is_warned_of(recent):
    undated = recent.with_columns(pl.when(pl.col("odd") == 1).then("occurred"))
    with pytest.warns(UserWarning, match="2,000 rows"):
        crimescape.export_incidents(undated)
    with pytest.warns(UserWarning, match="'count'"):
        crimescape.export_incidents(recent.with_columns(count=2))


@pytest.mark.parametrize("empty", [pd.DataFrame, pl.DataFrame, geopandas.GeoDataFrame])
def test_an_empty_frame_is_named(recent, empty):
    with pytest.raises(InputError, match="empty"):
        crimescape.map_density(empty())
    with pytest.raises(InputError, match="boundary="):
        crimescape.map_density(recent, boundary=empty())
