"""The paper's ways to sum up a place's images in one vector."""

from collections.abc import Callable

import numpy as np
import polars as pl

from crimescape.arrays import Floats
from crimescape.streetview.regions import Region
from crimescape.streetview.sources.places import HIGH, LOWER

SAME_SPOT = 1.0  # metres within which the left and the right view are at one spot
# From images by classes, nearest first; how many of them are at the nearest spot; and k.
Representative = Callable[[Floats, int, int], Floats]


def exact(shares: Floats, at_spot: int, k: int) -> Floats:
    return np.asarray(shares[:at_spot].mean(axis=0))


def mean(shares: Floats, at_spot: int, k: int) -> Floats:
    return np.asarray(shares.mean(axis=0))


def _at_median(shares: Floats, distance: Floats) -> Floats:
    return np.asarray(shares[np.argsort(distance, kind="stable")[(len(shares) - 1) // 2]])


def median(shares: Floats, at_spot: int, k: int) -> Floats:
    """The one image at the median distance from the exact spot's vector."""
    return _at_median(shares, np.linalg.norm(shares - exact(shares, at_spot, k), axis=1))


def median_cosine(shares: Floats, at_spot: int, k: int) -> Floats:
    likeness = shares @ exact(shares, at_spot, k) / np.linalg.norm(shares, axis=1).clip(min=1e-12)
    return _at_median(shares, -likeness)


def _axes(rows: Floats, k: int) -> tuple[Floats, Floats]:
    """The first k singular vectors over the classes, and their values over the root of the rows."""
    squares, vectors = np.linalg.eigh(rows.T @ rows / len(rows))
    # Beyond the rank, what is left is rounding error, which a scaler would magnify.
    squares[squares < 1e-12 * squares[-1]] = 0
    return vectors[:, ::-1][:, :k], np.sqrt(squares[::-1][:k].clip(min=0))


def svd(shares: Floats, at_spot: int, k: int) -> Floats:
    """Equation 3. Each vector's largest entry is made positive, since its sign is arbitrary."""
    vectors, values = _axes(shares, k)
    largest = vectors[np.abs(vectors).argmax(axis=0), range(len(values))]
    return np.asarray((vectors * np.sign(largest) * values).T.ravel())


def pca(shares: Floats, at_spot: int, k: int) -> Floats:
    """Equation 4: the image nearest the centroid, in the space of the first k components."""
    centred = shares - shares.mean(axis=0)
    return np.asarray(shares[np.linalg.norm(centred @ _axes(centred, k)[0], axis=1).argmin()])


REPRESENTATIVES: dict[str, Representative] = {
    "exact": exact,
    "mean": mean,
    "median": median,
    "median-cosine": median_cosine,
    "svd": svd,
    "pca": pca,
}


def represent(region: Region, classes: list[str], name: str, k: int) -> Floats:
    """A row for each place that has imagery."""
    shares, rows = region.shares(classes), []
    for place in region.covered:
        images = region.images_of(place)
        metres = region.metres_to(place, images)
        at_spot = int(np.count_nonzero(metres <= metres[0] + SAME_SPOT))
        rows.append(REPRESENTATIVES[name](shares[images], at_spot, k))
    return np.array(rows)


def means_by_label(region: Region, classes: list[str]) -> pl.DataFrame:
    means, high = represent(region, classes, "mean", 1)[region.labelled], region.high
    return pl.DataFrame({"class": classes, HIGH: means[high].mean(0), LOWER: means[~high].mean(0)})
