"""The chance that an incident at each site falls in the shift.

`auto` forecasts all hours from all the data, and then multiplies by this. Filtering first would
throw away two thirds of the evidence on where incidents happen.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from crimescape.arrays import Floats, Ints
from crimescape.features.history import History
from crimescape.geo.raster import Grid, bounds_of

SCALES = ((0.25, 0.6), (0.5, 1.2), (1.25, 2.0))  # cells in scales, and smoothing in cells
PRIOR_INCIDENTS = 10.0  # a place's share is drawn to the city's by this many
FEWEST_EXAMPLES = 50  # in the shift and outside it; fewer would fit noise


@dataclass(frozen=True)
class ShiftChance:
    scale: float
    model: Any

    def at_sites(self, history: History) -> Floats:
        sites = np.arange(len(history.site_x))
        return np.asarray(
            self.model.predict_proba(_evidence(history, history, sites, self.scale))[:, 1]
        )


def fit_shift_chance(history: History, scale: float) -> ShiftChance | None:
    """Learn, from the later incidents, how far to trust each kind of evidence from before them."""
    from sklearn.linear_model import LogisticRegression  # slow to import; only shifts need it

    days = history.offences().day
    cuts = [int(days[len(days) * tenth // 10]) for tenth in (5, 7, 9)] + [int(days[-1]) + 1]
    rows, inside, outside = [], [], []
    for start, end in pairwise(cuts):
        earlier, later = history.between(None, start), history.between(start, end).offences()
        if earlier.target.any() and len(later):
            rows.append(_evidence(earlier, history, later.site, scale))
            inside.append(later.target)
            outside.append(later.offence - later.target)
    if min(sum(each.sum() for each in side) for side in (inside, outside)) < FEWEST_EXAMPLES:
        return None
    # An incident that is partly in the shift is a weighted example of both answers.
    features, weight = np.vstack(rows * 2), np.concatenate(inside + outside).clip(min=0)
    label, some = np.arange(len(weight)) < len(weight) // 2, weight > 0
    model = LogisticRegression(C=0.1, solver="newton-cholesky")
    return ShiftChance(scale, model.fit(features[some], label[some], weight[some]))


def _evidence(past: History, known: History, sites: Ints, scale: float) -> Floats:
    """Sites by features: each stream's share in the shift, less the usual, at each scale."""
    count = len(known.site_x)
    grids = [
        (Grid.covering(bounds_of(known.site_x, known.site_y), cell * scale, most=1000), sigma)
        for cell, sigma in SCALES
    ]
    pixels = [grid.index(known.site_x, known.site_y) for grid, _ in grids]
    columns = []
    for part, whole in _streams(past):
        excess = part - whole * part.sum() / max(whole.sum(), 1e-9)
        totals = [np.bincount(past.site, each, count) for each in (excess, whole)]
        columns.append(totals[0][sites] / (totals[1][sites] + PRIOR_INCIDENTS))
        for (grid, sigma), pixel in zip(grids, pixels, strict=True):
            rasters = np.array([np.bincount(pixel, each, grid.size) for each in totals], np.float32)
            near = gaussian_filter(
                rasters.reshape(2, *grid.shape), sigma, axes=(1, 2), truncate=2.5
            )
            above, below = near.reshape(2, -1)[:, pixel[sites]] * 2 * np.pi * sigma**2
            columns.append(above / (below + PRIOR_INCIDENTS))
    return np.asarray(5 * np.column_stack(columns))


def _streams(past: History) -> list[tuple[Floats, Floats]]:
    """Pairs of weights for each row: its part in the shift, and its whole."""
    kind = past.kinds["location_type"].codes
    in_shift, offences, everything = (
        np.bincount(kind, each) for each in (past.target, past.offence, past.weight)
    )
    usual = past.target.sum() / past.offence.sum()
    # What the kind of place says: a school keeps other hours than a bar.
    share = ((in_shift + PRIOR_INCIDENTS * usual) / (offences + PRIOR_INCIDENTS))[kind]
    relevance = ((offences + 0.1) / (everything + 1))[kind]
    relevance *= past.weight / relevance.mean()
    return [
        (past.target, past.offence),
        (past.offence * past.near_shift, past.offence),
        (relevance * past.in_shift, relevance),
        (relevance * share, relevance),
    ]
