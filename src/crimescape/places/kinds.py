"""What a forecast needs of the places that it ranks, whatever their shape."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self

from crimescape.arrays import Bools, Floats, Ints

Alignment = Literal["grid", "upright", "any angle"]  # how freely places may be put


@dataclass(frozen=True)
class Points:
    """Weighted points. With `group`, each group gets its own quota of places."""

    x: Floats
    y: Floats
    weight: Floats
    group: Ints | None = None

    def take(self, rows: Ints | Bools) -> "Points":
        group = None if self.group is None else self.group[rows]
        return Points(self.x[rows], self.y[rows], self.weight[rows], group)


class Places(Protocol):
    """Chosen places that do not overlap: their centres, and how wide one is, in metres."""

    @property
    def x(self) -> Floats: ...
    @property
    def y(self) -> Floats: ...
    @property
    def side(self) -> float: ...
    def __len__(self) -> int: ...
    def take(self, rows: Ints | Bools) -> Self: ...

    def locate(self, x: Floats, y: Floats) -> Ints:
        """The place that holds each point, or -1."""

    def totals(self, x: Floats, y: Floats, weight: Floats | None = None) -> Floats:
        """The number, or total weight, of the points in each place."""

    def polygons(self) -> Any:
        """An array of Shapely shapes, to draw and export."""


Allowed = Callable[[Floats, Floats, Floats], Bools]  # of candidates' x, y and half-width


class PlaceKind(Protocol):
    """A budget is a number of standard places of one kind."""

    def share_of(self, square_metres: float) -> float:
        """How much of a study area of that size one standard place takes up."""

    def place(
        self,
        points: Points,
        budget: int,
        alignment: Alignment,
        seed: int,
        allowed: Allowed | None = None,
    ) -> tuple[Places, Ints]:
        """The places that hold the most weight, within each group's budget, and their groups."""
