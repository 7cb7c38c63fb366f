"""Take incidents out of a workspace."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.defaults import WORKSPACE
from crimescape.errors import InputError
from crimescape.geo.projection import LON_LAT
from crimescape.options import PathLike
from crimescape.reporting.files import GIS_DRIVERS, TABLE_SUFFIXES, write_layer, write_table
from crimescape.selection.filter import Filter
from crimescape.sources.incidents import KEPT_PREFIX
from crimescape.sources.shapes import Layer
from crimescape.sources.times import parse_date
from crimescape.workspace.view import View
from crimescape.workspace.zones import read_zones, zone_of

COLUMNS = ["id", "time", "lon", "lat", "category", "area"]


def export_incidents(
    *,
    workspace: PathLike = WORKSPACE,
    out: PathLike | None = None,
    category: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    start: str | date | None = None,
    end: str | date | None = None,
    within: Any = None,
    hours: str | None = None,
    weekdays: str | None = None,
    zones: str | None = None,
    all_columns: bool = False,
) -> pl.DataFrame:
    """The stored rows in time order, with a `count` column if any row is not one incident.

    With `zones`, the area is each row's zone in that layer. The ending of `out` picks the format.
    """
    suffixes = [*TABLE_SUFFIXES, *GIS_DRIVERS]
    if out is not None and Path(out).suffix.lower() not in suffixes:
        raise InputError(f"--out {out} must be a file that ends in one of {' '.join(suffixes)}.")
    view = View(workspace)
    filters = Filter(category, where, within, hours, weekdays)
    rows = view.store.scan().filter(pl.col("count") != 0)
    period = (
        parse_date(start, "--from") if start else date.min,
        parse_date(end, "--to") if end else date.max,
    )
    if start or end:
        rows = rows.filter(pl.col("time").is_between(*period, closed="left"))
    shown = [name for name in view.store.schema if name not in {"x", "y", "serial"}]
    columns = [*(shown if all_columns else [*COLUMNS, "count"]), *"xy" * bool(zones)]
    table = filters.apply(view, rows, columns, period).sort("time", maintain_order=True)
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
    if out is not None and Path(out).suffix.lower() in GIS_DRIVERS:
        lon, lat = table["lon"].to_numpy(), table["lat"].to_numpy()
        write_layer(
            Layer(table, np.where(np.isnan(lon), None, shapely.points(lon, lat)), LON_LAT),
            Path(out),
        )
    elif out is not None:
        write_table(table, Path(out))
    return table
