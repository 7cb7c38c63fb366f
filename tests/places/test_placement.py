import numpy as np
import pytest
import shapely
from hypothesis import given, strategies as st

from crimescape.places.boxes import Boxes
from crimescape.places.placement import ANY_ANGLE, UPRIGHT, Points, fill_grid, place_boxes


def scattered(seed, count=300):
    random = np.random.default_rng(seed)
    return Points(*random.normal(0, 500, (2, count)), random.exponential(1, count))


@given(st.integers(0, 999), st.integers(1, 25))
def test_boxes_are_whole_squares_that_do_not_overlap(seed, count):
    boxes, _ = place_boxes(scattered(seed), side=200, count=count, angles=ANY_ANGLE, seed=0)
    assert len(boxes) == count
    assert shapely.union_all(boxes.polygons()).area == pytest.approx(count * 200**2)


@given(st.integers(0, 999))
def test_locating_points_agrees_with_shapely(seed):
    random, points = np.random.default_rng(seed), scattered(seed, 2000)
    boxes = Boxes(
        np.arange(-3, 4) * 290.0, random.normal(0, 300, 7), random.uniform(0, 1.6, 7), 200
    )
    found = boxes.locate(points.x, points.y)
    for number, polygon in enumerate(boxes.polygons()):
        assert np.array_equal(found == number, shapely.contains_xy(polygon, points.x, points.y))


def test_a_turned_box_reaches_along_a_street_further_than_its_side():
    street = Points(np.array([1010.0, 1140, 1270]), np.full(3, 500.0), np.ones(3))
    for angles, caught in [(UPRIGHT, 2), (ANY_ANGLE, 3)]:
        boxes, _ = place_boxes(street, side=200, count=1, angles=angles, seed=0)
        assert boxes.totals(street.x, street.y).tolist() == [caught]


@given(st.integers(0, 999))
def test_one_box_is_nearly_as_good_as_an_exhaustive_search(seed):
    points = scattered(seed, 120)
    dx, dy = (axis - axis[:, None] for axis in (points.x, points.y))
    # Some best box has a point on its west edge and another on its south edge.
    best = ((((dx >= 0) & (dx < 175)) * points.weight) @ ((dy >= 0) & (dy < 175)).T).max()
    boxes, _ = place_boxes(points, side=200, count=1, angles=UPRIGHT, seed=0)
    assert boxes.totals(points.x, points.y, points.weight)[0] >= 0.995 * best


def test_each_group_gets_its_quota():
    points = scattered(0)
    points = Points(
        points.x,
        points.y,
        points.weight * np.where(points.x > 0, 50, 1),
        (points.x > 0).astype(int),
    )
    for boxes, group in [
        place_boxes(points, side=200, count=3, angles=ANY_ANGLE, seed=0),
        fill_grid(points, side=200, count=3, seed=0),
    ]:
        assert np.bincount(group).tolist() == [3, 3]
        assert shapely.union_all(boxes.polygons()).area == pytest.approx(6 * 200**2)


def test_no_box_is_placed_on_nothing():
    one_place = Points(np.zeros(5), np.zeros(5), np.ones(5))
    boxes, _ = place_boxes(one_place, side=200, count=4, angles=ANY_ANGLE, seed=0)
    assert boxes.totals(one_place.x, one_place.y).tolist() == [5]


def test_ties_are_broken_by_the_seed_and_not_by_position():
    equal = Points(np.arange(20) * 1000.0, np.zeros(20), np.ones(20))
    picks = [
        place_boxes(equal, side=200, count=1, angles=UPRIGHT, seed=s)[0].x[0]
        for s in [*range(12), 0]
    ]
    assert len(set(np.round(picks, -3))) > 4
    assert picks[0] == picks[-1]
