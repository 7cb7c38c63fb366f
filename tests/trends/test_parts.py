from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.stats import poisson

from crimescape.features.seasons import calendar_digest, easter_sunday
from crimescape.learning.fading import faded_means
from crimescape.learning.shrinkage import shrunk_weights
from crimescape.trends.covariates import by_period, with_usual_values
from crimescape.trends.intervals import intervals
from crimescape.trends.panel import period_edges
from crimescape.trends.plain import exponential_average, simple_average, weighted_average

series = st.lists(st.one_of(st.just(np.nan), st.integers(0, 999)), min_size=1, max_size=70)


@given(series, st.floats(0.5, 60))
def test_faded_means_agree_with_pandas(values, half_life):
    expected = pd.Series(values, dtype=float).ewm(halflife=half_life).mean()
    found = faded_means(np.array(values, float), half_life)
    assert np.isnan(found[0])
    np.testing.assert_allclose(found[1:], expected, atol=1e-9)


@given(series, st.integers(1, 12))
def test_moving_averages_agree_with_pandas(values, window):
    column = pd.Series(values, dtype=float)
    expected = {
        simple_average: column.rolling(window, min_periods=1).mean().ffill(),
        exponential_average: column.ewm(span=window).mean(),
    }
    for average, means in expected.items():
        found = average(column.to_numpy()[:, None], window)[1:, 0]
        np.testing.assert_allclose(found, means, atol=1e-9)


def test_the_weighted_average_gives_the_latest_count_most():
    found = weighted_average(np.array([[100.0], [10], [20], [40]]), 3)
    assert found[-1, 0] == pytest.approx((10 + 2 * 20 + 3 * 40) / 6)


def test_each_year_gets_its_easter():
    found = easter_sunday(np.array([2024, 2019, 2024, 2038])).astype(str).tolist()
    assert found == ["2024-03-31", "2019-04-21", "2024-03-31", "2038-04-25"]


def test_the_digest_marks_the_weeks_of_christmas_and_new_year():
    digest = calendar_digest(period_edges("week", date(2024, 12, 16), 4))
    assert digest[:, -3:].tolist() == [[0, 0, 0], [0, 0, 1], [1, 1, 0], [0, 0, 0]]


def test_shrinkage_keeps_real_effects_drops_idle_ones_and_resists_an_outlier():
    random = np.random.default_rng(0)
    columns = random.normal(size=(150, 62))
    target = columns[:, :2] @ [0.5, -0.3] + random.normal(0, 0.1, 150)
    target[7] += 5
    groups = np.array([0, 0] + [1] * 60)
    weights = shrunk_weights(columns, target, groups, np.array([0.3, 0.01]), 1e-6)
    plain = np.linalg.lstsq(columns, target)[0]
    assert weights[:2] == pytest.approx([0.5, -0.3], abs=0.03)
    assert np.abs(weights[2:]).mean() < np.abs(plain[2:]).mean() / 4


@pytest.mark.parametrize("mean", [30, 3000])
def test_intervals_match_the_poisson_quantiles(mean):
    actual = np.random.default_rng(1).poisson(mean, (400, 1, 30)).astype(float)
    low, high = intervals(np.full(actual.shape, float(mean)), actual, 52)
    expected = poisson.ppf([0.1, 0.9], mean)
    assert [low[-1].mean(), high[-1].mean()] == pytest.approx(expected, abs=0.15 * mean**0.5)


def test_covariates_are_averaged_and_events_counted():
    edges = period_edges("week", date(2024, 1, 1), 3)
    days = np.array(["2024-01-01", "2024-01-07", "2024-01-15", "2024-01-22"], "M8[D]")
    found = by_period(days, {"heat": np.array([2.0, 4, 9, 50]), "holiday": np.ones(4)}, edges)
    np.testing.assert_array_equal(found["heat"], [3, np.nan, 9])
    assert found["holiday"].tolist() == [2, 0, 1]


def test_a_missing_covariate_takes_its_months_earlier_mean():
    values = np.tile(np.arange(12.0), 3) + np.repeat([0, 10, 20], 12)
    values[30] = np.nan
    assert with_usual_values(values, period_edges("month", date(2020, 1, 1), 36))[30] == 11
