"""Counts by area and period, from incidents or from a table of counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.importing.options import Files
from crimescape.options import Data, Frame, as_list
from crimescape.selection import gaps as said
from crimescape.selection.incidents import Selection, left_out_note
from crimescape.sources.offences import is_left_out
from crimescape.sources.reading import read_table
from crimescape.sources.times import parse_date
from crimescape.sources.where import keys_of
from crimescape.trends.count_tables import lists_incidents, read_counts
from crimescape.trends.covariates import by_period, with_usual_values
from crimescape.trends.dated_tables import read_dated
from crimescape.trends.options import CountingOptions
from crimescape.trends.panel import Panel
from crimescape.trends.tabulate import DatedCounts, tally_incidents, tally_table
from crimescape.workspace.store import Store
from crimescape.workspace.view import ALL, View
from crimescape.workspace.zones import UNKNOWN, zone_of

MOST_COVARIATES = 30
FEWEST_PERIODS = 3


@dataclass(frozen=True)
class CountedTown:
    name: str
    title: str
    dated: DatedCounts
    notes: list[str]
    warnings: list[str]
    settings: dict[str, Any]
    view: View | None = None

    @cached_property
    def panel(self) -> Panel:
        return self.dated.panel()

    @property
    def by_day(self) -> bool:
        """Whether the source can give both weeks and months."""
        return not self.panel.monthly and self.dated.rows["day"].dt.weekday().n_unique() > 1

    @property
    def categories(self) -> list[str]:
        return sorted(self.dated.rows.filter(pl.col("count") > 0)["category"].unique())


def _is_count_table(source: Data | None, options: CountingOptions) -> bool:
    if isinstance(source, Frame):
        return not lists_incidents(read_table(source), options.columns or {}, options.date_order)
    return source is not None and not (Path(source).is_dir() and Store(source).exists)


def count(options: CountingOptions) -> CountedTown:
    is_table = _is_count_table(options.incidents, options)
    counted = _from_table(options) if is_table else _from_incidents(options)
    if counted.panel.recorded < FEWEST_PERIODS:
        whole = phrases.counted(counted.panel.recorded, f"whole {counted.panel.every}")
        raise TooLittleDataError(
            f"{counted.name} has {whole} of records, and a forecast needs {FEWEST_PERIODS}. Give "
            "more history, or a later --as-of."
        )
    return counted


def _from_incidents(options: CountingOptions) -> CountedTown:
    selection = Selection.asked_for(options, counting=True)
    incidents = selection.offences.kept(selection.rows).filter(pl.col("target") != 0)
    rows = (
        incidents.group_by(
            "category",
            recorded="area",
            area=zone_of(incidents, selection.zones),
            day=pl.col("time").dt.date(),
        )
        .agg(count=pl.col("target").cast(pl.Float64).sum())
        .with_columns(pl.col("area", "category").cast(pl.String).fill_null(UNKNOWN))
    )
    notes = []
    if (rows["area"] == UNKNOWN).all():
        rows = rows.with_columns(area=pl.lit(ALL))
        notes.append("The incidents have no areas. Add some with `crimescape add zones FILE`.")
    elif selection.zones:
        notes.append(f"Areas are the zones of the layer {selection.zones.name!r}.")
    coverage = selection.coverage
    dates = coverage.dates_with(positions=bool(selection.zones and selection.zones.by_position))
    dates = dates.without(~selection.offences.dates.on(dates.days))
    dated = tally_incidents(rows, dates, coverage.area_gaps, options.every)
    notes += said.silences(coverage.missing_areas(), dates)
    notes += left_out_note(selection.left_out)
    view = selection.view
    return CountedTown(
        view.name, selection.title, dated, notes, selection.warnings, selection.settings(), view
    )


def _from_table(options: CountingOptions) -> CountedTown:
    if options.where or options.zones is not None:
        raise InputError("--where and --zones need a workspace. Leave them out with --counts.")
    table = read_counts(read_table(options.incidents), options.columns or {}, options.date_order)
    rows = table.rows.with_columns(pl.col("area", "category").fill_null(UNKNOWN))
    as_of = None if options.as_of is None else parse_date(options.as_of, "--as-of")
    dated, notes, warnings = tally_table(
        rows, table.name, options.every, by_end=table.dated_by_end, as_of=as_of
    )
    stored = rows["category"].unique().sort().to_list()
    named = pick("--category", options.category, stored if "category" in table.roles else [])
    left_out = [] if named else [name for name in stored if is_left_out(name)]
    if left_out == stored:
        raise InputError(f"Every category is left out unless named. {left_out_note(stored)[0]}")
    wanted = pl.col("category").is_in(named or sorted({*stored} - {*left_out}))
    roles = "; ".join(f"{role} from {name!r}" for role, name in table.roles.items())
    layout = "" if "count" in table.roles else "; an area in each column of numbers"
    settings = {
        "counts": table.name,
        "columns": table.roles,
        "category": named or ALL,
        "as_of": as_of,
        "left_out": left_out,
    }
    title = phrases.some(named) if named else table.name
    notes = [f"Columns: {roles}{layout}.", *table.notes, *notes, *left_out_note(left_out)]
    dated = replace(dated, rows=dated.rows.filter(wanted))
    return CountedTown(table.name, title, dated, notes, warnings, settings)


def pick(option: str, wanted: str | Sequence[str] | None, names: Sequence[str]) -> list[str]:
    """The `names` that the user typed, in any spelling. None are picked by `all`."""
    typed = as_list(wanted)
    keys, known = keys_of(typed), keys_of(list(names))
    if ALL in keys:
        return []
    for name, key in zip(typed, keys, strict=True):
        if key not in known:
            raise InputError(f"{option} {name!r} matches nothing. There are {listing(names, 40)}.")
    return [name for name, key in zip(names, known, strict=True) if key in keys]


def with_covariates(
    panel: Panel, sources: Files, horizon: int, date_order: str | None
) -> tuple[Panel, list[str]]:
    """The panel with every numeric column of these tables, and notes on them."""
    edges, notes = panel.edges(horizon), []
    covariates: dict[str, Floats] = {}
    for source in as_list(sources):
        dated = read_dated(read_table(source), None, date_order)
        numeric = [name for name in dated.rows.columns if dated.is_numeric(name)]
        columns = {name: dated.read_numbers(name).to_numpy() for name in numeric}
        # A constant beside real measures is a station's number or height, and not an event.
        varied = {name: each for name, each in columns.items() if np.nanmin(each) < np.nanmax(each)}
        columns = varied or {"days listed": np.ones(len(dated.days))}
        if len(covariates) + len(columns) > MOST_COVARIATES:
            raise InputError(f"--covariates has over {MOST_COVARIATES} columns. Keep fewer.")
        days = dated.days.to_numpy()
        if not ((days >= edges[0]) & (days < edges[len(panel)])).any():
            raise InputError(
                f"--covariates {dated.name} runs from {days.min()} to {days.max()}, outside the "
                f"counts, which run from {panel.first} up to {panel.end}. Give those dates."
            )
        for name, values in by_period(days, columns, edges).items():
            covariates[f"{len(covariates) + 1}: {name}"] = with_usual_values(values, edges)
            missing = int(np.isnan(values).sum())
            usual = f"; {missing:,} periods without one took the month's usual value"
            notes.append(f"Covariate: {name!r} from {dated.name}{usual if missing else ''}.")
    return replace(panel, covariates=covariates), notes
