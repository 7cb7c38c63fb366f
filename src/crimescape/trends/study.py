"""Run the experiments of Butt et al. (2024) on one or more cities."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from crimescape import defaults
from crimescape.errors import InputError, TooLittleDataError
from crimescape.learning.pool import repeatable
from crimescape.options import PathLike, as_list
from crimescape.reporting.result import Result, check_folder, run_record
from crimescape.trends import experiments as study
from crimescape.trends.counting import Asked, count, distinct_names, is_workspace, pick
from crimescape.trends.experiments import FEWEST_PERIODS, SHORT, Case
from crimescape.trends.forecast import checked_settings
from crimescape.trends.panel import Panel
from crimescape.trends.report.study import study_page
from crimescape.trends.rolling_origin import run_trial
from crimescape.trends.task import EPOCHS, Settings
from crimescape.workspace.zones import UNKNOWN

_FEWEST_RECENT = 8


def study_trends(
    sources: Any = defaults.WORKSPACE,
    *,
    every: str | None = None,
    category: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    zones: str | None = None,
    as_of: str | date | None = None,
    source_area: str | None = None,
    area: str | None = None,
    window: int | None = None,
    epochs: int = EPOCHS,
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
    seed: int = defaults.SEED,
    out: PathLike | None = None,
) -> Result:
    """The paper's tables, for workspaces and tables of counts. Needs PyTorch.

    Tables: `models`, `areas`, `optimisers`, `transfer` and `forecasts`.
    """
    settings = checked_settings(Settings("bilstm", window=window, epochs=epochs, seed=seed))
    if out is not None:
        check_folder(out)
    asked = Asked(every, category, where, as_of, zones, columns or {}, date_order)
    cases, notes, used = _cases(as_list(sources), asked, source_area, area)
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
    run = run_record(
        "trends study", None, {"cities": used, "window": window, "epochs": epochs}, seed
    )
    return Result(study_page(cases, tables, notes), run, tables).save(out)


def _joined(parts: Iterable[Iterable[pl.DataFrame]]) -> pl.DataFrame:
    return pl.concat([table for part in parts for table in part] or [pl.DataFrame()])


def _cities(cases: Sequence[Case], every: str) -> dict[str, Panel]:
    return {case.city: case.panel for case in cases if case.panel.every == every}


def _warm_up(case: Case, settings: Settings) -> None:
    """PyTorch loads much on first use, which would count as the first network's training time."""
    run_trial(case.panel, replace(settings, model="lstm", epochs=1), None, case.cut)


def _cases(
    sources: Sequence[Any], asked: Asked, source_area: str | None, area: str | None
) -> tuple[list[Case], list[str], list[dict[str, Any]]]:
    if not sources:
        raise InputError("No city was given. Name a workspace or a table of counts.")
    finest = [count(source, asked, workspace=is_workspace(source)) for source in sources]
    cases, notes, used = [], [], []
    names = distinct_names([each.name for each in finest])
    for source, name, counted in zip(sources, names, finest, strict=True):
        panels = [counted.panel]
        if not asked.every and counted.by_day and counted.panel.recorded > 4 * FEWEST_PERIODS:
            monthly = replace(asked, every="month")
            panels.append(count(source, monthly, workspace=is_workspace(source)).panel)
        notes += [f"{name}: {note}" for note in (*counted.warnings, *counted.notes)]
        for panel in panels:
            if np.isfinite(panel.counts).sum(axis=0).max() < FEWEST_PERIODS:
                notes.append(f"{name} has under {FEWEST_PERIODS} {panel.every}s, too few to study.")
                continue
            cases.append(Case(name, panel, _pair(Case(name, panel, None), source_area, area)))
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


def _pair(case: Case, source_area: str | None, area: str | None) -> tuple[str, str] | None:
    """The named areas, or else the largest that are recorded whole just before the test."""
    panel = case.panel
    recent = panel.counts[: case.cut][-SHORT[panel.every] :]
    usable = np.isfinite(recent).sum(axis=0) >= _FEWEST_RECENT
    order = np.argsort(-np.nansum(recent, axis=0), kind="stable")
    ranked = [panel.areas[number] for number in order if usable[number]]
    ranked.sort(key=lambda name: name == UNKNOWN)
    source, target = pick("--source-area", source_area, ranked), pick("--area", area, ranked)
    if source and source == target:
        raise InputError("--source-area and --area must name different areas.")
    rest = [name for name in ranked if name not in source + target]
    pair = (source or rest[:1]) + (target or rest[0 if source else 1 :][:1])
    return (pair[0], pair[1]) if len(pair) == 2 else None
