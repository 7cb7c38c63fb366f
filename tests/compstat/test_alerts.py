from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from scipy import optimize, stats

from crimescape.compstat.alerts import DISPERSIONS, chance_of_at_most
from crimescape.compstat.lateness import Lateness
from crimescape.compstat.series import Series
from crimescape.compstat.suppression import hidden_cells
from crimescape.compstat.table import CompStat
from crimescape.workspace.coverage import day_number

MONDAY = date(2025, 6, 2)


def last_week(counts):
    """The 7-day rows for areas by categories by weeks."""
    place, kind, week = np.indices(counts.shape).reshape(3, -1)
    day = (day_number(MONDAY) - 7 * (counts.shape[2] - week)).astype(np.int32)
    rows = pl.DataFrame(
        {"day": day, "known": day, "place": place, "kind": kind, "count": counts.ravel()}
    )
    areas, kinds = ([str(n) for n in range(size)] for size in counts.shape[:2])
    on_time = Lateness("report times", np.array([day_number(MONDAY)]), np.ones((len(kinds) + 1, 1)))
    compstat = CompStat(
        Series.of(rows, areas, kinds, {}),
        on_time,
        lambda days: days >= day[0],
        MONDAY,
    )
    return compstat.table(compstat.windows[:1])


@pytest.mark.parametrize("spread", [0, 0.1])
def test_steady_series_seldom_raise_any_alert(spread):
    random, shape = np.random.default_rng(1), (6, 5, 80)
    rates = (
        30 * (random.gamma(1 / spread, spread, shape) if spread else np.ones(shape))
        for _ in range(100)
    )
    alarms = sum(last_week(random.poisson(rate))["flag"].count() > 0 for rate in rates)
    assert alarms <= stats.binom.ppf(0.95, 100, 0.05)


def test_a_doubling_among_100_series_is_usually_caught():
    random, rates = np.random.default_rng(2), np.full((10, 10, 104), 30)
    rates[0, 0, -1] = 60
    caught = sum(last_week(random.poisson(rates))["flag"][0] == "up" for _ in range(60))
    assert caught >= stats.binom.ppf(0.05, 60, 0.8)


def test_the_season_is_expected():
    rates = 400 * np.exp(
        0.4 * np.sin(2 * np.pi * (np.arange(160) - 159) / 52.18)
    )  # rising fastest now
    table = last_week(np.random.default_rng(3).poisson(rates, (3, 2, 160)))
    assert table.filter(area="all", category="all")["expected"].item() == pytest.approx(
        2400, rel=0.03
    )
    assert not table["flag"].count()


def test_constant_and_empty_series_give_no_flag_and_a_first_cluster_does():
    counts = np.zeros((3, 1, 60), int)
    counts[0], counts[2, 0, -1] = 5, 9
    table = last_week(counts).filter(category="0")
    assert table["flag"].to_list()[:3] == [None, None, "up"]
    assert table["expected"].to_list()[:2] == pytest.approx([5, 0], abs=0.15)


@given(st.integers(0, 200), st.floats(0.01, 150), st.integers(0, len(DISPERSIONS) - 1))
def test_tails_match_scipy(count, mean, which):
    ratio, belief = DISPERSIONS[which], np.eye(len(DISPERSIONS))[[which]]
    ours = chance_of_at_most(np.array([count]), np.array([mean]), np.ones(1), belief)
    assert ours[0] == pytest.approx(stats.nbinom.cdf(count, mean / (ratio - 1), 1 / ratio))


@given(
    arrays(
        int,
        st.tuples(st.integers(1, 5), st.integers(1, 5)),
        elements=st.sampled_from([0, 1, 2, 4, 5, 6, 30, 80]),
    )
)
def test_no_small_count_can_be_worked_out_from_what_is_shown(cells):
    height, width = cells.shape
    # Each row of `sums` gives one cell of the table with totals from the inner cells.
    sums = np.kron(
        np.vstack([np.eye(height), np.ones(height)]), np.vstack([np.eye(width), np.ones(width)])
    )
    table = (sums @ cells.ravel()).astype(int)
    hidden = hidden_cells(table.reshape(height + 1, width + 1)).ravel()
    assert hidden[table < 5].all()
    # The reader even knows which were hidden for being small.
    low = np.where(hidden, np.where(table < 5, 0, 5), table)
    high = np.where(hidden, np.where(table < 5, 4, 10_000), table)
    known = optimize.LinearConstraint(sums, low, high)
    for cell in np.flatnonzero((table > 0) & (table < 5)):
        least, most = (
            sign * optimize.milp(sign * sums[cell], constraints=known).fun for sign in (1, -1)
        )
        assert most - least > 0.99 or hidden.all()
