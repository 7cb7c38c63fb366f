"""Clusters of high counts, by the Gi* statistic (Ord and Getis 1995)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array, eye_array
from scipy.spatial import cKDTree
from scipy.special import betainc, ndtr

from crimescape.arrays import Bools, Floats

FALSE_DISCOVERIES = 0.05


def neighbours_within(x: Floats, y: Floats, distance: float) -> csr_array:
    """Binary weights, with each place among its own neighbours."""
    pairs = cKDTree(np.column_stack([x, y]), balanced_tree=False).query_pairs(
        distance, output_type="ndarray"
    )
    half = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(x), len(x))).tocsr()
    return half + half.T + eye_array(len(x), format="csr")


def gi_star(values: Floats, neighbours: csr_array) -> Floats:
    """A z-score for each place. One with a missing value gets none, and counts for no other."""
    known = ~np.isnan(values)
    places, present = known.sum(), np.where(known, values, 0)
    size = neighbours @ known.astype(float)
    spread = values[known].std() * np.sqrt(size * (places - size) / max(places - 1, 1))
    excess = neighbours @ present - size * values[known].mean()
    return np.where(known, excess / np.where(spread > 0, spread, np.inf), np.nan)


@dataclass(frozen=True)
class Clusters:
    z: Floats
    p: Floats
    hot: Bools


def find_clusters(counts: Floats, areas: Floats, neighbours: csr_array) -> Clusters:
    """Hot where the neighbourhood passes both Gi* and an exact test against an even spread.

    On a mostly empty grid, z is far from normal, and three stray incidents would look like a hot
    spot. The binomial test is valid there, so the larger p is too.
    """
    z, nearby, total = gi_star(counts, neighbours), neighbours @ counts, counts.sum()
    share = (neighbours @ areas / areas.sum()).clip(max=1)
    exact = np.where(nearby > 0, betainc(nearby.clip(min=1), total - nearby + 1, share), 1)
    p = np.maximum(ndtr(-z), exact)
    # Benjamini and Hochberg's step-up rule.
    ranked = np.sort(p)
    passing = ranked[ranked <= FALSE_DISCOVERIES * np.arange(1, len(p) + 1) / len(p)]
    return Clusters(z, p, p <= passing.max(initial=-1))
