"""Where the static map's numbers and names go, so that none overprints another. All in pixels."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import shapely

from crimescape.arrays import Bools, Floats
from crimescape.reporting.maps.drawing import LOOK

NAME_SIZE = 9.5
NUMBER_RADIUS = 9.0
EDGE = 9.0
SLIDE = 18  # between the spots that are tried along a street
# Around a small place, from the north-west, in widening rings.
_ASIDE = [
    (-reach * math.cos(turn), -reach * math.sin(turn))
    for reach in (17, 34, 51)
    for turn in np.arange(1, 9) * math.pi / 4
]


@dataclass(frozen=True)
class StreetLabel:
    text: str
    x: float
    y: float
    degrees: float = 0


def shortened(name: str) -> str:
    most, name = LOOK["longestName"], " ".join(name.split())
    return name if len(name) <= most else name[: most - 1] + "…"


@lru_cache(maxsize=8192)
def text_width(text: str) -> float:
    """The SVG sets its text to this width, so that the labels fit in whichever font is used."""

    def ems(letter: str) -> float:
        if unicodedata.east_asian_width(letter) in "WF":
            return 1
        return 0.3 if letter in " Iijlt.,'" else 0.7 if letter.isupper() else 0.57

    return NAME_SIZE * sum(map(ems, text))


class LabelSpace:
    """Each label takes the room around a line segment. The first to ask for a spot gets it."""

    def __init__(self, width: float, height: float) -> None:
        self._size = np.array([width, height])
        self._taken, self._radii = np.empty(0, object), np.empty(0)

    def claim(self, ends: Floats, radius: float) -> int | None:
        """Take the first free one of these segments, each of two points, and say which."""
        for n, segment in enumerate(map(shapely.linestrings, ends)):
            if not shapely.dwithin(segment, self._taken, self._radii + radius).any():
                self._taken = np.concatenate([self._taken, [segment]])
                self._radii = np.concatenate([self._radii, [radius]])
                return n
        return None

    def fit(self, ends: Floats) -> Bools:
        """Which segments leave room for their text within the map."""
        return np.asarray(((ends >= EDGE) & (ends <= self._size - EDGE)).all(axis=(1, 2)))

    def number(self, number: int, middle: Floats, corner: Floats, size: float) -> Floats | None:
        """The spot for the number of a place that is `size` across."""
        spots = middle + np.array(_ASIDE if number <= LOOK["alwaysNumbered"] else _ASIDE[:8])
        if size >= LOOK["centredFrom"]:
            spots = np.vstack([middle, spots[:8]])
        if size >= LOOK["cornerFrom"] and (corner != middle).any():
            inward = (middle - corner) / np.hypot(*(middle - corner))
            spots = np.vstack([corner + LOOK["cornerInset"] * inward, spots])
        spots = spots[self.fit(spots[:, None])]
        found = self.claim(np.stack([spots, spots], axis=1), NUMBER_RADIUS)
        return None if found is None else spots[found]

    def zone_names(self, names: Sequence[str], spots: Floats) -> Iterator[StreetLabel]:
        return self.point_names(names, spots, 9 if len(names) <= LOOK["manyZones"] else 22)

    def point_names(
        self, names: Sequence[str], spots: Floats, clearance: float
    ) -> Iterator[StreetLabel]:
        for text, spot in zip(map(shortened, names), spots, strict=True):
            half = np.array([[-0.5, 0], [0.5, 0]]) * text_width(text)
            ends = spot + np.array([[[0, 0]], [[0, -14]], [[0, 14]]]) + half
            ends = ends[self.fit(ends)]
            if (found := self.claim(ends, clearance)) is not None:
                yield StreetLabel(text, *ends[found].mean(axis=0))

    def street_names(
        self, names: Sequence[str], lines: Any, near: Any, clearance: float
    ) -> Iterator[StreetLabel]:
        """Each name once, on a straight stretch as close to `near` as there is room for."""
        texts, named = list(map(shortened, names)), set()
        width, length = np.array(list(map(text_width, texts))), shapely.length(lines)
        tries = np.where(length >= 0.8 * width, (length - width).clip(0) // SLIDE + 1, 0).astype(
            int
        )
        line, first = np.repeat(np.arange(len(lines)), tries), tries.cumsum() - tries
        centre = length[line] / 2 + (np.arange(len(line)) - (first + (tries - 1) / 2)[line]) * SLIDE
        arc = np.minimum(width, length)[line]
        start, end = (_points_along(lines, line, centre + side * arc / 2) for side in (-1, 1))
        chord, middle = np.hypot(*(end - start).T), (start + end) / 2
        half = (end - start) * (width[line] / 2 / chord.clip(1e-9))[:, None]
        ends = np.stack([middle - half, middle + half], axis=1)
        usable = np.flatnonzero(self.fit(ends) & (chord >= LOOK["straightness"] * arc))
        away = shapely.distance(shapely.points(middle[usable]), near)
        usable = usable[np.lexsort((away, line[usable]))]
        with_spots, starts = np.unique(line[usable], return_index=True)
        for n, own in zip(with_spots, np.split(usable, starts[1:]), strict=False):
            if texts[n] in named:
                continue
            if (found := self.claim(ends[own], clearance)) is not None:
                named.add(texts[n])
                (dx, dy), (x, y) = half[own[found]], middle[own[found]]
                # Upright, and read upwards on a street that runs about north.
                yield StreetLabel(
                    texts[n], x, y, (math.degrees(math.atan2(dy, dx)) + 100) % 180 - 100
                )


def _points_along(lines: Any, line: Any, distance: Floats) -> Floats:
    return np.asarray(
        shapely.get_coordinates(shapely.line_interpolate_point(lines[line], distance.clip(0)))
    )
