import numpy as np
import pytest
import shapely
from hypothesis import given, strategies as st
from scipy.stats import gaussian_kde, multivariate_normal

from crimescape import InputError
from crimescape.geo.contours import contours
from crimescape.geo.density import choose_bandwidth, kernel_density


@given(st.integers(0, 999), st.integers(1, 60), st.floats(20, 500))
def test_matches_the_exact_sum_of_gaussians_within_one_percent(seed, count, bandwidth):
    random = np.random.default_rng(seed)
    points, weight = random.uniform(0, 2000, (count, 2)) + 5e5, random.uniform(0.1, 3, count)
    surface = kernel_density(*points.T, bandwidth=bandwidth, weight=weight)
    centres = np.dstack(np.meshgrid(*surface.grid.centres(), indexing="ij"))[::2, ::2]
    exact = sum(
        w * multivariate_normal(p, bandwidth**2).pdf(centres)
        for p, w in zip(points, weight, strict=True)
    )
    assert np.abs(surface.values[::2, ::2] - exact).max() < 0.01 * exact.max()
    assert surface.values.sum() * surface.grid.cell**2 == pytest.approx(weight.sum(), rel=1e-3)


def test_scott_rule_matches_scipy():
    points = np.random.default_rng(0).normal(0, 800, (2, 3000))
    expected = np.sqrt(np.trace(gaussian_kde(points, "scott").covariance) / 2)
    assert choose_bandwidth("scott", *points) == pytest.approx(expected, rel=1e-3)


def test_likelihood_finds_the_clusters_and_is_not_fooled_by_repeat_addresses():
    random = np.random.default_rng(0)
    points = random.uniform(0, 10_000, (30, 2)).repeat(40, axis=0) + random.normal(
        0, 100, (1200, 2)
    )
    once, repeated = (choose_bandwidth("likelihood", *points.repeat(n, axis=0).T) for n in (1, 10))
    assert 40 < once < 130
    assert 40 < repeated < 130


@pytest.mark.parametrize("rule", ["scott", "silverman", "likelihood"])
def test_identical_points_never_give_a_zero_cell(rule):
    x = y = np.full(20, 500.0)
    assert kernel_density(x, y, bandwidth=choose_bandwidth(rule, x, y)).grid.cell > 1


@pytest.mark.parametrize("choice", [0, -5, "wide", float("nan"), 1e9])
def test_bad_bandwidths_are_refused(choice):
    with pytest.raises(InputError, match="--bandwidth"):
        choose_bandwidth(choice, np.zeros(3), np.zeros(3))


def test_contours_of_one_gaussian_are_the_known_circles():
    for contour in contours(kernel_density(np.zeros(1), np.zeros(1), bandwidth=100, cell=5)):
        assert contour.shape.area == pytest.approx(
            -2 * np.pi * 100**2 * np.log(1 - contour.share), rel=0.03
        )
        assert contour.shape.contains(shapely.Point(0, 0))
