"""What the open imagery services have in common: searching boxes, and downloading photos."""

from abc import ABC, abstractmethod

import numpy as np

from crimescape.arrays import Floats
from crimescape.geo.raster import Bounds
from crimescape.sources.web import Service
from crimescape.streetview.sources.catalogue import Photo
from crimescape.streetview.sources.images import MISSING, BadImageError

TILE = 0.005  # degrees; the grid is fixed, so that nearby places share their searches
SMALLEST_SIDE = 0.0001
_METRES_IN_A_DEGREE = 111_000.0


def tiles_around(points: Floats, metres: float) -> list[Bounds]:
    """The tiles that hold everything within `metres` of rows of (longitude, latitude)."""
    reach = metres / _METRES_IN_A_DEGREE / np.cos(np.radians(points[:, 1:] * [1, 0]))
    corners = [points + reach * [east, north] for east in (-1, 1) for north in (-1, 1)]
    cells = np.unique(np.vstack(corners) // TILE, axis=0)
    return [tuple(box) for box in (np.hstack([cells, cells + 1]) * TILE).round(6).tolist()]


def can_split(box: Bounds) -> bool:
    return box[2] - box[0] > SMALLEST_SIDE


def quarters(box: Bounds) -> list[Bounds]:
    west, south, east, north = box
    x, y = (west + east) / 2, (south + north) / 2
    return [(west, south, x, y), (x, south, east, y), (west, y, x, north), (x, y, east, north)]


def box_text(box: Bounds) -> str:
    return ",".join(f"{degrees:.7f}" for degrees in box)


class Imagery(ABC):
    """A service of openly licensed photos. `api` may carry a key, so files come another way."""

    def __init__(self, url: str, api: Service) -> None:
        self.url, self.api, self._files = url.rstrip("/"), api, Service(api.name)

    def close(self) -> None:
        with self.api, self._files:
            pass

    @abstractmethod
    def search(self, box: Bounds) -> tuple[list[Photo], bool]:
        """The photos in a box, and whether the answer was full and so may have been cut short."""

    def file_address(self, photo: Photo) -> str | None:
        return photo.address

    def download(self, photo: Photo) -> bytes:
        if not (address := self.file_address(photo)):
            raise BadImageError(MISSING)
        response = self._files.request("GET", address, accept=(200, 403, 404, 410))
        if response.status_code != 200:
            raise BadImageError(MISSING)
        return response.content
