"""Describe the records of one or more towns."""

from collections.abc import Sequence
from dataclasses import asdict

import polars as pl

from crimescape.options import takes
from crimescape.progress import counted
from crimescape.reporting.result import Result, run_record
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.selection.opening import open_view, zones_name
from crimescape.selection.options import Selecting
from crimescape.selection.towns import distinct_names, for_each_town
from crimescape.trends.options import ExploreOptions
from crimescape.trends.profile import profiles
from crimescape.trends.quality import find_faults
from crimescape.trends.report.explore import Explored, exploring_page
from crimescape.workspace.zones import zone_of

_FINDINGS = {
    **dict.fromkeys(("workspace", "kind", "about"), pl.String),
    **dict.fromkeys(("incidents", "expected"), pl.Float64),
}


@takes(ExploreOptions)
def explore(options: ExploreOptions) -> Result:
    """The exploratory analysis of Butt et al. (2024), with findings on the records' quality.

    It describes every category, even those that forecasts leave out. Tables: `summary`,
    `findings`, and `by_year`, `by_month`, `by_weekday`, `by_hour`, `by_area` and `by_category`.
    """
    towns = for_each_town(options, Selecting, options.towns())
    views = [open_view(town) for town in towns]
    names = distinct_names([view.name for view in views])
    cities, warnings, used = [], [], []
    for name, view, town in counted(zip(names, views, towns, strict=True), "Exploring", len(towns)):
        asked = Filter.of(town), town.as_of, zones_name(town)
        selection = Selection.of(view, *asked, also=view.categories, counting=True, current=False)
        rows = selection.rows.filter(pl.col("target") != 0)
        rows, coverage = rows.with_columns(zone_of(rows, selection.zones)), selection.coverage
        total = int(rows["target"].sum())
        tables = profiles(rows, selection.comparable, selection.dates, coverage)
        cities.append(Explored(name, total, coverage.dates, tables, find_faults(rows, coverage)))
        warnings += [f"{name}: {warning}" for warning in selection.warnings if town.as_of]
        used.append({"workspace": name, "data_version": view.store.version, **selection.settings()})
    page = exploring_page(cities, selection.title, warnings)
    only = view if len(cities) == 1 else None
    run = run_record("explore", only, {"workspaces": used}, options.seed)
    return Result(page, run, _tables(cities)).save(options.out)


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
