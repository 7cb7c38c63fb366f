"""Clusters, emerging hot spots, near repeats and concentration."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.errors import InputError, TooLittleDataError
from crimescape.geo.area import StudyArea
from crimescape.options import takes
from crimescape.patterns import concentration, emerging, gi_star, knox, segments
from crimescape.patterns.groups import ranked_groups
from crimescape.patterns.options import PatternOptions
from crimescape.patterns.report import find as said
from crimescape.places.cells import Cells, tile
from crimescape.places.streets import Streets
from crimescape.progress import busy
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.page import Bullets, Page, Section
from crimescape.reporting.result import Result, run_record
from crimescape.selection.incidents import Selection
from crimescape.selection.names import name_places
from crimescape.sources.shapes import Layer
from crimescape.workspace.coverage import day_date, day_number
from crimescape.workspace.spans import Span

STEPS = 8  # enough for a Mann-Kendall trend, and few enough that each has incidents
FEWEST_INCIDENTS = 4
MOST_BANDS = 20


@takes(PatternOptions)
def find_patterns(options: PatternOptions) -> Result:
    """Tables: `cells`, `clusters`, `new_hot_spots`, `knox` and `concentration`.

    With loaded streets there is also `segments`. Those of places are layers too.
    """
    history, cell, seed = options.history, options.cell, options.seed
    metres = _limits(options.distances, "--distances", 5000)
    lags = _limits(options.days, "--days", 366)
    if any(lag % 1 for lag in lags):
        raise InputError("--days takes whole days.")
    with busy("Finding patterns"):
        selection = Selection.asked_for(options)
        start = max(
            Span.parse(history, "--history").after(selection.as_of, -1), selection.dates.start
        )
        area = selection.study_area(selection.as_of)
        inside = selection.inside(area)
        recent = inside.filter(pl.col("time") >= start)
        rows = recent.filter(pl.col("target") > 0)
        if rows["target"].sum() < FEWEST_INCIDENTS:
            raise TooLittleDataError(
                f"Too little data: {rows['target'].sum()} such incidents with a position since "
                f"{start}. Widen --category or --history."
            )
        rows = rows.select("x", "y", "target", day=pl.col("time").cast(pl.Date).to_physical())
        base = BaseMap.of(selection.view, area, selection.zones, inside)
        cells = tile(area.shape, cell)
        neighbours = gi_star.neighbours_within(cells.x, cells.y, 1.5 * cell)
        table, steps = _clusters(cells, neighbours, rows, selection, start)
        clusters, cluster = ranked_groups(cells, neighbours, table["hot"], selection, recent)
        last_step = recent.filter(pl.col("time").is_between(*steps[-1], "left") if steps else False)
        is_new = table["course"].eq_missing("new")
        new, rank = ranked_groups(cells, neighbours, is_new, selection, last_step)
        # Cells can be hot through their neighbours alone. Groups of only those are ranked last.
        real = int((new.columns["count"] > 0).sum())
        new = Layer(new.columns.head(real), new.shapes[:real], new.crs)
        table = table.with_columns(course=pl.when(rank.fill_null(0) <= real).then("course"))
        table = table.with_columns(selection.names_of(cells.shapes, recent), cluster=cluster)
        layers = {
            "cells": Layer(table, cells.shapes, base.crs),
            "clusters": clusters,
            "new_hot_spots": new,
        }
        tables = {name: layer.columns for name, layer in layers.items()}
        findings = [
            said.clusters(base, cells, table, clusters),
            said.courses(base, cells, table, steps, new),
        ]
        units = selection.view.preferences
        if selection.coverage.resolution.has_days:
            x, y, day = (rows[name].to_numpy().repeat(rows["target"]) for name in ("x", "y", "day"))
            tables["knox"] = knox.knox_table(
                x,
                y,
                day,
                metres,
                list(map(int, lags)),
                permutations=options.permutations,
                seed=seed,
            )
        findings.append(said.near_repeats(tables.get("knox"), selection.coverage.resolution, units))
        places = {f"{units.distance(cell)} cells": (table["count"].to_numpy(), cells.inside)}
        if streets := _segments(selection.view.loaded_streets, area):
            counts = segments.count_on(streets, *rows["x", "y", "target"].to_numpy().T)
            if counts.any():
                places["street segments"] = counts, shapely.length(streets.lines)
                layers["segments"] = _ranked_segments(streets, counts, selection)
                tables["segments"] = layers["segments"].columns
        tables["concentration"] = _concentration(places, seed)
        findings.append(said.concentration(tables["concentration"]))
        if "segments" in layers:
            findings.append(
                said.top_segments(base, layers["segments"], float(rows["target"].sum()), units)
            )
    data = Section("What was done to the data", [Bullets(selection.data_notes(area, inside))])
    page = Page(
        "Patterns",
        selection.title,
        phrases.period(start, selection.as_of),
        [sentence for sentence, _ in findings if sentence],
        [*(section for _, section in findings), data],
        warnings=selection.warnings,
    )
    settings = {
        **selection.settings(),
        "history": history,
        "cell": cell,
        "distances": metres,
        "days": lags,
        "permutations": options.permutations,
    }
    run = run_record("patterns", selection.view, settings, seed)
    return Result(page, run, tables, layers).save(options.out)


def _limits(given: str | Sequence[float], option: str, most: float) -> list[float]:
    try:
        limits = sorted(set(map(float, given.split(",") if isinstance(given, str) else given)))
    except ValueError:
        limits = []
    if not 0 < len(limits) <= MOST_BANDS or not all(0 <= each <= most for each in limits):
        raise InputError(
            f"{option} takes up to {MOST_BANDS} numbers from 0 to {most}, with commas between."
        )
    return limits


def _steps(selection: Selection, start: date) -> list[tuple[date, date]]:
    """Equal runs of whole weeks or months that end at the analysis date, without those in a gap."""
    days, end = (selection.as_of - start).days, selection.as_of
    step = (
        Span(max(days // (7 * STEPS), 1), "w")
        if (resolution := selection.coverage.resolution).has_weeks
        else Span(max(resolution.nearest(days).number // STEPS, 1), "m")
    )
    spans = [(step.after(end, -back), step.after(end, 1 - back)) for back in range(STEPS, 0, -1)]
    # A quiet day at either end of sparse records is no gap.
    dates = selection.dates
    for gap in selection.coverage.missing_areas():
        if gap.name not in selection.silent_areas:  # or it would pass for a new hot spot
            dates = dates.without(dates.during(gap.start, gap.end))
    on_record = (dates.on(np.arange(*map(day_number, span))).mean() > 0.9 for span in spans)
    return [
        span
        for span, is_whole in zip(spans, on_record, strict=True)
        if is_whole and span[0] >= start
    ]


def _clusters(
    cells: Cells, neighbours: Any, rows: pl.DataFrame, selection: Selection, start: date
) -> tuple[pl.DataFrame, list[tuple[date, date]]]:
    x, y, weight, day = (column.to_numpy() for column in rows.get_columns())
    cell = cells.locate(x, y)

    def counts(first: date, end: date) -> Floats:
        during = (day >= day_number(first)) & (day < day_number(end))
        return np.bincount(cell + 1, weight * during, len(cells) + 1)[1:].astype(float)

    total = counts(day_date(day.min()), selection.as_of)
    whole, steps = gi_star.find_clusters(total, cells.inside, neighbours), _steps(selection, start)
    course: list[str | None] = [None] * len(cells)
    if len(steps) >= said.FEWEST_STEPS:
        each = [gi_star.find_clusters(counts(*step), cells.inside, neighbours) for step in steps]
        course = emerging.courses(
            np.array([step.hot for step in each]), np.array([step.z for step in each])
        )
    columns = {"count": total.astype(int), "z": whole.z, "p": whole.p, "hot": whole.hot}
    return pl.DataFrame(columns).with_columns(course=pl.Series(course, dtype=pl.String)), steps


def _segments(streets: Streets | None, area: StudyArea) -> Streets | None:
    if streets is None:
        return None
    shapely.prepare(area.shape)
    pieces = segments.split_at_junctions(streets)
    return pieces.take(shapely.intersects(area.shape, pieces.lines))


def _ranked_segments(streets: Streets, counts: Floats, selection: Selection) -> Layer:
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    columns = {
        "rank": np.arange(1, len(order) + 1),
        "street": streets.facts["name"].gather(order),
        "metres": shapely.length(streets.lines[order]).round(),
        "count": counts[order].astype(int),
        "running_share": counts[order].cumsum() / counts.sum(),
    }
    lines, crs = streets.lines[order], selection.view.crs
    # A segment is named after itself and the streets that it meets, whatever its addresses say.
    names = name_places(lines, crs, None, streets, selection.zones)
    return Layer(pl.DataFrame(columns).with_columns(names), lines, crs)


def _concentration(places: dict[str, tuple[Floats, Floats]], seed: int) -> pl.DataFrame:
    rows = []
    for unit, (actual, sizes) in places.items():
        for source, counts in (
            ("recorded", actual),
            ("random", concentration.scattered(actual, sizes, seed)),
        ):
            shares = concentration.places_holding(counts, np.array(concentration.SHARES))
            held = {
                f"places_with_{100 * of:.0f}": share
                for of, share in zip(concentration.SHARES, shares, strict=True)
            }
            gini = concentration.generalised_gini(counts)
            rows.append(
                {"unit": unit, "source": source, "places": len(counts), **held, "gini": gini}
            )
    return pl.DataFrame(rows)
