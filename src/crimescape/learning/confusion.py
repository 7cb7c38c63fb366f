"""Accuracy, precision, recall and their kin, for rows that each stand for several."""

import numpy as np
from sklearn.metrics import (
    average_precision_score,
    confusion_matrix,
    confusion_matrix_at_thresholds,
)

from crimescape.arrays import Bools, Floats


def _ranked(labels: Bools, scores: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """For each distinct score from the highest: it, and the weights flagged and found by then."""
    _, false, _, found, thresholds = confusion_matrix_at_thresholds(
        labels, scores, sample_weight=weight
    )
    return thresholds, false + found, found


def best_f1_threshold(labels: Bools, scores: Floats, weight: Floats) -> float:
    thresholds, flagged, found = _ranked(labels, scores, weight)
    return float(thresholds[np.argmax(found / (flagged + found[-1]))])


def classification_scores(
    labels: Bools, scores: Floats, weight: Floats, *, threshold: float, top_share: float
) -> dict[str, float]:
    """`pai` is the share of positives in the `top_share` of rows, over that share."""
    matrix = confusion_matrix(
        labels, scores >= threshold, labels=[False, True], sample_weight=weight
    )
    (tn, fp), (fn, tp) = matrix.astype(float).tolist()
    _, flagged, found = _ranked(labels, scores, weight)
    # Interpolating gives tied rows their expected share.
    in_top = np.interp(top_share * flagged[-1], [0, *flagged], [0, *found])
    return {
        "accuracy": (tp + tn) / flagged[-1],
        "precision": tp / (tp + fp) if tp else 0.0,
        "recall": tp / (tp + fn),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "average_precision": float(average_precision_score(labels, scores, sample_weight=weight)),
        "pai": float(in_top / found[-1] / top_share),
        "true_positive": tp,
        "false_positive": fp,
        "false_negative": fn,
        "true_negative": tn,
    }
