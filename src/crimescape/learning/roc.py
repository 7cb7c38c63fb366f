"""ROC curves, their area, and DeLong's test. Tied scores count as half a win."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from crimescape.arrays import Bools, Floats


@dataclass(frozen=True)
class Roc:
    """Calling `score >= threshold` positive gives these rates."""

    false_positive: Floats
    true_positive: Floats
    threshold: Floats

    def best_under(self, false_positive_cap: float) -> tuple[float, float, float]:
        """The (false-positive rate, true-positive rate, threshold) that finds most within a cap."""
        allowed = self.true_positive[self.false_positive <= false_positive_cap]
        best = allowed.argmax()
        return float(self.false_positive[best]), float(allowed[best]), float(self.threshold[best])


def has_both(labels: Bools) -> bool:
    return bool(labels.any() and not labels.all())


def roc_curve(labels: Bools, scores: Floats) -> Roc:
    negated, level = np.unique(-scores, return_inverse=True)
    false, true = (
        np.append(0, np.bincount(level[side], minlength=len(negated)).cumsum() / side.sum())
        for side in (~labels, labels)
    )
    return Roc(false, true, np.append(np.inf, -negated))


def _placements(labels: Bools, scores: Floats) -> tuple[Floats, Floats]:
    """For each positive, the share of negatives that it beats; and the reverse."""

    def below(values: Floats, others: Floats) -> Floats:
        others = np.sort(others)
        return (others.searchsorted(values) + others.searchsorted(values, "right")) / (
            2 * len(others)
        )

    return below(scores[labels], scores[~labels]), 1 - below(scores[~labels], scores[labels])


def auc(labels: Bools, scores: Floats) -> float:
    """NaN when there is only one class."""
    return float(_placements(labels, scores)[0].mean()) if has_both(labels) else np.nan


@dataclass(frozen=True)
class Comparison:
    """`p_greater` is one-sided, for "the first AUC is higher"."""

    difference: float
    standard_error: float
    p_greater: float

    @property
    def interval(self) -> tuple[float, float]:
        return (
            self.difference - 1.96 * self.standard_error,
            self.difference + 1.96 * self.standard_error,
        )


def delong(labels: Bools, first: Floats, second: Floats) -> Comparison:
    """Compare two AUCs on the same rows (DeLong, DeLong and Clarke-Pearson 1988)."""
    difference = auc(labels, first) - auc(labels, second)
    if min(labels.sum(), (~labels).sum()) < 2:
        return Comparison(difference, np.nan, np.nan)
    sides = zip(_placements(labels, first), _placements(labels, second), strict=True)
    error = float(np.sqrt(sum(np.var(a - b, ddof=1) / len(a) for a, b in sides)))
    return Comparison(difference, error, float(ndtr(-difference / max(error, 1e-12))))
