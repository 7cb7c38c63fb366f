"""The class shares that a workspace's street imagery gave, all from one model."""

import polars as pl

from crimescape.workspace.store import Store
from crimescape.workspace.street_store import IMAGE, SHARES, StreetStore


def stored_shares(store: Store) -> pl.DataFrame | None:
    """A row for each image, with `lon`, `lat` and a fraction for each class."""
    shares = StreetStore(store).read(SHARES)
    return None if shares is None or shares.is_empty() else shares.drop(IMAGE, strict=False)
