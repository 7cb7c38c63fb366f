"""Non-negative weights for a Poisson rate that is a weighted sum of signals."""

import numpy as np

from crimescape.arrays import Floats

_ROUNDS = 400


def fit_mixture(signals: Floats, counts: Floats, exposure: Floats, prior: Floats) -> Floats:
    """Maximise the likelihood by expectation-maximisation (Shepp and Vardi 1982).

    `signals` has a row for each non-zero count, and `exposure` is each signal's sum over all
    rows, those with no count too. `prior` adds that many imagined events in favour of each signal,
    which pulls the weights towards its proportions until the data outweighs it.
    """
    signals = signals.astype(float)  # or every product would convert it again
    usable = exposure + prior > 0
    weights = usable / usable.sum()
    for _ in range(_ROUNDS):
        credit = weights * ((counts / (signals @ weights).clip(min=1e-12)) @ signals)
        previous, weights = weights, (credit + prior) / (exposure + prior.sum())
        if np.abs(weights - previous).max() < 1e-5:
            break
    return np.asarray(weights)
