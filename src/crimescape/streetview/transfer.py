"""Test a model in other regions than the one that it was trained in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial import cKDTree

from crimescape.arrays import Floats
from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.geo.projection import distance_between
from crimescape.learning.roc import has_both
from crimescape.options import as_list
from crimescape.sources.files import readable_in
from crimescape.streetview.dataset import load_dataset
from crimescape.streetview.options import StreetStudyOptions
from crimescape.streetview.regions import Region, middle
from crimescape.streetview.sampling import in_metres
from crimescape.streetview.scoring import ModelSpec, fit, rates, scored_places
from crimescape.workspace.store import Store


def _other_region(
    folder: Path, home: Region, classes: list[str], options: StreetStudyOptions
) -> Region:
    found = {
        path.name.partition(".")[0].lower(): path
        for path in readable_in(folder)
        if path.parent == folder
    }
    is_workspace = Store(folder).exists
    if not is_workspace and not {"places", "shares"} <= set(found):
        raise InputError(
            f"--transfer-to {folder} must be a workspace, or hold places.csv and shares.csv."
        )
    theirs = StreetStudyOptions(workspace=folder, radius=home.radius, label_map=options.label_map)
    if not is_workspace:
        theirs = replace(theirs, places=found["places"], shares=found["shares"])
    region = load_dataset(theirs).region
    if region.segmenter != home.segmenter:
        raise InputError(
            f"The shares of {folder} and of {home.name} are not from one model, and models are "
            "never mixed. Segment both with one --segmenter, or import the shares of both."
        )
    if absent := sorted(set(classes) - set(region.classes)):
        raise InputError(
            f"Shares in {folder} lack {listing(absent)}. Choose others with --classes."
        )
    if not len(region.covered):
        raise TooLittleDataError(f"No place in {folder} has imagery within {home.radius:g} m.")
    return replace(region, name=folder.resolve().name)


def other_regions(home: Region, classes: list[str], options: StreetStudyOptions) -> list[Region]:
    return [
        _other_region(Path(each), home, classes, options) for each in as_list(options.transfer_to)
    ]


def transfer(spec: ModelSpec, home: Region, other: Region, buffer: float, seed: int) -> Floats:
    """Scores for the other region's places with imagery, from those of home's clear of it."""
    train, test = spec.features(home, other)
    theirs = np.nan_to_num(in_metres(other.places, home.crs), nan=1e12)
    clear = cKDTree(theirs).query(home.points[home.covered][home.labelled])[0] > buffer
    if not has_both(home.high[clear]):
        raise TooLittleDataError(
            f"{other.name} overlaps {home.name}, which leaves too little to learn from. Name "
            "another region with --transfer-to."
        )
    return fit(spec.model, train[home.labelled][clear], home.high[clear], seed)(test)


def transfer_tables(
    specs: Sequence[ModelSpec],
    home: Region,
    own: pl.DataFrame,
    others: Sequence[Region],
    buffer: float,
    seed: int,
) -> dict[str, pl.DataFrame]:
    """Each model's rates in each region, beside its `own`, and the first model's scores."""
    if not others:
        return {}

    def about(region: Region, spec: ModelSpec) -> dict[str, object]:
        km = distance_between(middle(home.places), middle(region.places)) / 1000
        return {"region": region.name, "km": km, "model": spec.name, "places": len(region.high)}

    rows, places = [], []
    for spec in specs:
        at_home = own.filter(model=spec.name, split="blocks").drop("split").row(0, named=True)
        rows.append(about(home, spec) | at_home)
        for other in others:
            scores = transfer(spec, home, other, buffer, seed)
            rows.append(about(other, spec) | rates(other.high, scores[other.labelled]))
            if spec is specs[0]:
                places.append(scored_places(other, scores).with_columns(region=pl.lit(other.name)))
    table = pl.DataFrame(rows).fill_nan(None).sort("km", maintain_order=True)
    return {"transfer": table, "transfer_places": pl.concat(places)}
