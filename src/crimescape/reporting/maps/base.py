"""What every map of a workspace shows: the study area, its zones and its streets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from crimescape.geo.area import StudyArea
from crimescape.options.distances import Units
from crimescape.places.naming import CENSUS_CODE, DISTRICT
from crimescape.reporting.charts import QUIET
from crimescape.reporting.maps.layers import MapLayer, outlines
from crimescape.reporting.maps.streets import MapStreets
from crimescape.reporting.page import Map
from crimescape.workspace.view import View
from crimescape.workspace.zones import UNKNOWN, Zones

MOST_ZONE_LABELS = 500


@dataclass(frozen=True, eq=False)
class BaseMap:
    """`labels` has each zone's name, x and y, the busiest first."""

    crs: str
    area: StudyArea
    zones: Zones | None = None
    labels: Sequence[tuple[str, float, float]] = ()
    streets: MapStreets = field(default_factory=MapStreets)
    units: Units = "metric"
    census_areas: Sequence[tuple[str, float, float]] = ()  # can be searched for, but are not drawn

    @classmethod
    def of(
        cls, view: View, area: StudyArea, zones: Zones | None, incidents: pl.DataFrame | None
    ) -> "BaseMap":
        """Zones are labelled in the middle of their incidents, so recorded areas show too."""
        labels, coded = [], []
        if incidents is not None:
            some = incidents.select("zone", "x", "y").gather_every(len(incidents) // 100_000 + 1)
            some = some.cast({"zone": pl.String}).filter(pl.col("zone") != UNKNOWN)
            labels = _middles(some.with_columns(pl.col("zone").str.replace(CENSUS_CODE, DISTRICT)))
            coded = _middles(some.filter(pl.col("zone").str.contains(CENSUS_CODE)))
        streets = MapStreets(view.streets, area.shape, view.street_points)
        return cls(view.crs, area, zones, labels, streets, view.preferences.units, coded)

    def borders(self) -> list[MapLayer]:
        zones = [] if self.zones is None else [outlines(self.zones.shapes, "#8f7fb0", width=1)]
        return [*zones, outlines(self.area.shape, QUIET, dashed=self.area.derived)]

    def map(
        self,
        layers: Sequence[MapLayer],
        description: str,
        *,
        focus: Any = None,
        height: int = 620,
        static: bool = False,
        close_ups: Sequence[Any] = (),
    ) -> Map:
        """It opens on the shapes in `focus`, or else on the whole area."""
        return Map(self, layers, description, focus, height, static, close_ups)


def _middles(incidents: pl.DataFrame) -> list[tuple[str, float, float]]:
    zones = incidents.group_by("zone").agg(pl.len(), pl.col("x", "y").mean())
    busiest = zones.filter(pl.col("len") >= 10).sort("len", "zone", descending=[True, False])
    return busiest.head(MOST_ZONE_LABELS)["zone", "x", "y"].rows()
