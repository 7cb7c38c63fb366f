"""ROC curves, their area, and DeLong's test. Tied scores count as half a win.

scikit-learn is slow to import, so each function here imports it only when it is called.
"""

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
    from sklearn import metrics

    return Roc(*metrics.roc_curve(labels, scores, drop_intermediate=False))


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
    from sklearn import metrics

    return float(metrics.roc_auc_score(labels, scores)) if has_both(labels) else np.nan


@dataclass(frozen=True)
class AucDifference:
    """`p_greater` is one-sided, for "the first AUC is higher"."""

    difference: float
    standard_error: float
    p_greater: float

    @property
    def interval(self) -> tuple[float, float]:
        margin = 1.96 * self.standard_error
        return self.difference - margin, self.difference + margin


def delong(labels: Bools, first: Floats, second: Floats) -> AucDifference:
    """Compare two AUCs on the same rows (DeLong, DeLong and Clarke-Pearson 1988)."""
    if not has_both(labels):
        return AucDifference(np.nan, np.nan, np.nan)
    ours, theirs = _placements(labels, first), _placements(labels, second)
    difference = float(ours[0].mean() - theirs[0].mean())
    if min(labels.sum(), (~labels).sum()) < 2:
        return AucDifference(difference, np.nan, np.nan)
    sides = zip(ours, theirs, strict=True)
    error = float(np.sqrt(sum(np.var(a - b, ddof=1) / len(a) for a, b in sides)))
    return AucDifference(difference, error, float(ndtr(-difference / max(error, 1e-12))))
