import numpy as np
import pytest
from hypothesis import given, strategies as st

from crimescape.learning.roc import auc, delong, roc_curve

LABELS = np.arange(12) < 5
FIRST = np.array([9, 8, 7, 4, 4, 6, 4, 3, 2, 2, 1, 1.0])
SECOND = np.array([5, 9, 2, 6, 3, 7, 4, 3, 3, 8, 1, 2.0])


def test_delong_matches_r_proc():
    # roc.test(roc(y, a), roc(y, b), alternative = "greater")
    compared = delong(LABELS, FIRST, SECOND)
    assert (compared.p_greater, compared.difference) == pytest.approx((0.03805073069, 0.3))


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), min_size=2, max_size=50))
def test_curves_and_areas_match_a_count_of_pairs(pairs):
    labels, scores = (np.array(each) for each in zip((True, 3), (False, 3), *pairs, strict=True))
    wins = (np.sign(scores[labels, None] - scores[~labels]) + 1).mean() / 2
    curve = roc_curve(labels, scores)
    assert auc(labels, scores) == pytest.approx(wins)
    assert np.trapezoid(curve.true_positive, curve.false_positive) == pytest.approx(wins)


def test_the_best_point_under_a_cap_has_no_needless_false_alarms():
    roc = roc_curve(LABELS, FIRST)
    assert roc.best_under(0.2) == (0, 0.6, 7)
    assert roc.best_under(0.3) == pytest.approx((2 / 7, 1, 4))


def test_one_class_has_no_area_and_equal_scores_no_winner():
    assert np.isnan(auc(np.zeros(12, bool), FIRST))
    assert delong(LABELS, FIRST, FIRST).p_greater == 0.5
