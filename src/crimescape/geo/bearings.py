"""Compass bearings on the ellipsoid: degrees clockwise from true north."""

import numpy as np
from pyproj import Geod

from crimescape.arrays import Floats

_EARTH = Geod(ellps="WGS84")


def course(start: Floats, end: Floats) -> tuple[Floats, Floats]:
    """The bearing and the metres between rows of (longitude, latitude). No move has no bearing."""
    # As lists, since pyproj would take an array of one for a scalar.
    azimuth, _, metres = map(np.array, _EARTH.inv(*start.T.tolist(), *end.T.tolist()))
    return np.where(metres > 0, azimuth % 360, np.nan), metres


def turn(start: Floats, end: Floats) -> Floats:
    """The shorter turn from one bearing to another, from -180 (left) up to 180."""
    return (end - start + 180) % 360 - 180


def headings_along(points: Floats, longest_step: float) -> Floats:
    """For points in travel order, the bearing from the one before to the one after.

    It is one-sided at the ends and beside a step of over `longest_step` metres. Points that
    repeat, as at a stop, share one heading.
    """
    moved = np.append(True, (np.diff(points, axis=0) != 0).any(axis=1))[: len(points)]
    stops = points[moved]
    joined = course(stops[:-1], stops[1:])[1] <= longest_step
    number = np.arange(len(stops))
    before = number - np.append(False, joined)[: len(stops)]
    after = number + np.append(joined, False)[: len(stops)]
    return np.asarray(course(stops[before], stops[after])[0][np.cumsum(moved) - 1])
