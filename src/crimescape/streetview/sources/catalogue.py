"""What is known of a photo before its pixels are read, whichever source it is from."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

GOOGLE, PHOTOS = "google", "photos"


class Photo(NamedTuple):
    """`heading` is the bearing of the picture's centre. `address` is its path or web address."""

    photo: str
    lon: float
    lat: float
    heading: float | None = None
    panorama: bool = False
    taken: str | None = None
    credit: str | None = None
    licence: str | None = None
    address: str | None = None


SCHEMA = pl.Schema(
    dict.fromkeys(Photo._fields, pl.String())
    | dict.fromkeys(["lon", "lat", "heading"], pl.Float64())
    | {"panorama": pl.Boolean()}
)


def catalogue(photos: Iterable[Photo]) -> pl.DataFrame:
    rows = pl.DataFrame(list(photos), SCHEMA, orient="row")
    return rows.unique("photo", keep="first", maintain_order=True)
