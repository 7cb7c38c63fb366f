import csv
import zipfile

import geopandas
import polars as pl
import pytest
from helpers import CLEAN

import crimescape

AWKWARD = CLEAN.with_columns(
    category=pl.Series(["=SUM(A1)", "{=A1}", "@x", None]),
    longitude=pl.Series([None, -3.2, -3.2, -3.2]),
)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "geojson", "gpkg"])
def test_an_export_reads_back_as_the_same_incidents(ending, ingest, stored, tmp_path):
    ingest(AWKWARD)
    exported = stored(out=tmp_path / f"out.{ending}")
    crimescape.ingest(tmp_path / f"out.{ending}", workspace=tmp_path / "again")
    assert crimescape.export_incidents(workspace=tmp_path / "again").equals(exported)


def test_formulas_stay_text_in_spreadsheets(ingest, stored, tmp_path):
    ingest(AWKWARD)
    stored(out=tmp_path / "a.csv"), stored(out=tmp_path / "a.xlsx")
    header, first, *_ = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert header == ["id", "time", "lon", "lat", "category", "area"]
    assert first == ["A1", "2024-03-01T14:33:00", "", "", "'=SUM(A1)", "North"]
    assert b"<f" not in zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("ending", ["geojson", "gpkg"])
def test_missing_values_are_null_and_lose_no_row(ending, ingest, stored, tmp_path):
    ingest(AWKWARD)
    stored(out=tmp_path / f"a.{ending}")
    read = geopandas.read_file(tmp_path / f"a.{ending}")
    assert read.geometry.isna().tolist() == [True, False, False, False]
    assert read["category"].isna().tolist() == [False, False, False, True]
