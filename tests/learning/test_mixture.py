import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import minimize

from crimescape.learning.bootstrap import bootstrap_interval
from crimescape.learning.mixture import fit_mixture


@given(st.integers(0, 999))
def test_weights_match_a_general_optimiser(seed):
    random = np.random.default_rng(seed)
    signals = random.exponential(1, (2000, 3)) ** 2
    counts = random.poisson(signals @ [0.6, 0.0, 0.3]).astype(float)
    best = minimize(
        lambda w: np.sum(signals @ w - counts * np.log(signals @ w)),
        [0.5] * 3,
        bounds=[(1e-9, None)] * 3,
    )
    found = fit_mixture(signals[counts > 0], counts[counts > 0], signals.sum(0), np.zeros(3))
    assert found == pytest.approx(best.x, abs=0.005)


def test_with_no_data_the_prior_decides():
    assert fit_mixture(
        np.empty((0, 2)), np.empty(0), np.zeros(2), np.array([3.0, 1.0])
    ).tolist() == [0.75, 0.25]


def test_intervals_cover_the_truth_about_95_times_in_100():
    random = np.random.default_rng(0)
    intervals = [
        bootstrap_interval(
            random.poisson([30, 20], (13, 2)), lambda sums: sums[0] / sums[1], seed=0
        )
        for _ in range(400)
    ]
    assert 0.92 <= np.mean([low <= 1.5 <= high for low, high in intervals]) <= 0.98
