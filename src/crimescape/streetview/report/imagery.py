"""Which places have imagery, and whose it is."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.reporting.page import Page, Section, TableBlock, Text
from crimescape.reporting.result import Result
from crimescape.streetview.regions import Region
from crimescape.streetview.report.label import UNLABELLED, label_map
from crimescape.streetview.report.results import skipped_sentence, step_result
from crimescape.streetview.sources import google
from crimescape.streetview.sources.catalogue import GOOGLE, PHOTOS
from crimescape.streetview.sources.places import HIGH, LOWER
from crimescape.streetview.survey import Survey
from crimescape.streetview.views import ALONG
from crimescape.workspace.street_store import IMAGE

UNEVEN_COVERAGE = 0.15


def coverage_by_label(places: pl.DataFrame) -> pl.DataFrame:
    images = pl.col("images")
    return (
        places.group_by(pl.col("label").fill_null(UNLABELLED))
        .agg(
            places=pl.len(), covered=(images > 0).mean(), images=images.filter(images > 0).median()
        )
        .sort("label")
    )


def coverage_sentence(places: pl.DataFrame, radius: str) -> str:
    seen = int((places["images"] > 0).sum())
    said = f"{seen:,} of {phrases.counted(len(places), 'place')} have imagery within {radius}."
    if others := len(places) - seen:
        said += f" The other {others:,} {'is' if others == 1 else 'are'} unknown, not lower."
    return said


def coverage_warnings(places: pl.DataFrame) -> list[str]:
    covered = dict(coverage_by_label(places)["label", "covered"].rows())
    if not abs(covered.get(HIGH, np.nan) - covered.get(LOWER, np.nan)) > UNEVEN_COVERAGE:
        return []
    return [
        f"Imagery covers {covered[HIGH]:.0%} of the high places and {covered[LOWER]:.0%} of the "
        "lower ones, so those that can be scored may not stand for the rest."
    ]


def coverage_table(places: pl.DataFrame) -> TableBlock:
    columns = {
        "label": ("Label", ""),
        "places": ("Places", ",d"),
        "covered": ("With imagery", ".0%"),
        "images": ("Images at such a place (median)", ",.0f"),
    }
    return TableBlock.of(coverage_by_label(places), columns)


def credits_section(views: pl.DataFrame) -> Section:
    counts = (
        views.group_by(pl.col("credit").fill_null("Not recorded"), "licence")
        .agg(photos=pl.col("photo").n_unique())
        .sort("photos", "credit", "licence", descending=[True, False, False])
    )
    columns = {"credit": ("Credit", ""), "licence": ("Licence", ""), "photos": ("Photos", ",d")}
    note = Text("credits.csv has each photo's credit and licence.", quiet=True)
    return Section("Credits", [TableBlock.of(counts.head(15), columns), note])


def google_cost(requests: int) -> str:
    dollars = requests * google.DOLLARS_PER_1000 / 1000
    return (
        f"{phrases.counted(requests, 'paid request')} to Google, or about ${dollars:,.2f} at "
        f"${google.DOLLARS_PER_1000:g} per 1,000"
    )


def credits_of(views: pl.DataFrame) -> pl.DataFrame:
    """Your own photos go by their file names, since a path can name a person."""
    is_own = pl.col("source").str.starts_with(PHOTOS)
    return views.select(
        pl.when(is_own).then(pl.lit(PHOTOS)).otherwise("source").alias("source"),
        pl.when(is_own)
        .then(pl.col("photo").str.extract(r"([^/\\]*)$"))
        .otherwise("photo")
        .alias("photo"),
        *("lon", "lat", "heading", "taken", "credit", "licence", "address"),
    ).unique(maintain_order=True)


def imagery_result(
    survey: Survey,
    points: pl.DataFrame | None,
    views: pl.DataFrame,
    skipped: Counter[str],
    settings: dict[str, Any],
) -> Result:
    radius = survey.sampling["radius"]
    region = Region.of(survey.name, survey.places, views.select("lon", "lat"), radius)
    places = survey.places.with_columns(images=region.image_counts)
    along = int((views["side"] == ALONG).sum())
    reached = (
        "" if points is None else f" at {views['point'].n_unique():,} of {len(points):,} points"
    )
    lead = [
        coverage_sentence(places, survey.units.distance(radius)),
        f"There are {phrases.counted(len(views), 'view')}{reached}: {len(views) - along:,} of a "
        f"side, and {along:,} along the road.",
        *skipped_sentence(skipped),
    ]
    if paid := views.filter(source=GOOGLE)[IMAGE].n_unique():
        lead.append(f"Segmenting them all with a new model takes {google_cost(paid)}.")
    figure = label_map(survey, places, views=region.image_points)
    sections = [
        Section("Coverage", [figure, coverage_table(places)]),
        credits_section(views),
    ]
    subtitle = phrases.counted(views["photo"].n_unique(), "photo")
    warnings = coverage_warnings(places)
    page = Page("Street imagery", survey.name, subtitle, lead, sections, warnings=warnings)
    tables = {"coverage": places, "credits": credits_of(views)}
    return step_result(
        "imagery", page, settings, tables, mapped=("coverage",), skipped=dict(skipped)
    )
