"""Streets inferred from incidents, against the lines that the incidents were put on."""

import geopandas as gpd
import numpy as np
import polars as pl
import pytest
import shapely
from hypothesis import given, strategies as st

import crimescape
from crimescape.geo.projection import LON_LAT, project, project_shapes
from crimescape.places.inference import unmapped_addresses, with_inferred_streets
from crimescape.workspace.view import View

CRS, ORIGIN = "EPSG:32610", (490_000, 5_450_000)
ARC = np.exp(1j * np.linspace(0, np.pi, 60)) * 400 + 2000
LADDER = {
    "Elm St": shapely.LineString([(0, 0), (600, 0)]),
    "Oak St": shapely.LineString([(0, 200), (600, 200)]),
    **{f"{n} Ave": shapely.LineString([(x, 0), (x, 200)]) for n, x in [("Fir", 0), ("Ash", 300)]},
}


def along(name, line, *, every=20, aside=5.0, seed=0):
    """Addresses on both sides of a line, with a hundred-block to each 150 m."""
    metres = np.arange(every, line.length - every / 2, every)
    xy = shapely.get_coordinates(shapely.line_interpolate_point(line, metres))
    xy += np.random.default_rng(seed).uniform(-aside, aside, xy.shape)
    columns = {"block": (metres // 150 * 100 + 100).astype(np.int32), "x": xy[:, 0], "y": xy[:, 1]}
    return pl.DataFrame(columns).with_columns(
        street=pl.lit(name), cross_street=pl.lit(None, pl.String)
    )


def infer(*tables):
    return with_inferred_streets(None, unmapped_addresses(None, pl.concat(tables).lazy()))


def share_near(lines, others, metres=20):
    lines = shapely.union_all(lines)
    return lines.intersection(shapely.union_all(others).buffer(metres)).length / lines.length


def test_lines_run_from_junction_to_junction_with_their_blocks():
    streets = infer(*(along(*each) for each in LADDER.items()))
    corners = np.column_stack(streets.junctions())
    assert corners == pytest.approx(np.array([(300, 0), (300, 200)]), abs=8)
    assert share_near(streets.lines, list(LADDER.values()), 8) == pytest.approx(1)
    rung = streets.take((streets.facts["name"] == "Ash Ave").to_numpy())
    assert shapely.length(rung.lines) == pytest.approx([200], abs=12)
    assert rung.facts["block"].to_list() == [100]
    assert len(shapely.polygonize(streets.lines).geoms) == 1  # the ends are shared exactly
    assert shapely.get_num_coordinates(streets.lines).max() <= 3


@pytest.mark.parametrize("aside", [0, 5, 25])
def test_a_curve_is_followed_through_offset_positions(aside):
    arc = shapely.linestrings(ARC.real, ARC.imag)
    lines = infer(along("Bow Cres", arc, every=8, aside=aside)).lines
    assert share_near(lines, arc) > 0.95
    assert share_near(arc, lines) > 0.9


def test_a_break_a_namesake_and_misplaced_rows_are_not_joined():
    parts = [shapely.LineString([(x, y), (x + 600, y)]) for x, y in [(0, 0), (950, 0), (0, 3000)]]
    rows = [along("Elm St", part) for part in parts]
    strays = rows[0].head(3).with_columns(y=pl.Series([80.0, 300, -900]), x=300.0)
    lines = infer(*rows, strays, strays, strays).lines
    assert len(lines) == 3
    assert share_near(lines, parts, 10) == pytest.approx(1)


def test_spellings_are_one_street_and_a_kind_of_place_is_none():
    rows = along("", LADDER["Elm St"])
    names = pl.Series(["W 4th Ave", "W 4th Ave", "West Fourth Avenue"] * 10)[: len(rows)]
    streets = infer(
        rows.with_columns(street=names),
        along("Parking Area", LADDER["Oak St"]),
        along("4th", LADDER["Elm St"], every=90),
    )
    assert streets.facts["name"].to_list() == ["W 4th Ave"]


def test_two_incidents_draw_nothing():
    rows = along("Elm St", LADDER["Elm St"], every=60)
    assert infer(rows.head(2)) is None
    assert len(infer(rows.head(3)).lines) == 1


@given(st.lists(st.tuples(st.sampled_from("AB"), *[st.integers(0, 12)] * 2), max_size=60))
def test_any_points_give_sound_lines_whatever_their_order(points):
    rows = pl.DataFrame(
        points, {"street": pl.String, "x": pl.Float64, "y": pl.Float64}, orient="row"
    )
    rows = rows.with_columns(
        pl.col("x", "y") * 30,
        pl.col("street") + "lder St",
        block=pl.lit(None, pl.Int32),
        cross_street=pl.lit(None, pl.String),
    )
    streets, backwards = infer(rows), infer(rows.reverse())
    assert (streets is None) == (backwards is None)
    if streets is not None:
        assert shapely.is_valid(streets.lines).all()
        assert shapely.equals_exact(streets.lines, backwards.lines).all()


def export_of(names, category="Theft"):
    rows = pl.concat(along(name, LADDER[name]) for name in names)
    lon, lat = project(rows["x"] + ORIGIN[0], rows["y"] + ORIGIN[1], CRS, LON_LAT)
    return rows.select(
        id=pl.format("{}-{}", "street", pl.int_range(pl.len())),
        date=pl.lit("2024-03-01 14:33"),
        category=pl.lit(category),
        address=pl.format("{} block of {}", "block", "street"),
        lon=lon,
        lat=lat,
    )


def test_sensitive_offences_draw_nothing(ingest, workspace):
    ingest(pl.concat([export_of(["Elm St"]), export_of(["Oak St"], "Domestic assault")]))
    assert set(View(workspace).streets.facts["name"]) == {"Elm St"}
    assert View(workspace).loaded_streets is None


def test_rows_that_were_placed_by_address_draw_nothing(ingest, stored, workspace):
    rows = export_of(["Elm St"])
    ingest(rows[[5, 8]])  # one on each of two blocks
    ingest(rows[9:12].vstack(rows[:3]).drop("lon", "lat"))
    assert stored(all_columns=True)["match"].count() == 6
    assert View(workspace).streets is None


def test_erasure_reaches_the_streets(ingest, workspace):
    ingest(export_of(["Elm St", "Oak St"]))
    crimescape.forget_incidents(
        workspace=workspace, ids=export_of(["Elm St", "Oak St"])["id"][29:].to_list()
    )
    assert set(View(workspace).streets.facts["name"]) == {"Elm St"}


def test_loaded_lines_take_over_where_they_exist(ingest, workspace, command, tmp_path):
    far = export_of(["Oak St"]).with_columns(pl.col("lat") + 0.01)
    ingest(pl.concat([export_of(["Elm St"]), far]))
    line = project_shapes(shapely.transform(LADDER["Elm St"], lambda p: p + ORIGIN), CRS, LON_LAT)
    loaded = gpd.GeoDataFrame({"name": ["Elm Street"]}, geometry=[line], crs=LON_LAT)
    crimescape.add_streets(loaded, workspace=workspace)
    export = "export", "-w", workspace, "--layer", "streets", "--out", tmp_path / "streets.geojson"
    assert command(*export).status == 0
    written = gpd.read_file(export[-1])
    assert written["name"].tolist() == ["Elm Street", "Oak St"]
    assert written.geometry[0].equals_exact(line, 1e-7)
    assert len(View(workspace).loaded_streets.lines) == 1
    assert "takes no filter" in command(*export, "--category", "Theft").err


def test_an_export_without_addresses_says_where_streets_come_from(ingest, stored):
    ingest(export_of(["Elm St"]).drop("address"))
    with pytest.raises(crimescape.CrimescapeError, match="add streets"):
        stored(layer="streets")


def test_a_street_at_one_point_is_named_but_draws_no_line(ingest, workspace):
    lone = [
        *[("Mill Road", 2000.0, "Burglary")] * 3,
        *[("Mill Road", 9000.0, "Burglary")] * 4,
        *[("Quiet Close", 3000.0, "Burglary")] * 2,
        *[("Hidden Lane", 4000.0, "Sexual offences")] * 5,
        *[("Parking Area", 5000.0, "Burglary")] * 5,
        *[("Elm St", float(x), "Burglary") for x in range(0, 600, 10)],
    ]
    rows = pl.DataFrame(lone, ["address", "x", "category"], orient="row").with_columns(
        x=pl.col("x") + ORIGIN[0],
        y=float(ORIGIN[1]),
        date=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(pl.len())),
    )
    ingest(rows, crs=CRS)
    view = View(workspace)
    assert view.street_points["name"].to_list() == ["Mill Road"] * 2
    assert view.street_points["x"].to_numpy() - ORIGIN[0] == pytest.approx([9000, 2000], abs=2)
    assert set(view.streets.facts["name"]) == {"Elm St"}
