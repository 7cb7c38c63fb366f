"""From workspaces and frames to the towns that the risk models work on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Floats
from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.geo.area import StudyArea
from crimescape.options import Data, Frame
from crimescape.places.cells import Cells, tile
from crimescape.risk.options import RiskOptions
from crimescape.risk.towns import Town
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.selection.opening import open_view, zones_name
from crimescape.selection.towns import distinct_names
from crimescape.sources.tables import per_value
from crimescape.sources.where import keys_of
from crimescape.workspace.surroundings import stored_pois
from crimescape.workspace.view import ALL, View
from crimescape.workspace.zones import Zones, read_zones

MOST_OFFENCES = 20


@dataclass(frozen=True)
class LoadedTown:
    """`spellings` maps the keys of `town.counts` to the workspace's own category names."""

    town: Town
    view: View
    area: StudyArea
    zones: Zones | None
    spellings: dict[str, str]
    incidents: pl.DataFrame | None
    notes: list[str]


def load_town(options: RiskOptions, name: str | None = None) -> LoadedTown:
    view = open_view(options)
    name = name or view.name
    pois = stored_pois(view.store, view.crs)
    if pois is None:
        fix = "--pois" if isinstance(options.incidents, Frame) else "`crimescape add pois`"
        raise TooLittleDataError(f"{name} has no points of interest. Add them with {fix}.")
    zones = read_zones(view.store, zones_name(options), view.crs)
    inside = None
    if view.store.scan().select(pl.col("x").count()).collect().item():
        asked = Filter((), options.where), options.as_of, zones_name(options)
        selection = Selection.of(view, *asked, also=options.category, current=False)
        area = selection.study_area(selection.as_of, exact=options.shape != "zones")
        inside = selection.inside(area)
        notes = [*selection.data_notes(area, inside), *selection.gap_warnings]
    else:
        area = view.study_area(pois["x"].to_numpy(), pois["y"].to_numpy())
        how = " With no boundary either, its study area was derived from its points of interest."
        notes = [f"{name} has no located incidents." + how * area.derived]
    cells = _cells(name, area, zones, options)
    spellings, counts = ({}, {}) if inside is None else _tally(inside, cells)
    size = options.cell if options.shape != "zones" else float(np.median(np.sqrt(cells.inside)))
    town = Town(name, cells, size, pois, view.loaded_streets, counts)
    return LoadedTown(town, view, area, zones, spellings, inside, notes)


def _tally(incidents: pl.DataFrame, cells: Cells) -> tuple[dict[str, str], dict[str, Floats]]:
    """Each offence's name and its counts by cell, the commonest first."""
    rows = incidents.filter(pl.col("target") > 0).with_columns(pl.col("category").fill_null(ALL))
    totals = rows.group_by("category").agg(pl.sum("target")).cast({"category": pl.String})
    names = totals.sort("target", "category", descending=[True, False])["category"].to_list()
    code = per_value(rows["category"], lambda each: each.replace_strict(names, range(len(names))))
    x, y, weight = (rows[name].to_numpy() for name in ("x", "y", "target"))
    tally = cells.tally(x, y, code.to_numpy(), len(names), weight)
    spellings = dict(zip(keys_of(names), names, strict=True))
    return spellings, dict(zip(spellings, tally.T, strict=True)) | {ALL: tally.sum(axis=1)}


def _cells(name: str, area: StudyArea, zones: Zones | None, options: RiskOptions) -> Cells:
    if options.shape != "zones":
        return tile(area.shape, options.cell, hexagons=options.shape == "hexagons")
    if zones is None:
        raise InputError(f"--shape zones: {name} has none. Add them with `crimescape add zones`.")
    return Cells.of(shapely.make_valid(zones.shapes), area.shape)


def load_towns(towns: Sequence[RiskOptions]) -> list[LoadedTown]:
    sources = [town.workspace if town.incidents is None else town.incidents for town in towns]
    return [load_town(town, name) for town, name in zip(towns, _names(sources), strict=True)]


def _names(sources: Sequence[Data]) -> list[str]:
    """Each is named after its folder, or by its whole path where two folders share a name."""
    found = [id(each) if isinstance(each, Frame) else Path(each).resolve() for each in sources]
    if len(set(found)) < len(found):
        raise InputError("A town is named twice. A model must not be scored on its training town.")
    names = [each.name if isinstance(each, Path) else "the data frame" for each in found]
    if len(set(names)) < len(names):
        paths = zip(names, sources, strict=True)
        names = [name if isinstance(each, Frame) else str(each) for name, each in paths]
    return distinct_names(names)


def choose_offences(training: Sequence[LoadedTown], wanted: Sequence[str]) -> dict[str, str]:
    """Keys and names of the offences asked for; by default, those of every training town."""
    for each in training:
        if not each.town.counts:
            raise TooLittleDataError(
                f"{each.town.name} has no located incidents to learn from. Import some, or lend it "
                "another town's model with --train-on."
            )
        for name, key in zip(wanted, keys_of(list(wanted)), strict=True):
            if key not in each.town.counts:
                raise InputError(
                    f"--category {name!r} matches nothing inside the study area of "
                    f"{each.town.name}, which has {listing(each.spellings.values(), 40)}."
                )
    shared = [
        key for key in training[0].spellings if all(key in each.spellings for each in training)
    ]
    keys = keys_of(list(wanted)) or shared[:MOST_OFFENCES] or [ALL]
    return {key: training[0].spellings.get(key, ALL) for key in keys}
