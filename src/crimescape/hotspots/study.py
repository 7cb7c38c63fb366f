"""Run the experiments of the CHART paper on a workspace."""

import polars as pl

from crimescape.hotspots.experiments import compare_clusters, compare_methods
from crimescape.hotspots.job import HotspotJob
from crimescape.hotspots.options import ChartStudyOptions, Modelling
from crimescape.hotspots.report.study import features_section, study_lead, study_sections
from crimescape.options import takes
from crimescape.progress import busy
from crimescape.reporting.page import Page
from crimescape.reporting.result import Result, run_record
from crimescape.selection.incidents import Selection


@takes(ChartStudyOptions)
def study_hotspots(options: ChartStudyOptions) -> Result:
    """They are those of Ahmad et al. (2024). Tables: `methods`, `clusters` and `features`."""
    with busy("Loading"):
        selection = Selection.asked_for(options)
        job = HotspotJob.of(selection, options.as_a(Modelling, model="chart", periods=0))
    methods = compare_methods(job.past, job.task, options.coverage)
    with busy("Clustering"):
        clusters, importance = compare_clusters(job.past, job.task)
    sections = [
        *study_sections(methods, clusters),
        features_section(importance),
        job.data_section(),
    ]
    page = Page(
        "CHART study",
        selection.title,
        f"{selection.view.preferences.distance(options.box)} cells, before {selection.as_of}",
        study_lead(methods, options.coverage),
        sections,
        warnings=selection.warnings,
    )
    features = pl.DataFrame({"feature": list(importance), "importance": list(importance.values())})
    run = run_record("hotspots study", selection.view, job.settings(), options.seed)
    tables = {"methods": methods, "clusters": clusters, "features": features}
    return Result(page, run, tables).save(options.out)
