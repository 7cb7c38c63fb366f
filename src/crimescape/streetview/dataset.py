"""Load the places and shares that `classify` and `study` work on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.options import Data
from crimescape.streetview.options import RADIUS, StreetStudyOptions
from crimescape.streetview.regions import Region
from crimescape.streetview.sources.classes import SIX, class_key, label_map_of
from crimescape.streetview.sources.places import read_places
from crimescape.streetview.sources.rows import named, rows_of
from crimescape.streetview.sources.shares import read_shares
from crimescape.streetview.survey import Survey
from crimescape.workspace.preferences import Preferences
from crimescape.workspace.store import Store
from crimescape.workspace.street_store import SHARES, VIEWS, StreetStore


@dataclass(frozen=True)
class Dataset:
    """`files` is the workspace, if one was used, and `source` is where the shares came from."""

    region: Region
    files: StreetStore | None
    source: str
    notes: list[str]

    @property
    def units(self) -> Preferences:
        return Preferences.read(self.files.store) if self.files else Preferences()

    def settings(self) -> dict[str, Any]:
        region = self.region
        return {"shares": self.source, "segmenter_key": region.segmenter, "radius": region.radius}


def load_dataset(options: StreetStudyOptions, score: Data | None = None) -> Dataset:
    """From the tables that are given, and for the rest from the workspace."""
    workspace, places, shares, crs = options.workspace, options.places, options.shares, options.crs
    if places is not None and shares is not None:
        survey, name, usual = None, str(named(places)), RADIUS
    elif Store(workspace).exists:
        survey = Survey.of(workspace)
        name, usual = survey.name, survey.sampling["radius"]
    else:
        raise InputError(
            f"{workspace} is not a workspace. Name one with -w, or give --places and --shares."
        )
    rows = (
        survey.places
        if survey and places is None
        else read_places(rows_of(places), crs, labelled=True)
    )
    if score is not None:
        asked = read_places(rows_of(score), crs, labelled=False).drop("label")
        rows = pl.concat([rows, asked], how="diagonal")
    facts = {"segmenter": named(shares)}
    notes: list[str] = []
    if survey and shares is None:
        images, facts = survey.files.read(SHARES), survey.files.facts(SHARES)
        if images is None:
            raise TooLittleDataError(
                f"{workspace} has no shares. Run `crimescape streetview segment` or "
                "`import-shares`, or give --shares."
            )
        if facts.get("views") not in {None, survey.files.facts(VIEWS).get("digest")}:
            raise InputError(
                "The imagery has changed since it was segmented. Run `crimescape streetview "
                "segment` again; it repeats no work."
            )
    else:
        images, notes = read_shares(rows_of(shares), label_map_of(options.label_map), crs)
    region = Region.of(
        name, rows.select("lon", "lat", "label"), images, options.radius or usual, facts.get("key")
    )
    return Dataset(region, survey.files if survey else None, str(facts["segmenter"]), notes)


def choose_classes(classes: Sequence[str], region: Region) -> list[str]:
    names = [class_key(name) for text in classes for name in text.split(",") if name.strip()]
    if names in ([], ["all"]):
        return region.classes
    wanted = {each for name in names for each in (SIX if name == "six" else [name])}
    if absent := sorted(wanted - set(region.classes)):
        raise InputError(
            f"--classes: the shares lack {listing(absent)}, and have {listing(region.classes)}. "
            "--label-map turns other labels into the paper's."
        )
    return [name for name in region.classes if name in wanted]
