"""Sample overlays, from the photos and the masks that segmentation kept."""

import base64
import io
from collections.abc import Mapping
from contextlib import suppress

from PIL import Image

from crimescape.reporting.page import Section
from crimescape.streetview.report.overlays import SIZE, Overlay, overlay_sections
from crimescape.streetview.sources.images import BadImageError
from crimescape.streetview.vision.pictures import pictures_of
from crimescape.workspace.street_store import IMAGE, VIEWS, StreetStore

SHOWN = 6


def shares_ledger(key: str) -> str:
    return f"shares {key}"


def stored_overlays(
    files: StreetStore, key: str | None, captions: Mapping[str, str]
) -> list[Section]:
    """For the named images that are still on disk, with their credit. Google's never are."""
    if key is None or (views := files.read(VIEWS)) is None:
        return []
    overlays = []
    with files.ledger(shares_ledger(key)) as ledger:
        for image, caption in captions.items():
            mask = (ledger.get(image) or {}).get("mask", "")
            rows = views.filter(**{IMAGE: image}).drop_nulls("path").head(1)
            for path, turn, *credit in (
                rows["path", "turn", "credit", "licence"].rows() if mask else ()
            ):
                with suppress(BadImageError):
                    (picture,) = pictures_of(files.folder / path, [turn], SIZE)
                    classes = Image.open(io.BytesIO(base64.b64decode(mask)))
                    said = f" ({', '.join(filter(None, credit))})" if any(credit) else ""
                    overlays.append(Overlay(caption + said, picture, classes))
    return overlay_sections(overlays)
