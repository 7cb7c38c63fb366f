"""The user's own photos, placed by their EXIF or XMP tags, by a table, or by a GPS track."""

import re
from collections import Counter
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from PIL import ExifTags, Image

from crimescape.errors import InputError
from crimescape.geo.bearings import course, headings_along
from crimescape.progress import counted
from crimescape.streetview.sources.catalogue import SCHEMA
from crimescape.streetview.sources.images import SUFFIXES, BadImageError, opened
from crimescape.streetview.sources.rows import Rows
from crimescape.streetview.sources.tracks import EPOCH, Track, row_seconds
from crimescape.streetview.sources.xmp import Crop, number, xmp_of

LONGEST_STEP = 100.0  # metres between photos that are taken to follow one another
_FACTS = {
    **SCHEMA,
    "seconds": pl.Float64(),
    "sequence": pl.String(),
    "partial": pl.Boolean(),
    "fault": pl.String(),
}
_GPS, _TAG = ExifTags.GPS, ExifTags.Base


def photos_in(source: Path) -> pl.DataFrame:
    """The photo itself, or those in a folder and below it."""
    found = source.rglob("*") if source.is_dir() else [source]
    paths = [
        str(path.resolve())
        for path in found
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    ]
    if not paths:
        raise InputError(f"{source} holds no JPEG, HEIC, PNG, WebP or TIFF photos.")
    return pl.DataFrame({"address": paths})


def photos_listed(rows: Rows, folder: Path) -> pl.DataFrame:
    """A table's photos, with what it says of them. Relative paths start at `folder`."""
    files = rows.text(
        r"^(file ?(name|path)?|path)$", r"^(image|photo)( ?(file|name|path))?$", needed="file"
    )
    kind = rows.text(r"pano|projection|camera type").str.to_lowercase()
    listed = pl.DataFrame(
        {
            "address": [
                name and str((folder / name.replace("\\", "/")).resolve()) for name in files
            ],
            "heading": rows.numbers(r"heading|compass|azimuth|bearing|direction") % 360,
            "panorama": kind.str.contains(r"spher|equirect|pano|360|^(true|yes|y|1)$"),
            "credit": rows.text(r"credit|author|photographer|attribution|creator|copyright"),
            "licence": rows.text(r"licen[cs]e"),
            "sequence": rows.text(r"^(sequence|track|ride)( id)?$"),
            "seconds": row_seconds(rows),
        },
        schema_overrides={"address": pl.String},
    )
    if rows.position_columns() is not None:
        listed = listed.hstack(rows.positions())
    return listed.drop_nulls("address")


def read_photos(
    given: pl.DataFrame, track: Track | None = None, clock_offset: float = 0
) -> tuple[pl.DataFrame, Counter[str]]:
    """A catalogue of the usable photos, and how many were skipped for each reason.

    What `given` says wins over a photo's tags, and those over the track. `clock_offset` is how
    many seconds the camera's clock is ahead of the track's.
    """
    given = given.unique("address", keep="first", maintain_order=True)
    tagged = [_facts(Path(path)) for path in counted(given["address"], "Reading photos")]
    photos = pl.DataFrame(tagged, _FACTS).update(given)
    if track is not None:
        seconds = photos["seconds"].to_numpy() - clock_offset
        lon, lat = track.at(seconds).T
        heading, _ = course(track.at(seconds - 2), track.at(seconds + 2))
        ridden = pl.DataFrame({"lon": lon, "lat": lat, "heading": heading}).fill_nan(None)
        photos = photos.with_columns(pl.col(own.name).fill_null(own) for own in ridden)
    unplaced = pl.when(pl.col("lon").is_null()).then(pl.lit("without a position"))
    photos = photos.with_columns(
        pl.col("fault").fill_null(unplaced),
        # A part of a panorama has no view of both sides, so it serves as one flat photo.
        pl.col("panorama") & ~pl.col("partial"),
        photo="address",
        taken=pl.from_epoch(pl.col("seconds").cast(pl.Int64), "s").dt.strftime("%Y-%m-%d"),
    )
    usable = _with_travel_headings(photos.filter(pl.col("fault").is_null()))
    return usable.select(*SCHEMA), Counter(photos["fault"].drop_nulls())


def _with_travel_headings(photos: pl.DataFrame) -> pl.DataFrame:
    """Where the heading is missing, the camera is taken to face the way that it moved."""
    by_number = pl.col("address").str.replace_all(r"(\d+)", "000000000000${1}")
    by_number = by_number.str.replace_all(r"0+(\d{12})", "${1}")
    parts = photos.sort("sequence", "seconds", by_number).partition_by("sequence")
    filled = [
        part.with_columns(
            pl.col("heading").fill_null(
                pl.Series(headings_along(part["lon", "lat"].to_numpy(), LONGEST_STEP)).fill_nan(
                    None
                )
            )
        )
        for part in parts
    ]
    return pl.concat([photos.clear(), *filled])


def _facts(path: Path) -> dict[str, Any]:
    try:
        with opened(path) as image:
            return {"sequence": str(path.parent), **_tags(image)}
    except BadImageError as error:
        return {"fault": str(error)}


def _tags(image: Image.Image) -> dict[str, Any]:
    exif = image.getexif()
    gps, details = exif.get_ifd(ExifTags.IFD.GPSInfo), exif.get_ifd(ExifTags.IFD.Exif)
    xmp = xmp_of(image)
    crop = Crop.of(xmp)
    lon, lat = (
        _degrees(gps[tag], gps.get(tag - 1)) if tag in gps else _xmp_degrees(xmp.get(tag.name, ""))
        for tag in (_GPS.GPSLongitude, _GPS.GPSLatitude)
    )
    placed = abs(lon) <= 180 and abs(lat) < 90 and (lon, lat) != (0, 0)
    headings = (
        number(xmp.get("PoseHeadingDegrees")) + crop.turn,
        gps.get(_GPS.GPSImgDirection),
        xmp.get("GPSImgDirection"),
    )
    seconds = None
    with suppress(ValueError):
        written = str(details.get(_TAG.DateTimeOriginal))[:19]
        seconds = (datetime.strptime(written, "%Y:%m:%d %H:%M:%S") - EPOCH).total_seconds()
    # Many panoramas have lost their tag, and few other large photos are exactly two by one.
    two_by_one = image.width == 2 * image.height >= 2000
    credit = exif.get(_TAG.Artist) or exif.get(_TAG.Copyright) or ""
    return {
        **({"lon": lon, "lat": lat} if placed else {}),
        "heading": next((each % 360 for each in map(number, headings) if np.isfinite(each)), None),
        "panorama": xmp.get("ProjectionType") == "equirectangular" or two_by_one,
        "partial": crop.is_partial,
        "seconds": seconds,
        "credit": str(credit).strip(" \0") or None,
    }


def _degrees(parts: Any, side: Any) -> float:
    parts = parts if isinstance(parts, tuple | list) else [parts]
    degrees = sum((number(part) / 60**place for place, part in enumerate(parts[:3])), 0.0)
    return -abs(degrees) if re.search("[SW]", str(side).upper()) else degrees


def _xmp_degrees(text: str) -> float:
    """XMP writes `34,22.9E`."""
    return _degrees(text.rstrip("NSEW").split(","), text[-1:])
