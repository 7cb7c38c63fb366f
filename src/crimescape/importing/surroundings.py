"""Add points of interest or streets to a workspace."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.errors import InputError
from crimescape.geo.area import far_strays
from crimescape.geo.raster import Bounds, bounds_of
from crimescape.importing.options import AddressesOptions, PoisOptions, StreetsOptions
from crimescape.options import as_list, takes
from crimescape.places.geocoding.centrelines import BLOCKS, SIDES
from crimescape.progress import busy, counted
from crimescape.sources.map_features import (
    FeatureOptions,
    Features,
    NoShapesError,
    read_address_points,
    read_pois,
    read_streets,
)
from crimescape.sources.reading import unpacked
from crimescape.sources.shapes import Layer
from crimescape.workspace.layers import read_boundary
from crimescape.workspace.placing import count_unplaced, place_stored
from crimescape.workspace.preferences import Preferences
from crimescape.workspace.store import Store
from crimescape.workspace.surroundings import ADDRESSES, POIS, STREETS, merge_features
from crimescape.workspace.upkeep import changing

KEPT_AROUND = 100_000.0  # metres beyond the study area, which leaves room to redraw the boundary
DOWNLOADED_AROUND = 2_000.0
_METRES_IN_A_DEGREE = 111_000.0
_NOUNS = {POIS: "points of interest", STREETS: "street lines", ADDRESSES: "address points"}
Reader = Callable[[Any, Path, FeatureOptions], Iterator[Features]]


@takes(PoisOptions)
def add_pois(options: PoisOptions) -> str:
    """Returns a sentence on the result."""
    return _add(POIS, read_pois, options, options.category)


@takes(StreetsOptions)
def add_streets(options: StreetsOptions) -> str:
    """Returns a sentence on the result."""
    try:
        return _add(STREETS, read_streets, options)
    except NoShapesError as no_lines:
        # Address points and named junctions are of use too.
        try:
            return _add(ADDRESSES, read_address_points, options)
        except InputError:
            raise no_lines from None


@takes(AddressesOptions)
def add_addresses(options: AddressesOptions) -> str:
    """Returns a sentence on the result."""
    return _add(ADDRESSES, read_address_points, options)


def read_features(sources: Any, read: Reader, options: FeatureOptions, noun: str) -> list[Features]:
    with unpacked(sources) as (found, scratch):
        parts = [
            part for source in counted(found, "Reading") for part in read(source, scratch, options)
        ]
    if not any(len(part.layer.shapes) for part in parts):
        column = "--address-column" if noun == _NOUNS[ADDRESSES] else "--category-column"
        raise NoShapesError(
            f"No {noun} were found there. Check the file, and any --layer or {column}."
        )
    return parts


def _add(
    name: str, read: Reader, options: StreetsOptions | AddressesOptions, category: str | None = None
) -> str:
    noun = _NOUNS[name]
    store, sources = Store.at(options.workspace), as_list(options.sources)
    extent = _extent(store)
    if isinstance(options, StreetsOptions) and options.overpass:
        sources.append(_download(store, extent, name, options.replace))
    reading = FeatureOptions(options.columns or {}, category, options.crs, options.layer)
    parts = read_features(sources, read, reading, noun)
    near = (
        parts if extent is None else [_near(part, _widened(extent, KEPT_AROUND)) for part in parts]
    )
    total, kept = (sum(len(part.layer.shapes) for part in each) for each in (parts, near))
    if not kept:
        raise InputError(
            f"The {noun} and the study area do not overlap. Check that both are for one city, that "
            "longitude and latitude are not swapped, and --crs."
        )
    with store.writing():
        size = merge_features(store, name, near, replace=options.replace)
    counts = {
        f"Left out as over {Preferences.read(store).distance(KEPT_AROUND)} away": total - kept,
        "With house numbers or blocks": sum(map(_numbered_lines, near)),
        "Broken shapes repaired": sum(part.repaired for part in parts),
        "Left out for want of a usable shape": sum(part.shapeless for part in parts),
    }
    classes = pl.concat([part.layer.columns["class"] for part in near]).drop_nulls().n_unique()
    details = "".join(f" {what}: {count:,}." for what, count in counts.items() if count)
    kinds = f" of {classes} {'class' if classes == 1 else 'classes'}" if classes else ""
    placed = "" if name == POIS else _place_incidents(store)
    return f"Read {total:,} {noun}{kinds}.{details} The workspace holds {size:,}.{placed}"


def _numbered_lines(part: Features) -> int:
    numbers = part.layer.columns.select(pl.selectors.by_name(*SIDES[0], *BLOCKS, require_all=False))
    return int(numbers.select(pl.any_horizontal(pl.all() > 0).sum()).item()) if numbers.width else 0


def _place_incidents(store: Store) -> str:
    if not count_unplaced(store):
        return ""
    with changing(store), busy("Placing addresses"):
        placed = place_stored(store)
    return (
        f" Incidents now placed from their addresses: {placed:,}. Still with only an address: "
        f"{count_unplaced(store):,}."
    )


def _download(store: Store, extent: Bounds | None, name: str, refresh: bool) -> Path:
    from crimescape.sources.overpass import download

    if extent is None:
        raise InputError("--overpass needs to know the area. Add a boundary or incidents first.")
    with busy("Asking Overpass"):
        return download(
            _widened(extent, DOWNLOADED_AROUND),
            store.folder / "cache",
            streets=name == STREETS,
            refresh=refresh,
        )


def _extent(store: Store) -> Bounds | None:
    """The boundary's bounds in degrees; without one, those of the incidents."""
    if (boundary := read_boundary(store)) is not None:
        west, south, east, north = boundary.bounds
        return west, south, east, north
    lon, lat, x, y = store.scan().select("lon", "lat", "x", "y").drop_nulls().collect().to_numpy().T
    near = ~far_strays(x, y)
    return bounds_of(lon[near], lat[near]) if near.any() else None


def _widened(bounds: Bounds, metres: float) -> Bounds:
    west, south, east, north = bounds
    up = metres / _METRES_IN_A_DEGREE
    across = up / np.cos(np.radians((south + north) / 2))
    return west - across, south - up, east + across, north + up


def _near(part: Features, bounds: Bounds) -> Features:
    near = shapely.intersects(shapely.box(*bounds), part.layer.shapes)
    return replace(
        part,
        layer=Layer(
            part.layer.columns.filter(pl.Series(near)), part.layer.shapes[near], part.layer.crs
        ),
    )
