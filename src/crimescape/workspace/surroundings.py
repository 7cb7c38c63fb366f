"""A workspace's points of interest and streets."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import shapely

from crimescape.geo.projection import LON_LAT, project, project_shapes
from crimescape.places.streets import Streets
from crimescape.sources.map_features import Features
from crimescape.sources.positions import middle_of
from crimescape.sources.shapes import Layer
from crimescape.workspace.layers import stored_layer, write_layer
from crimescape.workspace.store import Store

POIS, STREETS, ADDRESSES = "pois", "streets", "addresses"


def merge_features(store: Store, name: str, added: Sequence[Features], *, replace: bool) -> int:
    """Add to a layer, and return its size. Call it while `store.writing`.

    A source replaces what a source of that name gave before. An object that several sources hold,
    by its OpenStreetMap id or its exact shape, is taken from the last of them.
    """
    old = None if replace else stored_layer(store, name)
    columns = [each.layer.columns.with_columns(source=pl.lit(each.source)) for each in added]
    shapes = [each.layer.shapes for each in added]
    if old is not None:
        kept = ~old.columns["source"].is_in([each.source for each in added])
        columns, shapes = (
            [old.columns.filter(kept), *columns],
            [old.shapes[kept.to_numpy()], *shapes],
        )
    rows, every = pl.concat(columns, how="diagonal"), np.concatenate(shapes)
    shape = pl.Series(shapely.to_wkb(every).tolist(), dtype=pl.Binary).hash()
    is_latest = pl.col("source") == pl.col("source").last()
    by_id = pl.col("osm_id").is_null() | is_latest.over("class", "osm_id")
    unique = (
        rows.with_columns(shape=shape).select(by_id & is_latest.over("class", "shape")).to_series()
    )
    write_layer(store, name, Layer(rows.filter(unique), every[unique.to_numpy()], LON_LAT))
    return int(unique.sum())


def middle_of_streets(store: Store) -> tuple[float, float] | None:
    """In degrees. It places a workspace whose incidents have only addresses."""
    for name in (STREETS, ADDRESSES):
        if (layer := stored_layer(store, name)) is not None:
            return middle_of(*shapely.get_coordinates(layer.shapes).T)
    return None


def has_addresses(store: Store) -> bool:
    """Whether there is anything to find an address with."""
    if any(store.names(f"layers/{name}.parquet") for name in (STREETS, ADDRESSES)):
        return True
    return not store.scan().select("street", "x").drop_nulls().head(1).collect().is_empty()


def in_metres(pois: Layer, crs: str) -> pl.DataFrame:
    """Columns `class`, `x` and `y`."""
    x, y = project(shapely.get_x(pois.shapes), shapely.get_y(pois.shapes), LON_LAT, crs)
    return pois.columns.select("class").with_columns(x=pl.Series(x), y=pl.Series(y)).drop_nans()


def stored_pois(store: Store, crs: str) -> pl.DataFrame | None:
    layer = stored_layer(store, POIS)
    return None if layer is None else in_metres(layer, crs)


def stored_streets(store: Store, crs: str) -> Streets | None:
    layer = stored_layer(store, STREETS)
    return (
        None
        if layer is None
        else Streets(project_shapes(layer.shapes, LON_LAT, crs), layer.columns)
    )
