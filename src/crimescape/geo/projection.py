"""Between longitude and latitude, a file's system, and a workspace's metres."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from crimescape.arrays import Floats
from crimescape.errors import InputError

LON_LAT = "EPSG:4326"
WEB_MERCATOR = "EPSG:3857"
_CHUNK = 200_000
_EARTH_RADIUS = 6_371_000.0


@cache
def parse_crs(text: str) -> CRS:
    try:
        return CRS.from_user_input(text)
    except CRSError:
        raise InputError(
            f"{text!r} is not a known coordinate system. Give --crs a code such as EPSG:26910."
        ) from None


def utm_zone(lon: float, lat: float) -> str:
    """The UTM system that holds a point."""
    return f"EPSG:{(32601 if lat >= 0 else 32701) + int((lon + 180) % 360 // 6)}"


@cache
def _transformer(source: str, target: str) -> Transformer:
    return Transformer.from_crs(parse_crs(source), parse_crs(target), always_xy=True)


def project(x: Floats, y: Floats, source: str, target: str) -> tuple[Floats, Floats]:
    """Transform points. Those that the target cannot hold come back as NaN."""
    x, y = np.array(x, float), np.array(y, float)
    if source == target:
        return x, y
    transformer = _transformer(source, target)

    def convert(start: int) -> None:
        rows = slice(start, start + _CHUNK)
        # As lists when there is one point, which pyproj would otherwise take for a scalar.
        given = (x[rows], y[rows]) if len(x[rows]) > 1 else (list(x[rows]), list(y[rows]))
        x[rows], y[rows] = transformer.transform(*given)

    if len(x) <= _CHUNK:
        convert(0)
    else:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(convert, range(0, len(x), _CHUNK)))
    lost = ~(np.isfinite(x) & np.isfinite(y))
    x[lost] = y[lost] = np.nan
    return x, y


def project_shapes(shapes: Any, source: str, target: str) -> Any:
    """Transform one Shapely geometry, or an array of them."""
    return shapely.transform(
        shapes, lambda points: np.column_stack(project(points[:, 0], points[:, 1], source, target))
    )


def distance_between(first: tuple[float, float], second: tuple[float, float]) -> float:
    """Great-circle metres between two (longitude, latitude) points."""
    (lon1, lat1), (lon2, lat2) = np.radians([first, second])
    haversine = (
        np.sin((lat2 - lat1) / 2) ** 2
        + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    )
    return float(2 * _EARTH_RADIUS * np.arcsin(np.sqrt(np.clip(haversine, 0, 1))))


def is_meant_for(crs: str, lon: float, lat: float) -> bool:
    """Whether a point lies in, or within two degrees of, the region that `crs` was made for."""
    region = parse_crs(crs).area_of_use
    if region is None or region.west > region.east:
        return bool(np.isfinite(lon))
    return region.west - 2 <= lon <= region.east + 2 and region.south - 2 <= lat <= region.north + 2
