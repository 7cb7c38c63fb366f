"""Who lives where the boxes fall, and how long places stay flagged."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from crimescape.arrays import Floats
from crimescape.errors import InputError, TooLittleDataError
from crimescape.geo.area import polygon_of
from crimescape.hotspots.backtest import scored_backtest
from crimescape.hotspots.forecast import describe_forecast
from crimescape.hotspots.forecaster import Forecast, fit_forecaster
from crimescape.hotspots.job import HotspotJob
from crimescape.hotspots.options import AuditOptions
from crimescape.hotspots.report.audit import audit_page
from crimescape.hotspots.rotation import runs_up_to
from crimescape.hotspots.transfer import with_transfer_prior
from crimescape.learning.pool import repeatable
from crimescape.options import takes
from crimescape.progress import busy
from crimescape.reporting.result import Result, run_record
from crimescape.selection.incidents import Selection
from crimescape.sources.shapes import Layer
from crimescape.workspace.coverage import day_number
from crimescape.workspace.population import Population, read_population


@takes(AuditOptions)
def audit_exposure(options: AuditOptions) -> Result:
    """This audits the forecast at `as_of` and the `periods` before.

    Tables: `exposure`, `runs`, `boxes` and `scores`. Layer: `boxes`.
    """
    with busy("Forecasting"), repeatable():
        selection = Selection.asked_for(options)
        view = selection.view
        population = read_population(view.store, view.crs)
        job = with_transfer_prior(HotspotJob.of(selection, options), selection.as_of)
        current = fit_forecaster(job.model, job.past, job.task).forecast(job.past, explain=True)
    if not (starts := job.testable_starts()):
        raise TooLittleDataError(
            "Too little data: an audit needs at least one earlier period with complete records."
        )
    backtest, scores = scored_backtest(job, starts)
    forecasts = [*backtest.forecasts, current]
    exposure, residents = _exposure(population, forecasts, job)
    unbroken = _unbroken(forecasts)
    table = describe_forecast(job, current)[0].with_columns(
        in_a_row=runs_up_to([each.boxes for each in unbroken])
    )
    runs = table.group_by("in_a_row").agg(boxes=pl.len()).sort("in_a_row")
    base = job.base_map()
    layer = Layer(table, current.boxes.polygons(), base.crs)
    page = audit_page(
        job.title,
        (starts[0], current.end),
        base,
        layer,
        exposure,
        residents,
        runs,
        len(unbroken),
        scores,
    )
    page = replace(page, sections=[*page.sections, job.data_section()], warnings=selection.warnings)
    tables = {"exposure": exposure, "runs": runs, "boxes": table, "scores": scores}
    run = run_record("audit", view, job.settings(), options.seed)
    return Result(page, run, tables, {"boxes": layer}).save(options.out)


def _unbroken(forecasts: list[Forecast]) -> list[Forecast]:
    """The latest forecasts that follow one another with no gap in the records."""
    gaps = [n for n in range(1, len(forecasts)) if forecasts[n - 1].end != forecasts[n].start]
    return forecasts[max(gaps, default=0) :]


def _exposure(
    population: Population, forecasts: list[Forecast], job: HotspotJob
) -> tuple[pl.DataFrame, float]:
    """Each group's shares, and the mean number of residents in a period's boxes."""
    areas, residents = len(population.shapes), population.residents

    def covered(polygons: Any) -> Floats:
        _, area, share = population.shares_in(polygons)
        return np.bincount(area, share, areas).astype(float)

    in_boxes = covered(np.concatenate([each.boxes.polygons() for each in forecasts])) / len(
        forecasts
    )
    if not in_boxes @ residents:
        raise InputError(
            "The population layer has no residents where the boxes fall. Check that it covers the "
            "city."
        )
    happened = job.records.history.happened(
        day_number(forecasts[0].start), day_number(forecasts[-1].start)
    )
    incidents = np.bincount(
        polygon_of(population.shapes, happened.x, happened.y) + 1, happened.target, areas + 1
    )[1:]
    weights = {
        "flagged_area": in_boxes * np.array([shape.area for shape in population.shapes]),
        "flagged_residents": in_boxes * residents,
        "residents": covered(np.array([job.task.area.shape])) * residents,
        "incident_areas": incidents,
    }
    known = (residents > 0)[:, None] & ~np.isnan(population.members)
    shares = np.where(known, population.members / residents.clip(min=1e-9)[:, None], 0)
    columns = {
        name: weight @ shares / (weight @ known).clip(min=1e-12) for name, weight in weights.items()
    }
    table = pl.DataFrame({"group": pl.Series(population.groups, dtype=pl.String), **columns})
    ratios = {
        f"over_{name}": pl.when(pl.col(name) > 0).then(pl.col("flagged_area") / pl.col(name))
        for name in ("residents", "incident_areas")
    }
    return table.with_columns(**ratios), float(in_boxes @ residents)
