"""The names of places, from addresses that the tests put in and around them."""

import numpy as np
import polars as pl
import pytest
import shapely
from helpers import square
from hypothesis import given, strategies as st

from crimescape.geo.projection import LON_LAT, project
from crimescape.places.streets import Streets
from crimescape.selection.names import name_places

CRS, AT_SEA = "EPSG:32626", (500_000, 4_980_000)
FIELDS = {"street": None, "block": None, "cross_street": None, "zone": "unknown", "target": 1}
TYPES = dict.fromkeys(("street", "cross_street", "zone"), pl.String) | {"block": pl.Int32}


def at(times, street, block=None, *, x=100.0, y=100.0, **more):
    return [FIELDS | {"street": street, "block": block, "x": x, "y": y, "count": 1} | more] * times


def names(rows, corners=((0, 0),), *, streets=None, origin=AT_SEA, crs=CRS, **more):
    table = pl.DataFrame(rows, schema_overrides=TYPES) if rows else None
    table = (
        table
        if table is None
        else table.with_columns(x=table["x"] + origin[0], y=table["y"] + origin[1])
    )
    shapes = np.array([square(x + origin[0], y + origin[1], 200) for x, y in corners])
    return name_places(shapes, crs, table, streets, **more).to_list()


def lines(**named):
    shapes = np.array([shapely.LineString(np.add(each, AT_SEA)) for each in named.values()])
    facts = {"name": [name.replace("_", " ") for name in named], "class": "residential"}
    return Streets(shapes, pl.DataFrame(facts))


RICHARDS = at(40, "Richards St", 500) + at(30, "Richards St", 600) + at(2, "Richards St", 700)


@pytest.mark.parametrize(
    ("rows", "name"),
    [
        (RICHARDS + at(9, "Seymour St", 500), "500-600 blocks of Richards St"),
        (at(5, "Elm St", 100, zone="Harbour"), "100 block of Elm St, Harbour"),
        (at(5, "Elm St", 100, zone="18"), "100 block of Elm St, zone 18"),
        (
            at(4, "Robson St", cross_street="Granville St")
            + at(4, "Granville St", cross_street="Robson St")
            + at(6, "Robson St", 700),
            "Granville St & Robson St",
        ),
        (at(5, "ARBUTUS ST / W 4TH AVE") + at(3, "W 4TH AVE"), "Arbutus St & W 4th Ave"),
        (
            at(5, "Elm St", 100) + at(4, "Oak St", 300) + at(3, "Ash St", 300),
            "100 block of Elm St near Oak St",
        ),
        # The offence that was asked about decides, unless so few would point at one incident.
        (at(3, "Elm St", 100) + at(50, "Oak St", 300, target=0), "100 block of Elm St"),
        (at(2, "Elm St", 100) + at(50, "Oak St", 300, target=0), "300 block of Oak St"),
        (at(9, "Hauptstraße", 0), "Hauptstraße"),
        (at(9, "Shopping Area") + at(3, "High Street"), "Shopping Area near High Street"),
        (at(9, "Parking Area") + at(3, "Mill Road", x=330), "Parking Area near Mill Road"),
        (at(3, "Elm St", 100, x=330), "Near 100 block of Elm St"),
        (
            at(3, "Elm St", 0, x=330) + at(3, "Oak St", 100, x=560) + at(3, "Ash St", 100, x=580),
            "Near Elm St",
        ),
        (at(2, "Elm St", 100), "44.9743, -26.9987"),
        ([], "44.9743, -26.9987"),
    ],
)
def test_a_place_is_named_after_where_its_incidents_are(rows, name):
    assert names(rows) == [name]


def test_loaded_streets_name_only_what_addresses_cannot():
    streets = lines(LONG_RD=[(-50, 0), (250, 200)], SHORT_LN=[(100, 100), (100, 150)])
    assert names(RICHARDS, streets=streets) == ["500-600 blocks of Richards St"]
    assert names([], [(0, 0), (400, 200)], streets=streets) == [
        "Long Rd near Short Ln",
        "Near Long Rd",
    ]


def test_a_loaded_line_gives_its_blocks():
    ranges = {"left_from": 0, "left_to": 0, "right_from": 1501, "right_to": 1599}
    streets = lines(Elm_St=[(0, 50), (200, 50)])
    numbered = Streets(streets.lines, streets.facts.with_columns(**ranges))
    assert names([], streets=numbered) == ["1500 block of Elm St"]


def test_a_census_code_gives_way_to_the_town_or_the_district():
    def named(lon, lat):
        origin = np.ravel(project([lon], [lat], LON_LAT, "EPSG:32630"))
        return names(at(3, "High Street", zone="Cotswold 007A"), origin=origin, crs="EPSG:32630")

    assert named(-1.968, 51.717) == ["High Street, Cirencester"]
    assert named(-1.724, 51.93) == ["High Street, Cotswold district"]


def test_two_places_on_one_block_are_told_apart_within_a_list():
    rows, both = at(5, "Elm St", 100) + at(5, "Elm St", 100, x=300), [(0, 0), (200, 0)]
    assert names(rows, both) == ["100 block of Elm St (west)", "100 block of Elm St (east)"]
    assert names(rows, both, lists=pl.Series([1, 2])) == ["100 block of Elm St"] * 2
    assert names(rows + at(3, "Oak St", 900), both)[0] == "100 block of Elm St near Oak St"


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), min_size=1, max_size=20))
def test_every_place_gets_a_name_of_its_own(corners):
    found = names(RICHARDS, 100 * np.array(corners))
    assert len(set(found) - {None}) == len(corners)
