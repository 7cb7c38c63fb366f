"""Download a study area's points of interest or streets from an Overpass server."""

import os
from pathlib import Path

import xxhash

from crimescape.errors import ServiceError
from crimescape.geo.raster import Bounds
from crimescape.sources.osm_classes import CLASSES, OPEN_KEYS
from crimescape.sources.web import Service

SERVER = "https://overpass-api.de/api/interpreter"
SECONDS = 180
_TOO_HEAVY = "Use a smaller boundary, or an .osm.pbf extract."


def download(bounds: Bounds, cache: Path, *, streets: bool, refresh: bool = False) -> Path:
    """An `.osm` file for west, south, east and north in degrees. One query, which is cached."""
    west, south, east, north = bounds
    values = {
        key: "" if key in OPEN_KEYS else f'~"^({"|".join(names)})$"'
        for key, names in CLASSES.items()
    }
    wanted = (
        'way["highway"];'
        if streets
        else "".join(f'nwr["{key}"{test}];' for key, test in values.items())
    )
    box = f"{south:.4f},{west:.4f},{north:.4f},{east:.4f}"
    query = f"[out:xml][timeout:{SECONDS}][bbox:{box}];({wanted});(._;>;);out;"
    path = cache / f"overpass-{xxhash.xxh3_64_hexdigest(query.encode())}.osm"
    if path.exists() and not refresh:
        return path
    url = os.environ.get("CRIMESCAPE_OVERPASS_URL", SERVER)
    # A 429 means that no slot is free, and a 504 that the server is too busy just now.
    with Service("Overpass", timeout=SECONDS + 30, waits={429: 30, 504: 30}) as service:
        response = service.request("POST", url, data={"data": query})
    # A query that fails part of the way through still answers 200, with a remark at its end.
    if b"<remark>" in response.content[-2000:]:
        raise ServiceError(
            f"Overpass could not finish the query, and nothing was stored. {_TOO_HEAVY}"
        )
    if not response.content.rstrip().endswith(b"</osm>"):
        raise ServiceError("Overpass did not send a whole map. Try again later.")
    cache.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".part").write_bytes(response.content)
    return path.with_suffix(".part").replace(path)
