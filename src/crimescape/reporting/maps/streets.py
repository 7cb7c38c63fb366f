"""Streets made ready to draw: joined into long lines, and ranked for thinning when zoomed out."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Bools, Floats
from crimescape.places.street_points import STREET_POINTS
from crimescape.places.streets import MAIN_ROADS, PATHS, Streets

MARGIN = 1000.0  # metres of streets that are kept around the study area
MOST_INK = 0.15  # pixels of street line for each pixel of built-up land
BUILT_UP_CELL = 500.0
STRAIGHT_ON = 0.9  # the cosine of the sharpest turn within a route
ALL_DRAWN_AT = 6.0  # metres to a pixel
POINTS_NOTE = "Many streets are only names here. “crimescape add streets” gives a full map."


@dataclass(frozen=True)
class RankedLines:
    """The most important first. A line is drawn up to `coarsest` metres to a pixel."""

    lines: Any
    names: list[str | None]
    main: Bools
    coarsest: Floats

    @cached_property
    def tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.lines)


@dataclass(frozen=True, eq=False)
class MapStreets:
    """Maps that share one of these share the work, which waits until one is drawn."""

    streets: Streets | None = None
    area: shapely.Geometry | None = None
    points: pl.DataFrame = field(default_factory=STREET_POINTS.to_frame)

    @cached_property
    def note(self) -> str:
        """For a map on which more streets are points than lines."""
        return POINTS_NOTE * (self.points["name"].n_unique() > len(set(self.ranked.names) - {None}))

    @property
    def from_openstreetmap(self) -> bool:
        facts = pl.DataFrame() if self.streets is None else self.streets.facts
        return "osm_id" in facts and facts["osm_id"].count() > 0

    @cached_property
    def ranked(self) -> RankedLines:
        if self.streets is not None:
            is_named = self.streets.facts["name"].is_not_null().to_numpy()
            near = shapely.length(self.streets.lines) > 0
            if self.area is not None:
                window = self.area.envelope.buffer(MARGIN, join_style="mitre")
                near &= shapely.intersects(window, shapely.envelope(self.streets.lines))
            if (kept := near & (is_named | ~self.streets.matching(PATHS))).any():
                return _ranked(self.streets.take(kept))
        return RankedLines(np.empty(0, object), [], np.empty(0, bool), np.empty(0))


def _ranked(streets: Streets) -> RankedLines:
    pieces, row = shapely.get_parts(streets.lines, return_index=True)
    groups = (
        streets.facts.select("name", main=pl.Series(streets.matching(MAIN_ROADS)))[row]
        .with_row_index()
        .group_by("name", "main", maintain_order=True)
        .agg("index")
    )
    together = shapely.multilinestrings(
        pieces[groups["index"].explode().to_numpy()],
        indices=np.repeat(np.arange(len(groups)), groups["index"].list.len()),
    )
    lines, group = shapely.get_parts(shapely.line_merge(together), return_index=True)
    main, length = groups["main"].to_numpy()[group], shapely.length(lines)
    order = np.lexsort((-length, -_route_lengths(lines), ~main))
    cells = np.unique(shapely.get_coordinates(lines) // BUILT_UP_CELL @ [1, 1j])
    coarsest = MOST_INK * len(cells) * BUILT_UP_CELL**2 / length[order].cumsum()
    return RankedLines(
        shapely.simplify(lines[order], 1, preserve_topology=False),
        groups["name"].gather(group[order]).to_list(),
        main[order],
        coarsest.clip(min=ALL_DRAWN_AT),
    )


def _route_lengths(lines: Any) -> Floats:
    """For each line, the length of all the lines that run straight on from one another with it.

    That finds the through roads even where a file has no names, or a name changes on the way.
    """
    from scipy.sparse import coo_array, csgraph

    tips, behind = (
        np.concatenate([shapely.get_coordinates(shapely.get_point(lines, n)) for n in pair])
        for pair in ((0, -1), (1, -2))
    )
    heading = (tips - behind) / np.hypot(*(tips - behind).T).clip(1e-9)[:, None]
    ends = pl.DataFrame(
        np.hstack([tips.round(), heading]), ["x", "y", "east", "north"], orient="row"
    )
    ends = ends.with_columns(line=pl.int_range(pl.len()) % len(lines))
    cosine = pl.col("east") * pl.col("east_right") + pl.col("north") * pl.col("north_right")
    joined = ends.join(ends, on=["x", "y"]).filter(cosine < -STRAIGHT_ON)
    links = joined["line", "line_right"].to_numpy().T
    graph = coo_array((np.ones(len(joined)), tuple(links)), shape=(len(lines), len(lines)))
    _, route = csgraph.connected_components(graph, directed=False)
    return np.asarray(np.bincount(route, shapely.length(lines))[route])
