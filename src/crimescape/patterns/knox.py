"""Near repeats: are incidents that are close in space also close in time (Knox 1964)?"""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl
from scipy.spatial import cKDTree
from scipy.special import gammaincc

from crimescape.arrays import Floats, Ints
from crimescape.errors import InputError

MOST_SHUFFLED = 2e8  # pairs times permutations, beyond which p comes from the exact moments
MOST_PAIRS = 60_000_000  # close in both space and time
_SLACK = 1e-6  # metres, so that rounding does not move a pair across a limit


def knox_table(
    x: Floats,
    y: Floats,
    day: Ints,
    distances: Sequence[float],
    days: Sequence[int],
    *,
    permutations: int,
    seed: int,
) -> pl.DataFrame:
    """A row for each pair of bands. A band runs from above the limit before up to its own.

    `expected` is the exact mean over every reordering of the dates. `p` is one-sided and counts
    the observed table, so it is never zero.
    """
    points, day = np.column_stack([x, y]), (day - day.min()).astype(np.int32)
    limits = np.asarray(distances, float) + _SLACK
    lag_band = np.searchsorted(days, np.arange(day.max() + 1))
    shape = len(limits), len(days) + 1
    in_time, step = _partners_in_time(day, days), len(day) // 5000 + 1
    # Judged on a sample, since counting all the pairs is itself the slow part.
    near_pairs = _partners_in_space(points[::step], limits[-1:]).sum() / 2 * step**2
    if near_pairs * in_time.sum() / len(day) ** 2 > MOST_PAIRS:
        raise InputError(
            f"These bands hold over {MOST_PAIRS:,} pairs. Narrow --distances, --days or --history."
        )
    in_space = _partners_in_space(points, limits)
    pairs = len(day) * (len(day) - 1) / 2
    expected = np.outer(in_space.sum(axis=1), in_time.sum(axis=1)) / 4 / pairs
    shuffles = in_space.sum() / 2 * permutations <= MOST_SHUFFLED and permutations > 0
    # With time as a third axis, only pairs that can count are found.
    stretched = np.column_stack([points, day * limits[-1] / (days[-1] + 0.5)])
    search = (points, 2) if shuffles else (stretched, np.inf)
    first, second = cKDTree(search[0]).query_pairs(limits[-1], p=search[1], output_type="ndarray").T
    band = np.searchsorted(limits, np.hypot(x[first] - x[second], y[first] - y[second]))
    near = band < len(limits)
    first, second, offset = first[near], second[near], band[near] * shape[1]

    def cells(dates: Ints) -> Ints:
        return np.asarray(offset + lag_band[np.abs(dates[first] - dates[second])])

    def tally(cell: Ints) -> Ints:
        return np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape)[:, :-1]

    actual = cells(day)
    observed = tally(actual)
    if shuffles:
        random = np.random.default_rng(seed)
        as_large = sum(
            tally(cells(random.permutation(day))) >= observed for _ in range(permutations)
        )
        p = (as_large + 1) / (permutations + 1)
    else:
        p = _tail(observed, expected, knox_variance(in_space, in_time))
    involved = np.zeros((shape[0] * shape[1], len(day)), bool)
    involved[actual, first] = involved[actual, second] = True
    bands = pl.DataFrame(
        list(product(map(float, distances), days)), ["metres", "days"], orient="row"
    )
    return bands.with_columns(
        pairs=observed.ravel(),
        incidents=involved.sum(axis=1).reshape(shape)[:, :-1].ravel(),
        expected=expected.ravel(),
        ratio=pl.Series(
            (observed / np.where(expected > 0, expected, np.nan)).ravel(), nan_to_null=True
        ),
        p=np.ravel(p),
    )


def _partners_in_space(points: Floats, limits: Floats) -> Floats:
    """Bands by incidents: how many others lie in each."""
    sites, site = np.unique(points @ [1, 1j], return_inverse=True)
    tree, spots = cKDTree(points), np.column_stack([sites.real, sites.imag])
    within = [tree.query_ball_point(spots, limit, return_length=True)[site] for limit in limits]
    return np.diff(within, axis=0, prepend=1).astype(float)


def _partners_in_time(day: Ints, limits: Sequence[int]) -> Floats:
    ordered = np.sort(day)
    dates, date = np.unique(day, return_inverse=True)
    within = [
        (ordered.searchsorted(dates + n, "right") - ordered.searchsorted(dates - n))[date]
        for n in limits
    ]
    return np.diff(within, axis=0, prepend=1).astype(float)


def knox_variance(in_space: Floats, in_time: Floats) -> Floats:
    """Over every reordering of the dates (David and Barton 1966), for four or more incidents."""
    n = in_space.shape[1]

    def kinds(partners: Floats) -> tuple[Floats, Floats, Floats]:
        """Ordered couples of close pairs that share two incidents, one, and none."""
        same, linked = partners.sum(axis=1) / 2, (partners * (partners - 1)).sum(axis=1)
        return same, linked, same**2 - same - linked

    every = kinds(np.full((1, n), n - 1.0))
    terms = [
        np.outer(a, b) / c for a, b, c in zip(kinds(in_space), kinds(in_time), every, strict=True)
    ]
    return np.asarray(sum(terms) - terms[0] ** 2)


def _tail(observed: Ints, mean: Floats, variance: Floats) -> Floats:
    """From a gamma distribution with these moments."""
    scale = variance.clip(min=1e-9) / mean.clip(min=1e-9)
    return np.asarray(gammaincc(mean.clip(min=1e-9) / scale, (observed - 0.5).clip(min=0) / scale))
