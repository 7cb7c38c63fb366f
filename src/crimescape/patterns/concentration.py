"""How few places hold how much of the crime."""

import numpy as np

from crimescape.arrays import Floats

SHARES = (0.25, 0.5, 0.75, 1.0)


def generalised_gini(counts: Floats) -> float:
    """Zero when incidents are as spread out as they can be (Bernasco and Steenbeek 2017)."""
    places, total = len(counts), counts.sum()
    gini = 2 * np.arange(1, places + 1) @ np.sort(counts) / (places * total) - (places + 1) / places
    return float(max(1, places / total) * (gini - 1) + 1)


def places_holding(counts: Floats, shares: Floats) -> Floats:
    """The least share of the places that holds each share of the incidents."""
    running = np.sort(counts)[::-1].cumsum()
    return np.asarray((running.searchsorted(shares * running[-1] - 1e-9) + 1) / len(counts))


def scattered(counts: Floats, sizes: Floats, seed: int) -> Floats:
    """As many incidents, dropped at random. Few incidents look concentrated by chance alone."""
    return (
        np.random.default_rng(seed)
        .multinomial(int(counts.sum()), sizes / sizes.sum())
        .astype(float)
    )
