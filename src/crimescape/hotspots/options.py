"""The options of the hot-spot commands."""

from typing import Annotated

from crimescape.options import Option
from crimescape.options.common import Reporting, Seeded
from crimescape.selection.options import History, Selecting

FORECAST = "The forecast"
MOST_BOXES = 5000


class Budget(Seeded):
    box: Annotated[float, Option("A box's side in metres.", limits=(20, 5000), group=FORECAST)] = (
        200.0
    )
    coverage: Annotated[
        float,
        Option(
            "The share of the study area that the boxes cover.", limits=(1e-6, 0.5), group=FORECAST
        ),
    ] = 0.01
    boxes: Annotated[
        int | None,
        Option(
            "The number of boxes, in place of --coverage.", limits=(1, MOST_BOXES), group=FORECAST
        ),
    ] = None


class DensityOptions(Seeded, Reporting, Selecting):
    """Draw a heat map of past incidents, and export its contours."""

    history: History = None
    bandwidth: Annotated[float | str, Option("Metres, scott, silverman or likelihood.")] = (
        "likelihood"
    )
    weight: Annotated[str | None, Option("A kept column of weights.", metavar="COLUMN")] = None
