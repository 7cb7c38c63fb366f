"""The user's own numbers about areas, looked up for each site."""

from typing import Any

import numpy as np
import polars as pl

from crimescape.arrays import Floats, Ints
from crimescape.errors import InputError, listing
from crimescape.features.history import History
from crimescape.geo.area import polygon_of
from crimescape.geo.projection import LON_LAT, project_shapes
from crimescape.sources.files import GIS, File
from crimescape.sources.numbers import read_numbers
from crimescape.sources.reading import read_table, unpacked
from crimescape.sources.shapes import layer_from_frame, read_layer, repaired_polygons
from crimescape.sources.tables import as_text
from crimescape.sources.vocabulary import matches
from crimescape.sources.where import keys_of

_IDENTIFIERS = r"\b(id|fid|objectid|geoid\w*|code)\b"


def read_covariates(source: Any, history: History, crs: str) -> dict[str, Floats]:
    """Every numeric column of polygons, or of a table with a row for each zone."""
    with unpacked(source) as ((found, *_), _scratch):
        is_file = isinstance(found, File)
        if (is_file and found.suffix in GIS) or hasattr(found, "active_geometry_name"):
            layer = read_layer(found) if is_file else layer_from_frame(found)
            shapes = project_shapes(
                repaired_polygons(layer.in_degrees("--covariates")), LON_LAT, crs
            )
            table, row = layer.columns, polygon_of(shapes, history.site_x, history.site_y)
        else:
            opened = read_table(source)
            table, row = _by_zone(opened.frame.select(opened.columns).collect(), history)
    if not (row >= 0).any():
        raise InputError(
            "--covariates covers none of the incidents. Give polygons, or a column with the "
            f"zones {listing(history.site_zone.names)}."
        )
    covariates = {}
    for column in table.get_columns():
        numbers = read_numbers(column)[0]
        if numbers.count() > len(numbers) / 2 and not matches(column.name, _IDENTIFIERS):
            values = np.append(numbers.to_numpy(), np.nan)
            covariates[column.name] = np.nan_to_num(values[row], nan=np.nanmedian(values))
    if not covariates:
        raise InputError("--covariates has no column of numbers.")
    return covariates


def _by_zone(table: pl.DataFrame, history: History) -> tuple[pl.DataFrame, Ints]:
    """The table without the column that best names the zones, and each site's row in it."""
    zones = keys_of(history.site_zone.names)
    keys = {name: keys_of(as_text(table[name]).to_list()) for name in table.columns}
    label = max(keys, key=lambda name: len(set(keys[name]) & set(zones)))
    row = {key: number for number, key in enumerate(keys[label])}
    return table.drop(label), np.array([row.get(zone, -1) for zone in zones])[
        history.site_zone.codes
    ]
