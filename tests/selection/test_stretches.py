import numpy as np
from hypothesis import given, strategies as st

from crimescape.workspace.coverage.stretches import lacking_part, shortfalls

SEEDS = st.integers(0, 999)


@given(SEEDS, st.sampled_from([0.1, 1, 30]))
def test_chance_makes_no_shortfall(seed, rate):
    counts = np.random.default_rng(seed).poisson(rate, 1500).astype(float)
    assert not shortfalls(counts, np.full(1500, rate), 0.1).any()


@given(SEEDS, st.integers(0, 400), st.integers(20, 200), st.sampled_from([0.3, 0.95]))
def test_a_stretch_without_its_part_is_found_to_the_day(seed, start, length, share):
    random = np.random.default_rng(seed)
    whole, lost = random.poisson(40, 600), np.zeros(600, bool)
    lost[start : start + length] = True
    part = random.binomial(whole, share * ~lost)
    assert (lacking_part(part.astype(float), whole.astype(float), 0.5) != lost).sum() <= 2
