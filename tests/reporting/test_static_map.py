import itertools
import re
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
import shapely
from hypothesis import given, strategies as st
from shapely import affinity

from crimescape.reporting import maps
from crimescape.reporting.maps.drawing import steps, vertices
from crimescape.reporting.maps.live import base_json, map_json
from crimescape.reporting.maps.static import static_map
from crimescape.reporting.maps.streets import MapStreets

SVG = "{http://www.w3.org/2000/svg}"


def drawn(base, layers, **options):
    return ElementTree.fromstring(static_map(base.map(layers, "<Map>", **options)))


def names_in(frame):
    """Each name with its angle and the rectangle that it covers."""
    for text in frame.iter(f"{SVG}text"):
        if "rotate" in text.get("transform", ""):
            x, y, angle = map(float, re.findall(r"-?[\d.]+", text.get("transform")))
            half = float(text.get("textLength")) / 2
            yield (
                text.text,
                angle,
                affinity.rotate(shapely.box(x - half, y - 5, x + half, y + 5), angle),
            )


def rings_in(frame):
    rings = [
        shapely.Point(float(c.get("cx")), float(c.get("cy"))) for c in frame.iter(f"{SVG}circle")
    ]
    numbers = [text.text for text in frame.iter(f"{SVG}text") if text.get("fill") == "#000"]
    return dict(zip(numbers, rings, strict=True))


def test_names_run_along_their_streets_and_stay_text(town):
    frame = drawn(town.base, town.layers, focus=town.boxes[0].buffer(250)).find(f"{SVG}svg")
    names = {text: (angle, shape.centroid) for text, angle, shape in names_in(frame)}
    # The two streets cross in the middle of the view.
    assert names["Émile St"][0] == 0
    assert names["Émile St"][1].y == pytest.approx(float(frame.get("height")) / 2, abs=1)
    assert names["Market Ave"][0] == -90
    assert names["Market Ave"][1].x == pytest.approx(345, abs=1)
    assert town.hostile[:35] + "…" in names
    assert any(name.startswith("Boulevard of the Very") for name in names)


@pytest.mark.parametrize("reach", [150, 700, 1800, 5000])
def test_no_label_overprints_another_or_leaves_the_map(town, reach):
    frame = drawn(town.base, town.layers, focus=town.boxes[0].buffer(reach)).find(f"{SVG}svg")
    rings = rings_in(frame)
    labels = [shape for *_, shape in names_in(frame)] + [ring.buffer(9) for ring in rings.values()]
    assert {"1", "2", "3"} <= set(rings)
    assert len(labels) >= 5  # at the widest, four numbers and one of the crowded zones
    assert not any(a.intersects(b) for a, b in itertools.combinations(labels, 2))
    assert shapely.box(0, 0, 690, float(frame.get("height"))).contains(labels).all()


@pytest.mark.parametrize(
    ("units", "reach", "unit", "metres"),
    [
        ("metric", 300, "m", 1),
        ("metric", 4000, "km", 1000),
        ("imperial", 300, "ft", 0.3048),
        ("imperial", 9000, "mi", 1609.344),
    ],
)
def test_the_scale_bar_agrees_with_the_map(town, units, reach, unit, metres):
    west = town.boxes[0].centroid
    ruler = maps.outlines(shapely.LineString([west, affinity.translate(west, 250)]), "#123456")
    base = replace(town.base, units=units)
    picture = static_map(base.map([ruler], "Map", focus=west.buffer(reach)))
    quarter_pixels = int(re.search(r'l(\d+) 0" [^>]*#123456', picture)[1])
    pixels, count = re.search(rf"v7h([\d.]+)v-7.*?>([\d,]+) {unit}<", picture).groups()
    shown = float(pixels) * 250 / (quarter_pixels / 4)
    assert shown == pytest.approx(int(count.replace(",", "")) * metres, rel=0.04)


def test_a_sheet_of_a_large_zone_has_close_ups_with_names(town):
    _, *close_ups = drawn(town.base, town.layers, static=True, height=400).findall(f"{SVG}svg")
    assert [str(n) in rings_in(frame) for n, frame in enumerate(close_ups, 1)] == [True] * 3
    assert {"Market Ave", "Émile St"} <= {text for text, *_ in names_in(close_ups[0])}


def test_empty_layers_and_no_streets_draw_an_empty_map(town):
    none = town.boxes[:0]
    layers = [
        maps.cells(none, "#111111", "Cells"),
        maps.areas(none, "#111111", "Areas"),
        maps.outlines(none, "#111111", "Outlines"),
        maps.points(np.empty((0, 2)), "#111111", "Points"),
        maps.places(none, [], name="Places"),
        maps.tooltips(none, []),
    ]
    base = replace(town.base, streets=MapStreets(), labels=())
    assert [text.text for text in drawn(base, layers).iter(f"{SVG}text")] == ["1 km"]
    assert not any(
        layer["name"] or any(layer["shapes"]) for layer in map_json(base.map(layers, ""))["layers"]
    )
    assert base_json(base)["streets"]["paths"] == []


def test_blocks_are_shipped_as_whole_streets(town):
    streets = base_json(town.base)["streets"]
    assert len(streets["names"]) == len(streets["paths"]) == 162
    assert {len(path) for path in streets["paths"]} == {4}


POINTS = st.lists(st.tuples(*[st.integers(-(10**7), 10**7)] * 2), min_size=2, max_size=6)


@given(st.lists(st.lists(POINTS, max_size=3), max_size=4))
def test_steps_add_up_to_the_shapes(shapes):
    xy, path, owners = vertices(np.array(list(map(shapely.MultiLineString, shapes)), object))
    found = [[] for _ in shapes]
    for owner, moves in zip(owners, steps(xy, path), strict=True):
        found[owner].append(list(map(tuple, np.reshape(moves, (-1, 2)).cumsum(axis=0))))
    assert found == shapes


def test_a_box_smaller_than_a_pixel_is_still_drawn(town):
    picture = drawn(town.base, town.layers, focus=town.boxes[0].buffer(400_000))
    (boxes,) = picture.findall(f"{SVG}svg//{SVG}path[@stroke='#0b5394']")
    assert boxes.get("d").count("M") == 4


def test_streets_known_as_points_are_named_in_close_ups(town, village):
    picture = drawn(village, town.layers, static=True, height=400)
    assert [text for text, *_ in names_in(picture.findall(f"{SVG}svg")[1])] == ["Mill Road"]
    assert "add streets" in "".join(picture.itertext())
    assert "add streets" not in "".join(drawn(town.base, town.layers).itertext())


def test_a_live_map_can_print_with_close_ups(town):
    _, close_up = drawn(town.base, town.layers, close_ups=[town.boxes[0]]).findall(f"{SVG}svg")
    assert "Market Ave" in {text for text, *_ in names_in(close_up)}


def test_census_areas_are_labelled_by_their_district(town):
    zones = ["Stroud 001A"] * 11 + ["Stroud 002B"] * 10 + ["Ward 12"] * 10
    incidents = pl.DataFrame({"zone": zones}).with_columns(x=0.0, y=0.0)
    view = SimpleNamespace(
        crs=town.base.crs,
        streets=None,
        street_points=MapStreets().points,
        preferences=SimpleNamespace(units="metric"),
    )
    base = maps.BaseMap.of(view, town.base.area, None, incidents)
    assert [name for name, *_ in base.labels] == ["Stroud district", "Ward 12"]
    assert [name for name, *_ in base.census_areas] == ["Stroud 001A", "Stroud 002B"]
