"""Mean class shares, and photos with their classes painted over them."""

import base64
import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl
from PIL import Image, ImageColor

from crimescape.reporting.charts import FONT, ranked_bars
from crimescape.reporting.page import Figure, Gallery, Page, Section, Text
from crimescape.streetview.sources.classes import CLASSES, NO_CLASS
from crimescape.streetview.sources.images import BadImageError
from crimescape.streetview.survey import Survey
from crimescape.streetview.vision.pictures import pictures_of
from crimescape.streetview.vision.segmenters import licence_note
from crimescape.workspace.street_store import IMAGE, VIEWS, StreetStore

SHOWN, SIZE = 6, (384, 288)
_GROUPS = {
    "road": ("#7b5aa6", ["road"]),
    "sidewalk": ("#f08bd0", ["sidewalk"]),
    "building": ("#e69f00", ["building"]),
    "wall or fence": ("#8c4a1f", ["wall", "fence"]),
    "pole or sign": ("#f0e442", ["pole", "traffic_light", "traffic_sign"]),
    "vegetation": ("#009e73", ["vegetation"]),
    "terrain": ("#a6d96a", ["terrain"]),
    "sky": ("#56b4e9", ["sky"]),
    "person": ("#d7191c", ["person", "rider"]),
    "vehicle": ("#0b2f94", ["car", "truck", "bus", "train", "motorcycle", "bicycle"]),
}


@dataclass(frozen=True)
class Overlay:
    caption: str
    picture: Image.Image
    classes: Image.Image


def painted(overlay: Overlay) -> Image.Image:
    """People are painted out, since a report is about places."""
    paints = np.zeros((NO_CLASS + 1, 4), np.uint8)
    for group, (colour, names) in _GROUPS.items():
        opacity = 255 if group == "person" else 120
        paints[list(map(CLASSES.index, names))] = (*ImageColor.getrgb(colour), opacity)
    classes = np.asarray(overlay.classes.resize(overlay.picture.size, Image.Resampling.NEAREST))
    paint = Image.fromarray(paints[classes])
    return Image.alpha_composite(overlay.picture.convert("RGBA"), paint).convert("RGB")


def _figure(overlay: Overlay) -> Figure:
    file = io.BytesIO()
    painted(overlay).save(file, "JPEG", quality=80)
    source = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    whole = {"xref": "paper", "yref": "paper", "x": 0, "y": 1, "sizex": 1, "sizey": 1}
    layout = _bare() | {"images": [{"source": source, **whole}]}
    return Figure({"data": [], "layout": layout}, "A street photo with its classes painted on", 250)


def _bare() -> dict[str, object]:
    hidden = {"visible": False, "fixedrange": True}
    return {"font": FONT, "margin": dict.fromkeys("lrtb", 0), "xaxis": hidden, "yaxis": hidden}


def _legend() -> Figure:
    swatch = {"type": "scatter", "mode": "markers", "x": [None], "y": [None]}
    traces = [
        {**swatch, "name": group, "marker": {"color": colour, "symbol": "square", "size": 12}}
        for group, (colour, _) in _GROUPS.items()
    ]
    legend = {"orientation": "h", "x": 0, "y": 1, "itemclick": False, "itemdoubleclick": False}
    return Figure({"data": traces, "layout": _bare() | {"legend": legend}}, "The colours", 60)


def overlay_sections(overlays: Sequence[Overlay]) -> list[Section]:
    if not overlays:
        return []
    figures = {f"{n}. {each.caption}": _figure(each) for n, each in enumerate(overlays, 1)}
    note = "People that the model found are painted out. Look before you share this page."
    return [Section("What the model sees", [Gallery(figures), _legend(), Text(note, quiet=True)])]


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


def shares_page(
    files: StreetStore,
    model: str,
    lead: list[str],
    shares: pl.DataFrame,
    overlays: Sequence[Section] = (),
) -> Page:
    means = shares.drop(IMAGE, "lon", "lat", strict=False).mean().unpivot()
    top = means.filter(pl.col("value") > 0).sort("value", descending=True).head(len(CLASSES))
    figure = ranked_bars(
        top["variable"], 100 * top["value"], "Mean share of each class", "% of pixels"
    )
    sections = [Section("Mean shares", [figure]), *overlays]
    warnings = list(filter(None, [licence_note(model)]))
    return Page("Street-view shares", Survey(files).name, model, lead, sections, warnings=warnings)
