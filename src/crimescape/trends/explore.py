"""Describe the records of one or more workspaces."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from pathlib import Path

import polars as pl

from crimescape import defaults
from crimescape.errors import InputError
from crimescape.options import PathLike, as_list
from crimescape.progress import counted
from crimescape.reporting.result import Result, run_record
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.trends.counting import distinct_names
from crimescape.trends.profile import profiles
from crimescape.trends.quality import find_faults
from crimescape.trends.report.explore import Explored, exploring_page
from crimescape.workspace.view import View
from crimescape.workspace.zones import zone_of

_FINDINGS = {
    **dict.fromkeys(("workspace", "kind", "about"), pl.String),
    **dict.fromkeys(("incidents", "expected"), pl.Float64),
}


def explore(
    workspace: PathLike | Sequence[PathLike] = defaults.WORKSPACE,
    *,
    category: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    as_of: str | date | None = None,
    zones: str | None = None,
    seed: int = defaults.SEED,
    out: PathLike | None = None,
) -> Result:
    """The exploratory analysis of Butt et al. (2024), with findings on the records' quality.

    It describes every category, even those that forecasts leave out. Tables: `summary`,
    `findings`, and `by_year`, `by_month`, `by_weekday`, `by_hour`, `by_area` and `by_category`.
    """
    folders = as_list(workspace)
    if not folders:
        raise InputError("No workspace was given. Name one or more.")
    names = distinct_names([Path(folder).resolve().name for folder in folders])
    cities, warnings, used = [], [], []
    for name, folder in counted(zip(names, folders, strict=True), "Exploring", len(folders)):
        view = View(folder)
        selection = Selection.of(
            view,
            Filter(category, where),
            as_of,
            zones,
            also=view.categories,
            counting=True,
            current=False,
        )
        rows = selection.rows.filter(pl.col("target") != 0)
        rows, coverage = rows.with_columns(zone_of(rows, selection.zones)), selection.coverage
        total = int(rows["target"].sum())
        tables = profiles(rows, selection.comparable, selection.dates, coverage)
        cities.append(Explored(name, total, coverage.dates, tables, find_faults(rows, coverage)))
        warnings += [f"{name}: {warning}" for warning in selection.warnings if as_of]
        used.append({"workspace": name, "data_version": view.store.version, **selection.settings()})
    page = exploring_page(cities, selection.title, warnings)
    run = run_record("explore", view if len(cities) == 1 else None, {"workspaces": used}, seed)
    return Result(page, run, _tables(cities)).save(out)


def _tables(cities: Sequence[Explored]) -> dict[str, pl.DataFrame]:
    findings = [
        {"workspace": city.name, **asdict(finding)} for city in cities for finding in city.findings
    ]
    tables = {
        "summary": pl.DataFrame([city.summary() for city in cities]),
        "findings": pl.DataFrame(findings, _FINDINGS),
    }
    for by in dict.fromkeys(by for city in cities for by in city.profiles):
        tables[f"by_{by}"] = pl.concat(
            city.profiles[by]
            .rename({"value": by})
            .select(pl.lit(city.name).alias("workspace"), "*")
            for city in cities
            if by in city.profiles
        )
    return tables
