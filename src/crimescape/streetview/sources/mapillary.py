"""Mapillary's Graph API, version 4."""

import os
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import httpx

from crimescape.errors import InputError, ServiceError
from crimescape.geo.raster import Bounds
from crimescape.sources.web import RetryLaterError, Service, Token, error_in, web_address
from crimescape.streetview.sources.catalogue import Photo
from crimescape.streetview.sources.services import Imagery, box_text, can_split

SERVER = "https://graph.mapillary.com"
FULL = 2000
_FIELDS = (
    "id,computed_geometry,geometry,computed_compass_angle,compass_angle,is_pano,captured_at,creator"
)
_THROTTLED, _BAD_TOKEN = 4, 190


class _TooDenseError(ServiceError):
    """A box holds more than the service will look through."""


class _Graph(Service):
    def check(self, response: httpx.Response) -> None:
        if response.status_code == 200:
            return
        error = error_in(response)
        code = error.get("code")
        if "reduce the amount of data" in str(error.get("message")).lower():
            raise _TooDenseError("Mapillary refuses even a small request. Try again later.")
        if code == _BAD_TOKEN:
            raise ServiceError("Mapillary refused the token. Check MAPILLARY_TOKEN.")
        if code == _THROTTLED or response.status_code == 403:
            raise RetryLaterError("too many requests, or a token without read access", 30)


class Mapillary(Imagery):
    def __init__(self) -> None:
        url = os.environ.get("CRIMESCAPE_MAPILLARY_URL", SERVER)
        home = web_address(url, "CRIMESCAPE_MAPILLARY_URL")
        token = Token.from_environment("MAPILLARY_TOKEN", home, "Authorization", "OAuth ")
        if token is None:
            raise InputError(
                "Mapillary needs a client token, which is free. Put it in the environment "
                "variable MAPILLARY_TOKEN."
            )
        super().__init__(url, _Graph("Mapillary", token=token))

    def search(self, box: Bounds) -> tuple[list[Photo], bool]:
        query = {"bbox": box_text(box), "fields": _FIELDS, "limit": FULL}
        try:
            answer = self.api.request("GET", f"{self.url}/images", params=query)
        except _TooDenseError:
            if not can_split(box):
                raise
            return [], True
        if not isinstance(images := self.api.json_of(answer, dict).get("data"), list):
            raise ServiceError("Mapillary's answer has no list of images. Try again later.")
        return list(filter(None, map(_photo, images))), len(images) >= FULL

    def file_address(self, photo: Photo) -> str | None:
        """Asked for at the last moment, since these addresses expire."""
        field = "thumb_2048_url" if photo.panorama else "thumb_1024_url"
        answer = self.api.request(
            "GET",
            f"{self.url}/{quote(photo.photo, safe='')}",
            accept=(200, 400, 404),  # a deleted photo gives either of the last two
            params={"fields": field},
        )
        return self.api.json_of(answer, dict).get(field) if answer.status_code == 200 else None


def _photo(image: dict[str, Any]) -> Photo | None:
    try:
        lon, lat = (image.get("computed_geometry") or image["geometry"])["coordinates"][:2]
        angles = (image.get("computed_compass_angle"), image.get("compass_angle"))
        taken = image.get("captured_at")
        return Photo(
            str(image["id"]),
            float(lon),
            float(lat),
            next((float(angle) % 360 for angle in angles if angle is not None), None),
            bool(image.get("is_pano")),
            datetime.fromtimestamp(taken / 1000, UTC).date().isoformat() if taken else None,
            f"{(image.get('creator') or {}).get('username', 'A contributor')}, Mapillary",
            "CC BY-SA 4.0",
            f"https://www.mapillary.com/app/?pKey={image['id']}",
        )
    except (KeyError, TypeError, ValueError, OverflowError, OSError):
        return None
