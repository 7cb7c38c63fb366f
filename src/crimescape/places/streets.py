"""Street lines in metres: their names near places, their length and their junctions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Bools, Floats
from crimescape.places.addresses import BLOCK
from crimescape.places.geocoding.centrelines import BLOCKS, SIDES

MAIN_ROADS = "^(motorway|trunk|primary|secondary|tertiary)"
PATHS = "^(footway|path|cycleway|bridleway|steps|track|service)"


@dataclass(frozen=True)
class Streets:
    """`facts` has each line's `name` and its OpenStreetMap `class`; either may be null.

    An inferred line also has a `block`, and a loaded one may have address ranges.
    """

    lines: Any
    facts: pl.DataFrame

    def matching(self, classes: str) -> Bools:
        return self.facts["class"].str.contains(classes).fill_null(False).to_numpy()

    def take(self, rows: Bools) -> "Streets":
        return Streets(self.lines[rows], self.facts.filter(pl.Series(rows)))

    def blocks(self) -> pl.Series:
        """Each line's lowest hundred-block, from whichever numbers it has, or null."""
        given = [name for name in ("block", BLOCKS[0]) if name in self.facts]
        ends = [pl.col(name) for side in SIDES for name in side if name in self.facts]
        # A side with no addresses has a range of 0 to 0.
        lowest = pl.min_horizontal(None, *(pl.when(end > 0).then(end) for end in ends))
        block = pl.coalesce(*given, lowest.cast(pl.Int32) // BLOCK * BLOCK)
        return self.facts.with_columns(block=block.cast(pl.Int32))["block"]

    def names_in(self, polygons: Any, most: int) -> pl.Series:
        """For each polygon, the names with the most length in it, joined by `; `, or null."""
        named = self.take(self.facts["name"].is_not_null().to_numpy())
        polygon, line = shapely.STRtree(named.lines).query(polygons, "intersects")
        length = shapely.length(shapely.intersection(polygons[polygon], named.lines[line]))
        pieces = pl.DataFrame(
            {"polygon": polygon, "name": named.facts["name"].gather(line), "length": length}
        )
        longest = (
            pieces.group_by("polygon", "name")
            .sum()
            .sort("length", "name", descending=[True, False])
        )
        names = dict(
            longest.group_by("polygon").agg(pl.col("name").head(most).str.join("; ")).rows()
        )
        return pl.Series([names.get(number) for number in range(len(polygons))], dtype=pl.String)

    def pieces(self, longest: float) -> tuple[Floats, Floats, Floats]:
        """The midpoints and lengths of short straight pieces that make up the lines."""
        points, line = shapely.get_coordinates(
            shapely.segmentize(self.lines, longest), return_index=True
        )
        joined = line[1:] == line[:-1]
        start, end = points[:-1][joined], points[1:][joined]
        middle = (start + end) / 2
        return middle[:, 0], middle[:, 1], np.hypot(*(end - start).T)

    def junctions(self) -> tuple[Floats, Floats]:
        """Vertices where three or more arms meet."""
        points, line = shapely.get_coordinates(self.lines, return_index=True)
        arms = (np.diff(line, prepend=-1) == 0).astype(int) + (np.diff(line, append=-1) == 0)
        places, place = np.unique(points.round(1) @ [1, 1j], return_inverse=True)
        meeting = places[np.bincount(place, arms) >= 3]
        return meeting.real, meeting.imag
