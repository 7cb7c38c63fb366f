"""A geocoder on what a workspace holds now. Nothing that it learns is kept."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.geo.projection import LON_LAT, project, project_shapes
from crimescape.places.geocoding.geocoder import ADDRESS, Geocoder
from crimescape.places.geocoding.localities import Localities
from crimescape.sources.address_columns import GIVEN_NUMBER, GIVEN_TOWN
from crimescape.sources.masking import among, sensitive_among
from crimescape.workspace.layers import layer_names, stored_layer
from crimescape.workspace.store import Store
from crimescape.workspace.surroundings import ADDRESSES, stored_streets
from crimescape.workspace.zones import PREFIX, read_zones

_ZONE_SPACING = 1000.0  # metres between the points that stand for a zone
_MOST_ZONE_POINTS = 200  # along a side


def with_address_parts(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Add the `number` and `town` of stored rows, or of those that an import is bringing."""
    names = rows.collect_schema()
    return rows.with_columns(
        number=pl.coalesce(name for name in ("house_number", GIVEN_NUMBER) if name in names),
        town=pl.col(GIVEN_TOWN) if GIVEN_TOWN in names else pl.lit(None, pl.Categorical),
    )


def geocoder_of(store: Store, crs: str, rows: pl.LazyFrame | None = None) -> Geocoder:
    """It learns from the publishers' own positions in `rows`, by default the stored ones."""
    rows = store.scan() if rows is None else rows
    located = with_address_parts(rows).filter(pl.col("match").is_null(), pl.col("x").is_not_null())
    # A sensitive offence's position may have been moved, and must not be lent to another row.
    sensitive = sensitive_among(rows.select(pl.col("category").unique()).collect().to_series())
    points = _address_points(store, crs)

    def localities() -> list[Localities]:
        named = [(located, "area"), (located, "town")]
        named += [] if points is None else [(points, "town")]
        found = [each.select("x", "y", locality=name) for each, name in named]
        return list(map(Localities, [*found, *(each.lazy() for each in _zone_points(store, crs))]))

    incidents = located.filter(~among(sensitive)).select(*ADDRESS, "number", "x", "y")
    return Geocoder(stored_streets(store, crs), points, incidents, localities)


def located_in_degrees(geocoder: Geocoder, addresses: pl.DataFrame, crs: str) -> pl.DataFrame:
    """`Geocoder.locate`, with `lon` and `lat` too."""
    found = geocoder.locate(addresses)
    lon, lat = project(found["x"].to_numpy(), found["y"].to_numpy(), crs, LON_LAT)
    degrees = {"lon": lon.round(7), "lat": lat.round(7)}
    return found.with_columns(pl.Series(*each, nan_to_null=True) for each in degrees.items())


def _address_points(store: Store, crs: str) -> pl.LazyFrame | None:
    if (layer := stored_layer(store, ADDRESSES)) is None:
        return None
    x, y = shapely.get_coordinates(project_shapes(layer.shapes, LON_LAT, crs)).T
    return layer.columns.with_columns(x=x, y=y).drop_nans().lazy()


def _zone_points(store: Store, crs: str) -> Iterator[pl.DataFrame]:
    """Only of zones with names, since ward 17 is not district 17."""
    for name in layer_names(store, PREFIX):
        zones = read_zones(store, name, crs)
        named = [
            pl.DataFrame(_points_in(shape), ["x", "y"], orient="row").with_columns(
                locality=pl.lit(label)
            )
            for label, shape in (zip(zones.labels, zones.shapes, strict=True) if zones else ())
            if not label.isdecimal()
        ]
        yield from [pl.concat(named)] if named else []


def _points_in(shape: shapely.Geometry) -> Any:
    west, south, east, north = shape.bounds
    step = max(_ZONE_SPACING, (east - west + north - south) / _MOST_ZONE_POINTS)
    x, y = (each.ravel() for each in np.mgrid[west:east:step, south:north:step])
    inside = np.column_stack([x, y])[shapely.contains_xy(shape, x, y)]
    return np.vstack([inside, shapely.get_coordinates(shapely.segmentize(shape, step))])
