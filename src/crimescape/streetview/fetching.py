"""Search an imagery service and download photos, asking for nothing twice."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, TypeVar

import polars as pl
import xxhash

from crimescape.geo.raster import Bounds
from crimescape.progress import counted
from crimescape.streetview.sources import google
from crimescape.streetview.sources.catalogue import SCHEMA, Photo, catalogue
from crimescape.streetview.sources.images import BadImageError, opened
from crimescape.streetview.sources.services import (
    Imagery,
    box_text,
    can_split,
    quarters,
    tiles_around,
)
from crimescape.workspace.disk import write_atomically
from crimescape.workspace.street_store import Ledger

Item = TypeVar("Item")
AT_ONCE = 6  # requests in flight


def _ask_once(
    ask: Callable[[Item], Any], items: dict[str, Item], ledger: Ledger, what: str
) -> None:
    """Record each new item's answer. After a failure, those in flight are still recorded."""
    finished = ledger.finished()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        keys = {pool.submit(ask, item): key for key, item in items.items() if key not in finished}
        try:
            for future in counted(as_completed(keys), what, len(keys)):
                ledger.add({keys[future]: future.result()})
                del keys[future]
        finally:
            pool.shutdown(cancel_futures=True)
            answered = (each for each in keys if not each.cancelled() and not each.exception())
            ledger.add({keys[future]: future.result() for future in answered})


def search(service: Imagery, points: pl.DataFrame, metres: float, ledger: Ledger) -> pl.DataFrame:
    """Every photo near the points. A box whose answer was full is asked for again in quarters."""

    def within(boxes: Sequence[Bounds]) -> Iterator[pl.DataFrame]:
        _ask_once(service.search, {box_text(box): box for box in boxes}, ledger, "Searching")
        crowded = []
        for box in boxes:
            photos, is_full = ledger.get(box_text(box))
            if is_full and can_split(box):
                crowded += quarters(box)
            else:
                yield catalogue(photos)
        if crowded:
            yield from within(crowded)

    found = within(tiles_around(points["lon", "lat"].to_numpy(), metres))
    return pl.concat([catalogue([]), *found]).unique("photo", keep="first", maintain_order=True)


def file_name(photo: str) -> str:
    """Never the service's own id, which could name any path."""
    return f"{xxhash.xxh3_128_hexdigest(photo.encode())}.jpg"


def download(
    service: Imagery, photos: pl.DataFrame, folder: Path, ledger: Ledger
) -> dict[str, str]:
    """Fetch the photos that `folder` lacks, and return the fault of each that is of no use."""

    def fetch(photo: Photo) -> str:
        try:
            content = service.download(photo)
            with opened(content) as image:
                image.draft("RGB", (1, 1))
                image.load()
        except BadImageError as error:
            return str(error)
        write_atomically(folder / file_name(photo.photo), content)
        return ""

    folder.mkdir(parents=True, exist_ok=True)
    wanted = {row[0]: Photo(*row) for row in photos.select(*SCHEMA).rows()}
    absent = {key: each for key, each in wanted.items() if not (folder / file_name(key)).exists()}
    ledger.remove([key for key in absent if ledger.get(key) == ""])  # deleted since
    _ask_once(fetch, absent, ledger, "Downloading")
    return {key: fault for key in absent if (fault := ledger.get(key))}


def google_panoramas(
    service: google.Google, points: pl.DataFrame, metres: float, ledger: Ledger
) -> pl.DataFrame:
    """The panorama at each point, placed at that point. Only its id is kept."""
    spots = {point: (lon, lat) for point, lon, lat in points["point", "lon", "lat"].rows()}
    _ask_once(lambda spot: service.panorama_at(*spot, metres), spots, ledger, "Searching")
    found = ((ledger.get(point), spot) for point, spot in spots.items())
    return catalogue(google.as_photo(panorama, *spot) for panorama, spot in found if panorama)
