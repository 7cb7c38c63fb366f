"""A data frame in place of a workspace."""

import sys
import tempfile

import geopandas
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
