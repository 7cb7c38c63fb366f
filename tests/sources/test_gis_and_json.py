"""Saved answers of web services, and the formats that GDAL reads."""

import json
import shutil
import threading
from contextlib import suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import geopandas
import polars as pl
import pyogrio
import pytest
import shapely
from helpers import CLEAN, square

import crimescape
from crimescape import InputError

ROWS = CLEAN.select("date", "category", "longitude", "latitude").rows()
RECORDS = [
    {":id": "row-1", "date": date, "category": kind, "location": {"latitude": y, "longitude": x}}
    for date, kind, x, y in ROWS
]
SAVED = {
    "records.json": json.dumps([{"date": "2024-05-01 10:00"}, *RECORDS]),
    "lines.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "wrapped.json": json.dumps({"result": {"fields": [{"id": 1}] * 9, "records": RECORDS}}),
    "points.json": json.dumps([
        {"date": date, "type": kind, "point": {"type": "Point", "coordinates": [x, y]}}
        for date, kind, x, y in ROWS
    ]),
    "rows.json": json.dumps({
        "meta": {"view": {"columns": [
            {"name": "created_at", "dataTypeName": "meta_data"},
            {"name": "Date"}, {"name": "Offense"},
            {"name": "Location 1", "subColumnTypes": ["human_address", "latitude", "longitude"]},
        ]}},
        "data": [[1700000000, date, kind, ["{}", str(y), str(x)]] for date, kind, x, y in ROWS],
    }),
    "esri.json": json.dumps({
        "geometryType": "esriGeometryPoint",
        "spatialReference": {"wkid": 4326},
        "fields": [
            {"name": "date", "type": "esriFieldTypeDate"},
            {"name": "offense", "type": "esriFieldTypeString"},
        ],
        "features": [
            {
                "attributes": {
                    "date": int(datetime.fromisoformat(date + "Z").timestamp()) * 1000,
                    "offense": kind,
                },
                "geometry": {"x": x, "y": y},
            }
            for date, kind, x, y in ROWS
        ],
    }),
}  # fmt: skip
ZONES = geopandas.GeoDataFrame(
    {"Name": ["West", "East"], "population": [500.0, 700.0], "drawn_date": "2020-01-01"},
    geometry=[square(-3.3, 55.9, 0.1), square(-3.2, 55.9, 0.1)],
    crs=4326,
)
FORMATS = [
    *(f"a.{ending}" for ending in ("kml", "kmz", "gml", "fgb", "gdb", "tab", "mif", "geojsonl")),
    *("a.gdb.zip", "a.parquet", "geoarrow.parquet", "wkb.parquet", "wkt.csv"),
]


def saved(frame, path):
    if path.name == "a.gdb.zip":
        return shutil.make_archive(saved(frame, path.with_suffix("")), "zip", path.parent, "a.gdb")
    if path.stem == "wkb":
        frame.to_wkb().to_parquet(path)
    elif path.stem == "wkt":
        frame.to_csv(path, index=False)
    elif path.suffix == ".parquet":
        frame.to_parquet(path, geometry_encoding="WKB" if path.stem == "a" else "geoarrow")
    else:
        drivers = {".kml": "LIBKML", ".kmz": "LIBKML", ".gdb": "OpenFileGDB"}
        frame.to_file(path, driver=drivers.get(path.suffix))
    return str(path)


@pytest.mark.parametrize("name", SAVED)
def test_saved_json(name, write, ingest, stored):
    ingest(write(SAVED[name], name), timezone="as-written")
    assert stored().select("time", "category", "lon", "lat").rows()[:4] == [
        (datetime.fromisoformat(date), *rest) for date, *rest in ROWS
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_every_layer_reads_every_format(name, tmp_path, workspace):
    for folder in ("areas", "lines"):
        (tmp_path / folder).mkdir()
    areas = saved(ZONES, tmp_path / "areas" / name)
    lines = saved(ZONES.set_geometry(ZONES.boundary), tmp_path / "lines" / name)
    assert "2 zones, labelled by 'Name'" in crimescape.add_zones(areas, workspace=workspace)
    assert "1,200 residents" in crimescape.add_population(areas, workspace=workspace)
    assert "Read 2 street lines" in crimescape.add_streets(lines, workspace=workspace)
    assert "Read 2 points" in crimescape.add_pois(areas, workspace=workspace, category="park")


@pytest.mark.parametrize("name", ["a.kml", "a.gml", "a.gpx", "a.tab", "a.json", "a.fgb", "a.vrt"])
def test_a_file_cannot_stand_for_another(name, tmp_path, write, workspace):
    other = saved(ZONES, tmp_path / "other.gpkg")
    layer = f'<OGRVRTLayer name="other"><SrcDataSource>{other}</SrcDataSource></OGRVRTLayer>'
    path = write(f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>", name)
    with pytest.raises(InputError):
        crimescape.add_boundary(path, workspace=workspace)


@pytest.mark.parametrize("name", ["a.kml", "a.gml", "a.fgb", "a.geojsonl"])
def test_a_file_that_was_cut_short_is_refused(name, tmp_path, workspace):
    saved(ZONES, path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-90])
    with pytest.raises(InputError):
        crimescape.add_zones(path, workspace=workspace)


def test_a_file_cannot_cause_a_request(write, workspace):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        link = {"type": "link", "properties": {"href": f"http://127.0.0.1:{server.server_port}/"}}
        with suppress(InputError):
            path = write(json.dumps({**json.loads(ZONES.to_json()), "crs": link}), "a.geojson")
            crimescape.add_boundary(path, workspace=workspace)
        server.shutdown()
    assert asked == []


def test_a_folder_of_raw_files_gives_only_its_incidents(tmp_path, write, ingest):
    write(CLEAN.write_csv(), "raw/march.csv")
    write(SAVED["lines.jsonl"].replace("2024", "2023"), "raw/old.jsonl")
    write('Sent on 2024-05-01, "as is', "raw/README.txt")
    write("date,type\n2024-03-29,Bank holiday\n", "raw/holidays.csv")
    write("", "raw/blank.csv")
    write('{"title": "Crime"}', "raw/info.json")
    saved(ZONES, tmp_path / "raw/wards.shp")
    imported = ingest(tmp_path / "raw")
    assert (imported.rows_read, imported.rows_added) == (8, 8)
    assert sum(note.startswith("Passed over") for note in imported.notes) == 5


def test_ids_and_codes_are_not_groups(workspace):
    census = geopandas.GeoDataFrame(
        {
            "pop": [500, 700, 600],
            "ZONEID": [12, 40, 77],
            "ct": [1, 2, 3],
            "lga": ["007", "031", "112"],
            "young": [90, 200, 160],
        },
        geometry=[square(-3.3 + step / 10, 55.9, 0.1) for step in range(3)],
    )
    assert "Groups: young 25%." in crimescape.add_population(census, workspace=workspace)


@pytest.mark.parametrize("ending", ["gpkg", "geojson"])
def test_any_kept_column_can_be_exported(ending, ingest, stored, tmp_path):
    names = ["fid", "geometry", "geom", "OGC_FID", "wkb_geometry"]
    ingest(CLEAN.with_columns(pl.lit("same").alias(name) for name in names), keep=names)
    stored(out=(path := tmp_path / f"out.{ending}"), all_columns=True)
    _, _, shapes, columns = pyogrio.raw.read(path)
    assert sum(list(column) == ["same"] * 4 for column in columns) == len(names)
    assert shapely.get_x(shapely.from_wkb(shapes)).tolist() == CLEAN["longitude"].to_list()


@pytest.mark.parametrize("part", [".shp", ".dbf"])
def test_a_shapefile_that_is_cut_short_is_refused(ingest, tmp_path, part):
    frame = CLEAN.to_pandas()
    points = geopandas.points_from_xy(frame.longitude, frame.latitude, crs=4326)
    geopandas.GeoDataFrame(frame, geometry=points).to_file(path := tmp_path / "crimes.shp")
    assert ingest(path, dry_run=True).rows_added == 4
    path.with_suffix(part).write_bytes(path.with_suffix(part).read_bytes()[:-20])
    with pytest.raises(InputError, match="not a whole"):
        ingest(path)
