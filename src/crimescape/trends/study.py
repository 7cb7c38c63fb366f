"""Run the experiments of Butt et al. (2024) on one or more cities."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from crimescape.errors import InputError, TooLittleDataError
from crimescape.learning.pool import repeatable
from crimescape.options import takes
from crimescape.reporting.result import Result, check_folder, run_record
from crimescape.selection.towns import distinct_names, for_each_town
from crimescape.trends import experiments as study
from crimescape.trends.counting import count, pick
from crimescape.trends.experiments import FEWEST_PERIODS, SHORT, Case
from crimescape.trends.models import model_named
from crimescape.trends.options import CountingOptions, ModelSettings, TrendStudyOptions
from crimescape.trends.panel import Panel
from crimescape.trends.report.study import study_page
from crimescape.trends.rolling_origin import fit_and_forecast
from crimescape.workspace.zones import UNKNOWN

_FEWEST_RECENT = 8


@takes(TrendStudyOptions)
def study_trends(options: TrendStudyOptions) -> Result:
    """The paper's tables, for workspaces, frames of incidents and tables of counts. Needs PyTorch.

    Tables: `models`, `areas`, `optimisers`, `transfer` and `forecasts`.
    """
    settings = options.as_a(ModelSettings)
    model_named("bilstm")  # says at once if PyTorch is missing
    if options.out is not None:
        check_folder(options.out)
    cases, notes, used = _cases(options)
    with repeatable():
        _warm_up(cases[0], settings)
        forecasts = _joined(study.compare_models(case, settings) for case in cases)
        tables = {
            "models": study.summarised(forecasts, "city", "every", "model"),
            "areas": study.summarised(forecasts, "city", "every", "model", "area").drop("seconds"),
            "optimisers": _joined(study.compare_optimisers(case, settings) for case in cases),
            "transfer": _joined(
                study.compare_transfer(case, _cities(cases, case.panel.every), settings)
                for case in cases
            ),
            "forecasts": forecasts.drop("error", "naive", "seconds"),
        }
    tables = {name: table for name, table in tables.items() if table.width}
    recorded = {"cities": used, "window": options.window, "epochs": options.epochs}
    run = run_record("trends study", None, recorded, options.seed)
    return Result(study_page(cases, tables, notes), run, tables).save(options.out)


def _joined(parts: Iterable[Iterable[pl.DataFrame]]) -> pl.DataFrame:
    return pl.concat([table for part in parts for table in part] or [pl.DataFrame()])


def _cities(cases: Sequence[Case], every: str) -> dict[str, Panel]:
    return {case.city: case.panel for case in cases if case.panel.every == every}


def _warm_up(case: Case, settings: ModelSettings) -> None:
    """PyTorch loads much on first use, which would count as the first network's training time."""
    fit_and_forecast(case.panel, replace(settings, model="lstm", epochs=1), None, case.cut)


def _cases(options: TrendStudyOptions) -> tuple[list[Case], list[str], list[dict[str, Any]]]:
    towns = for_each_town(options, CountingOptions, options.towns())
    finest = [count(town) for town in towns]
    cases, notes, used = [], [], []
    names = distinct_names([each.name for each in finest])
    for town, name, counted in zip(towns, names, finest, strict=True):
        panels = [counted.panel]
        if not options.every and counted.by_day and counted.panel.recorded > 4 * FEWEST_PERIODS:
            panels.append(count(replace(town, every="month")).panel)
        notes += [f"{name}: {note}" for note in (*counted.warnings, *counted.notes)]
        for panel in panels:
            if np.isfinite(panel.counts).sum(axis=0).max() < FEWEST_PERIODS:
                notes.append(f"{name} has under {FEWEST_PERIODS} {panel.every}s, too few to study.")
                continue
            cases.append(Case(name, panel, _pair(Case(name, panel, None), options)))
            if cases[-1].pair is None:
                notes.append(
                    f"{name} by {panel.every} has no transfer experiments: they need two areas "
                    f"with records in {_FEWEST_RECENT} {panel.every}s shortly before the test."
                )
            version = counted.view.store.version if counted.view else None
            used.append(
                {**cases[-1].labels, "pair": cases[-1].pair, "data_version": version}
                | counted.settings
            )
    if not cases:
        raise TooLittleDataError(f"{notes[-1]} Give more history.")
    return cases, notes, used


def _pair(case: Case, options: TrendStudyOptions) -> tuple[str, str] | None:
    """The named areas, or else the largest that are recorded whole just before the test."""
    panel = case.panel
    recent = panel.counts[: case.cut][-SHORT[panel.every] :]
    usable = np.isfinite(recent).sum(axis=0) >= _FEWEST_RECENT
    order = np.argsort(-np.nansum(recent, axis=0), kind="stable")
    ranked = [panel.areas[number] for number in order if usable[number]]
    ranked.sort(key=lambda name: name == UNKNOWN)
    source = pick("--source-area", options.source_area, ranked)
    target = pick("--area", options.area, ranked)
    if source and source == target:
        raise InputError("--source-area and --area must name different areas.")
    rest = [name for name in ranked if name not in source + target]
    pair = (source or rest[:1]) + (target or rest[0 if source else 1 :][:1])
    return (pair[0], pair[1]) if len(pair) == 2 else None
