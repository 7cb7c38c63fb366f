"""Take incidents out of a workspace."""

from pathlib import Path

import numpy as np
import polars as pl
import shapely

from crimescape.compstat.options import ExportOptions
from crimescape.errors import InputError
from crimescape.geo.projection import LON_LAT
from crimescape.options import takes
from crimescape.reporting.files import GIS_DRIVERS, TABLE_SUFFIXES, write_layer, write_table
from crimescape.selection.filter import Filter
from crimescape.selection.opening import open_view, zones_name
from crimescape.sources.incidents import KEPT_PREFIX
from crimescape.sources.shapes import Layer
from crimescape.sources.times import parse_date
from crimescape.workspace.zones import read_zones, zone_of

COLUMNS = ["id", "time", "lon", "lat", "category", "area"]


@takes(ExportOptions)
def export_incidents(options: ExportOptions) -> pl.DataFrame:
    """The stored rows in time order, with a `count` column if any row is not one incident.

    With `zones`, the area is each row's zone in that layer. The ending of `out` picks the format.
    """
    out = None if options.out is None else Path(options.out)
    suffixes, all_columns = [*TABLE_SUFFIXES, *GIS_DRIVERS], options.all_columns
    if out and out.suffix.lower() not in suffixes:
        raise InputError(f"--out {out} must be a file that ends in one of {' '.join(suffixes)}.")
    view, zones = open_view(options), zones_name(options)
    start = parse_date(options.start, "--from") if options.start else None
    end = parse_date(options.end, "--to") if options.end else None
    filters = Filter.of(options).during(start, end)
    rows = view.store.scan().filter(pl.col("count") != 0)
    shown = [name for name in view.store.schema if name not in {"x", "y", "serial"}]
    columns = [*(shown if all_columns else [*COLUMNS, "count"]), *"xy" * bool(zones)]
    table = filters.apply(view, rows, columns).sort("time", maintain_order=True)
    if table.is_empty() and view.store.files() and (start or end or filters.describe()):
        raise InputError(f"The filters match nothing. {view.coverage.range_sentence}")
    if zones:
        table = table.with_columns(
            area=zone_of(table, read_zones(view.store, zones, view.crs)).cast(pl.String)
        )
    extra = [name for name in table.columns if name not in {*COLUMNS, "x", "y"}]
    extra = extra if all_columns else ["count"] * bool((table["count"] != 1).any())
    short = {
        n: n.removeprefix(KEPT_PREFIX)
        for n in extra
        if n.removeprefix(KEPT_PREFIX) not in table.columns
    }
    table = table.select(*COLUMNS, *extra).rename(short)
    if out and out.suffix.lower() in GIS_DRIVERS:
        lon, lat = table["lon"].to_numpy(), table["lat"].to_numpy()
        points = np.where(np.isnan(lon), None, shapely.points(lon, lat))
        write_layer(Layer(table, points, LON_LAT), out)
    elif out:
        write_table(table, out)
    return table
