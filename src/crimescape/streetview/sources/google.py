"""Google's Street View Static API, for users who have their own agreement with Google."""

import base64
import binascii
import hashlib
import hmac
import logging
import os
from collections.abc import Collection
from urllib.parse import urlencode, urlsplit

import httpx

from crimescape.errors import InputError, ServiceError
from crimescape.sources.web import RetryLaterError, Service, is_confidential, web_address
from crimescape.streetview.sources.catalogue import Photo
from crimescape.streetview.sources.images import MISSING, BadImageError

SERVER = "https://maps.googleapis.com"
DOLLARS_PER_1000 = 7.0
SIZE, FIELD_OF_VIEW = "640x480", 90
_PATH = "/maps/api/streetview"


def signature(path_and_query: str, secret: bytes) -> str:
    digest = hmac.digest(secret, path_and_query.encode(), hashlib.sha1)
    return base64.urlsafe_b64encode(digest).decode()


def _holds_no_key(record: logging.LogRecord) -> bool:
    return _PATH not in record.getMessage()


class Google(Service):
    follows_redirects = False  # the key is in the address, which a redirect may pass on

    def __init__(self, *, permitted: bool) -> None:
        if not permitted:
            raise InputError(
                "Google's standard terms forbid downloading Street View in bulk and building "
                "models from it. If you have Google's permission, confirm it with "
                "--google-permission. Otherwise use mapillary, panoramax or your own photos."
            )
        self._key = os.environ.get("GOOGLE_MAPS_KEY", "").strip()
        if not self._key:
            raise InputError("Put your Google API key in the environment variable GOOGLE_MAPS_KEY.")
        try:
            self._secret = base64.urlsafe_b64decode(os.environ.get("GOOGLE_MAPS_SECRET", ""))
        except (binascii.Error, ValueError):
            raise InputError(
                "GOOGLE_MAPS_SECRET is not a URL signing secret. Copy it again."
            ) from None
        self.url = os.environ.get("CRIMESCAPE_GOOGLE_URL", SERVER).rstrip("/")
        if not is_confidential(web_address(self.url, "CRIMESCAPE_GOOGLE_URL")):
            raise InputError("CRIMESCAPE_GOOGLE_URL must start with https, to keep the key secret.")
        # The key must travel in the address, which httpx logs.
        logging.getLogger("httpx").addFilter(_holds_no_key)
        super().__init__("Google Street View")

    def check(self, response: httpx.Response) -> None:
        if response.status_code != 200 or not response.content.lstrip().startswith(b"{"):
            return
        status = self.json_of(response, dict).get("status")
        if status in {"UNKNOWN_ERROR", "OVER_QUERY_LIMIT"}:
            raise RetryLaterError(status)
        if status not in {"OK", "ZERO_RESULTS", "NOT_FOUND"}:
            raise ServiceError(
                "Google Street View refused the request. Check GOOGLE_MAPS_KEY, "
                "GOOGLE_MAPS_SECRET and that the key may use the Street View Static API."
            )

    def explanation(self, response: httpx.Response) -> str:
        """Never Google's own words, which may quote the address and its key."""
        return ""

    def _get(self, path: str, accept: Collection[int], **query: object) -> httpx.Response:
        address = f"{self.url}{path}?{urlencode({**query, 'key': self._key})}"
        if self._secret:
            parts = urlsplit(address)
            address += f"&signature={signature(f'{parts.path}?{parts.query}', self._secret)}"
        return self.request("GET", address, accept=accept)

    def panorama_at(self, lon: float, lat: float, metres: float) -> str | None:
        """The id of an outdoor panorama that near. These requests are free."""
        query = {"location": f"{lat:.6f},{lon:.6f}", "radius": round(metres), "source": "outdoor"}
        found = self.json_of(self._get(f"{_PATH}/metadata", (200,), **query), dict)
        return found.get("pano_id") if found.get("status") == "OK" else None

    def picture(self, panorama: str, heading: float) -> bytes:
        """One paid request. Without `return_error_code`, no imagery would be a grey picture."""
        response = self._get(
            _PATH,
            (200, 404),
            pano=panorama,
            heading=round(heading),
            fov=FIELD_OF_VIEW,
            size=SIZE,
            return_error_code="true",
        )
        if response.status_code == 404:
            raise BadImageError(MISSING)
        return response.content


def as_photo(panorama: str, lon: float, lat: float) -> Photo:
    """Facing north, so that a view's turn from the centre is its compass heading."""
    return Photo(panorama, lon, lat, 0.0, True, credit="Google", licence="Your own agreement")
