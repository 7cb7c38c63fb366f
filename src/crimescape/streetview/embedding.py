"""Places in two dimensions, to show how far apart the two labels lie."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.preprocessing import StandardScaler

from crimescape.arrays import Bools, Floats
from crimescape.learning.pool import repeatable

MOST_SHOWN = 400


def embeddings(features: Floats, high: Bools, seed: int) -> tuple[dict[str, Floats], Bools]:
    """PCA and t-SNE of a sample of the places, and that sample's labels. Neither sees a label."""
    rows = np.sort(np.random.default_rng(seed).permutation(len(high))[:MOST_SHOWN])
    if np.count_nonzero(np.ptp(features[rows], axis=0) > 1e-9) < 2:
        return {}, high[rows]
    inputs = StandardScaler().fit_transform(features[rows])
    neighbours = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=400, random_state=seed)
    with repeatable():
        flat = PCA(2, svd_solver="full").fit_transform(inputs)
        return {"PCA": flat, "t-SNE": neighbours.fit_transform(inputs)}, high[rows]
