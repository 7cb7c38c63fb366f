import json
import zipfile
from collections import Counter

import geopandas
import osmium
import pytest
import shapely
from helpers import square

import crimescape
from crimescape import InputError, ServiceError
from crimescape.workspace.layers import stored_layer
from crimescape.workspace.store import Store

CORNERS = [(0, 0), (3, 0), (3, 3), (0, 3), (1, 1), (2, 1), (2, 2), (1, 2)]


def tags(**pairs):
    return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in pairs.items())


def way(number, nodes, **pairs):
    return (
        f'<way id="{number}">'
        + "".join(f'<nd ref="{n}"/>' for n in nodes)
        + tags(**pairs)
        + "</way>"
    )


def multipolygon(number, ways, **pairs):
    members = "".join(f'<member type="way" ref="{w}" role=""/>' for w in ways)
    return f'<relation id="{number}">{members}{tags(type="multipolygon", **pairs)}</relation>'


OSM = "".join(
    [
        '<osm version="0.6">',
        *(
            f'<node id="{n}" lon="{10 + x / 1000}" lat="{50 + y / 1000}"/>'
            for n, (x, y) in enumerate(CORNERS, 1)
        ),
        '<node id="20" lon="10.001" lat="50.002">',
        tags(amenity="pub", tourism="guest_house") + "</node>",
        f'<node id="21" lon="10.002" lat="50.002">{tags(shop="alcohol")}</node>',
        f'<node id="22" lon="10.002" lat="50.003">{tags(highway="crossing")}</node>',
        way(30, [1, 2, 3, 4, 1]),
        way(31, [5, 6, 7, 8, 5]),
        way(32, [1, 3, 2, 4, 1], amenity="school"),  # crosses itself
        way(33, [1, 2, 99], highway="residential", name="Mill Lane"),  # cut by the extract's edge
        multipolygon(40, [30, 31], leisure="park"),
        multipolygon(41, [98], amenity="hospital"),  # its only way is missing
        "</osm>",
    ]
)
CLASSES = {"pub": 1, "guesthouse": 1, "beverages": 1, "school": 1, "park": 1}


def classes(workspace, layer="pois"):
    return Counter(stored_layer(Store(workspace), layer).columns["class"])


def test_an_osm_extract_gives_geofabrik_classes_and_reports_broken_shapes(
    write, workspace, tmp_path
):
    with osmium.SimpleWriter(tmp_path / "town.osm.pbf") as writer:
        for item in osmium.FileProcessor(write(OSM, "town.osm")):
            writer.add(item)
    said = crimescape.add_pois(tmp_path / "town.osm.pbf", workspace=workspace)
    assert classes(workspace) == CLASSES
    assert "repaired: 1." in said
    assert "usable shape: 1." in said
    pois = stored_layer(Store(workspace), "pois")
    park = pois.shapes[pois.columns["class"].to_list().index("park")]
    assert park.within(square(10, 50, 0.003).difference(square(10.001, 50.001, 0.001)))
    crimescape.add_streets(tmp_path / "town.osm.pbf", workspace=workspace)
    assert stored_layer(Store(workspace), "streets").columns["name"].to_list() == ["Mill Lane"]


def test_a_geofabrik_zip_gives_its_poi_layers_and_no_others(tmp_path, workspace):
    layers = {
        "pois": ("pub", shapely.Point(10, 50)),
        "pois_a": ("park", square(10, 50, 0.01)),
        "transport": ("bus_stop", shapely.Point(10, 50)),
        "buildings_a": ("building", square(10, 50, 0.01)),
        "roads": ("primary", shapely.LineString([(10, 50), (10.1, 50)])),
    }
    for number, (name, (kind, shape)) in enumerate(layers.items()):
        frame = geopandas.GeoDataFrame(
            {"osm_id": [str(number)], "fclass": kind, "name": "A1"}, geometry=[shape], crs=4326
        )
        frame.to_file(tmp_path / f"gis_osm_{name}_free_1.shp")
    with zipfile.ZipFile(tmp_path / "extract.zip", "w") as archive:
        for path in tmp_path.glob("gis_*"):
            archive.write(path, path.name)
    crimescape.add_pois(tmp_path / "extract.zip", workspace=workspace)
    crimescape.add_streets(tmp_path / "extract.zip", workspace=workspace)
    assert (classes(workspace), classes(workspace, "streets")) == (
        {"pub": 1, "park": 1, "bus_stop": 1},
        {"primary": 1},
    )


@pytest.mark.parametrize(
    "properties",
    [
        {"amenity": "toilets"},
        {"tags": {"amenity": "toilets"}, "type": "node"},
        {"other_tags": '"amenity"=>"toilets"'},
        {"Category": "Toilets"},
    ],
)
def test_tags_in_a_gis_file(properties, write, workspace):
    feature = {
        "type": "Feature",
        "properties": properties,
        "geometry": {"type": "Point", "coordinates": [10, 50]},
    }
    crimescape.add_pois(
        write(json.dumps({"type": "FeatureCollection", "features": [feature]}), "a.geojson"),
        workspace=workspace,
    )
    assert classes(workspace) == {"toilet": 1}


def test_sources_add_up_and_count_nothing_twice(write, workspace):
    crimescape.add_pois(write(OSM, "a.osm"), workspace=workspace)
    crimescape.add_pois(write(OSM, "b.osm"), workspace=workspace)
    with pytest.raises(InputError, match="category="):
        crimescape.add_pois(write("lat;lon\n50,1;10,1\n", "shops.csv"), workspace=workspace)
    for rows in ("50,1;10,1\n50,2;10,2\n", "50,3;10,3\n"):
        crimescape.add_pois(
            write("lat;lon\n" + rows, "shops.csv"), workspace=workspace, category="Pawn shop"
        )
    assert classes(workspace) == CLASSES | {"pawn_shop": 1}


def test_places_in_another_country_are_refused(write, workspace):
    crimescape.add_boundary(square(-3, 55, 0.1), workspace=workspace)
    with pytest.raises(InputError, match="do not overlap"):
        crimescape.add_pois(write(OSM, "a.osm"), workspace=workspace)


@pytest.fixture
def overpass(serve, workspace, monkeypatch):
    def overpass(*answers):
        remaining = iter(answers)
        server = serve(
            lambda request: (
                next(remaining) if "crimescape" in request.headers["User-Agent"] else (406, b"")
            )
        )
        monkeypatch.setenv("CRIMESCAPE_OVERPASS_URL", server.url)
        crimescape.add_boundary(square(10, 50, 0.01), workspace=workspace)
        return server

    return overpass


def test_overpass_is_asked_politely_and_once(overpass, workspace):
    server = overpass((429, b""), (503, b"", {"Retry-After": "7"}), (200, OSM.encode()))
    for _ in range(2):
        crimescape.add_pois(workspace=workspace, overpass=True)
    assert classes(workspace) == CLASSES
    assert (len(server.requests), server.pauses) == (3, [30, 7])
    assert "[bbox:49.9820,9.9720,50.0280,10.0380]" in server.requests[0].query["data"]


@pytest.mark.parametrize(
    "answers",
    [
        [(200, OSM.replace("</osm>", "<remark>timed out</remark></osm>").encode())],
        [(200, OSM[:300].encode())],
        [(504, b"")] * 5,
        [(429, b"")] * 5,
    ],
)
def test_a_failed_download_stores_nothing(answers, overpass, workspace):
    overpass(*answers)
    with pytest.raises(ServiceError, match="Overpass"):
        crimescape.add_pois(workspace=workspace, overpass=True)
    assert stored_layer(Store(workspace), "pois") is None
    assert not list(workspace.glob("cache/*"))
