"""Named sets of zones, such as districts and beats, and the zone of each incident."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Floats
from crimescape.errors import InputError, listing
from crimescape.geo.area import polygon_of
from crimescape.geo.projection import LON_LAT, project_shapes
from crimescape.sources.columns import choose_label
from crimescape.sources.shapes import Layer, repaired_polygons
from crimescape.sources.tables import Table, as_text, per_value
from crimescape.sources.vocabulary import matches
from crimescape.sources.where import keys_of
from crimescape.workspace.layers import layer_names, stored_layer
from crimescape.workspace.store import Store

PREFIX = "zones-"
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Zones:
    """Shapes in the workspace's metres. `aliases` maps spellings in incident files to labels."""

    name: str
    labels: list[str]
    shapes: Any
    aliases: dict[str, str]

    def at(self, x: Floats, y: Floats) -> pl.Series:
        """The label of the polygon that holds each point, or null."""
        labels = pl.Series("zone", [*self.labels, None], pl.String).cast(pl.Categorical)
        return labels.gather(polygon_of(self.shapes, x, y))

    def of(self, incidents: pl.DataFrame) -> pl.Series:
        """By the recorded area, and then by polygon."""
        drawn = self.at(incidents["x"].to_numpy(), incidents["y"].to_numpy())

        def known(names: pl.Series) -> pl.Series:
            labels = [self.aliases.get(key) for key in keys_of(names.to_list())]
            return pl.Series(labels, dtype=pl.String).cast(pl.Categorical)

        recorded = per_value(incidents["area"], known).alias("zone")
        # Ward 17 is not district 17: recorded areas count only if they are these zones.
        agree = recorded == drawn
        return recorded.fill_null(drawn) if 2 * agree.sum() >= agree.count() else drawn


def zone_of(incidents: pl.DataFrame, zones: Zones | None) -> pl.Series:
    """Every incident's zone; with no layer, its recorded area."""
    found = incidents["area"] if zones is None else zones.of(incidents)
    return found.cast(pl.Categorical).fill_null(UNKNOWN).alias("zone")


def read_zones(store: Store, name: str | None, crs: str) -> Zones | None:
    """The layer of that name. With no name, the one with the fewest zones, if there is any."""
    names = layer_names(store, PREFIX)
    if name is not None and name.lower() not in names:
        raise InputError(
            f"--zones {name!r}: the workspace's zone layers are {listing(names)}. Add one with "
            "`crimescape add zones FILE`."
        )
    layers = {
        n: layer for n in ([name] if name else names) if (layer := stored_layer(store, PREFIX + n))
    }
    if not layers:
        return None
    name = min(layers, key=lambda n: len(layers[n].shapes))
    rows = layers[name].columns
    aliases = {
        key: label for label, others in rows.iter_rows() for key in keys_of([label, *others])
    }
    return Zones(
        name, rows["label"].to_list(), project_shapes(layers[name].shapes, LON_LAT, crs), aliases
    )


def choose_label_column(table: Table, named: str | None) -> str | None:
    """The column that names the polygons."""
    if named:
        return table.require(named, "--label-column")
    sample = table.sample
    varied = [n for n in table.columns if as_text(sample[n]).n_unique() > len(sample) / 2]
    called_name = [n for n in varied if matches(n, r"name|\bnm\b|\dnm$|\bnom|label|naam")]
    whole = [n for n in varied if not sample[n].dtype.is_float()]
    return (
        next(iter(called_name), None)
        or choose_label(sample, varied, "area")
        or next(iter(whole), None)
    )


def zones_layer(labels: pl.Series, shapes: Any, aliases: Mapping[str, str]) -> Layer:
    """One shape for each label. `aliases` maps other spellings to labels."""
    names = as_text(labels).str.strip_chars().fill_null("unnamed").to_list()
    keys = keys_of(names)
    label_of = dict(zip(keys, names, strict=True))
    others: dict[str, list[str]] = {key: [] for key in label_of}
    for alias, key in zip(aliases, keys_of(list(aliases.values())), strict=True):
        if key not in others:
            raise InputError(
                f"--alias: no zone is named {aliases[alias]!r}. The zones are "
                f"{listing(label_of.values())}."
            )
        others[key].append(alias)
    parts: dict[str, list[Any]] = {key: [] for key in label_of}
    for key, shape in zip(keys, repaired_polygons(shapes), strict=True):
        parts[key].append(shape)
    columns = pl.DataFrame(
        {"label": list(label_of.values()), "aliases": list(others.values())},
        {"label": pl.String, "aliases": pl.List(pl.String)},
    )
    return Layer(columns, np.array([shapely.union_all(group) for group in parts.values()]), LON_LAT)
