"""The one way in which every analysis names its places."""

from typing import Any

import polars as pl
import shapely

from crimescape.geo.projection import LON_LAT, project
from crimescape.places.naming import (
    CENSUS_CODE,
    DISTRICT,
    addresses_around,
    addresses_in,
    label_places,
    unique_names,
)
from crimescape.places.streets import Streets
from crimescape.sources.gazetteer import towns_at
from crimescape.workspace.zones import UNKNOWN, Zones

_INCIDENTS = pl.Schema(
    dict.fromkeys(["x", "y", "count", "target"], pl.Float64())
    | dict.fromkeys(["zone", "street", "cross_street"], pl.String())
    | {"block": pl.Int32()}
)


def name_places(
    shapes: Any,
    crs: str,
    incidents: pl.DataFrame | None,
    streets: Streets | None,
    zones: Zones | pl.Series | None = None,
    lists: pl.Series | None = None,
) -> pl.Series:
    """A `name` for each shape: its blocks or junction, and its zone or town.

    `incidents` are those of a `Selection`, and `streets` the loaded ones. `zones` is a layer, or
    each shape's zone. Names are unique among the shapes with the same value in `lists`.
    """
    if not len(shapes):
        return pl.Series("name", [], pl.String)
    around = addresses_around(shapes, _INCIDENTS.to_frame() if incidents is None else incidents)
    inside = addresses_in(shapes, around)
    x, y = shapely.get_coordinates(shapely.centroid(shapes)).T
    lon, lat = project(x, y, crs, LON_LAT)
    zone = zones.at(x, y) if isinstance(zones, Zones) else zones
    places = label_places(shapes, inside, around, streets).with_columns(
        x=x,
        y=y,
        lon=lon,
        lat=lat,
        list=0 if lists is None else lists,
        zone=pl.lit(zone).cast(pl.String).replace(UNKNOWN, None),
        recorded=_recorded_zones(inside, len(shapes)),
        coordinates=pl.Series(
            [f"{north:.4f}, {east:.4f}" for east, north in zip(lon, lat, strict=True)]
        ),
    )
    return unique_names(places.with_columns(area=_areas(places)))


def _recorded_zones(inside: pl.DataFrame, places: int) -> pl.Series:
    known = inside.cast({"zone": pl.String}).filter(pl.col("zone") != UNKNOWN)
    totals = known.group_by("place", "zone").agg(pl.sum("rows"))
    commonest = totals.sort("rows", "zone").unique("place", keep="last")
    return (
        pl.Series([], dtype=pl.String).clear(places).scatter(commonest["place"], commonest["zone"])
    )


def _areas(places: pl.DataFrame) -> pl.Series:
    zones = places["zone"].fill_null(places["recorded"])
    if (needs_town := zones.str.contains(CENSUS_CODE).fill_null(True)).any():
        towns = pl.Series(
            towns_at(places["lon"].to_numpy(), places["lat"].to_numpy()), dtype=pl.String
        )
        zones = towns.fill_null(zones.str.replace(CENSUS_CODE, DISTRICT)).zip_with(
            needs_town, zones
        )
    return zones.str.replace(r"^\d+$", "zone $0")
