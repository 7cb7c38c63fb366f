"""The weekly bulletin: the CompStat table, alerts and hot spots."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.briefing.options import BulletinOptions
from crimescape.briefing.report import count_sections, outlook_section, week_blocks
from crimescape.briefing.sheets import zone_sheets
from crimescape.compstat.report import table as compstat
from crimescape.compstat.suppression import SMALLEST_SHOWN
from crimescape.compstat.tabulate import Tabulated, for_the_public, tabulate
from crimescape.errors import TooLittleDataError
from crimescape.hotspots.job import HotspotJob
from crimescape.hotspots.options import Modelling
from crimescape.hotspots.outlook import tracked_forecast
from crimescape.learning.pool import repeatable
from crimescape.options import takes
from crimescape.progress import busy
from crimescape.reporting.page import Page, Section, Text
from crimescape.reporting.result import Result, run_record
from crimescape.selection.filter import Filter, with_clock
from crimescape.selection.incidents import Selection, date_of_analysis
from crimescape.selection.opening import open_view, zones_name
from crimescape.selection.shifts import week_of
from crimescape.sources.shapes import Layer
from crimescape.sources.where import keys_of
from crimescape.workspace.groups import read_groups
from crimescape.workspace.view import ALL, View

_KEY = (
    "▲ and ▼ mark the only changes that chance does not explain, allowing for the season and for "
    "the number of counts watched. A change from under 20 is given as a difference."
)


@takes(BulletinOptions)
def write_bulletin(options: BulletinOptions) -> Result:
    """Tables: `compstat`, `alerts` and `boxes`, which are also the workbook's sheets."""
    view, filters = open_view(options), Filter.of(options)
    zones, public = zones_name(options), options.public
    day, warnings = date_of_analysis(view, options.as_of)
    # Subtotals would be more sums to give a hidden count back.
    groups = {} if public else _groups(view, list(options.category))
    with busy("Counting"), repeatable():
        tabulated = tabulate(view, filters, day, view.counting_zones(zones), groups)
    tabulated = for_the_public(tabulated) if public else tabulated
    table, week = tabulated.table, _week(view, filters, day)
    tables = {"compstat": table, "alerts": compstat.alerts(table)}
    sections, layers, pages = count_sections(table), {}, {}
    if public:
        week = week if week.min() >= SMALLEST_SHOWN else np.zeros(0)
    else:
        try:
            with busy("Forecasting"), repeatable():
                tabulated.require_recent()
                selection = Selection.of(view, filters, day, zones)
                section, layers["boxes"] = _hot_spots(
                    HotspotJob.of(selection, options.as_a(Modelling))
                )
            tables["boxes"] = layers["boxes"].columns
        except TooLittleDataError as error:
            section = Section("Hot spots", [Text(f"There is no map. {error}")], new_page=True)
        sections.append(section)
    if options.has_sheets:
        tabulated.require_recent()
        pages = zone_sheets(view, day, options)
    if week.any():
        sections.append(Section("Day by hour, over 52 weeks", week_blocks(week), new_page=public))
    sections.append(Section("How to read this", _notes(tabulated, public=public)))
    late = compstat.lateness_note(table, tabulated.basis)
    page = Page(
        "Public crime bulletin" if public else "Crime bulletin",
        phrases.some(filters.describe()) or "All recorded incidents",
        phrases.period(*tabulated.windows[0].now),
        [" ".join(filter(None, [compstat.headline(table, tabulated.unrecorded), late]))],
        sections,
        warnings=[*warnings, *[" ".join(tabulated.lacking)] * bool(tabulated.lacking)],
        compact=True,
    )
    settings = {"as_of": day, "filters": filters.describe(), "zones": zones, "public": public}
    settings |= {"box": options.box, "coverage": options.coverage, "boxes": options.boxes}
    settings["sheets"] = list(pages)
    run = run_record(
        "bulletin", view, settings, options.seed, late_reports_measured_by=tabulated.basis
    )
    return Result(page, run, tables, layers, pages, _workbook(tabulated, tables)).save(options.out)


def _groups(view: View, asked: list[str]) -> dict[str, list[str]]:
    groups = read_groups(view.store)
    wanted = set(keys_of(asked or list(groups)))
    return {
        name: groups[name]
        for name, key in zip(groups, keys_of(list(groups)), strict=True)
        if key in wanted
    }


def _week(view: View, filters: Filter, day: date) -> Floats:
    year = view.entries(day).filter(pl.col("time") >= day - timedelta(weeks=52))
    rows = with_clock(
        view, filters.apply(view, year, ["time", "end_time", "category", "precision", "count"])
    )
    return week_of(rows, "count")


def _hot_spots(job: HotspotJob) -> tuple[Section, Layer]:
    outlook, base = tracked_forecast(job), job.base_map()
    section = outlook_section(base, outlook.forecast, outlook.table, outlook.fading.polygons())
    if warnings := outlook.warnings:
        section = replace(section, blocks=[*section.blocks, Text(" ".join(warnings), quiet=True)])
    if outlook.left_out:
        note = (
            "Counted above but left out of the map, as found by looking or not crimes: "
            f"{phrases.some(outlook.left_out)}."
        )
        section = replace(section, blocks=[*section.blocks, Text(note, quiet=True)])
    return section, Layer(outlook.table, outlook.forecast.boxes.polygons(), base.crs)


def _notes(tabulated: Tabulated, *, public: bool) -> list[Text]:
    totals = tabulated.table.filter(area=ALL, category=ALL)
    partial = [compstat.WINDOWS[name] for name in totals.filter(status="incomplete")["window"]]
    notes = [_KEY, *[compstat.HIDDEN_KEY] * public]
    if partial:
        notes.append(
            "The records do not cover these windows in full, so they are not compared: "
            f"{', '.join(partial)}."
        )
    if tabulated.groups:
        notes.append(f"Subtotals, which repeat other lines: {phrases.joined(tabulated.groups)}.")
    return [Text(" ".join(notes), quiet=True)]


def _workbook(tabulated: Tabulated, tables: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    table = tabulated.table
    dates = [
        {"window": window.name, "period": name, "from": start, "up to": end}
        for window in tabulated.windows
        for name, (start, end) in window.periods.items()
    ]
    return {
        "By category": table.filter(area=ALL).drop("area"),
        "By area": table.filter(category=ALL).drop("category"),
        "Alerts": tables["alerts"],
        "Area by category": table,
        **({"Hot spots": tables["boxes"]} if "boxes" in tables else {}),
        "Dates": pl.DataFrame(dates),
    }
