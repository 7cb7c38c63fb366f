"""The paper's comparisons in one report."""

import polars as pl

from crimescape.options import takes
from crimescape.reporting.page import Page
from crimescape.reporting.result import VERSION, Result, check_folder
from crimescape.streetview import scoring
from crimescape.streetview.dataset import load_dataset
from crimescape.streetview.experiments import ALL, run_study
from crimescape.streetview.options import AUTO, StreetStudyOptions
from crimescape.streetview.report.classify import (
    RATE_COLUMNS,
    data_section,
    difference_section,
    transfer_sections,
)
from crimescape.streetview.report.imagery import coverage_sentence, coverage_warnings
from crimescape.streetview.report.label import count_labels
from crimescape.streetview.report.results import step_result
from crimescape.streetview.report.study import study_lead, study_sections
from crimescape.streetview.representatives import means_by_label
from crimescape.streetview.scoring import ModelSpec
from crimescape.streetview.transfer import other_regions, transfer_tables


@takes(StreetStudyOptions)
def study_streetview(options: StreetStudyOptions) -> Result:
    """The experiments of Amiruzzaman et al. (2021). With `out`, a stopped run resumes there.

    With `places` and `shares`, no workspace is needed. Tables: `comparisons`, `classes`, and with
    `transfer_to`, `transfer`.
    """
    dataset, seed = load_dataset(options), options.seed
    region = dataset.region
    others = other_regions(region, region.classes, options)
    blocks = scoring.spatial_folds(region, options)
    progress = None if options.out is None else check_folder(options.out) / ".progress"
    results = run_study(region, blocks.folds, seed=seed, progress=progress, version=VERSION)

    automatic = ModelSpec(AUTO, region.classes)
    own = results.filter(
        (pl.col("model") == AUTO) | (pl.col("representative") == "mean"), classes=ALL
    ).select(pl.col("model").replace("forest", automatic.baseline.name), "split", *RATE_COLUMNS)
    transfers = transfer_tables(
        [automatic, automatic.baseline], region, own, others, blocks.buffer, seed
    )
    transfers.pop("transfer_places", None)
    features = automatic.baseline.features(region)[0][region.labelled]
    means, rows = means_by_label(region, region.classes), scoring.scored_places(region)
    sections = [
        *study_sections(results),
        difference_section(region, means, features, seed),
        *transfer_sections(transfers.get("transfer")),
        data_section(dataset, blocks, rows),
    ]
    lead = [coverage_sentence(rows, dataset.units.distance(region.radius)), *study_lead(results)]
    page = Page(
        "Street-view study",
        region.name,
        count_labels(rows),
        lead,
        sections,
        warnings=coverage_warnings(rows),
    )
    settings = dataset.settings() | {"block": blocks.block, "buffer": blocks.buffer}
    tables = {"comparisons": results, "classes": means, **transfers}
    return step_result("study", page, settings, tables, seed=seed).save(options.out)
