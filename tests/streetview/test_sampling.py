import numpy as np
import pytest
from helpers import SHARED, needs_shared_data
from hypothesis import given, strategies as st
from pyproj import Geod

import crimescape
from crimescape.geo.bearings import course, headings_along, turn


@pytest.mark.parametrize("bearing", [45, 135, 225, 315])
def test_headings_are_right_in_all_four_quadrants(bearing, at):
    east, north = np.outer([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))], [0, 20, 40])
    assert headings_along(np.column_stack(at(east, north)), 100) == pytest.approx(
        [bearing] * 3, abs=0.01
    )


@given(st.floats(-179, 179), st.floats(-70, 70), st.floats(0, 359))
def test_a_bearing_agrees_with_the_spherical_formula(lon, lat, bearing):
    end = np.array(
        [[lon + 1e-4 * np.sin(np.radians(bearing)), lat + 1e-4 * np.cos(np.radians(bearing))]]
    )
    (a, b), (c, d) = np.radians([[lon, lat], end[0]])
    x = np.cos(d) * np.sin(c - a)
    y = np.cos(b) * np.sin(d) - np.sin(b) * np.cos(d) * np.cos(c - a)
    found, _ = course(np.array([[lon, lat]]), end)
    assert abs(turn(found, np.degrees(np.arctan2(x, y)))) < 0.3


def test_headings_hold_through_a_stop_and_do_not_span_a_jump(at):
    points = np.column_stack(at([0, -10, -10, -20, 900, 900], [0, 0, 0, 0, 500, 490]))
    assert headings_along(points, 100) == pytest.approx([270, 270, 270, 270, 180, 180], abs=0.1)
    assert np.isnan(headings_along(points[:1], 100)).all()


@pytest.mark.parametrize(("end", "sides"), [((300, 300), {135, 315}), ((-300, 300), {45, 225})])
def test_views_look_across_the_street(end, sides, add_streets, located, workspace):
    add_streets([(0, 0), end])
    crimescape.add_places(located([0], [0], label=["high"]), workspace=workspace)
    points = crimescape.sample_streets(workspace=workspace)["points"]
    assert {frozenset(row) for row in points["left", "right"].to_numpy().round()} == {
        frozenset(sides)
    }
    assert turn(points["heading"].to_numpy(), points["left"].to_numpy()) == pytest.approx(-90)


def test_a_street_is_sampled_once_however_it_is_drawn_and_shared(add_streets, located, workspace):
    add_streets([(0, 0), (7, 0)], [(7, 0), (1000, 0)], [(1000, 0), (7, 0)])
    crimescape.add_places(located([400, 500], [0, 0], label=["high", "lower"]), workspace=workspace)
    points = crimescape.sample_streets(workspace=workspace)["points"].sort("lon")
    # From 200 m to 700 m, where the two places alone would take 20 points each.
    assert len(points) == 25
    assert Geod(ellps="WGS84").line_lengths(points["lon"], points["lat"]) == pytest.approx(
        [20] * 24, abs=0.05
    )

    crimescape.add_places(located([800], [0], label=["high"]), workspace=workspace)
    more = crimescape.sample_streets(workspace=workspace)["points"]
    assert len(more.join(points, "point")) == 5


def test_sampling_names_what_is_missing(command, located, workspace):
    crimescape.add_places(located([0], [0]), workspace=workspace)
    done = command("streetview", "sample", "-w", workspace)
    assert done.status == 2
    assert "add streets" in done.err


@needs_shared_data
def test_a_real_town_has_as_many_points_as_the_paper_found(workspace):
    import polars as pl

    crimescape.add_streets(SHARED / "newport/newport.osm.pbf", workspace=workspace)
    crimescape.add_places(pl.DataFrame({"lon": [-2.985], "lat": [51.592]}), workspace=workspace)
    assert 100 <= len(crimescape.sample_streets(workspace=workspace)["points"]) <= 300
