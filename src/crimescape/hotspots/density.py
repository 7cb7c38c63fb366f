"""Map where incidents were densest."""

from datetime import date

import numpy as np
import polars as pl

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.errors import InputError, TooLittleDataError
from crimescape.geo.contours import contours
from crimescape.geo.density import choose_bandwidth, kernel_density
from crimescape.hotspots.options import DensityOptions
from crimescape.options import takes
from crimescape.options.distances import MILE
from crimescape.progress import busy
from crimescape.reporting import maps
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.page import Bullets, Page, Section, TableBlock
from crimescape.reporting.result import Result, run_record
from crimescape.selection.incidents import Selection
from crimescape.sources.numbers import read_numbers
from crimescape.sources.shapes import Layer
from crimescape.workspace.spans import Span


@takes(DensityOptions)
def map_density(options: DensityOptions) -> Result:
    """A Gaussian kernel density of the incidents before `as_of`. Table and layer: `contours`."""
    history, bandwidth, weight = options.history, options.bandwidth, options.weight
    selection = Selection.asked_for(options, weight=weight, current=bool(history))
    view = selection.view
    area = selection.study_area(selection.as_of)
    inside = selection.inside(area)
    start = Span.parse(history, "--history").after(selection.as_of, -1) if history else date.min
    rows = inside.filter(pl.col("target") > 0, pl.col("time").cast(pl.Date) >= start)
    if rows.is_empty():
        raise TooLittleDataError(
            f"--history {history} leaves no incident before {selection.as_of}."
        )
    x, y, mass = (rows[name].cast(pl.Float64).to_numpy() for name in ("x", "y", "target"))
    if weight:
        mass = mass * _weights(rows["weight"], weight)
        x, y, mass = x[mass > 0], y[mass > 0], mass[mass > 0]
    with busy("Estimating the density"):
        metres = choose_bandwidth(bandwidth, x, y, weight=mass, seed=options.seed)
        outlines = contours(kernel_density(x, y, bandwidth=metres, weight=mass))
    table = pl.DataFrame(
        {
            "share": [each.share for each in outlines],
            "per_square_km": [each.level * 1e6 for each in outlines],
            "square_km": [each.shape.area / 1e6 for each in outlines],
        }
    ).with_columns(area_share=pl.col("square_km") * 1e6 / area.square_metres)
    half = table.filter(share=0.5).row(0, named=True)
    how = f", chosen by {bandwidth}" if str(bandwidth).isalpha() else ""
    units = view.preferences
    unit = units.area(0).partition(" ")[2]
    in_km = 1 if units.units == "metric" else (MILE / 1000) ** 2
    shown = table.with_columns(pl.col("per_square_km") * in_km, pl.col("square_km") / in_km)
    lead = (
        f"Half of the smoothed density of {phrases.counted(len(rows), 'record')} lies on "
        f"{half['square_km'] / in_km:,.2f} {unit}, which is "
        f"{phrases.percent(half['area_share'])} of the study area. The bandwidth is "
        f"{units.distance(metres)}{how}. This describes the past, and is not a forecast."
    )
    base = BaseMap.of(view, area, selection.zones, inside)
    columns = {
        "share": ("Share of the density", ".0%"),
        "per_square_km": (f"{weight or 'Incidents'} per {unit} at the edge", ",.1f"),
        "square_km": (unit, ",.2f"),
        "area_share": ("Share of the study area", ".1%"),
    }
    sections = [
        Section(
            "Where",
            [
                base.map(maps.heat(outlines, "the density"), "Heat map"),
                TableBlock.of(shown, columns),
            ],
        ),
        Section("What was done to the data", [Bullets(selection.data_notes(area, inside))]),
    ]
    period = phrases.period(max(rows["time"][0].date(), start), selection.end)
    page = Page("Density", selection.title, period, [lead], sections, warnings=selection.warnings)
    settings = {
        **selection.settings(),
        "history": history,
        "bandwidth": bandwidth,
        "weight": weight,
    }
    run = run_record("density", view, settings, options.seed, fitted={"bandwidth (m)": metres})
    layer = Layer(table, np.array([each.shape for each in outlines]), view.crs)
    return Result(page, run, {"contours": table}, {"contours": layer}).save(options.out)


def _weights(values: pl.Series, name: str) -> Floats:
    numbers = read_numbers(values)[0]
    if unusable := len(values) - (numbers >= 0).sum():
        raise InputError(
            f"--weight {name}: {unusable:,} incidents have no number of zero or more. "
            f"Leave them out with --where '{name}>=0'."
        )
    if not numbers.sum():
        raise InputError(f"--weight {name}: every weight is zero.")
    return numbers.to_numpy()
