"""The paper's comparisons in one report."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from crimescape.defaults import SEED, WORKSPACE
from crimescape.options import PathLike
from crimescape.reporting.page import Page
from crimescape.reporting.result import VERSION, Result, check_folder
from crimescape.streetview import loading as regions, scoring
from crimescape.streetview.experiments import ALL, run_study
from crimescape.streetview.report.classify import RATE_COLUMNS, transfer_sections
from crimescape.streetview.report.imagery import coverage_sentence, coverage_warnings
from crimescape.streetview.report.label import count_labels
from crimescape.streetview.report.results import step_result
from crimescape.streetview.report.study import study_lead, study_sections
from crimescape.streetview.scoring import AUTO, Recipe
from crimescape.streetview.steps.classify import check_blocks
from crimescape.streetview.transfer import other_regions, transfer_tables


def study_streetview(
    *,
    workspace: PathLike = WORKSPACE,
    places: Any = None,
    shares: Any = None,
    radius: float | None = None,
    block: float | None = None,
    buffer: float | None = None,
    transfer_to: PathLike | Sequence[PathLike] = (),
    label_map: Any = None,
    crs: str | None = None,
    seed: int = SEED,
    out: PathLike | None = None,
) -> Result:
    """The experiments of Amiruzzaman et al. (2021). With `out`, a stopped run resumes there.

    Tables: `comparisons`, `classes`, and with `transfer_to`, `transfer`.
    """
    check_blocks(block, buffer)
    loaded = regions.load_region(
        workspace, places, shares, radius=radius, label_map=label_map, crs=crs
    )
    region = loaded.region
    others = other_regions(transfer_to, region, region.classes, label_map)
    scoring.require_labels(region)
    folds, block, buffer = scoring.spatial_folds(region, block, buffer, seed)
    progress = None if out is None else check_folder(out) / ".progress"
    results = run_study(region, folds, seed=seed, progress=progress, version=VERSION)

    automatic = Recipe(AUTO, region.classes)
    own = results.filter(
        (pl.col("model") == AUTO) | (pl.col("representative") == "mean"), classes=ALL
    ).select(pl.col("model").replace("forest", automatic.baseline.name), "split", *RATE_COLUMNS)
    transfers = transfer_tables([automatic, automatic.baseline], region, own, others, buffer, seed)
    transfers.pop("transfer_places", None)
    features = automatic.baseline.describe(region)[0][region.known]
    means, difference = regions.differences(region, region.classes, features, seed)
    sections = [
        *study_sections(results),
        difference,
        *transfer_sections(transfers.get("transfer")),
        loaded.data_section(regions.blocks_sentence(len(folds), block, buffer)),
    ]
    rows = regions.scored(region)
    lead = [coverage_sentence(rows, region.radius), *study_lead(results)]
    page = Page(
        "Street-view study",
        region.name,
        count_labels(rows),
        lead,
        sections,
        warnings=coverage_warnings(rows),
    )
    settings = loaded.settings() | {"block": block, "buffer": buffer}
    tables = {"comparisons": results, "classes": means, **transfers}
    return step_result("study", page, settings, tables, seed=seed).save(out)
