"""How well scores tell hot cells from the rest, beside simply counting points of interest."""

import polars as pl

from crimescape.arrays import Bools, Floats
from crimescape.learning.roc import auc, delong, has_both, roc_curve

FALSE_POSITIVE_CAP = 0.2
_MEASURES = ("auc", "baseline_auc", "gain_low", "gain_high", "found_at_cap", "cut_off")


def evaluate(hot: dict[str, Bools], scores: dict[str, Floats], baseline: Floats) -> pl.DataFrame:
    """A row for each offence. The measures are null where no cell is hot."""
    rows = []
    for offence, labels in hot.items():
        measures: tuple[float | None, ...] = (None,) * len(_MEASURES)
        if has_both(labels):
            score = scores[offence]
            _, found, cut_off = roc_curve(labels, score).best_under(FALSE_POSITIVE_CAP)
            gain = delong(labels, score, baseline).interval
            measures = (auc(labels, score), auc(labels, baseline), *gain, found, min(cut_off, 1.0))
        rows.append((offence, int(labels.sum()), *measures))
    schema = {"category": pl.String, "hot_cells": pl.Int64, **dict.fromkeys(_MEASURES, pl.Float64)}
    return pl.DataFrame(rows, schema, orient="row").fill_nan(None)
