"""What a workspace holds for street view, as every step needs it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Floats
from crimescape.errors import TooLittleDataError
from crimescape.geo.area import StudyArea
from crimescape.geo.projection import LON_LAT, project_shapes
from crimescape.options import PathLike
from crimescape.places.streets import Streets
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.maps.streets import MapStreets
from crimescape.streetview.labels import merged
from crimescape.streetview.narratives import places_from
from crimescape.streetview.options import RADIUS, SPACING
from crimescape.streetview.regions import metric_crs
from crimescape.streetview.sampling import in_metres, roads_of
from crimescape.workspace.layers import read_boundary
from crimescape.workspace.preferences import Preferences
from crimescape.workspace.store import Store
from crimescape.workspace.street_store import LABELS, POINTS, SENTENCES, StreetStore
from crimescape.workspace.surroundings import stored_streets
from crimescape.workspace.view import View

RIDES = "rides"
LABEL_SCHEMA = pl.Schema({"lon": float, "lat": float, "label": str, "origin": str, "away": float})


@dataclass(frozen=True)
class Survey:
    """Reads on first use, so make a new one after changing the labels."""

    files: StreetStore

    @classmethod
    def of(cls, workspace: PathLike) -> "Survey":
        return cls(StreetStore(Store.existing(workspace)))

    @property
    def name(self) -> str:
        return self.files.store.folder.resolve().name

    @cached_property
    def units(self) -> Preferences:
        return Preferences.read(self.files.store)

    @cached_property
    def labels(self) -> pl.DataFrame:
        return every_label(self.files.read(LABELS), self.files.read(SENTENCES))

    @cached_property
    def crs(self) -> str:
        if self.labels.is_empty():
            raise TooLittleDataError(
                f"{self.files.store.folder} has no labelled places. Add some with `crimescape "
                "streetview label`."
            )
        return metric_crs(self.labels)

    @cached_property
    def places(self) -> pl.DataFrame:
        """Columns `lon`, `lat`, `label` and `origin`."""
        return merged(self.labels, self.crs)

    @cached_property
    def points(self) -> Floats:
        return in_metres(self.places, self.crs)

    @cached_property
    def streets(self) -> Streets | None:
        return stored_streets(self.files.store, self.crs)

    @cached_property
    def roads(self) -> np.ndarray | None:
        return None if self.streets is None else roads_of(self.streets)

    @cached_property
    def sampling(self) -> dict[str, float]:
        """The `radius` and `spacing` that were last asked for."""
        return {"radius": RADIUS, "spacing": SPACING} | self.files.facts(POINTS)

    @cached_property
    def base_map(self) -> BaseMap:
        return base_map(self.points, self.crs, self.files.store)


def every_label(labels: pl.DataFrame | None, sentences: pl.DataFrame | None) -> pl.DataFrame:
    parts = [pl.DataFrame(schema=LABEL_SCHEMA), labels]
    if sentences is not None:
        parts.append(places_from(sentences).with_columns(origin=pl.lit(RIDES)))
    every = pl.concat([part for part in parts if part is not None], how="diagonal")
    return every.sort("origin", maintain_order=True)


def boundary_in(store: Store, crs: str) -> shapely.Geometry | None:
    shape = read_boundary(store)
    return None if shape is None else shapely.make_valid(project_shapes(shape, LON_LAT, crs))


def _streets_to_draw(store: Store, crs: str) -> Streets | None:
    try:
        view = View(store.folder)
        streets = view.streets
    except TooLittleDataError:  # a survey needs no incidents
        return None
    return streets and replace(streets, lines=project_shapes(streets.lines, view.crs, crs))


def base_map(points: Floats, crs: str, store: Store | None) -> BaseMap:
    """The boundary, if the places fill a fair part of it, and else a frame around them."""
    frame = shapely.box(*points.min(axis=0) - 300, *points.max(axis=0) + 300)
    boundary = None if store is None else boundary_in(store, crs)
    fits = boundary is not None and (boundary & frame).area > max(boundary.area, frame.area) / 4
    area = StudyArea(boundary, derived=False) if fits else StudyArea(frame, derived=True)
    streets = None if store is None else _streets_to_draw(store, crs)
    units = (Preferences() if store is None else Preferences.read(store)).units
    return BaseMap(crs, area, streets=MapStreets(streets, area.shape), units=units)
