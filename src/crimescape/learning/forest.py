"""A balanced random forest (Chen, Liaw and Breiman 2004), with out-of-bag importance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from scipy.special import comb
from sklearn.tree import DecisionTreeRegressor

from crimescape.arrays import Bools, Floats, Ints
from crimescape.learning.importance import shuffled_rows

TREES = 500
_SHUFFLES = 5  # the trees take turns with these, which is far quicker than one each


@dataclass(frozen=True)
class Forest:
    """`in_bag` is trees by training rows."""

    trees: list[Any]
    votes: list[Floats]  # each tree's vote at each of its nodes
    in_bag: Bools

    def __call__(self, features: Floats) -> Floats:
        """The share of trees that vote for the positive class."""
        rows = np.ascontiguousarray(features, np.float32)
        total = np.zeros(len(rows))
        for tree, vote in zip(self.trees, self.votes, strict=True):
            total += vote[tree.apply(rows)]
        return total / len(self.trees)

    def mean_decrease_accuracy(self, features: Floats, labels: Bools, seed: int) -> Floats:
        """Breiman's importance, from the rows that each tree was not grown on."""
        rows, random = np.ascontiguousarray(features, np.float32), np.random.default_rng(seed)
        count = rows.shape[1]
        weight = ~self.in_bag / (~self.in_bag).sum(axis=1, keepdims=True).clip(min=1)
        weight = (weight * np.where(labels, 1, -1)).astype(np.float32)
        loss = np.zeros(count)
        for turn in range(_SHUFFLES):
            copies, row, column = shuffled_rows(rows, [[c] for c in range(count)], random)
            change = np.zeros(len(row))
            for number in range(turn, len(self.trees), _SHUFFLES):
                tree, vote = self.trees[number], self.votes[number]
                used = np.bincount(tree.feature.clip(min=-1) + 1, minlength=count + 1)[1:] > 0
                matter = np.flatnonzero(used[column] & ~self.in_bag[number][row])
                before, origin = vote[tree.apply(rows)], row[matter]
                after = vote[tree.apply(copies.take(matter, axis=0))]
                change[matter] += (before[origin] - after) * weight[number][origin]
            loss += np.bincount(column, change, count)
        return loss / len(self.trees)


def fit_forest(features: Floats, labels: Bools, seed: int, *, trees: int = TREES) -> Forest:
    """Each tree is grown in full on a bootstrap with as many of one class as of the other."""
    random, splitting = np.random.default_rng(seed), np.random.RandomState(seed)
    classes = [np.flatnonzero(labels), np.flatnonzero(~labels)]
    size = min(map(len, classes))
    drawn = np.hstack([random.choice(rows, (trees, size)) for rows in classes])
    in_bag = np.zeros((trees, len(labels)), bool)
    np.put_along_axis(in_bag, drawn, True, axis=1)
    # Equal rows, such as empty places, become one weighted row: the same trees, sooner.
    distinct, same = np.unique(
        np.column_stack([features, labels]).astype(np.float32), axis=0, return_inverse=True
    )
    inputs, target = np.asfortranarray(distinct[:, :-1]), distinct[:, -1:].astype(float)
    # On labels of 0 and 1, squared error splits exactly as Gini does, with less set-up.
    grower = DecisionTreeRegressor(max_features="sqrt", random_state=splitting)
    grown = []
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        for sample in drawn:
            weight = np.bincount(same[sample], minlength=len(distinct)).astype(float)
            grown.append(grower.fit(inputs, target, weight, check_input=False).tree_)
    return Forest(grown, _votes(grown, inputs, same[drawn], random), in_bag)


def _votes(
    trees: list[Any], inputs: Floats, drawn: Ints, random: np.random.Generator
) -> list[Floats]:
    """Each node's vote, with branches ended where Breiman's program and R's would end them.

    They give up at a node when none of the features that they drew varies there, and scikit-learn
    draws on. With sparse counts that grows deeper trees, which rank empty places worse.
    """
    rows, features = np.ascontiguousarray(inputs), inputs.shape[1]
    starts = np.cumsum([0, *(tree.node_count for tree in trees)])
    children = np.vstack(
        [
            np.column_stack([t.children_left, t.children_right]) + s
            for t, s in zip(trees, starts, strict=False)
        ]
    )
    is_branch = children[:, 0] != children[:, 1]
    levels = [starts[:-1][is_branch[starts[:-1]]]]
    while len(levels[-1]):
        below = children[levels[-1]].ravel()
        levels.append(below[is_branch[below]])
    # One bit a feature: whether it is non-zero in any of the node's rows.
    bits = np.packbits(np.pad(rows != 0, ((0, 0), (0, -features % 64))), axis=1).view(np.uint64)
    present = np.zeros((starts[-1], bits.shape[1]), np.uint64)
    leaves = np.array(
        [t.apply(rows)[own] + s for t, own, s in zip(trees, drawn, starts, strict=False)]
    )
    for word in range(bits.shape[1]):
        np.bitwise_or.at(present[:, word], leaves.ravel(), bits[drawn.ravel(), word])
    for nodes in levels[::-1]:
        present[nodes] = present[children[nodes, 0]] | present[children[nodes, 1]]
    tried = int(np.sqrt(features))
    all_flat = comb(np.arange(features, -1, -1), tried) / comb(features, tried)
    ended = random.random(starts[-1]) < all_flat[np.bitwise_count(present).sum(axis=1)]
    vote = (np.sign(np.concatenate([tree.value[:, 0, 0] for tree in trees]) - 0.5) + 1) / 2
    for nodes in levels:
        stopped = nodes[ended[nodes]]
        vote[children[stopped]], ended[children[stopped]] = vote[stopped, None], True
    return np.split(vote, starts[1:-1])
