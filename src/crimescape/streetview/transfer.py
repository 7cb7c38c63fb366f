"""Test a model in other regions than the one that it was trained in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.spatial import cKDTree

from crimescape.arrays import Floats
from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.geo.projection import distance_between
from crimescape.learning.roc import has_both
from crimescape.options import as_list
from crimescape.sources.files import readable_in
from crimescape.streetview.loading import load_region, scored
from crimescape.streetview.regions import Region, middle
from crimescape.streetview.sampling import in_metres
from crimescape.streetview.scoring import Recipe, fit, rates
from crimescape.streetview.sources.rows import is_path
from crimescape.workspace.store import Store


def _other_region(folder: Path, home: Region, classes: list[str], label_map: Any) -> Region:
    found = {
        path.name.partition(".")[0].lower(): path
        for path in readable_in(folder)
        if path.parent == folder
    }
    if Store(folder).exists:
        region = load_region(folder, radius=home.radius).region
    elif {"places", "shares"} <= set(found):
        region = load_region(
            folder, found["places"], found["shares"], radius=home.radius, label_map=label_map
        ).region
    else:
        raise InputError(
            f"--transfer-to {folder} must be a workspace, or hold places.csv and shares.csv."
        )
    if region.segmenter != home.segmenter:
        raise InputError(
            f"The shares of {folder} and of {home.name} are not from one model, and models are "
            "never mixed. Segment both with one --segmenter, or import the shares of both."
        )
    if absent := sorted(set(classes) - set(region.classes)):
        raise InputError(
            f"Shares in {folder} lack {listing(absent)}. Choose others with --classes."
        )
    if not len(region.seen):
        raise TooLittleDataError(f"No place in {folder} has imagery within {home.radius:g} m.")
    return replace(region, name=folder.resolve().name)


def other_regions(folders: Any, home: Region, classes: list[str], label_map: Any) -> list[Region]:
    if not all(map(is_path, as_list(folders))):
        raise InputError("transfer_to takes the paths of workspaces or of folders.")
    return [_other_region(Path(folder), home, classes, label_map) for folder in as_list(folders)]


def transfer(recipe: Recipe, home: Region, other: Region, buffer: float, seed: int) -> Floats:
    """Scores for the other region's places with imagery, from those of home's clear of it."""
    taught, asked = recipe.describe(home, other)
    theirs = np.nan_to_num(in_metres(other.places, home.crs), nan=1e12)
    clear = cKDTree(theirs).query(home.points[home.seen][home.known])[0] > buffer
    if not has_both(home.high[clear]):
        raise TooLittleDataError(
            f"{other.name} overlaps {home.name}, which leaves too little to learn from. Name "
            "another region with --transfer-to."
        )
    return fit(recipe.model, taught[home.known][clear], home.high[clear], seed)(asked)


def transfer_tables(
    recipes: Sequence[Recipe],
    home: Region,
    own: pl.DataFrame,
    others: Sequence[Region],
    buffer: float,
    seed: int,
) -> dict[str, pl.DataFrame]:
    """Each recipe's rates in each region, beside its `own`, and the first recipe's scores."""
    if not others:
        return {}
    rows, places = [], []
    for recipe in recipes:
        at_home = own.filter(model=recipe.name, split="blocks").drop("split").row(0, named=True)
        rows.append(
            {
                "region": home.name,
                "km": 0.0,
                "model": recipe.name,
                "places": len(home.high),
                **at_home,
            }
        )
        for other in others:
            scores = transfer(recipe, home, other, buffer, seed)
            km = distance_between(middle(home.places), middle(other.places)) / 1000
            found = rates(other.high, scores[other.known])
            rows.append(
                {
                    "region": other.name,
                    "km": km,
                    "model": recipe.name,
                    "places": len(other.high),
                    **found,
                }
            )
            if recipe is recipes[0]:
                places.append(scored(other, scores).with_columns(region=pl.lit(other.name)))
    table = pl.DataFrame(rows).fill_nan(None).sort("km", maintain_order=True)
    return {"transfer": table, "transfer_places": pl.concat(places)}
