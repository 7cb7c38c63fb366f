"""Run the experiments of the CHART paper on a workspace."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import polars as pl

from crimescape import defaults
from crimescape.hotspots.experiments import compare_clusters, compare_methods
from crimescape.hotspots.job import BoxOptions, Job
from crimescape.hotspots.report.study import features_section, study_lead, study_sections
from crimescape.options import PathLike
from crimescape.progress import busy
from crimescape.reporting.page import Page
from crimescape.reporting.result import Result, run_record
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.workspace.view import View


def study_hotspots(
    *,
    workspace: PathLike = defaults.WORKSPACE,
    category: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    as_of: str | date | None = None,
    history: str | None = None,
    zones: str | None = None,
    box: float = defaults.BOX,
    coverage: float = defaults.COVERAGE,
    covariates: Any = None,
    seed: int = defaults.SEED,
    out: PathLike | None = None,
) -> Result:
    """The comparisons of Ahmad et al. (2024). Tables: `methods`, `clusters` and `features`."""
    options = BoxOptions(
        model="chart",
        box=box,
        coverage=coverage,
        history=history,
        covariates=covariates,
        periods=0,
        seed=seed,
    )
    with busy("Loading"):
        selection = Selection.of(View(workspace), Filter(category, where), as_of, zones)
        job = Job.of(selection, options, selection.as_of)
        past = job.records.before(selection.as_of, job.task.history)
    methods = compare_methods(past, job.task, coverage)
    with busy("Clustering"):
        clusters, importance = compare_clusters(past, job.task)
    sections = [
        *study_sections(methods, clusters),
        features_section(importance),
        job.data_section(),
    ]
    page = Page(
        "CHART study",
        selection.title,
        f"{box:g} m cells, before {selection.as_of}",
        study_lead(methods, coverage),
        sections,
        warnings=selection.warnings,
    )
    features = pl.DataFrame({"feature": list(importance), "importance": list(importance.values())})
    run = run_record("hotspots study", selection.view, job.settings(), seed)
    return Result(page, run, {"methods": methods, "clusters": clusters, "features": features}).save(
        out
    )
