"""Panoramax's STAC API."""

import os
from typing import Any
from urllib.parse import urljoin

from crimescape.errors import ServiceError
from crimescape.geo.raster import Bounds
from crimescape.sources.web import Service
from crimescape.streetview.sources.catalogue import Photo
from crimescape.streetview.sources.services import Imagery, box_text

SERVER = "https://api.panoramax.xyz"
FULL = 1000


class Panoramax(Imagery):
    def __init__(self) -> None:
        url = os.environ.get("CRIMESCAPE_PANORAMAX_URL", SERVER).rstrip("/").removesuffix("/api")
        super().__init__(url, Service("Panoramax"))

    def search(self, box: Bounds) -> tuple[list[Photo], bool]:
        url = f"{self.url}/api/search"
        answer = self.api.request("GET", url, params={"bbox": box_text(box), "limit": FULL})
        if not isinstance(items := self.api.json_of(answer, dict).get("features"), list):
            raise ServiceError("Panoramax's answer has no list of pictures. Check its address.")
        return list(filter(None, (_photo(item, url) for item in items))), len(items) >= FULL


def _photo(item: dict[str, Any], base: str) -> Photo | None:
    try:
        lon, lat = item["geometry"]["coordinates"][:2]
        facts, files = item["properties"], item["assets"]
        azimuth = facts.get("view:azimuth")
        authors = [each["name"] for each in item.get("providers") or () if each.get("name")]
        return Photo(
            str(item["id"]),
            float(lon),
            float(lat),
            None if azimuth is None else float(azimuth) % 360,
            (facts.get("pers:interior_orientation") or {}).get("field_of_view") == 360,
            str(facts.get("datetime") or "")[:10] or None,
            ", ".join([*(authors or ["A contributor"]), "Panoramax"]),
            str(facts.get("license") or "") or None,
            urljoin(base, (files.get("sd") or files["hd"])["href"]),
        )
    except (KeyError, TypeError, ValueError, AttributeError):
        return None
