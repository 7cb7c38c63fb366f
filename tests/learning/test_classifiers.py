import numpy as np
import pytest

from crimescape.learning.classifiers import LEARNERS, fit, fit_tree, on_components, on_top_features
from crimescape.learning.forest import fit_forest
from crimescape.learning.importance import permutation_importance
from crimescape.learning.roc import auc


def sample(seed, rows=300):
    """Only the first of six columns matters."""
    random = np.random.default_rng(seed)
    features = random.poisson(2, (rows, 6)).astype(float)
    return features, features[:, 0] + random.normal(0, 0.7, rows) > 3


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_learns_repeatably_and_scores_from_0_to_1(name):
    features, labels = sample(1)
    first, second = (fit(LEARNERS[name], *sample(0), 0)(features) for _ in range(2))
    assert auc(labels, first) > 0.85
    assert np.array_equal(first, second)
    assert 0 <= first.min() <= first.max() <= 1


@pytest.mark.parametrize("name", LEARNERS)
def test_one_class_gives_one_score(name):
    features, labels = sample(0)
    assert fit(LEARNERS[name], features, labels & False, 0)(features[:2]).tolist() == [0, 0]


def test_the_tree_matches_r_rpart():
    # rpart(h ~ x + z, parms = list(prior = c(.5, .5))) on these same numbers
    i = np.arange(200)
    features = np.column_stack([i * 37 % 101, i * 53 % 47]).astype(float)
    labels = features @ [1, 2] + i * 29 % 61 > 160
    assert auc(labels, fit_tree(features, labels, 0)(features)) == pytest.approx(0.9796725)


def test_each_tree_draws_as_many_of_one_class_as_of_the_other():
    features, labels = sample(0)
    roots = {
        (tree.weighted_n_node_samples[0], tree.value[0, 0, 0])
        for tree in fit_forest(features, labels, 0, trees=20).trees
    }
    assert roots == {(2 * labels.sum(), 0.5)}


def test_both_importances_find_the_column_that_matters():
    features, labels = sample(0)
    forest = fit_forest(features, labels, 0, trees=100)
    held_out, truth = sample(1)
    for importance in (
        forest.mean_decrease_accuracy(features, labels, 0),
        permutation_importance(forest, held_out, truth * 1.0, seed=0),
    ):
        assert importance[0] > 0.1 > 0.02 > np.abs(importance[1:]).max()


def test_importance_has_its_known_value_for_a_known_function():
    features = np.random.default_rng(0).normal(size=(5000, 2))
    found = permutation_importance(
        lambda rows: 3 * rows[:, 0], features, 3 * features[:, 0], seed=0
    )
    assert found == pytest.approx([18, 0], rel=0.06)


def test_selection_and_components_come_from_the_training_rows_alone():
    features, labels = sample(1)
    top = fit(on_top_features(LEARNERS["logistic"], 1), *sample(0), 0)
    assert np.array_equal(top(features), top(features * [1, 0, 0, 0, 0, 0]))
    reduced = fit(on_components(LEARNERS["logistic"], 25), *sample(0), 0)
    assert reduced(features)[:5] == pytest.approx(reduced(features[:5]))
    assert auc(labels, reduced(features)) > 0.9
