"""Label places from what was said on a ride, and read back the reviewers' corrections."""

from pathlib import Path

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.errors import InputError
from crimescape.options import as_list, takes
from crimescape.reporting.files import TABLE_SUFFIXES, write_table
from crimescape.reporting.result import Result, check_folder
from crimescape.sources.reading import read_word_list
from crimescape.streetview.narratives import (
    DISPUTED,
    KINDS,
    Agreement,
    locate_sentences,
    read_review,
)
from crimescape.streetview.options import ReviewOptions, RideOptions
from crimescape.streetview.regions import metric_crs
from crimescape.streetview.report.label import agreement_section, labels_result
from crimescape.streetview.sources.rows import named, rows_of
from crimescape.streetview.sources.tracks import read_track
from crimescape.streetview.sources.transcripts import read_transcript
from crimescape.streetview.survey import every_label
from crimescape.workspace.store import Store
from crimescape.workspace.street_store import LABELS, SENTENCES, StreetStore


@takes(RideOptions)
def label_ride(options: RideOptions) -> Result:
    """Violent sentences give high places, and those about property crime lower ones.

    The words go only into the review `sheet`, and never into the workspace. Table: `labels`.
    """
    path, route = Path(options.transcript), read_track(options.track)
    start, sheet = options.start, options.sheet
    if start is None:
        raise InputError(
            f"Give --start, the time at which the first line was spoken. {route.span}."
        )
    if sheet is None and options.out is not None:
        sheet = check_folder(options.out) / f"review-{path.stem}.csv"
    if sheet is not None and Path(sheet).suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"--sheet {sheet} must end in .csv or .xlsx.")
    said = locate_sentences(
        read_transcript(path),
        route,
        route.moment(str(start)),
        read_word_list(options.words),
        path.stem,
    )
    located = said.drop_nulls("lon")
    files = StreetStore(Store(options.workspace))
    _keep_ride(files, located.select("ride", "id", "lon", "lat", "suggested"))
    counts = [f"{(located['suggested'] == kind).sum():,} {kind}" for kind in KINDS]
    lead = [f"Located {phrases.counted(len(located), 'sentence')}: {phrases.joined(counts)}."]
    if len(located) < len(said):
        lead.append(
            f"Another {len(said) - len(located):,} fell outside the track or in a long gap of it. "
            f"{route.span}."
        )
    if sheet is not None:
        lead.append(_write_sheet(located, Path(sheet)))
    settings = {"transcript": path.name, "track": named(options.track), "start": str(start)}
    return labels_result("ride", files, lead, settings).save(options.out)


def _keep_ride(files: StreetStore, sentences: pl.DataFrame) -> None:
    """Replace the ride's earlier sentences. Those that have not changed keep their review."""
    sentences = sentences.with_columns(reviewed=pl.lit(None, pl.String))
    with files.working():
        if (earlier := files.read(SENTENCES)) is not None:
            kept = sentences.update(earlier.select("id", "reviewed"), on="id")
            sentences = pl.concat([earlier.filter(pl.col("ride") != sentences["ride"][0]), kept])
        if len(every := every_label(files.read(LABELS), sentences)):
            metric_crs(every)
        files.write(SENTENCES, sentences)


def _write_sheet(sentences: pl.DataFrame, path: Path) -> str:
    if path.exists():
        return f"{path} was kept, since it may hold corrections. Delete it to get a new sheet."
    columns = ("id", "time", pl.col("lon", "lat").round(6), "sentence", "suggested")
    write_table(sentences.select(*columns, correction=pl.lit(None, pl.String)), path)
    return (
        f"Give two reviewers a copy each of {path}, to fill in its last column. Then run "
        "`crimescape streetview label reviews`."
    )


@takes(ReviewOptions)
def review_labels(options: ReviewOptions) -> Result:
    """A sentence on which two reviewers differ gives no label. Table `disputes` lists those."""
    sheets = as_list(options.sheets)
    if len(sheets) not in {1, 2}:
        raise InputError("Give two reviewers' sheets, or one sheet of agreed corrections.")
    reviews = [read_review(rows_of(sheet)) for sheet in sheets]
    both = reviews[0].join(reviews[-1], "id", "full", coalesce=True, maintain_order="left_right")
    both = both.rename({"kind": "first", "kind_right": "second"})
    if (paired := both.drop_nulls()).is_empty():
        raise InputError("These sheets share no sentence. Give copies of one review sheet.")
    agreed = pl.when(pl.col("first") == pl.col("second")).then("first").otherwise(pl.lit(DISPUTED))
    files = StreetStore(Store.existing(options.workspace))
    with files.working():
        sentences = files.read(SENTENCES)
        stored = set() if sentences is None else set(sentences["id"])
        if sentences is None or not stored >= set(both["id"]):
            raise InputError(
                f"{len(set(both['id']) - stored):,} of the sheet's ids are not in this workspace. "
                "Name the workspace that the ride was labelled in; if the transcript has changed "
                "since, make a new sheet."
            )
        files.write(SENTENCES, sentences.update(paired.select("id", reviewed=agreed), on="id"))
    reviewed = phrases.counted(len(paired), "sentence")
    settings = {"sheets": list(map(named, sheets))}
    if len(sheets) == 1:
        lead = [f"Took {reviewed} as settled."]
        return labels_result("reviews", files, lead, settings).save(options.out)
    disputes = paired.filter(pl.col("first") != pl.col("second"))
    agreement = Agreement.of(paired["first"], paired["second"])
    kappa = None if np.isnan(agreement.kappa) else agreement.kappa
    lead = [
        f"The reviewers agree on {agreement.share:.0%} of {reviewed}"
        + ("." if kappa is None else f", and Cohen's kappa is {kappa:.2f}.")
    ]
    if len(disputes):
        lead.append(
            f"Until they agree, {len(disputes):,} in disputes.csv give no label. Settle them in "
            "one sheet, and give that sheet alone."
        )
    if len(paired) < len(both):
        lead.append(
            f"Left as they were, since only one sheet has them: {len(both) - len(paired):,}."
        )
    return labels_result(
        "reviews",
        files,
        lead,
        settings,
        sections=[agreement_section(agreement)],
        tables={"disputes": disputes},
        agreement=agreement.share,
        kappa=kappa,
    ).save(options.out)
