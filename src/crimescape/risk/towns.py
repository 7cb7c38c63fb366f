"""A town as the risk models see it: cells, what surrounds them, and their hot labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from crimescape.arrays import Bools, Floats
from crimescape.errors import TooLittleDataError, listing
from crimescape.places.cells import Cells
from crimescape.places.streets import Streets

HOT_QUANTILE = 0.75


@dataclass(frozen=True)
class Town:
    """`counts` has each offence's incidents in each cell, and is empty with no records."""

    name: str
    cells: Cells
    size: float
    pois: pl.DataFrame
    streets: Streets | None = None
    counts: dict[str, Floats] = field(default_factory=dict)

    @cached_property
    def classes(self) -> dict[str, int]:
        """The classes that occur in its cells, with how many there are of each."""
        inside = self.cells.locate(self.pois["x"].to_numpy(), self.pois["y"].to_numpy()) >= 0
        return dict(
            self.pois["class"].filter(pl.Series(inside)).value_counts().sort("class").rows()
        )

    def threshold(self, offence: str) -> float:
        return float(np.quantile(self.counts[offence], HOT_QUANTILE))

    def hot(self, offence: str) -> Bools:
        """Strictly above the third quartile, so a rare offence has under a quarter of hot cells."""
        return self.counts[offence] > self.threshold(offence)


def common_classes(towns: Sequence[Town]) -> tuple[list[str], dict[str, list[str]]]:
    """The classes that every town has, and for each town those that had to be left out."""
    for town in towns:
        if not town.classes:
            raise TooLittleDataError(
                f"{town.name} has no points of interest inside its study area. Add some with "
                "`crimescape add pois`, or check its boundary."
            )
    common = sorted(set.intersection(*(set(town.classes) for town in towns)))
    if not common:
        examples = "; ".join(f"{town.name} has {listing(town.classes, 3)}" for town in towns)
        raise TooLittleDataError(
            f"The towns share no class of point of interest: {examples}. Add them from one kind "
            "of source."
        )
    return common, {town.name: sorted(set(town.classes) - set(common)) for town in towns}
