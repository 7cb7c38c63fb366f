"""Measure what an operation did to crime, in its areas and around them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.errors import InputError, TooLittleDataError
from crimescape.geo.area import StudyArea
from crimescape.importing.options import Polygons
from crimescape.options import takes
from crimescape.patterns.controls import Events, closest, moved_copies, ring
from crimescape.patterns.displacement import (
    chance_of_such_a_spell,
    dispersion_of,
    displacement_difference,
)
from crimescape.patterns.options import EffectOptions
from crimescape.patterns.report.effect import ROLES, effect_page
from crimescape.progress import busy
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.page import Bullets, Section
from crimescape.reporting.result import Result, run_record
from crimescape.selection import gaps as said
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.selection.opening import open_view
from crimescape.selection.within import Place, find_places
from crimescape.sources.shapes import Layer
from crimescape.sources.times import parse_date
from crimescape.workspace.coverage import Coverage, Dates, Period, day_number
from crimescape.workspace.spans import Span, period_before
from crimescape.workspace.view import View
from crimescape.workspace.zones import Zones

EARLIER_PERIODS = 4  # to match controls on, so that one bad spell does not choose them
MOST_AREAS = 100


@takes(EffectOptions)
def measure_effect(options: EffectOptions) -> Result:
    """Tables: `effect`, `counts` and `series`. Layer: `areas`.

    The operation ran from `start` up to `end`. Without `control`, matched controls are chosen.
    """
    view, buffer = open_view(options), options.buffer
    periods = _periods(view.coverage.on_a_map, options)
    with busy("Matching controls"):
        selection = Selection.of(view, Filter.of(options), periods[-1][1]).across(periods)
        places = _drawn(view, options.treated, "--treated")
        if not places:
            raise InputError("Name an area with --treated.")
        given = _drawn(view, options.control, "--control")
        core, controls = (
            shapely.union_all([shape for place in each for shape in place.shapes])
            for each in (places, given)
        )
        _require_records(selection, periods, core, "treated area")
        _require_records(selection, periods, controls, "control area")
        area = selection.study_area(periods[-1][1])
        _require_overlap(places, "--treated", area)
        _require_overlap(given, "--control", area)
        inside = selection.inside(area)
        rows = inside.filter(pl.col("target") > 0)
        events = _events(rows, periods)
        if not events.within(core).any():
            raise TooLittleDataError(
                f"Too little data: the treated area has no incident of {selection.title!r} in "
                "these dates."
            )
        if not given:
            controls = _match(places, core, _events(rows, periods[:-1]), area, buffer)
        elif controls.intersection(core.buffer(buffer)).area > 1e-3 * controls.area:
            raise InputError(
                "--control overlaps the treated area or its buffer. Choose another, or a smaller "
                "--buffer."
            )
        around_controls = ring(controls, buffer).difference(core.buffer(buffer))
        shapes = np.array([core, ring(core, buffer), controls, around_controls])
        counts = np.array([events.within(shape) for shape in shapes])
    # Chosen controls are scaled to the treated level, so that a citywide swing cancels.
    past = counts[:, :-1].sum(axis=1)
    weights = np.array(
        [1, 1, -1, -1.0] if given else [1, 1, *(-(past[:2] + 0.5) / (past[2:] + 0.5))]
    )
    series = _series(rows, shapes, weights, periods, selection.dates)
    table, spell = _estimates(counts, weights, periods, events, series)
    labels = pl.DataFrame(
        {"role": ROLES, "weight": weights, "earlier": counts[:, :-2].sum(axis=1).astype(int)}
    )
    labels = labels.with_columns(before=counts[:, -2].astype(int), after=counts[:, -1].astype(int))
    some = ~shapely.is_empty(shapes)
    layer = Layer(labels.filter(pl.Series(some)), shapes[some], view.crs)
    title = f"{selection.title} in {phrases.some([place.name for place in places])}"
    base = BaseMap.of(view, area, selection.zones, inside)
    page = effect_page(title, base, layer, table, series, periods, spell, chosen=not given)
    data = Section("What was done to the data", [Bullets(selection.data_notes(area, inside))])
    settings = {
        **selection.settings(),
        "treated": [place.name for place in places],
        "buffer": buffer,
        "before": periods[-2],
        "after": periods[-1],
        "control": [place.name for place in given] or "matched",
    }
    run = run_record("effect", view, settings, 0, chance_of_the_spell_before=spell)
    tables = {"effect": table, "counts": layer.columns, "series": series}
    warnings = [*page.warnings, *selection.gap_warnings]
    page = replace(page, sections=[*page.sections, data], warnings=warnings)
    return Result(page, run, tables, {"areas": layer}).save(options.out)


def _periods(coverage: Coverage, options: EffectOptions) -> list[Period]:
    """Any earlier periods on record, the one before, and the operation's."""
    start, end, before = options.start, options.end, options.before
    dates = coverage.dates_with(positions=True)
    dates = dates if len(dates.covered) else coverage.dates
    first, last = parse_date(start, "--from"), parse_date(end, "--to") if end else dates.end
    last = coverage.dates.end if not end and first >= last else last
    if first >= last:
        raise InputError(
            f"--from {first} must come before {last}, the day after the operation or the records "
            "end."
        )
    coverage.require_edge(first, "--from")
    coverage.require_edge(last, "--to")
    earlier = period_before(first, last)
    if before:
        earlier = Span.parse(before, "--before").after(first, -1), first
    periods = [earlier, (first, last)]
    if not dates.spans(earlier[0], last) or dates.unit_of(earlier[0])[0] != earlier[0]:
        whole = coverage.dates
        why = said.missing(coverage, (earlier[0], last), positions=True)
        raise TooLittleDataError(
            f"This needs complete records from {earlier[0]} up to {last}. "
            f"{' '.join(why) or f'They run from {whole.start} up to {whole.end}.'} Shorten "
            "--before, or move --to."
        )
    missing = coverage.missing_areas(*periods)
    while len(periods) < EARLIER_PERIODS + 2:
        earlier = period_before(*periods[0])
        if not dates.spans(*earlier) or coverage.missing_areas(earlier, *periods) != missing:
            break
        periods.insert(0, earlier)
    return periods


def _require_records(
    selection: Selection, periods: list[Period], shape: shapely.Geometry, role: str
) -> None:
    """An area that falls silent would pass for one where crime fell."""
    if not selection.silent_areas:
        return
    rows = selection.rows.drop_nulls("x")
    areas = rows["area"].filter(shapely.contains_xy(shape, *rows["x", "y"].to_numpy().T))
    if areas.is_in(selection.silent_areas).sum() > 0.1 * len(areas):
        gaps = [gap for gap in selection.coverage.missing_areas(*periods) if gap.name in set(areas)]
        raise TooLittleDataError(
            f"{' '.join(said.silences(gaps, selection.coverage.dates))} That takes in the {role}, "
            "so no change can be measured there. Choose other dates, or import the missing records."
        )


def _drawn(view: View, given: Polygons, option: str) -> list[Place]:
    for place in (places := find_places(view, given, option)):
        if place.shapes is None:
            raise InputError(
                f"{option}: {place.name} has no outline. Add one with `crimescape add zones FILE`."
            )
    return places


def _require_overlap(places: list[Place], option: str, area: StudyArea) -> None:
    for place in places:
        if not shapely.intersects(area.shape, place.shapes).any():
            raise InputError(f"{option}: {place.name} and the study area do not overlap.")


def _events(rows: pl.DataFrame, periods: Sequence[Period]) -> Events:
    rows = rows.filter(pl.col("time").is_between(periods[0][0], periods[-1][1], closed="left"))
    period = np.searchsorted(
        [day_number(end) for _, end in periods], rows["time"].cast(pl.Date).to_physical(), "right"
    )
    return Events(
        rows["x"].to_numpy(), rows["y"].to_numpy(), rows["target"].to_numpy(), period, len(periods)
    )


def _match(
    places: list[Place], core: shapely.Geometry, past: Events, area: StudyArea, buffer: float
) -> shapely.Geometry:
    """A zone is matched with other zones, and any other shape with copies of itself."""
    parts: list[tuple[Any, Zones | None]] = [
        (place.shapes[0], place.zones) for place in places if place.zones
    ]
    free = shapely.union_all(
        [shape for place in places if not place.zones for shape in place.shapes]
    )
    parts += [(shape, None) for shape in shapely.get_parts(free) if shape.area > 0]
    if len(parts) > MOST_AREAS:
        raise InputError(
            f"--treated has {len(parts)} areas, over the limit of {MOST_AREAS}. Give --control."
        )
    taken, controls = core.buffer(buffer), []
    for shape, zones in parts:
        candidates = (
            zones.shapes if zones else moved_copies(shape, past, area.shape, taken.buffer(buffer))
        )
        chosen = [candidates[number] for number in closest(shape, candidates, past, taken, buffer)]
        taken = shapely.union_all([taken, *shapely.buffer(chosen, buffer)])
        controls += chosen
    if not controls or not past.within(shapely.union_all(controls)).any():
        raise TooLittleDataError(
            "No untreated area with any incident fits in the study area. Give --control, or a "
            "smaller --buffer."
        )
    return shapely.union_all(controls)


def _series(
    rows: pl.DataFrame, shapes: Any, weights: Floats, periods: list[Period], dates: Dates
) -> pl.DataFrame:
    """Counts in equal steps either side of the start, with the controls scaled."""
    start, end = periods[-1]
    days = (end - start).days
    step = dates.resolution.unit
    if days >= 14 and dates.resolution.has_weeks:
        step = Span(max(days // 100, 1), "w")
    numbers = range(-((start - periods[0][0]).days // step.days) - 1, days // step.days + 2)
    spans = [(step.after(start, n), step.after(start, n + 1)) for n in numbers]
    spans = [span for span in spans if span[0] >= periods[0][0] and span[1] <= end]
    events = _events(rows, spans)
    counts = {
        role.replace(" ", "_"): abs(weight) * events.within(shape)
        for role, weight, shape in zip(ROLES, weights, shapes, strict=True)
    }
    everywhere = np.bincount(events.period, events.weight, events.periods)
    return pl.DataFrame(
        {"start": [first for first, _ in spans], **counts, "everywhere": everywhere}
    )


def _estimates(
    counts: Floats, weights: Floats, periods: list[Period], events: Events, series: pl.DataFrame
) -> tuple[pl.DataFrame, float | None]:
    """Effects over the whole operation, and the chance of the spell before it."""
    days = np.array([(end - start).days for start, end in periods])
    # Whole months are compared as months, so that equal spans give the textbook figure.
    lengths = (
        np.round(days / 30.44) if all(start.day == end.day == 1 for start, end in periods) else days
    )
    calm = series.filter(pl.col("start") < periods[-1][0])
    dispersion = dispersion_of(
        calm["treated"].to_numpy(), (calm["everywhere"] - calm["treated"]).to_numpy()
    )
    baselines, spell = {"before": slice(-2, -1)}, None
    if len(periods) > 2:
        baselines["earlier"] = slice(0, -2)
        elsewhere = np.bincount(events.period, events.weight, events.periods) - counts[0]
        own, others = ((each[:-2].sum(), each[-2]) for each in (counts[0], elsewhere))
        spell = chance_of_such_a_spell(own, others, dispersion)
    parts = (
        {"net": [0, 1, 2, 3], "treated": [0, 2], "buffer": [1, 3]}
        if counts[1].any()
        else {"net": [0, 2]}
    )
    rows = []
    for baseline, columns in baselines.items():
        pairs = np.column_stack([counts[:, columns].sum(axis=1), counts[:, -1]])
        for part, areas in parts.items():
            found = displacement_difference(
                pairs[areas], weights[areas], (lengths[columns].sum() / lengths[-1], 1)
            )
            intervals = *found.interval(), *found.interval(dispersion)
            rows.append((baseline, part, found.change, found.se, found.z, *intervals))
    names = ["baseline", "part", "change", "se", "z", "low", "high", "wide_low", "wide_high"]
    return pl.DataFrame(rows, names, orient="row"), spell
