"""The `auto` model: a place's shares at several distances, and the mean of three learners."""

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree
from scipy.special import expit
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from crimescape.arrays import Bools, Floats
from crimescape.learning.importance import Scorer
from crimescape.streetview.regions import Region

SCALES = (0.5, 1, 2.5, 5, 10)  # times the radius: from the street (100 m) to the district (2 km)
SPREAD_SCALES = (1, 2.5)  # those at which the spread of the shares is a feature too
FARTHEST = 4.0  # standard deviations; a rare class can otherwise outweigh all the rest
# There are about as many features as places, so each learner is held back from fitting noise.
LOGISTIC_C = 0.03  # the inverse of the penalty
KERNEL_GAMMA = 0.7  # over the number of features; smoother than scikit-learn's 1
TREES, FEATURES_PER_SPLIT, SMALLEST_LEAF = 100, 0.2, 2
MOST_FOR_KERNEL = 3000  # rows; the SVM's cost grows with their square
_CELLS_IN_A_RADIUS = 8
_PLACES_AT_ONCE = 2000


def _sums_within(points: Floats, spots: Floats, values: Floats, radius: float) -> Floats:
    """For each point, the sum of the values of the spots within the radius."""
    tree, sums = cKDTree(spots, balanced_tree=False), []
    for start in range(0, len(points), _PLACES_AT_ONCE):
        some = points[start : start + _PLACES_AT_ONCE]
        pairs = cKDTree(some).sparse_distance_matrix(tree, radius, output_type="ndarray")
        near = (np.ones(len(pairs)), (pairs["i"], pairs["j"]))
        sums.append(sparse.csr_array(near, shape=(len(some), len(spots))) @ values)
    return np.vstack(sums)


def _pooled(spots: Floats, values: Floats, cell: float) -> tuple[Floats, Floats]:
    """The middle of the spots in each square, and their sum. Far fewer rows, at a wide radius."""
    column, row = (spots // cell).astype(np.int64).T
    _, square = np.unique(column << 32 | row % 2**32, return_inverse=True)
    member = sparse.csr_array((np.ones(len(spots)), (square, np.arange(len(spots)))))
    return member @ spots / np.bincount(square)[:, None], member @ values


def covers_beyond_places(region: Region) -> bool:
    """Whether there is imagery away from the places too.

    If it was fetched only around them, its amount further out would show how the labelled places
    cluster, and nothing about the streets.
    """
    metres, _ = cKDTree(region.points).query(
        region.image_points[:: len(region.image_points) // 20_000 + 1]
    )
    return bool(np.mean(metres > 1.25 * region.radius) > 0.1)


def context_features(region: Region, classes: list[str], *, wide_counts: bool) -> Floats:
    """A row for each place that has imagery. Square roots even out rare and common classes."""
    shares, points = region.shares(classes), region.points[region.covered]
    values = np.column_stack([np.ones(len(shares)), shares, np.sqrt(shares)])
    own = _sums_within(points, region.image_points, values, region.radius * (1 + 1e-9))
    density = np.column_stack([np.ones(len(points)), np.log(own[:, 0])])
    columns = []
    for scale in SCALES:
        radius = scale * region.radius
        spots, each = region.image_points, values
        if scale > 1:
            spots, each = _pooled(spots, each, radius / _CELLS_IN_A_RADIUS)
        sums = own if scale == 1 else _sums_within(points, spots, each, radius)
        # One image's worth of the place's own mean stands in where a ring has few or none.
        plain, roots = np.hsplit((sums + own / own[:, :1])[:, 1:] / (sums[:, :1] + 1), 2)
        columns.append(roots)
        if scale in SPREAD_SCALES:
            columns.append(np.sqrt((plain - roots**2).clip(min=0)).round(6))
        if scale <= 1 or wide_counts:
            columns.append(np.log1p(sums[:, :1]))
        else:
            around = _sums_within(points, *_pooled(points, density, region.radius), radius)
            columns.append(around[:, 1:] / around[:, :1])
    return np.hstack(columns)


def fit_auto(features: Floats, labels: Bools, seed: int) -> Scorer:
    """Both labels weigh the same, so that scores from folds with different mixes compare."""
    scaler = StandardScaler().fit(features)

    def scaled(rows: Floats) -> Floats:
        return np.asarray(scaler.transform(rows).clip(-FARTHEST, FARTHEST))

    inputs, weight = scaled(features), compute_sample_weight("balanced", labels)
    logistic = LogisticRegression(C=LOGISTIC_C, max_iter=300).fit(inputs, labels, weight)
    trees = ExtraTreesRegressor(
        TREES, max_features=FEATURES_PER_SPLIT, min_samples_leaf=SMALLEST_LEAF, random_state=seed
    )
    trees.fit(inputs, labels, weight)
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    some = np.concatenate(
        [shuffled[labels[shuffled] == side][: MOST_FOR_KERNEL // 2] for side in (0, 1)]
    )
    svm = SVC(gamma=KERNEL_GAMMA / inputs.shape[1], class_weight="balanced")
    svm.fit(inputs[some], labels[some])

    def score(rows: Floats) -> Floats:
        rows = scaled(rows)
        smooth = logistic.predict_proba(rows)[:, 1] + expit(2 * svm.decision_function(rows))
        return np.asarray((smooth + trees.predict(rows)) / 3)

    return score
