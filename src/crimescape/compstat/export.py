"""Take incidents or streets out of a workspace."""

from pathlib import Path

import numpy as np
import polars as pl
import shapely

from crimescape.compstat.options import ExportOptions
from crimescape.errors import InputError, TooLittleDataError
from crimescape.geo.projection import LON_LAT, project_shapes
from crimescape.options import takes
from crimescape.reporting.files import GIS_DRIVERS, TABLE_SUFFIXES, write_layer, write_table
from crimescape.selection.filter import Filter
from crimescape.selection.opening import open_view, zones_name
from crimescape.sources.incidents import KEPT_PREFIX
from crimescape.sources.shapes import Layer
from crimescape.sources.times import parse_date
from crimescape.workspace.zones import read_zones, zone_of

COLUMNS = ["id", "time", "lon", "lat", "category", "area"]
STREET_COLUMNS = ["name", "block", "class", "source"]


@takes(ExportOptions)
def export_incidents(options: ExportOptions) -> pl.DataFrame:
    """The stored rows in time order, with a `count` column if any row is not one incident.

    With `zones`, the area is each row's zone in that layer. The ending of `out` picks the format.
    With `layer="streets"`, it is the street lines instead, with `name`, `block` and `source`.
    """
    out = None if options.out is None else Path(options.out)
    suffixes, all_columns = [*TABLE_SUFFIXES, *GIS_DRIVERS], options.all_columns
    if out and out.suffix.lower() not in suffixes:
        raise InputError(f"--out {out} must be a file that ends in one of {' '.join(suffixes)}.")
    if options.layer == "streets":
        return _export_streets(options, out)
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


def _export_streets(options: ExportOptions, out: Path | None) -> pl.DataFrame:
    if Filter.of(options).describe() or options.start or options.end or options.zones:
        raise InputError("--layer streets writes every line, so it takes no filter and no --zones.")
    view = open_view(options)
    if (streets := view.streets) is None:
        raise TooLittleDataError(
            "There are no streets: too few incidents have both an address and a position. Import "
            "them with --street-column, or load a file with `crimescape add streets FILE`."
        )
    table = streets.facts.with_columns(streets.blocks())
    table = table if options.all_columns else table.select(STREET_COLUMNS)
    if out and out.suffix.lower() in GIS_DRIVERS:
        write_layer(Layer(table, streets.lines, view.crs), out)
        return table
    lines = shapely.to_wkt(project_shapes(streets.lines, view.crs, LON_LAT), rounding_precision=6)
    table = table.with_columns(wkt=pl.Series(lines.tolist(), dtype=pl.String))
    if out:
        write_table(table, out)
    return table
