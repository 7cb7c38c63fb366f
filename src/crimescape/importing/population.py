"""Add residents to a workspace, for the exposure audit and for rates."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from crimescape.errors import InputError, listing
from crimescape.geo.projection import LON_LAT
from crimescape.importing.layers import read_polygons, require_overlap
from crimescape.importing.options import PopulationOptions
from crimescape.options import as_list, takes
from crimescape.sources.census import group_name, read_census
from crimescape.sources.files import PARQUET, File
from crimescape.sources.gdal import is_for_gdal
from crimescape.sources.reading import read_table, unpacked
from crimescape.sources.shapes import Layer
from crimescape.sources.tables import Table, as_text, read_shapes
from crimescape.sources.where import keys_of
from crimescape.workspace.layers import layer_names, write_layer
from crimescape.workspace.population import POPULATION, RESIDENTS
from crimescape.workspace.store import Store
from crimescape.workspace.zones import PREFIX, read_zones


@takes(PopulationOptions)
def add_population(options: PopulationOptions) -> str:
    """Returns a sentence on the result."""
    store, sources, layer = Store.at(options.workspace), options.sources, options.layer
    with unpacked(sources) as (found, scratch):
        has_shapes = any(_has_shapes(each, scratch, layer) for each in found)
    name, areas = (
        read_polygons(sources, options.crs, layer) if has_shapes else _by_zone(sources, store)
    )
    column, residents, members = read_census(
        Table(name, areas.columns.lazy(), str), options.residents_column, list(options.groups)
    )
    short = [RESIDENTS, *map(group_name, members)]
    names = short[1:] if len(set(short)) == len(short) else list(members)
    counts = pl.DataFrame({**dict(zip(names, members.values(), strict=True)), RESIDENTS: residents})
    held = require_overlap(name, areas.shapes, store)
    with store.writing():
        write_layer(store, POPULATION, Layer(counts, areas.shapes, LON_LAT))
    shares = [
        f"{group} {float(counts[group].sum()) / float(residents.sum()):.0%}" for group in names
    ]
    return (
        f"{len(counts):,} areas have {residents.sum():,.0f} residents, from {column!r}. "
        f"Groups: {', '.join(shares) or 'none; name some with --group'}.{held}"
    )


def _has_shapes(source: Any, scratch: Path, layer: str | None) -> bool:
    if not isinstance(source, File):
        return hasattr(source, "active_geometry_name")
    if is_for_gdal(source) and source.suffix != ".dbf":
        return True
    is_table = source.named or source.suffix in PARQUET
    return is_table and read_shapes(source, scratch, layer).shapes is not None


def _by_zone(sources: Any, store: Store) -> tuple[str, Layer]:
    """Give each row the shape of the zone that it names, in whichever layer fits best."""
    tables = [read_table(source) for source in as_list(sources)]
    rows = pl.concat((t.frame.select(t.columns).collect() for t in tables), how="diagonal_relaxed")
    keys = {name: keys_of(as_text(rows[name]).to_list()) for name in rows.columns}
    layers = filter(None, (read_zones(store, name, LON_LAT) for name in layer_names(store, PREFIX)))
    fits = [
        (len(set(keys[name]) & set(zones.aliases)), -len(zones.labels), name, zones)
        for zones in layers
        for name in keys
    ]
    matched, _, column, zones = max(fits, key=lambda fit: fit[:2], default=(0, 0, "", None))
    if zones is None or matched < max(len(rows) / 2, 1):
        raise InputError(
            f"{tables[0].name} has no shapes, and no column that names the workspace's zones. "
            "Give polygons, or first run `crimescape add zones FILE`."
        )
    labels = pl.Series([zones.aliases.get(key) for key in keys[column]], dtype=pl.String)
    is_total = (
        pl.Series(keys[column], dtype=pl.String).str.contains(r"total|^all\b").fill_null(True)
    )
    if (
        odd := (labels.is_null() & ~is_total) | (labels.is_not_null() & labels.is_duplicated())
    ).any():
        raise InputError(
            f"{listing(rows[column].filter(odd))} in {tables[0].name} must each be a different "
            f"zone of {zones.name!r}, which has {listing(zones.labels)}."
        )
    shapes = zones.shapes[np.array([zones.labels.index(each) for each in labels.drop_nulls()])]
    return tables[0].name, Layer(rows.filter(labels.is_not_null()).drop(column), shapes, LON_LAT)
