"""Named sets of zones, such as districts and beats, and the zone of each incident."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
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
from crimescape.workspace.summaries import stored_labels

PREFIX = "zones-"
UNKNOWN = "unknown"
_SAMPLE = 50_000


@dataclass(frozen=True)
class Zones:
    """Shapes in the workspace's metres. `aliases` maps spellings in incident files to labels.

    `recorded` is false when the files' areas are of another kind: ward 17 is not district 17.
    `by_position` is true when only its position can put an incident in a zone.
    """

    name: str
    labels: list[str]
    shapes: Any
    aliases: dict[str, str]
    recorded: bool = True
    by_position: bool = False

    def at(self, x: Floats, y: Floats) -> pl.Series:
        """The label of the polygon that holds each point, or null."""
        labels = pl.Series("zone", [*self.labels, None], pl.String).cast(pl.Categorical)
        return labels.gather(polygon_of(self.shapes, x, y))

    def named(self, areas: pl.Series) -> pl.Series:
        """The label for each recorded area, or null."""

        def known(names: pl.Series) -> pl.Series:
            labels = [self.aliases.get(key) for key in keys_of(names.to_list())]
            return pl.Series(labels, dtype=pl.String).cast(pl.Categorical)

        return per_value(areas, known).alias("zone")

    def of(self, incidents: pl.DataFrame) -> pl.Series:
        """By the recorded area, even one that the layer lacks, and then by polygon."""
        if not self.recorded:
            return self.at(incidents["x"].to_numpy(), incidents["y"].to_numpy())
        areas = incidents["area"].cast(pl.Categorical)
        zones = self.named(areas).fill_null(areas)
        x, y = (np.where(zones.is_null(), incidents[axis].to_numpy(), np.nan) for axis in "xy")
        return zones.fill_null(self.at(x, y))

    def matched_to(self, store: Store) -> "Zones":
        """Learn whether the stored areas are these zones, and any other names for them."""
        located = store.scan().select("area", "lon", "lat").drop_nulls()
        size = store.scan().select(pl.len()).collect().item()
        rows = located.gather_every(size // _SAMPLE + 1).collect()
        if rows.is_empty():
            return replace(self, by_position=not stored_labels(store, "area"))
        drawn = self.at(rows["lon"].to_numpy(), rows["lat"].to_numpy())
        pairs = pl.DataFrame(
            {"area": rows["area"], "named": self.named(rows["area"]), "drawn": drawn}
        )
        if 2 * (pairs["named"] == drawn).sum() < drawn.count():
            return replace(self, recorded=False, by_position=True)
        # A name that the layer lacks, and that fills a zone which no row names, is that zone.
        spare = ~pl.col("drawn").is_in(pairs["named"].drop_nulls().unique().implode())
        overlaps = pairs.filter(pl.col("named").is_null()).group_by("area", "drawn").len()
        mostly = (
            pl.col("len") > 0.7 * pl.col("len").sum().over(side) for side in ("area", "drawn")
        )
        same = overlaps.filter(spare, *mostly)
        found = dict(zip(keys_of(same["area"].to_list()), same["drawn"], strict=True))
        return replace(self, aliases=found | self.aliases)


def zone_of(incidents: pl.DataFrame, zones: Zones | None) -> pl.Series:
    """Every incident's zone; with no layer, its recorded area."""
    found = incidents["area"] if zones is None else zones.of(incidents)
    return found.cast(pl.Categorical).fill_null(UNKNOWN).alias("zone")


def in_order(labels: Iterable[str], *, last: str | None = UNKNOWN) -> list[str]:
    """Zone 2 before zone 10, in any letter case, and the unknown one last."""

    def key(name: str) -> list[tuple[float, str]]:
        parts = re.findall(r"\d+|\D+", name.lower())
        return [(int(part), "") if part.isdecimal() else (np.inf, part) for part in parts]

    return sorted(labels, key=lambda name: (name == last, key(name), name))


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
    zones = Zones(name, rows["label"].to_list(), layers[name].shapes, aliases).matched_to(store)
    return replace(zones, shapes=project_shapes(zones.shapes, LON_LAT, crs))


def counting_zones(store: Store, name: str | None, crs: str) -> Zones | None:
    """The layer of that name. With no name, counts go by the areas that the files record."""
    if name is not None or not stored_labels(store, "area"):
        return read_zones(store, name, crs)
    layers = (read_zones(store, each, crs) for each in layer_names(store, PREFIX))
    return next((zones for zones in layers if zones and zones.recorded), None)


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
