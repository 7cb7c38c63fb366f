"""Placing addresses from each kind of source, and refusing where that is not safe."""

import polars as pl
import pytest
import shapely

import crimescape
from crimescape.options.distances import metres_in
from crimescape.selection.within import find_places
from crimescape.workspace.view import View


def test_incidents_give_blocks_the_blocks_between_and_junctions(grid, ingest, geocode):
    ingest(grid.located())
    expected = {
        "200 block of Alder Avenue": ("block (incidents)", grid.at("Alder Ave", 250)),
        "4XX SECOND ST": ("between blocks (incidents)", grid.at("2nd St", 450)),
        "9XX ALDER": ("between blocks (incidents)", grid.at("Alder Ave", 950)),
        "7XX BUCHANNAN AV": ("block (incidents, respelt)", grid.at("Buchanan Ave", 750)),
        "3rd St & Alder Ave": ("crossing blocks (incidents)", grid.degrees(900, 300)),
    }
    for row in geocode(*expected):
        match, point = expected[row["address"]]
        assert (row["match"], grid.off(row, point) < 2) == (match, True)


def test_no_match_is_preferred_to_a_doubtful_one(grid, ingest, geocode):
    west = grid.incidents(["1XX W ELM ST"], [grid.degrees(-500, 0)], first=100)
    ingest(pl.concat([grid.located(), west]))
    doubtful = ["2XX 4TH ST", "2XX ALDER RD", "1XX E ELM ST", "25XX ALDER AVE", "ALDER AVE", None]
    rows = geocode(*doubtful, "1ST ST / 2ND ST", "Parking Area")
    assert [(row["lon"], row["match"]) for row in rows] == [(None, None)] * 8


def test_streets_of_one_name_in_two_towns_are_not_confused(grid, ingest, geocode):
    other = grid.located(100, 9000, city=pl.lit("Eastham")).filter(
        pl.col("address") != "2XX 1ST ST"
    )
    ingest(pl.concat([grid.located(city=pl.lit("Weston")), other.head(-8)]))
    assert [row["match"] for row in geocode("1XX 1ST ST", "2XX 1ST ST")] == [None, None]
    east, west, lacking = geocode(
        "1XX 1ST ST, Eastham", "1XX 1ST ST Weston PA", "1XX 3RD ST, Eastham"
    )
    assert grid.off(east, grid.at("1st St", 150, 9000)) < 2
    assert grid.off(west, grid.at("1st St", 150)) < 2
    assert lacking["match"] is None


def test_a_fallback_point_teaches_nothing(grid, ingest, geocode):
    names = [f"1XX {name} RD" for name in ("ASH", "BAY", "COD", "DEW", "EEL", "FIG")]
    ingest(pl.concat([grid.located(), grid.incidents(names, [grid.degrees(0, 0)] * 6, 100)]))
    assert geocode("1XX ASH RD")[0]["match"] is None


def test_address_ranges_give_houses_blocks_and_junctions(grid, add_centrelines, geocode):
    assert "With house numbers or blocks: 24" in add_centrelines()
    expected = {
        "221 Alder Ave": grid.at("Alder Ave", 221),
        "584 2nd Street Apt 3": grid.at("2nd St", 584),
        "300 BLOCK Chestnut Ave": grid.at("Chestnut Ave", 350),
        "Chestnut at 1st": grid.degrees(300, 900),
    }
    assert all(grid.off(row, expected[row["address"]]) < 5 for row in geocode(*expected))
    assert geocode("850 Alder Ave")[0]["match"] is None


def test_blocks_on_lines_address_points_and_named_junctions(grid, workspace, tmp_path, geocode):
    line = shapely.LineString([grid.degrees(0, 0), grid.degrees(100, 0)])
    pl.DataFrame({"HBLOCK": ["1200 W 4TH AV"], "wkt": [line.wkt]}).write_csv(tmp_path / "a.csv")
    crimescape.add_streets(tmp_path / "a.csv", workspace=workspace)
    assert View(workspace).streets.facts["name"].to_list() == ["W 4th Ave"]
    points = [("Kerkstraat 2", 0, 500), ("Kerkstraat 10", 80, 500), ("OAK ST AND ELM AV", 0, 900)]
    rows = [(text, *grid.degrees(east, north)) for text, east, north in points]
    pl.DataFrame(rows, ["label", "lon", "lat"], orient="row").write_csv(tmp_path / "b.csv")
    assert "3 address points" in crimescape.add_streets(tmp_path / "b.csv", workspace=workspace)
    expected = {
        "12XX West 4th Avenue": (50, 0),
        "Kerkstr. 10": (80, 500),
        "Kerkstraat 4": (20, 500),
        "Elm Ave / Oak St": (0, 900),
    }
    assert all(grid.off(r, grid.degrees(*expected[r["address"]])) < 2 for r in geocode(*expected))


def test_openstreetmap_gives_addresses_and_short_streets(grid, workspace, write, geocode):
    nodes = [grid.degrees(*point) for point in ((0, 0), (100, 0), (500, 500))]
    tags = ["", "", '<tag k="addr:housenumber" v="7b"/><tag k="addr:street" v="Via Roma"/>']
    body = "".join(
        f'<node id="{n + 1}" lon="{lon}" lat="{lat}">{tags[n]}</node>'
        for n, (lon, lat) in enumerate(nodes)
    )
    way = (
        '<nd ref="1"/><nd ref="2"/><tag k="highway" v="residential"/><tag k="name" v="Mill Close"/>'
    )
    path = write(f'<osm version="0.6">{body}<way id="1">{way}</way></osm>', "town.osm")
    crimescape.add_streets(path, workspace=workspace)
    crimescape.add_addresses(path, workspace=workspace)
    house, close = geocode("Via Roma, 7", "On or near Mill Close")
    assert grid.off(house, nodes[2]) < 1
    assert grid.off(close, grid.degrees(50, 0)) < 1


def test_the_command_keeps_the_rows_and_lists_failures(
    grid, ingest, workspace, write, tmp_path, command
):
    ingest(grid.located())
    path = write("No,Street Name,Type,lat\n9,NOWHERE,RD,-1.5\n250,ALDER,AVE,=1\n")
    said = command("geocode", path, "--out", "o.csv", "-w", workspace).out
    lost, found = pl.read_csv(tmp_path / "o.csv").to_dicts()
    assert (lost["lat_original"], lost["lat"], lost["match"]) == ("-1.5", None, None)
    assert found["lat_original"] == "'=1"
    assert grid.off(found, grid.at("Alder Ave", 250)) < 2
    assert "the street is not known: 1\n  row 2: 9 NOWHERE RD" in said


def test_a_place_can_be_an_address_with_a_radius(grid, ingest, workspace):
    ingest(grid.located())
    crimescape.settings(workspace=workspace, units="imperial")
    assert crimescape.settings(workspace=workspace) == {"units": "imperial", "paper": "a4"}
    corner = "1st St & Alder Ave, 300ft"
    (place,) = find_places(View(workspace), corner, "--within")
    assert place.name == "the 300 ft around 1st St & Alder Ave"
    assert find_places(View(workspace), corner.replace(",", ""), "--within")[0].name == place.name
    near = crimescape.export_incidents(workspace=workspace, within=corner, all_columns=True)
    assert sorted(near["block"]) == [100, 100, 200, 200]
    with pytest.raises(crimescape.InputError, match="the street is not known"):
        find_places(View(workspace), "12 Nowhere Rd, 1km", "--within")


def test_distances_take_units():
    written = ["500ft", "0.5 mi", "2KM", "250", "wide"]
    assert list(map(metres_in, written)) == [152.4, 804.672, 2000, 250, None]
    with pytest.raises(crimescape.InputError, match="such as 500ft"):
        crimescape.forecast_hotspots(box="3 furlongs")
    with pytest.raises(crimescape.InputError, match=r"3\.048 must be from 20 to 5,000 metres"):
        crimescape.forecast_hotspots(box="10ft")


def test_a_plain_list_of_addresses_keeps_its_lines(grid, ingest, workspace, write):
    ingest(grid.located())
    path = write("Address\n250 Alder Avenue, Weston\n\n150 1st Street\n")
    table = crimescape.geocode(path, workspace=workspace).table
    assert table["Address"].to_list() == ["250 Alder Avenue, Weston", None, "150 1st Street"]
    assert table["lon"].is_null().to_list() == [False, True, False]
    bare = crimescape.geocode(
        write("250 Alder Ave\n150 1st Street\n"), workspace=workspace, address_column="1"
    )
    assert bare.table["lon"].count() == 2


def test_a_radius_is_read_rightly_or_refused(grid, ingest, workspace):
    ingest(grid.located())

    def radius(text):
        (place,) = find_places(View(workspace), text, "--within")
        west, _, east, _ = place.shapes[0].bounds
        return round((east - west) / 2)

    read = {", 1,500ft": 457, ",1,000ft": 305, ", 0,5km": 500, ", 1/4 mi": 402, " 1/4 mi": 402}
    read |= {", 1 1/2 km": 1500, ", 300": 300, ", Weston": 200, ", Weston, 1km": 1000}
    assert {each: radius("250 Alder Ave" + each) for each in read} == read
    assert radius("-75.195,40.005,1,000ft") == 305
    assert radius("Alder Ave, 250") == radius("200-300 blocks of Alder Ave, Weston") == 200
    assert radius("Alder Ave 250, 300m") == 300
    refused = [", 2 blocks", " 2 blocks", ", half a mile", ", 1,500km", ", 1.500m", ", 3 furlongs"]
    for each in [*refused, ", 500ft, Weston", ", 62701", " 1,500ft", ", 1,500", ", ½ mi"]:
        with pytest.raises(crimescape.InputError, match="radius"):
            radius("250 Alder Ave" + each)


def test_one_row_without_a_direction_does_not_settle_east_or_west(grid, ingest, geocode):
    west, east = grid.degrees(-2400, 0), grid.degrees(2400, 0)
    names = ["16XX W ELM ST"] * 4 + ["16XX E ELM ST"] * 2 + ["16XX ELM ST"]
    ingest(grid.incidents(names, [west] * 4 + [east] * 3))
    bare, directed = geocode("16XX ELM ST", "16XX W ELM ST")
    assert bare["match"] is None
    assert grid.off(directed, west) < 2
