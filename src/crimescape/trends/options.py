"""The options of the commands that describe and forecast counts by area."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from crimescape.errors import InputError
from crimescape.importing.options import Files
from crimescape.options import Data, Day, Option, Options, PathLike
from crimescape.options.common import Reporting, Seeded, column
from crimescape.selection.options import Selecting, Zones
from crimescape.selection.towns import OnTowns

# Where in this package each model's `CountModel` is. It is imported only when it is used.
MODELS = {
    "auto": "auto:AUTO",
    "naive": "plain:NAIVE",
    "seasonal": "plain:SEASONAL",
    "sma": "plain:SMA",
    "wma": "plain:WMA",
    "ema": "plain:EMA",
    **dict.fromkeys(("lstm", "bilstm", "cnn-lstm"), "neural:NETWORK"),
}
OPTIMISERS = ("adam", "sgd", "rprop", "nadam")
COLUMN_ROLES = {
    "time": column("The period: DATE, or YEAR+MONTH.", "--time-column"),
    "area": column("The district or other area.", "--area-column"),
    "category": column("The offence.", "--category-column"),
    "count": column("The number of incidents.", "--count-column"),
    **dict.fromkeys(("x", "y", "id"), Option("In a data frame of incidents.", python_only=True)),
}
_TABLE, _TRANSFER, _NETWORKS = "Reading a table of counts", "Transfer", "Averages and networks"


class ExploreOptions(Seeded, Reporting, OnTowns):
    """Describe the records by year, month, weekday, hour, area and offence, with their faults."""

    zones: Zones = None


class ByPeriod(Options):
    every: Annotated[
        Literal["week", "month"] | None,
        Option("The period to count by. Default: the finest that the data allow."),
    ] = None
    date_order: Annotated[
        Literal["mdy", "dmy"] | None, Option("For dates such as 01/02/2024.", group=_TABLE)
    ] = None
    columns: Annotated[
        Mapping[str, str] | None,
        Option("A table's columns by role, where they are not found.", entries=COLUMN_ROLES),
    ] = None


class CountingOptions(ByPeriod, Selecting):
    """What to count in one city. Its `incidents` may be a table of counts."""


class TrainingOptions(Seeded):
    window: Annotated[
        int | None,
        Option(
            "The periods that averages and networks look back over.",
            limits=(1, 104),
            group=_NETWORKS,
        ),
    ] = None
    epochs: Annotated[
        int, Option("The most rounds of training.", limits=(1, 10_000), group=_NETWORKS)
    ] = 50


class ModelOptions(TrainingOptions):
    model: Annotated[str, Option("The model to forecast with.", choices=MODELS)] = "auto"
    optimiser: Annotated[
        str,
        Option(
            "How a network is trained.",
            ("--optimiser", "--optimizer"),
            choices=OPTIMISERS,
            group=_NETWORKS,
        ),
    ] = "adam"
    freeze: Annotated[
        bool | None,
        Option(
            "Keep the first layers as learnt. Default: for networks on under two years.",
            group=_TRANSFER,
        ),
    ] = None
    guard: Annotated[bool, Option("Do without the sources where they hurt.", group=_TRANSFER)] = (
        True
    )


class ModelSettings(ModelOptions):
    """All that a model is given besides its counts. It chooses whatever is None."""

    horizon: Annotated[int, Option("Periods to forecast.")] = 1


class TrendOptions(ModelOptions, Reporting, CountingOptions):
    """Forecast weekly or monthly counts by area, and test the forecast on the past."""

    counts: Annotated[
        Data | None,
        Option("A table of area, period and count, in place of a workspace.", metavar="FILE"),
    ] = None
    horizon: Annotated[
        int | None, Option("Periods to forecast. Default: 4 weeks or 3 months.", limits=(1, 520))
    ] = None
    test_from: Annotated[
        Day | None,
        Option("Test from here. Default: the last 30%, up to two years.", metavar="DATE"),
    ] = None
    area: Annotated[Sequence[str], Option("Forecast only this area.", metavar="NAME")] = ()
    by_category: Annotated[bool, Option("Forecast each offence in each area.")] = False
    history: Annotated[
        str | None, Option("Start this long before --test-from, or the end.", metavar="SPAN")
    ] = None
    covariates: Annotated[
        Files, Option("Dated numbers, such as weather, or a list of holidays.", metavar="FILE")
    ] = ()
    train_on: Annotated[
        Files,
        Option(
            "Learn first from a workspace, a table or a saved model.",
            metavar="SOURCE",
            group=_TRANSFER,
        ),
    ] = ()
    source_area: Annotated[
        Sequence[str],
        Option(
            "Learn first from this area; all is every other one.", metavar="NAME", group=_TRANSFER
        ),
    ] = ()
    save_model: Annotated[
        PathLike | None, Option("Save a model for --train-on.", metavar="FILE.npz", group=_TRANSFER)
    ] = None

    def check(self) -> None:
        if self.counts is not None and self.incidents is not None:
            raise InputError("Give the table as the first argument or as --counts, not both.")


class TrendStudyOptions(TrainingOptions, Reporting, ByPeriod, OnTowns):
    """Run the paper's experiments: six models, three optimisers, and transfer."""

    zones: Zones = None
    counts: Annotated[Files | None, Option("A town's table of counts.", metavar="FILE")] = None
    sources: Annotated[
        Files | None, Option("Another name for the first argument.", python_only=True)
    ] = None
    source_area: Annotated[
        str | None,
        Option("The area to learn from. Default: the largest.", metavar="NAME", group=_TRANSFER),
    ] = None
    area: Annotated[
        str | None,
        Option("The area to forecast. Default: the next largest.", metavar="NAME", group=_TRANSFER),
    ] = None

    def towns(self, *more: Files | None) -> list[Data]:
        return super().towns(self.sources, self.counts, *more)
