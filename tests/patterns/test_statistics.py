from itertools import combinations, permutations

import numpy as np
import polars as pl
import pytest
import shapely
from hypothesis import given, strategies as st

from crimescape.patterns import knox
from crimescape.patterns.concentration import generalised_gini, places_holding
from crimescape.patterns.displacement import displacement_difference
from crimescape.patterns.emerging import courses
from crimescape.patterns.gi_star import find_clusters, gi_star, neighbours_within
from crimescape.patterns.segments import count_on, split_at_junctions
from crimescape.places.streets import Streets

GRID = neighbours_within(*np.indices((50, 50)).reshape(2, -1), 1.5)


def test_gi_star_matches_esda():
    x, y = np.array([(10, 10), (20, 10), (40, 10), (15, 20), (30, 20), (30, 30)]).T
    z = gi_star(np.array([2, 3, 3.2, 5, 8, 7]), neighbours_within(x, y, 15))
    assert z == pytest.approx(
        [-1.39727626, -0.28917762, 0.65064964, -0.28917762, 1.23452088, 2.02424331]
    )


def test_a_missing_or_constant_value_spoils_nothing():
    values = np.random.default_rng(0).poisson(3, 2500).astype(float)
    values[7] = np.nan
    assert np.flatnonzero(~np.isfinite(gi_star(values, GRID))).tolist() == [7]
    assert not find_clusters(np.full(2500, 2.0), np.ones(2500), GRID).hot.any()


@pytest.mark.parametrize("points", [30, 300, 10_000])
def test_uniform_points_seldom_make_a_cluster_and_a_real_one_is_found(points):
    maps = (
        np.random.default_rng(points)
        .multinomial(points, np.full(2500, 1 / 2500), 200)
        .astype(float)
    )
    assert sum(find_clusters(counts, np.ones(2500), GRID).hot.any() for counts in maps) <= 10
    maps[0, 1275:1278] += 5 + points // 500
    assert find_clusters(maps[0], np.ones(2500), GRID).hot[1276]


def test_courses():
    histories = {
        "new": "00000001",
        "consecutive": "00000111",
        "sporadic": "01000101",
        "historical": "11111110",
        None: "00100000",
    }
    hot = np.array([list(map(int, each)) for each in [*histories.values(), *["1" * 8] * 3]], bool).T
    z = np.zeros(hot.shape)
    z[:, -2], z[:, -1] = np.arange(8), -np.arange(8)
    assert courses(hot, z) == [*histories, "persistent", "intensifying", "diminishing"]


def one_band(events, metres=100, days=7, permutations=99):
    x, y, day = np.array(events).T
    return knox.knox_table(x, y, day, [metres], [days], permutations=permutations, seed=0).row(
        0, named=True
    )


def test_knox_matches_all_720_orderings():
    events = [(0, 0, 0), (50, 0, 2), (0, 60, 30), (1000, 0, 31), (1040, 0, 33), (3000, 0, 1)]
    found = one_band(events, permutations=9999)
    assert (found["pairs"], found["expected"]) == (2, pytest.approx(1.6))
    assert found["p"] == pytest.approx(0.4, abs=0.015)


def test_ties_are_close_and_pairs_are_not_incidents():
    far = [(9000, 0, 90), (0, 9000, 200)]
    assert one_band([(0, 0, 5), (50, 0, 5), *far], metres=50, days=0)["pairs"] == 1
    found = one_band([(0, 0, 1), (10, 0, 2), (0, 10, 3), (10, 10, 4), *far])
    assert (found["pairs"], found["incidents"]) == (6, 4)


@given(
    st.lists(
        st.tuples(st.integers(0, 200), st.integers(0, 3), st.integers(0, 20)),
        min_size=6,
        max_size=6,
    )
)
def test_knox_moments_equal_those_of_every_ordering(events):
    x, y, day = np.array(events).T
    close = [
        (i, j) for i, j in combinations(range(6), 2) if np.hypot(x[i] - x[j], y[i] - y[j]) <= 100
    ]
    counts = [
        sum(abs(order[i] - order[j]) <= 7 for i, j in close) for order in permutations(day.tolist())
    ]
    for shuffles in (0, 9):
        found = one_band(events, permutations=shuffles)
        assert (found["pairs"], found["expected"]) == (counts[0], pytest.approx(np.mean(counts)))
    partners = (
        knox._partners_in_space(np.column_stack([x, y]), np.array([100])),
        knox._partners_in_time(day, [7]),
    )
    assert knox.knox_variance(*partners).item() == pytest.approx(np.var(counts), abs=1e-9)


def test_p_from_moments_is_near_p_from_shuffling():
    random = np.random.default_rng(0)
    events = *random.uniform(0, 3000, (2, 800)), random.integers(0, 300, 800)
    exact, quick = (
        knox.knox_table(*events, [100, 200], [7, 14], permutations=n, seed=0) for n in (4999, 0)
    )
    assert quick["p"].to_list() == pytest.approx(exact["p"].to_list(), abs=0.025)


@pytest.mark.parametrize(
    ("counts", "gini"), [([2, 1] + [0] * 8, 0.4444), ([3] + [0] * 9, 0.6667), ([6, 3, 1, 0], 0.5)]
)
def test_generalised_gini_matches_lorenzgini(counts, gini):
    assert generalised_gini(np.array(counts)) == pytest.approx(gini, abs=1e-4)


def test_places_holding():
    assert places_holding(np.array([1, 5, 0, 4]), np.array([0.5, 0.75, 1])).tolist() == [
        0.25,
        0.5,
        0.75,
    ]


def test_displacement_difference_matches_ptools():
    plain = displacement_difference(np.array([[20, 10], [20, 20]]), np.array([1, -1]))
    assert (plain.change, plain.se, plain.z) == pytest.approx((-10, 8.3666, -1.195229), abs=1e-4)
    counts = np.array([[207, 110], [178, 157], [308, 318], [150, 140]])
    buffered = displacement_difference(counts, np.array([1, 1, -1, -1]))
    assert (buffered.change, buffered.z, *buffered.interval()) == pytest.approx(
        (-118, -2.97995, -195.61, -40.39), abs=0.005
    )
    uneven = displacement_difference(np.array([[80, 20], [100, 50]]), np.array([1, -1]), (2, 1))
    assert (uneven.change, uneven.se) == pytest.approx((-20, 115**0.5))


def test_segments_run_between_junctions():
    lines = [[(0, 0), (100, 0), (200, 0)], [(200, 0), (300, 0)], [(100, -80), (100, 0), (100, 90)]]
    facts = pl.DataFrame({"name": ["Long", "Long", "Cross"], "class": "residential"})
    segments = split_at_junctions(
        Streets(np.array([shapely.LineString(each) for each in lines]), facts)
    )
    counts = count_on(
        segments, np.array([150.0, 290, 100, 900]), np.array([5.0, -5, 70, 0]), np.ones(4)
    )
    found = zip(shapely.length(segments.lines), segments.facts["name"], counts, strict=True)
    assert sorted(found) == [(80, "Cross", 0), (90, "Cross", 1), (100, "Long", 0), (200, "Long", 2)]
