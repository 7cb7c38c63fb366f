import geopandas
import polars as pl
import pytest
import shapely
from helpers import CLEAN, square

import crimescape
from crimescape import InputError
from crimescape.workspace.view import View


def test_a_self_touching_multipolygon_with_a_hole_is_repaired(workspace):
    bow_tie = shapely.Polygon([(0, 0), (2000, 2000), (2000, 0), (0, 2000)])  # two square km
    framed = shapely.Polygon(
        square(2000, 0, 2000).exterior, [square(2500, 500, 1000).exterior]
    )  # three
    shapes = geopandas.GeoSeries([shapely.MultiPolygon([bow_tie, framed])], crs=32630).translate(
        5e5, 62e5
    )
    crimescape.add_boundary(shapes.to_frame(), workspace=workspace)
    assert View(workspace).boundary.area == pytest.approx(5e6, rel=1e-3)


def test_a_boundary_elsewhere_is_refused_and_a_swap_is_suggested(ingest, workspace):
    ingest(CLEAN)
    with pytest.raises(InputError, match=r"do not overlap.*one city"):
        crimescape.add_boundary(square(10, 50, 1), workspace=workspace)
    with pytest.raises(InputError, match=r"do not overlap.*swapped"):
        crimescape.add_boundary(square(55.5, -3.5, 1), workspace=workspace)
    assert View(workspace).boundary is None


def halves(east, west):
    return geopandas.GeoDataFrame(
        {"name": [east, west]}, geometry=[square(-3.2, 55.5, 1), square(-4.2, 55.5, 1)], crs=4326
    )


def test_zones_go_by_recorded_area_then_polygon_then_unknown(ingest, stored, workspace):
    rows = pl.concat(
        [CLEAN, CLEAN[3:].with_columns(id=pl.lit("A5"), longitude=pl.lit(None, float))]
    )
    ingest(rows.with_columns(district=pl.Series(["007", "7", "Old name", None, None])))
    crimescape.add_zones(
        halves("7", "8"), name="districts", aliases={"old NAME": "7"}, workspace=workspace
    )
    assert stored(zones="Districts")["area"].to_list() == ["7", "7", "7", "8", "unknown"]


def test_recorded_areas_of_another_kind_are_ignored(ingest, stored, workspace):
    ingest(CLEAN.with_columns(district=pl.Series(["2", "1", "2", "1"])))
    crimescape.add_zones(halves("1", "2"), name="wards", workspace=workspace)
    assert stored(zones="wards")["area"].to_list() == ["1", "2", "1", "2"]


def test_a_layer_name_cannot_leave_the_workspace(workspace):
    with pytest.raises(InputError, match="cannot name a layer"):
        crimescape.add_zones(halves("1", "2"), name="../../x", workspace=workspace)


def test_a_recorded_area_that_the_layer_lacks_keeps_its_rows(ingest, stored, workspace):
    areas = ["East", "East", "East", "Harbour", "Old west", "Old west"]
    lon = [-3.1, -3.1, -3.1, -3.1, -3.5, None]
    ingest(pl.DataFrame({"date": "2024-03-01", "district": areas, "lon": lon, "lat": 55.9}))
    crimescape.add_zones(halves("East", "West"), name="districts", workspace=workspace)
    assert stored(zones="districts")["area"].to_list() == [*areas[:4], "West", "West"]
