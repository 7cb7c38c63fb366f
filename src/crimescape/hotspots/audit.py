"""Who lives where the boxes fall, and how long places stay flagged."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from crimescape import defaults
from crimescape.arrays import Floats
from crimescape.errors import InputError, TooLittleDataError
from crimescape.geo.area import polygon_of
from crimescape.hotspots.backtest import scored_trial
from crimescape.hotspots.forecast import describe_forecast
from crimescape.hotspots.forecaster import Forecast, fit_forecaster
from crimescape.hotspots.job import BoxOptions, Job
from crimescape.hotspots.report.audit import audit_page
from crimescape.hotspots.rolling_origin import testable_starts
from crimescape.hotspots.rotation import runs_up_to
from crimescape.hotspots.transfer import with_lesson
from crimescape.learning.pool import repeatable
from crimescape.options import PathLike
from crimescape.progress import busy
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.result import Result, run_record
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.sources.shapes import Layer
from crimescape.workspace.coverage import day_number
from crimescape.workspace.population import Population, read_population
from crimescape.workspace.view import View


def audit_exposure(
    *,
    workspace: PathLike = defaults.WORKSPACE,
    category: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    as_of: str | date | None = None,
    zones: str | None = None,
    periods: int = defaults.CHECK_PERIODS,
    out: PathLike | None = None,
    **options: Any,
) -> Result:
    """Audit the forecast at `as_of` and the `periods` before. `options` are those of `hotspots`.

    Tables: `exposure`, `runs`, `boxes` and `scores`. Layer: `boxes`.
    """
    view, chosen = View(workspace), BoxOptions(periods=periods, **options)
    population = read_population(view.store, view.crs)
    with busy("Forecasting"), repeatable():
        selection = Selection.of(view, Filter(category, where), as_of, zones)
        job = with_lesson(Job.of(selection, chosen, selection.as_of), selection.as_of)
        past = job.records.before(selection.as_of, job.task.history)
        current = fit_forecaster(chosen.model, past, job.task).forecast(past, explain=True)
    if not (starts := testable_starts(job.records, job.task, selection.as_of, periods)):
        raise TooLittleDataError(
            "Too little data: an audit needs at least one earlier period with complete records."
        )
    trial, scores = scored_trial(job, starts)
    forecasts = [*trial.forecasts, current]
    exposure, residents = _exposure(population, forecasts, job)
    unbroken = _unbroken(forecasts)
    table = describe_forecast(job, current, None)[0].with_columns(
        in_a_row=runs_up_to([each.boxes for each in unbroken])
    )
    runs = table.group_by("in_a_row").agg(boxes=pl.len()).sort("in_a_row")
    base = BaseMap.of(view, job.area, selection.zones, job.incidents)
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
    return Result(
        page, run_record("audit", view, job.settings(), chosen.seed), tables, {"boxes": layer}
    ).save(out)


def _unbroken(forecasts: list[Forecast]) -> list[Forecast]:
    """The latest forecasts that follow one another with no gap in the records."""
    gaps = [n for n in range(1, len(forecasts)) if forecasts[n - 1].end != forecasts[n].start]
    return forecasts[max(gaps, default=0) :]


def _exposure(
    population: Population, forecasts: list[Forecast], job: Job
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
        "residents": covered(np.array([job.area.shape])) * residents,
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
