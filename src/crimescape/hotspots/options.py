"""The options of the hot-spot commands."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Protocol, runtime_checkable

from crimescape.errors import InputError
from crimescape.hotspots.models import NAMES
from crimescape.importing.options import Polygons
from crimescape.options import Data, Day, Distance, Option
from crimescape.options.common import Reporting, Seeded
from crimescape.selection.options import End, History, InShift, OfOffences, Selecting

FORECAST = "The forecast"
BOX_LIMITS = (20, 5000)  # metres
MOST_BOXES = 5000
MOST_PERIODS = 1000
MODEL_OPTIONS = ("bandwidth", "covariates", "train_on")  # each is for the models that declare it


@runtime_checkable
class OwnModel(Protocol):
    """It may also have `fit(history)`, a `name` and an `alignment`."""

    def predict(self, history: Any, start: date, end: date, /) -> object:
        """A frame of `x`, `y` and `weight`, from a Polars frame of the incidents before `start`."""


def _option(text: str, **more: Any) -> Option:
    return Option(text, group=FORECAST, **more)


Horizon = Annotated[
    str | None,
    _option("One period, from 1d to 3m. Default: 7d, or 1m for monthly data.", metavar="SPAN"),
]
Covariates = Annotated[
    Data | None, _option("For chart: numbers by zone or polygon.", metavar="FILE")
]
_PERIODS = "How many past periods to test on."


class BoxCoverage(Seeded):
    box: Annotated[
        float, Distance("A box's side in metres.", group=FORECAST, limits=BOX_LIMITS)
    ] = 200.0
    coverage: Annotated[
        float, _option("The share of the study area that the boxes cover.", limits=(1e-6, 0.5))
    ] = 0.01


class Budget(BoxCoverage):
    boxes: Annotated[
        int | None, _option("The number of boxes, in place of --coverage.", limits=(1, MOST_BOXES))
    ] = None


class Modelling(InShift, Budget):
    model: Annotated[
        str | OwnModel,
        _option(
            "The model. In Python, also any object with `predict(history, start, end)`.",
            choices=NAMES,
        ),
    ] = "auto"
    horizon: Horizon = None
    per_zone: Annotated[
        int | None, _option("The number of boxes in each zone.", limits=(1, MOST_BOXES))
    ] = None
    history: History = None
    bandwidth: Annotated[
        float | str | None,
        Distance("For kde and stkde: metres, scott, silverman or likelihood.", group=FORECAST),
    ] = None
    covariates: Covariates = None
    periods: Annotated[int, Option(_PERIODS, limits=(0, MOST_PERIODS))] = 13
    rotate: Annotated[
        int | None,
        _option("Flag no place for more than this many periods in a row.", limits=(1, 52)),
    ] = None
    history_only: Annotated[
        bool, _option("Ignore points of interest, streets and street view.")
    ] = False
    train_on: Annotated[
        Data | Sequence[Data], _option("Learn from this town too.", metavar="WORKSPACE")
    ] = ()
    train_category: Annotated[
        Sequence[str], _option("The offence's name in that town, if it differs.")
    ] = ()

    def __post_init__(self) -> None:
        if isinstance(self.model, type) or not isinstance(self.model, str | OwnModel):
            raise InputError(
                "--model takes a built-in model's name, or an object (not its class) with a method "
                "`predict(history, start, end)`."
            )
        super().__post_init__()

    def check(self) -> None:
        super().check()
        if self.boxes is not None and self.per_zone is not None:
            raise InputError("Give --boxes or --per-zone, not both.")
        if self.train_on and self.history_only:
            raise InputError("Give --train-on or --history-only, not both.")


class Forecasting(Modelling):
    priority: Annotated[
        tuple[float, float] | None,
        _option(
            "The expected counts at which priority rises. Default: thirds.", metavar="MEDIUM HIGH"
        ),
    ] = None

    def check(self) -> None:
        super().check()
        if self.priority and not 0 <= self.priority[0] <= self.priority[1]:
            raise InputError("--priority takes two expected counts, the lower first.")


class ForecastOptions(Reporting, Forecasting, Selecting):
    """Forecast the boxes where incidents are most likely."""


class BacktestOptions(Reporting, Modelling, Selecting):
    """Score a model's past forecasts against plain counting."""

    periods: Annotated[int, Option(_PERIODS, limits=(1, MOST_PERIODS))] = 52


class AuditOptions(Reporting, Modelling, Selecting):
    """Show who lives where the boxes fall, and how long places stay flagged."""


class ChartStudyOptions(Reporting, BoxCoverage, Selecting):
    """Run the CHART paper's comparisons and ablation."""

    history: History = None
    covariates: Covariates = None


class ScoreOptions(Seeded, Reporting, InShift, OfOffences):
    """Score places that were chosen elsewhere against plain counting on as much land."""

    places: Annotated[
        Polygons,
        Option("Polygons. Columns `start` and `end` give each its period.", metavar="FILE"),
    ]
    start: Annotated[
        Day | None, Option("For places with no dates: the first day to score.", ("--from",), "DATE")
    ] = None
    end: End = None
    horizon: Horizon = None
    history: History = None
    box: Annotated[
        float | None,
        _option("The baselines' box side. Default: that of a typical place.", limits=BOX_LIMITS),
    ] = None


class DensityOptions(Seeded, Reporting, Selecting):
    """Draw a heat map of past incidents, and export its contours."""

    history: History = None
    bandwidth: Annotated[float | str, Distance("Metres, scott, silverman or likelihood.")] = (
        "likelihood"
    )
    weight: Annotated[str | None, Option("A kept column of weights.", metavar="COLUMN")] = None
