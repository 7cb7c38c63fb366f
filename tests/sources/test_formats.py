"""However a file was saved, it gives the same incidents."""

import gzip
import zipfile
from datetime import datetime

import geopandas
import polars as pl
import pytest
import xlsxwriter
from helpers import CLEAN
from hypothesis import given, strategies as st

from crimescape import InputError
from crimescape.sources import files, tables

TEXT = CLEAN.write_csv()
HEADER, *LINES = TEXT.splitlines()
EXPECTED = [
    (id_, datetime.fromisoformat(time), pytest.approx(lon), pytest.approx(lat), category, area)
    for id_, time, category, area, lon, lat in CLEAN.rows()
]
SAVED = {
    "semicolons and decimal commas": CLEAN.write_csv(separator=";", decimal_comma=True),
    "tabs": CLEAN.write_csv(separator="\t"),
    "pipes": CLEAN.write_csv(separator="|"),
    "all quoted": CLEAN.write_csv(quote_style="always"),
    "spaces before quotes": CLEAN.write_csv(quote_style="always").replace('","', '", "'),
    "windows line ends": TEXT.replace("\n", "\r\n"),
    "old mac line ends": TEXT.replace("\n", "\r"),
    "byte order mark": "\ufeff" + TEXT,
    "titles": 'Crime report, March\n"Printed ""today""",,,,,\n\n' + TEXT,
    "separator line": "sep=;\n" + CLEAN.write_csv(separator=";"),
    "empty rows": "\n".join([HEADER, "", *LINES[:2], ",,,,,", "  ", *LINES[2:], "", ""]),
    "capitals and spaces": "\n".join([HEADER.upper().replace(",", " , "), *LINES]),
    "trailing separators": TEXT.replace("\n", ",\n"),
    "typographic minus": TEXT.replace(",-3", ",\N{MINUS SIGN}3"),
    "inches in a note": "\n".join(
        [HEADER + ",item", *(line + ',5" blade' for line in LINES[:3]), LINES[3]]
    ),
    "one spelling in capitals": TEXT.replace("23:59,Theft", "23:59, theft "),
}


@pytest.mark.parametrize("how", SAVED)
def test_text_as_people_save_it(how, write, ingest, stored):
    assert ingest(write(SAVED[how])).rows_read == 4
    assert stored().rows() == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encodings(encoding, write, ingest, stored):
    ingest(write(TEXT, encoding=encoding))
    assert stored().rows() == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_encodings_of_a_file_longer_than_one_block(encoding, write, ingest, stored):
    ingest(write("date,type\r\n" + '2024-03-01,"Méfait, léger"\r\n' * 4000, encoding=encoding))
    assert stored()["category"].to_list() == ["Méfait, léger"] * 4000


def test_a_large_file_is_judged_by_more_than_its_top(write, ingest, stored, monkeypatch):
    monkeypatch.setattr(tables, "LARGE_TEXT_BYTES", 1000)
    masked, timed = "2024,1,2,0,0,Assault,0,0\n", "2024,1,3,14,30,Café theft,-3.19,55.95\n"
    ingest(
        write(
            "YEAR,MONTH,DAY,HOUR,MINUTE,TYPE,X,Y\n" + masked * 50_000 + timed * 20_000,
            encoding="cp1252",
        )
    )
    assert stored().row(-1)[1:5] == (datetime(2024, 1, 3, 14, 30), -3.19, 55.95, "Café theft")


def as_geopandas():
    points = geopandas.points_from_xy(CLEAN["longitude"], CLEAN["latitude"])
    return geopandas.GeoDataFrame(
        CLEAN.drop("longitude", "latitude").to_pandas(), geometry=points, crs=4326
    ).to_crs(27700)


@pytest.mark.parametrize("name", ["a.gpkg", "a.geojson", "a.shp", "a.shp.zip", "a.parquet"])
def test_gis_files(name, tmp_path, ingest, stored):
    frame = as_geopandas()
    (frame.to_parquet if name.endswith("parquet") else frame.to_file)(tmp_path / name)
    ingest(tmp_path / name)
    assert stored().rows() == EXPECTED


@pytest.mark.parametrize("frame", [lambda: CLEAN, CLEAN.lazy, CLEAN.to_pandas, as_geopandas])
def test_data_frames(frame, ingest, stored):
    ingest(frame())
    assert stored().rows() == EXPECTED


def test_a_workbook_with_a_cover_a_title_and_a_sheet_for_each_month(tmp_path, ingest, stored):
    typed = CLEAN.with_columns(pl.col("date").str.to_datetime())
    with xlsxwriter.Workbook(tmp_path / "a.XLSX") as book:
        book.add_worksheet("Cover").write(0, 0, "Recorded crime")
        for name, rows in {"March": typed[:3], "April": typed[3:]}.items():
            sheet = book.add_worksheet(name)
            sheet.write(0, 0, name)
            rows.write_excel(book, sheet, position="A3")
    assert "Cover" in ingest(tmp_path / "a.XLSX").notes[0]
    assert stored().rows() == EXPECTED


def test_a_folder_of_archives_passes_over_files_that_are_not_incidents(tmp_path, ingest, stored):
    (folder := tmp_path / "download").mkdir()
    (folder / "part2.csv.gz").write_bytes(gzip.compress(CLEAN[:2].write_csv().encode()))
    with zipfile.ZipFile(folder / "part10.zip", "w") as archive:
        archive.writestr("2024/street.csv", CLEAN[2:].write_csv())
        archive.writestr("2024/outcomes.csv", "id,date,outcome\nA1,2024-05-01,Charged\n")
        archive.writestr("codes.csv", "code,meaning\n1,Theft\n")
    imported = ingest(folder)
    assert list(imported.columns) == ["part2.csv.gz", "part10.zip/street.csv"]
    assert len(imported.notes) == 2
    assert stored().rows() == EXPECTED


def test_patterns_are_expanded_for_shells_that_do_not(tmp_path, write, ingest):
    write(TEXT)
    assert ingest(str(tmp_path / "exp*.csv")).rows_added == 4


def test_a_file_with_no_header(write, ingest, stored):
    ingest(
        write("\n".join(LINES)),
        columns={"x": "5", "y": "6", "id": "1", "category": "3", "area": "4"},
    )
    assert stored().rows() == EXPECTED


def test_rows_that_do_not_fit_are_rejected_by_number(write, ingest):
    imported = ingest(write(TEXT.replace("Robbery", "Robbery, armed") + "Total,,,,,\n"))
    assert imported.rejected.select("row", "reason").rows() == [
        (5, "more cells than the header has"),
        (6, "no usable time"),
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", HEADER, "no rows"),
        ("a.csv", "colour,size\nred,big\n", "no column of dates"),
        ("a.csv", TEXT.replace("09:05,", '09:05,"'), "line 3: a quotation mark"),
        ("a.csv", TEXT.replace("latitude", "other"), "other coordinate"),
        *[
            (f"a.{ending}", "not that", "a\\.")
            for ending in ("zip", "csv.gz", "xlsx", "parquet", "gpkg", "shp", "geojson")
        ],
    ],
)
def test_bad_files_get_a_clear_error_and_leave_nothing(
    name, text, message, write, ingest, workspace
):
    with pytest.raises(InputError, match=message):
        ingest(write(text, name))
    assert not workspace.exists()


def test_an_archive_past_the_limit_is_refused(tmp_path, ingest, monkeypatch):
    monkeypatch.setattr(files, "MOST_UNPACKED_BYTES", 100)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(TEXT.encode()))
    with pytest.raises(InputError, match="unpacks to over"):
        ingest(tmp_path / "a.csv.gz")


def test_a_second_sheet_is_not_taken_for_a_file_already_imported(ingest, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "years.xlsx") as book:
        CLEAN[:1].write_excel(book, "first")
        CLEAN[1:].write_excel(book, "second")
    assert [ingest(path, sheet=name).rows_added for name in ("first", "second")] == [1, 3]


@given(
    st.lists(
        st.sampled_from(['5" blade', '"a, b"', '"a\nb"', '"a "b" c"', ' "a" ', "a", '"5" b"']),
        min_size=4,
        max_size=4,
    )
)
def test_stray_quotation_marks_lose_no_row(tmp_path_factory, items):
    path = tmp_path_factory.mktemp("quotes") / "a.csv"
    path.write_text("\n".join([f"{HEADER},item", *map(",".join, zip(LINES, items, strict=True))]))
    table = tables.open_table(files.File(path, "a.csv", True), path.parent)
    assert table.collect(lambda rows: rows.select("id"))["id"].equals(CLEAN["id"])


def test_a_column_named_like_a_pattern_is_only_a_name(ingest, write):
    assert ingest(write("date,*,^c.*$,category\n2024-03-01,a,b,Theft\n")).rows_added == 1
