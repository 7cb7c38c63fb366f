"""The main job in one step: on the user's files, or on a simulated city."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import shapely

from crimescape import phrases
from crimescape.briefing.options import DemoOptions, RunOptions
from crimescape.errors import InputError
from crimescape.geo.area import polygon_of
from crimescape.geo.projection import LON_LAT, project_shapes
from crimescape.hotspots.forecast import forecast_hotspots
from crimescape.hotspots.job import model_of
from crimescape.hotspots.options import Forecasting
from crimescape.importing.ingest import ingest
from crimescape.importing.layers import add_boundary, read_polygons, store_zones
from crimescape.importing.options import Polygons, ReadingOptions
from crimescape.options import PathLike, takes
from crimescape.places.kinds import Points
from crimescape.places.placement import Squares
from crimescape.reporting.result import Result, check_folder
from crimescape.sources import simulated
from crimescape.sources.shapes import Layer
from crimescape.workspace.store import Store

DEMO_OFFENCE = "Theft from vehicle"


@contextmanager
def workspace_or_temporary(workspace: PathLike | None) -> Iterator[PathLike]:
    with tempfile.TemporaryDirectory(prefix="crimescape-", ignore_cleanup_errors=True) as folder:
        yield Path(folder, "workspace") if workspace is None else workspace


@takes(RunOptions)
def run(options: RunOptions) -> Result:
    """This is `ingest`, `add_boundary` and `forecast_hotspots` in turn."""
    # Fail on what can be checked now, before a long import.
    model_of(options)
    outline = _outline(options.boundary, options.crs) if options.boundary else None
    if options.out is not None:
        check_folder(options.out)
    reading = options.keywords(ReadingOptions)
    asked = options.keywords(Forecasting)
    asked |= {"category": options.category, "as_of": options.as_of, "zones": options.zones}
    with workspace_or_temporary(options.workspace) as folder:
        imported = ingest(reading.pop("sources"), workspace=folder, **reading)
        if options.on_import:
            options.on_import(imported)
        if outline is not None:
            add_boundary(outline, workspace=folder)
        result = forecast_hotspots(workspace=folder, **asked)
    read = {"settings": reading, "columns": imported.columns}
    return replace(result, run={**result.run, "command": "run", "import": read}).save(options.out)


def _outline(boundary: Polygons, crs: str | None) -> shapely.Geometry:
    """`crs` is about the incidents, so it serves only for a boundary that names no system."""
    return shapely.union_all(read_polygons(boundary, None, None, assumed_crs=crs)[1].shapes)


def load_demo(workspace: PathLike, city: simulated.SimulatedCity) -> None:
    """Fill a new workspace with a simulated city."""
    require_new(workspace)
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder, "simulated-city.csv")
        city.incidents.write_csv(export)
        ingest(export, workspace=workspace)
    districts = Layer(
        pl.DataFrame({"name": list(city.districts)}),
        np.array(list(city.districts.values())),
        LON_LAT,
    )
    add_boundary(shapely.union_all(shapely.buffer(districts.shapes, 1e-6)), workspace=workspace)
    store_zones(workspace, "districts", "districts", districts, None, {})


def require_new(workspace: PathLike) -> None:
    if Store(workspace).exists:
        raise InputError(
            f"{workspace} is already a workspace, and simulated incidents must not mix with "
            "yours. Give -w a new folder."
        )


@takes(DemoOptions)
def demo(options: DemoOptions) -> Result:
    """The forecast is checked against that city's true rates."""
    seed = options.seed
    with workspace_or_temporary(options.workspace) as folder:
        city = simulated.simulate_city(date.today() - timedelta(date.today().weekday()), seed=seed)
        load_demo(folder, city)
        result = forecast_hotspots(
            workspace=folder, category=DEMO_OFFENCE, coverage=0.02, periods=26, seed=seed
        )
    layer, truth = result.layers["boxes"], city.rates[DEMO_OFFENCE] / city.rates[DEMO_OFFENCE].sum()
    held = truth[
        polygon_of(project_shapes(layer.shapes, str(layer.crs), simulated.CRS), city.x, city.y) >= 0
    ].sum()
    kind = Squares(result.run["settings"]["box"])
    ideal, _ = kind.place(Points(city.x, city.y, truth), len(layer.shapes), "any angle", seed)
    check = (
        f"In a simulation the true rates are known: these boxes hold {phrases.percent(held)} of "
        "the true risk, and boxes placed with that knowledge would hold "
        f"{phrases.percent(ideal.totals(city.x, city.y, truth).sum())}."
    )
    page = replace(
        result.page,
        title=f"{result.page.title} in a simulated city",
        warnings=["Simulated data: this city, its streets and its incidents are made up."],
        lead=[*result.page.lead, check],
    )
    record = {**result.run, "command": "demo", "simulated": True}
    return replace(result, page=page, run=record).save(options.out)
