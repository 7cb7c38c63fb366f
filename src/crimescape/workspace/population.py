"""Residents by area, and their share in any other polygons."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from crimescape.arrays import Floats
from crimescape.errors import InputError
from crimescape.geo.projection import LON_LAT, project_shapes
from crimescape.workspace.layers import stored_layer
from crimescape.workspace.store import Store

POPULATION, RESIDENTS = "population", "residents"


@dataclass(frozen=True)
class Population:
    """`members` is areas by `groups`: head counts, NaN where unknown. Groups may overlap."""

    shapes: Any
    residents: Floats
    groups: list[str]
    members: Floats

    def shares_in(self, polygons: Any) -> tuple[np.ndarray, np.ndarray, Floats]:
        """Each overlap's polygon, its census area, and the share of that area in the polygon."""
        polygon, area = shapely.STRtree(self.shapes).query(polygons, "intersects")
        overlap = shapely.area(shapely.intersection(polygons[polygon], self.shapes[area]))
        return polygon, area, overlap / shapely.area(self.shapes)[area]

    def residents_in(self, polygons: Any) -> Floats:
        """For each polygon, taking residents to be spread evenly over their area."""
        polygon, area, share = self.shares_in(np.asarray(polygons, object))
        return np.bincount(polygon, share * self.residents[area], len(polygons)).astype(float)


def read_population(store: Store, crs: str) -> Population:
    """With shapes in the metres of `crs`."""
    if (layer := stored_layer(store, POPULATION)) is None:
        raise InputError(
            "The workspace has no residents. Add census areas with `crimescape add population "
            "FILE`, or give population= with a data frame."
        )
    groups = [name for name in layer.columns.columns if name != RESIDENTS]
    return Population(
        shapely.make_valid(project_shapes(layer.shapes, LON_LAT, crs)),
        layer.columns[RESIDENTS].to_numpy(),
        groups,
        layer.columns.select(RESIDENTS, *groups).to_numpy()[:, 1:].astype(float),
    )
