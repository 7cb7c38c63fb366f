"""Load the places and shares that `classify` and `study` work on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from crimescape.arrays import Floats
from crimescape.checks import require_between
from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.options import PathLike, as_list
from crimescape.reporting.page import Bullets, Section
from crimescape.streetview import defaults
from crimescape.streetview.regions import Region
from crimescape.streetview.report import classify as report
from crimescape.streetview.report.classify import embeddings
from crimescape.streetview.report.imagery import coverage_table
from crimescape.streetview.representatives import represent
from crimescape.streetview.scoring import THRESHOLD
from crimescape.streetview.sources.classes import SIX, class_key, label_map_of
from crimescape.streetview.sources.places import HIGH, LOWER, UNKNOWN, read_places
from crimescape.streetview.sources.rows import named, rows_of
from crimescape.streetview.sources.shares import read_shares
from crimescape.streetview.survey import Survey
from crimescape.streetview.vision.segmenters import licence_note
from crimescape.workspace.store import Store
from crimescape.workspace.street_store import SHARES, VIEWS, StreetStore


@dataclass(frozen=True)
class Loaded:
    """`files` is the workspace, if one was used, and `source` is where the shares came from."""

    region: Region
    files: StreetStore | None
    source: str
    notes: list[str]

    def data_section(self, folds: str) -> Section:
        notes = [
            f"The shares of {len(self.region.images):,} images are from {self.source}.",
            *filter(None, [licence_note(self.source)]),
            *self.notes,
            folds,
        ]
        return Section(
            "What was done to the data", [coverage_table(scored(self.region)), Bullets(notes)]
        )

    def settings(self) -> dict[str, Any]:
        region = self.region
        return {"shares": self.source, "segmenter_key": region.segmenter, "radius": region.radius}


def load_region(
    workspace: PathLike,
    places: Any = None,
    shares: Any = None,
    *,
    score: Any = None,
    radius: float | None = None,
    label_map: Any = None,
    crs: str | None = None,
) -> Loaded:
    """From the files that are given, and for the rest from the workspace."""
    require_between("--radius", radius, 10, 2000)
    if places is not None and shares is not None:
        survey, name, usual = None, str(named(places)), defaults.RADIUS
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
        images, notes = read_shares(rows_of(shares), label_map_of(label_map), crs)
    region = Region.of(
        name, rows.select("lon", "lat", "label"), images, radius or usual, facts.get("key")
    )
    return Loaded(region, survey.files if survey else None, str(facts["segmenter"]), notes)


def choose_classes(classes: str | Sequence[str], region: Region) -> list[str]:
    names = [
        class_key(name) for text in as_list(classes) for name in text.split(",") if name.strip()
    ]
    if names in ([], ["all"]):
        return region.classes
    wanted = {each for name in names for each in (SIX if name == "six" else [name])}
    if absent := sorted(wanted - set(region.classes)):
        raise InputError(
            f"--classes: the shares lack {listing(absent)}, and have {listing(region.classes)}. "
            "--label-map turns other labels into the paper's."
        )
    return [name for name in region.classes if name in wanted]


def scored(region: Region, scores: Floats | None = None) -> pl.DataFrame:
    """The places, with a `score` for those that have imagery, and the label `predicted`."""
    score = np.full(len(region.places), np.nan)
    score[region.seen] = np.nan if scores is None else scores
    called = np.select([score >= THRESHOLD, score < THRESHOLD], [HIGH, LOWER], UNKNOWN)
    places = region.places.with_columns(score=score, predicted=called, images=region.image_counts)
    return places.fill_nan(None).with_row_index("place", 1)


def differences(
    region: Region, classes: list[str], features: Floats, seed: int
) -> tuple[pl.DataFrame, Section]:
    """Each class's mean share by label, and a section that also draws `features` flat."""
    means = represent(region, classes, "mean", 1)[region.known]
    table = pl.DataFrame(
        {
            "class": classes,
            HIGH: means[region.high].mean(axis=0),
            LOWER: means[~region.high].mean(axis=0),
        }
    )
    return table, report.difference_section(table, *embeddings(features, region.high, seed))


def blocks_sentence(folds: int, block: float, buffer: float) -> str:
    return (
        f"The {folds} spatial folds are made of {block:g} m blocks, and places within {buffer:g} m "
        "of a fold are left out of its training."
    )
