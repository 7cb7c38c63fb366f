"""Rest every place in turn, so that none is flagged period after period."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from crimescape.arrays import Bools, Floats, Ints
from crimescape.places.kinds import Places
from crimescape.workspace.spans import Span

TILE = 6  # scales along the side of a patch of ground that rests as one


@dataclass(frozen=True)
class RotationMask:
    """The ground that rests in one period.

    Turns go by the calendar, not by earlier runs. So the cap holds from one week's run to the
    next with nothing stored, and whatever the offence or the model.
    """

    tile: float
    cycle: int
    turn: int

    @classmethod
    def during(cls, start: date, horizon: Span, scale: float, most_in_a_row: int) -> "RotationMask":
        months = start.year * 12 + start.month
        number = (
            months // horizon.months if horizon.months else (start.toordinal() - 1) // horizon.days
        )
        return cls(TILE * scale, most_in_a_row + 1, number % (most_in_a_row + 1))

    def holds(self, x: Floats, y: Floats) -> Bools:
        # Neighbouring tiles take different turns, so that a whole centre never rests at once.
        across = int(np.ceil(np.sqrt(self.cycle - 1)))
        return np.asarray((x // self.tile + across * (y // self.tile)) % self.cycle == self.turn)

    def spares(self, x: Floats, y: Floats, half_width: Floats) -> Bools:
        """Which places keep off the resting ground."""
        half = half_width - 1e-6
        corners = (self.holds(x + dx, y + dy) for dx in (-half, half) for dy in (-half, half))
        return np.asarray(~np.any(list(corners), axis=0))


def runs_up_to(periods: list[Places]) -> Ints:
    """For each box of the last period: in how many periods in a row its centre has been flagged."""
    last = periods[-1]
    flagged = [boxes.locate(last.x, last.y) >= 0 for boxes in reversed(periods)]
    return np.asarray(np.logical_and.accumulate(flagged).sum(axis=0))
