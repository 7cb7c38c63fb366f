"""Find the stretches of a series in which something is lacking."""

import numpy as np
from scipy import ndimage

from crimescape.arrays import Bools, Floats

EXPECTED_IN_A_GAP = 25  # incidents that a stretch would usually hold, for its silence to count
TRICKLE = 0.04  # of the usual rate; late reports into a gap stay below it


def runs_of(flags: Bools) -> list[slice]:
    return [run for (run,) in ndimage.find_objects(ndimage.label(flags)[0])] if len(flags) else []


def shortfalls(seen: Floats, expected: Floats, share: float, caution: float = 1) -> Bools:
    """The stretches that hold less than `share` of what is expected, beyond chance.

    This is the best path through two states (Viterbi), where entering a stretch has a price.
    """
    gains, price = share * expected - seen, share * EXPECTED_IN_A_GAP * caution
    running = np.append(0, gains.cumsum())
    lacking = np.zeros(len(gains), bool)
    if (running - np.minimum.accumulate(running)).max() <= price:
        return lacking
    leads, lead = [], -price  # of the best path that ends in a stretch, over the best that does not
    for gain in gains.tolist():
        lead = max(min(lead, 0), -price) + gain
        leads.append(lead)
    inside = False
    for unit in range(len(gains) - 1, -1, -1):
        lacking[unit] = inside = leads[unit] > (-price if inside else 0)
    return lacking


def lacking_part(part: Floats, whole: Floats, share: float) -> Bools:
    """Where the `part` of the incidents that has something is under `share` of its best level."""
    if not part.any():
        return np.ones(len(part), bool)
    chunk = ((whole.cumsum() - whole) // max(100, whole.sum() / 50)).astype(int)
    having, every = np.bincount(chunk, part), np.bincount(chunk, whole).clip(min=1)
    sure = (having - 2 * np.sqrt(having * (1 - having / every).clip(min=0))) / every
    return shortfalls(part, whole * sure[every >= min(every.max(), 50)].max(), share)
