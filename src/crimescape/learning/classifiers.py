"""Classifiers behind one interface: fit on features and labels, and get a function that scores."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from crimescape.arrays import Bools, Floats
from crimescape.learning.forest import fit_forest
from crimescape.learning.importance import Scorer
from crimescape.learning.roc import has_both

Learner = Callable[[Floats, Bools, int], Scorer]
TREE_COMPLEXITY = 0.01

# Separable data has no best logistic fit, and stopping early is the usual answer.
warnings.filterwarnings(
    "ignore", category=ConvergenceWarning, module="sklearn.linear_model._logistic"
)


def _scaled(model: Any, features: Floats, labels: Bools) -> Any:
    return make_pipeline(StandardScaler(), model).fit(features, labels)


def _probability(model: Any) -> Scorer:
    return lambda rows: model.predict_proba(rows)[:, 1]


def fit_logistic(features: Floats, labels: Bools, seed: int) -> Scorer:
    """Maximum likelihood, with no penalty."""
    return _probability(_scaled(LogisticRegression(C=np.inf, max_iter=200), features, labels))


def fit_svm(features: Floats, labels: Bools, seed: int, *, positive_weight: float = 3) -> Scorer:
    """Radial, on scaled inputs, with C = 1 and gamma = 1 / features."""
    model = _scaled(
        SVC(gamma="auto", class_weight={True: positive_weight, False: 1}), features, labels
    )
    return lambda rows: expit(model.decision_function(rows))


def fit_tree(features: Floats, labels: Bools, seed: int) -> Scorer:
    """As R's rpart grows and prunes one, with equal priors."""
    grower = DecisionTreeClassifier(
        min_samples_split=20, min_samples_leaf=7, class_weight="balanced", random_state=seed
    )
    tree = grower.fit(features, labels).tree_
    share = tree.value[:, 0, 1].copy()
    children = np.column_stack([tree.children_left, tree.children_right])
    # scikit-learn prunes by impurity; rpart prunes by errors, relative to the root's.
    errors = np.minimum(share, 1 - share) * tree.weighted_n_node_samples
    cost = errors + TREE_COMPLEXITY * errors[0]
    branches = np.flatnonzero(children[:, 0] >= 0)
    pruned = np.zeros(len(share), bool)
    for node in branches[::-1]:
        pruned[node] = cost[node] <= cost[children[node]].sum()
        cost[node] = min(cost[node], cost[children[node]].sum())
    for node in branches:
        if pruned[node]:
            share[children[node]], pruned[children[node]] = share[node], True
    return lambda rows: share[grower.apply(rows)]


def fit_naive_bayes(features: Floats, labels: Bools, seed: int) -> Scorer:
    return _probability(_scaled(GaussianNB(), features, labels))


def fit_neighbours(features: Floats, labels: Bools, seed: int) -> Scorer:
    return _probability(_scaled(KNeighborsClassifier(min(5, len(labels))), features, labels))


def fit_linear(features: Floats, labels: Bools, seed: int) -> Scorer:
    """Least squares on the labels, cut to the range of a probability."""
    model = _scaled(LinearRegression(), features, labels)
    return lambda rows: model.predict(rows).clip(0, 1)


LEARNERS: dict[str, Learner] = {
    "logistic": fit_logistic,
    "svm": fit_svm,
    "tree": fit_tree,
    "forest": fit_forest,
    "naive-bayes": fit_naive_bayes,
    "neighbours": fit_neighbours,
    "linear": fit_linear,
}


def fit(learner: Learner, features: Floats, labels: Bools, seed: int) -> Scorer:
    """With one class, or no feature that varies, all rows score alike."""
    if has_both(labels) and np.ptp(features, axis=0).any():
        return learner(features, labels, seed)
    return lambda rows: np.full(len(rows), labels.mean() if len(labels) else 0.5)


def on_top_features(learner: Learner, count: int, ranking: Floats | None = None) -> Learner:
    """`learner` on the features that a forest ranks highest on the training rows.

    Pass those rows' `ranking` to save fitting that forest again.
    """

    def learn(features: Floats, labels: Bools, seed: int) -> Scorer:
        importance = ranking
        if importance is None:
            importance = fit_forest(features, labels, seed).mean_decrease_accuracy(
                features, labels, seed
            )
        top = np.argsort(-importance, kind="stable")[:count]
        score = fit(learner, features[:, top], labels, seed)
        return lambda rows: score(rows[:, top])

    return learn


def on_components(learner: Learner, count: int) -> Learner:
    """`learner` on the first principal components of the scaled training rows."""

    def learn(features: Floats, labels: Bools, seed: int) -> Scorer:
        reduce = make_pipeline(
            StandardScaler(), PCA(min(count, *features.shape), svd_solver="full")
        ).fit(features)
        score = fit(learner, reduce.transform(features), labels, seed)
        return lambda rows: score(reduce.transform(rows))

    return learn
