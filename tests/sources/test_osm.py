"""OpenStreetMap files as Overpass writes them, and a stand-in Overpass server."""

import pytest
import shapely
from helpers import square
from hypothesis import given, strategies as st

import crimescape
from crimescape.sources.files import find_files
from crimescape.sources.osm_files import read_osm
from crimescape.workspace.layers import stored_layer
from crimescape.workspace.store import Store

CORNERS = [(0, 0), (3, 0), (3, 3), (0, 3), (1, 1), (2, 1), (2, 2), (1, 2)]
SPOTS = {n: (10 + x / 1000, 50 + y / 1000) for n, (x, y) in enumerate(CORNERS, 1)}


def way(number, nodes, tags=""):
    return f'<way id="{number}">' + "".join(f'<nd ref="{n}"/>' for n in nodes) + f"{tags}</way>"


# `out body; >; out skel qt;` gives tagged objects first, and some of them again without tags.
OBJECTS = [
    '<node id="2" lon="10.003" lat="50"><tag k="amenity" v="pub"/></node>',
    way(31, [5, 6, 7, 8, 5], '<tag k="amenity" v="school"/>'),
    way(33, [1, 2, 3], '<tag k="highway" v="residential"/>'),
    '<relation id="40">'
    + "".join(f'<member type="way" ref="{n}" role=""/>' for n in (30, 31, 33))
    + '<tag k="type" v="multipolygon"/><tag k="leisure" v="park"/></relation>',
    *(f'<node id="{n}" lon="{x}" lat="{y}"/>' for n, (x, y) in reversed(SPOTS.items())),
    way(31, [5, 6, 7, 8, 5]),
    way(30, [1, 4, 3]),
]


def document(objects):
    return f'<osm version="0.6"><note>ODbL</note><meta osm_base="x"/>{"".join(objects)}</osm>'


def shapes_in(text, folder, keys, *, areas):
    (path := folder / "export.osm").write_text(text)
    layer = read_osm(next(find_files(path, folder)), keys, keys, bool, areas=areas)
    return dict(zip(layer.columns["osm_id"], layer.shapes, strict=True))


@given(st.permutations(OBJECTS))
def test_the_order_of_the_objects_does_not_matter(tmp_path_factory, objects):
    text, folder = document(objects), tmp_path_factory.getbasetemp()
    outer, inner = ([SPOTS[n] for n in ring] for ring in ((1, 2, 3, 4), (5, 6, 7, 8)))
    expected = {
        "2": shapely.Point(SPOTS[2]),
        "31": shapely.Polygon(inner),
        "33": shapely.LineString(outer[:3]),
        "40": shapely.Polygon(outer, [inner]),
    }
    found = shapes_in(text, folder, ["amenity", "leisure"], areas=True)
    found |= shapes_in(text, folder, ["highway"], areas=False)
    assert found.keys() == expected.keys()
    assert all(found[key].equals(shape) for key, shape in expected.items())


def test_ways_may_hold_their_own_positions(tmp_path):
    nodes = '<nd ref="1" lon="10" lat="50"/><nd ref="2" lon="10.5" lat="50"/>'
    text = document([f'<way id="7">{nodes}<tag k="highway" v="primary"/></way>'])
    found = shapes_in(text, tmp_path, ["highway"], areas=False)
    assert found == {"7": shapely.LineString([(10, 50), (10.5, 50)])}


@pytest.mark.parametrize("moved", [301, 308])
def test_a_busy_overpass_server_that_has_moved_is_asked_again(serve, workspace, monkeypatch, moved):
    answers = iter([(504, b"<p>The server is probably too busy</p>"), (429, b"")])

    def answer(request):
        if request.path == "/old":
            return moved, b"", {"Location": "/api/interpreter"}
        assert 'way["highway"]' in request.query["data"]
        return next(answers, (200, document(OBJECTS).encode()))

    server = serve(answer)
    monkeypatch.setenv("CRIMESCAPE_OVERPASS_URL", f"{server.url}/old")
    crimescape.add_boundary(square(10, 50, 0.01), workspace=workspace)
    crimescape.add_streets(workspace=workspace, overpass=True)
    assert stored_layer(Store(workspace), "streets").columns["class"].to_list() == ["residential"]
    assert server.pauses == [30, 30]
