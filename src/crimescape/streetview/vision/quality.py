"""How well a segmenter labels the pixels of photos whose labels are known."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from PIL import Image

from crimescape.arrays import Ints
from crimescape.progress import counted
from crimescape.streetview.sources.classes import CLASSES, NO_CLASS
from crimescape.streetview.vision.engine import Engine
from crimescape.streetview.vision.examples import Example


def confusion(truth: Ints, found: Ints) -> Ints:
    """Pixels by true class and by found class, the last of which is none. Unlabelled ones go."""
    side = NO_CLASS + 1
    pairs = truth.ravel().astype(int) * side + found.ravel()
    return np.bincount(pairs, minlength=side**2).reshape(side, side)[:NO_CLASS]


def class_scores(counts: Ints) -> pl.DataFrame:
    """Intersection over union and the two pooled shares, for each class that the labels show."""
    true, found, both = counts.sum(axis=1), counts.sum(axis=0)[:NO_CLASS], counts.diagonal()
    scores = {
        "class": CLASSES,
        "iou": both / (true + found - both).clip(min=1),
        "true_share": true / max(true.sum(), 1),
        "found_share": found / max(true.sum(), 1),
    }
    return pl.DataFrame(scores).filter(pl.col("true_share") > 0)


def score_segmenter(engine: Engine, examples: Sequence[Example], lookup: Ints) -> pl.DataFrame:
    """`class_scores` over all the examples, at the size of their labels."""
    counts = []
    for example in counted(examples, "Testing"):
        truth = example.classes(lookup)
        found = Image.fromarray(engine.classes_in(example.picture(engine.segmenter.size)))
        counts.append(
            confusion(truth, np.asarray(found.resize(truth.shape[::-1], Image.Resampling.NEAREST)))
        )
    return class_scores(np.sum(counts, axis=0))
