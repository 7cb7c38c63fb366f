"""From workspaces to the towns that the risk models work on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import shapely

from crimescape.checks import require_between
from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.geo.area import StudyArea
from crimescape.options import PathLike
from crimescape.places.cells import Cells, tile
from crimescape.risk.towns import Town
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.sources.tables import per_value
from crimescape.sources.where import keys_of
from crimescape.workspace.surroundings import stored_pois
from crimescape.workspace.view import ALL, View
from crimescape.workspace.zones import read_zones

SHAPES = ("squares", "hexagons", "zones")
MOST_OFFENCES = 20


@dataclass(frozen=True)
class Layout:
    """How every town is cut into cells, and which of its incidents count."""

    cell: float
    shape: str
    zones: str | None
    category: list[str]
    where: list[str]
    as_of: str | date | None

    def __post_init__(self) -> None:
        require_between("--cell", self.cell, 50, 5000)


@dataclass(frozen=True)
class LoadedTown:
    """`spellings` maps the keys of `town.counts` to the workspace's own category names."""

    town: Town
    view: View
    area: StudyArea
    spellings: dict[str, str]
    incidents: pl.DataFrame | None
    notes: list[str]


def load_town(workspace: PathLike, layout: Layout, name: str | None = None) -> LoadedTown:
    view = View(workspace)
    name = name or view.store.folder.resolve().name
    pois = stored_pois(view.store, view.crs)
    if pois is None:
        raise TooLittleDataError(
            f"{workspace} has no points of interest. Add them with `crimescape add pois`."
        )
    spellings, counts, inside = {}, {}, None
    if view.store.scan().select(pl.col("x").count()).collect().item():
        selection = Selection.of(
            view,
            Filter((), layout.where),
            layout.as_of,
            layout.zones,
            also=layout.category,
            current=False,
        )
        area = selection.study_area(selection.as_of, exact=layout.shape != "zones")
        inside = selection.inside(area)
        notes = [*selection.data_notes(area, inside), *selection.gap_warnings]
    else:
        area = view.study_area(pois["x"].to_numpy(), pois["y"].to_numpy())
        notes = [
            f"{name} has no located incidents."
            + (
                " With no boundary either, its study area was derived from its points of interest."
                if area.derived
                else ""
            )
        ]
    cells = _cells(view, area, layout)
    if inside is not None:
        rows = inside.filter(pl.col("target") > 0).with_columns(pl.col("category").fill_null(ALL))
        names = (
            rows.group_by("category")
            .agg(pl.col("target").sum())
            .cast({"category": pl.String})
            .sort("target", "category", descending=[True, False])["category"]
            .to_list()
        )
        code = per_value(
            rows["category"], lambda each: each.replace_strict(names, range(len(names)))
        ).to_numpy()
        tally = cells.tally(
            rows["x"].to_numpy(), rows["y"].to_numpy(), code, len(names), rows["target"].to_numpy()
        )
        spellings = dict(zip(keys_of(names), names, strict=True))
        counts = dict(zip(spellings, tally.T, strict=True)) | {ALL: tally.sum(axis=1)}
    size = layout.cell if layout.shape != "zones" else float(np.median(np.sqrt(cells.inside)))
    return LoadedTown(
        Town(name, cells, size, pois, view.streets, counts), view, area, spellings, inside, notes
    )


def _cells(view: View, area: StudyArea, layout: Layout) -> Cells:
    if layout.shape != "zones":
        return tile(area.shape, layout.cell, hexagons=layout.shape == "hexagons")
    if (zones := read_zones(view.store, layout.zones, view.crs)) is None:
        raise InputError(
            f"--shape zones: {view.store.folder} has none. Add them with `crimescape add zones`."
        )
    return Cells.of(shapely.make_valid(zones.shapes), area.shape)


def load_towns(workspaces: Sequence[PathLike], layout: Layout) -> list[LoadedTown]:
    """Each is named after its folder, or by its whole path where two folders share a name."""
    folders = [Path(workspace).resolve() for workspace in workspaces]
    if len(set(folders)) < len(folders):
        raise InputError(
            "A workspace is named twice. A model must not be scored on the town that taught it."
        )
    distinct = len({folder.name for folder in folders}) == len(folders)
    return [load_town(each, layout, None if distinct else str(each)) for each in workspaces]


def choose_offences(teachers: Sequence[LoadedTown], wanted: Sequence[str]) -> dict[str, str]:
    """Keys and names of the offences asked for; by default, those that every teacher has."""
    for each in teachers:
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
        key for key in teachers[0].spellings if all(key in each.spellings for each in teachers)
    ]
    keys = keys_of(list(wanted)) or shared[:MOST_OFFENCES] or [ALL]
    return {key: teachers[0].spellings.get(key, ALL) for key in keys}
