import numpy as np
from hypothesis import given, strategies as st
from scipy.spatial.distance import cdist

from crimescape.learning.splits import block_folds, fold_numbers, random_folds, time_split


@given(st.integers(0, 999), st.sampled_from([0, 400]))
def test_blocks_stay_whole_and_buffers_stay_empty(seed, buffer):
    points = np.random.default_rng(seed).uniform(-4000, 4000, (300, 2))
    folds = block_folds(*points.T, block=1500, buffer=buffer, seed=seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(300))
    assert len(folds) == 10
    for fold in folds:
        assert cdist(points[fold.test] // 1500, points[fold.train] // 1500).min() > 0
        assert cdist(points[fold.test], points[fold.train]).min() >= buffer


def test_repeats_deal_even_folds_afresh():
    first, second = (fold_numbers(random_folds(95, seed=0, repeat=n), 95) for n in (0, 1))
    assert set(np.bincount(first)[1:]) == {9, 10}
    assert (first != second).mean() > 0.7


@given(st.lists(st.integers(0, 20), min_size=10))
def test_a_time_split_shares_no_moment(times):
    times = np.array(times)
    fold = time_split(times, train_share=0.7)
    assert times[fold.train].max(initial=-1) < times[fold.test].min()
