"""The places of one region, with the images around each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.spatial import cKDTree

from crimescape.arrays import Bools, Floats, Ints
from crimescape.errors import InputError
from crimescape.geo.projection import distance_between, utm_zone
from crimescape.sources.positions import middle_of
from crimescape.streetview.sampling import in_metres
from crimescape.streetview.sources.places import HIGH

MOST_PLACES = 100_000
WIDEST = 600_000.0  # metres from the middle, within which one projection keeps distances true


def middle(places: pl.DataFrame) -> tuple[float, float]:
    return middle_of(places["lon"].to_numpy(), places["lat"].to_numpy())


def metric_crs(places: pl.DataFrame) -> str:
    """The system of metres for these places, which must be in one region."""
    if len(places) > MOST_PLACES:
        raise InputError(f"There are over {MOST_PLACES:,} places. Give a sample of them.")
    crs = utm_zone(*middle(places))
    points = in_metres(places, crs)
    metres = np.hypot(*(points - middle_of(*points.T)).T)
    if len(far := np.flatnonzero(~(metres <= WIDEST))):
        lon, lat = places["lon", "lat"].row(int(far[0]))
        raise InputError(
            f"The place at longitude {lon:.4f}, latitude {lat:.4f} is "
            f"{distance_between((lon, lat), middle(places)) / 1000:,.0f} km from the others. "
            "Correct it, or keep each region apart and compare them with --transfer-to."
        )
    return crs


@dataclass(frozen=True)
class Region:
    """`places` has `lon`, `lat` and `label`. `images` has `lon`, `lat` and the `classes`."""

    name: str
    places: pl.DataFrame
    images: pl.DataFrame
    classes: list[str]
    radius: float
    crs: str
    segmenter: str | None = None  # its key, where it is known

    @classmethod
    def of(
        cls,
        name: str,
        places: pl.DataFrame,
        images: pl.DataFrame,
        radius: float,
        segmenter: str | None = None,
    ) -> "Region":
        crs = metric_crs(places)
        offset = in_metres(images, crs) - in_metres(places.head(1), crs)
        images = images.filter(pl.Series(np.hypot(*offset.T) < 3 * WIDEST))
        classes = images.select(pl.col(pl.Float64).exclude("lon", "lat")).columns
        return cls(name, places, images, classes, radius, crs, segmenter)

    @cached_property
    def points(self) -> Floats:
        return in_metres(self.places, self.crs)

    @cached_property
    def image_points(self) -> Floats:
        return in_metres(self.images, self.crs)

    @cached_property
    def image_tree(self) -> cKDTree:
        return cKDTree(self.image_points, balanced_tree=False)

    @cached_property
    def image_counts(self) -> Ints:
        found = self.image_tree.query_ball_point(self.points, self.radius, return_length=True)
        return np.asarray(found)

    @cached_property
    def covered(self) -> Ints:
        """The places that have imagery. The others are unknown."""
        return np.flatnonzero(self.image_counts)

    @cached_property
    def labelled(self) -> Bools:
        """Which of the places with imagery have a label."""
        return self.places["label"].is_not_null().to_numpy()[self.covered]

    @cached_property
    def high(self) -> Bools:
        """For the places with both imagery and a label."""
        return (
            (self.places["label"] == HIGH).fill_null(False).to_numpy()[self.covered][self.labelled]
        )

    def shares(self, classes: list[str]) -> Floats:
        return self.images.select(classes).to_numpy(order="c")

    def images_of(self, place: int) -> Ints:
        """The rows of the images within the radius, the nearest first."""
        rows = np.array(self.image_tree.query_ball_point(self.points[place], self.radius), int)
        return rows[np.lexsort((rows, self.metres_to(place, rows)))]

    def metres_to(self, place: int, images: Ints) -> Floats:
        return np.asarray(np.hypot(*(self.image_points[images] - self.points[place]).T))
