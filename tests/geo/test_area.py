import numpy as np
import pytest
import shapely
from hypothesis import given, strategies as st

from crimescape.geo.area import derive_area, far_strays, polygon_of
from crimescape.geo.projection import distance_between, utm_zone


@given(st.integers(0, 999), st.integers(1, 5000))
def test_the_polygon_of_each_point_agrees_with_shapely(seed, count):
    random = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(random.uniform(0, 1000, (4, 2))), 300)
    rings = shapely.difference(discs, shapely.buffer(discs, -200))
    x, y = random.uniform(-400, 1400, (2, count))
    inside = np.array([shapely.contains_xy(ring, x, y) for ring in rings])
    assert np.array_equal(polygon_of(rings, x, y), np.where(inside.any(0), inside.argmax(0), -1))


@pytest.mark.parametrize("count", [3000, 100_000])
def test_a_derived_area_is_close_to_the_true_one_despite_strays(count):
    x, y = np.random.default_rng(0).uniform(0, 8000, (2, count))
    area = derive_area(np.append(x, [3e6, 30_000]), np.append(y, [-4e6, 0]))
    assert area.square_metres == pytest.approx(64e6, rel=0.15)
    assert area.contains(x, y).all()


def test_only_far_points_are_strays():
    x = np.append(np.linspace(0, 5000, 100), [20_000, 900_000, np.nan])
    assert far_strays(x, np.zeros(103)).tolist() == [False] * 101 + [True, True]


def test_known_zones_and_distances():
    assert [utm_zone(-87.6, 41.9), utm_zone(151.2, -33.9)] == ["EPSG:32616", "EPSG:32756"]
    assert distance_between((0, 0), (0, 90)) == pytest.approx(10_002_000, rel=0.002)
