"""Names for scored places, from whatever their workspace knows."""

from contextlib import suppress
from typing import Any

import polars as pl

from crimescape.errors import TooLittleDataError
from crimescape.geo.projection import project
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.selection.names import name_places
from crimescape.streetview.dataset import Dataset
from crimescape.workspace.surroundings import stored_streets
from crimescape.workspace.view import View
from crimescape.workspace.zones import read_zones, zone_of

AROUND = 50.0  # metres within which addresses and streets name a point


def names_of(dataset: Dataset, shapes: Any) -> pl.Series:
    """`shapes` are in the region's metres."""
    crs = dataset.region.crs
    if dataset.files is None:
        return name_places(shapes, crs, None, None)
    store, incidents = dataset.files.store, None
    zones = read_zones(store, None, crs)
    # A survey needs no incidents.
    with suppress(TooLittleDataError):
        view = View(store.folder)
        rows = Selection.of(view, Filter(), None, current=False).rows
        x, y = project(rows["x"].to_numpy(), rows["y"].to_numpy(), view.crs, crs)
        rows = rows.with_columns(x=x, y=y)
        incidents = rows.with_columns(zone_of(rows, zones))
    return name_places(shapes, crs, incidents, stored_streets(store, crs), zones)
