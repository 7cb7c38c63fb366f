"""Options that several commands share, and the means to share them."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import crimescape
from crimescape import defaults
from crimescape.errors import InputError

_READING, _COLUMNS = "Reading the files", "Naming columns (a name, a number from 1, or none)"
_WHICH, _BOXES = "Which incidents", "The forecast"

Sources = Annotated[
    list[str],
    Argument(
        metavar="FILE...",
        help="Files, folders, patterns, or a portal's address.",
        show_default=False,
    ),
]
Workspace = Annotated[
    Path, Option("--workspace", "-w", metavar="DIR", help="The workspace folder.")
]
OptionalWorkspace = Annotated[
    Path | None,
    Option(
        "--workspace",
        "-w",
        metavar="DIR",
        help="Keep the incidents in this workspace; without it, nothing is kept.",
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the report and its files.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Crs = Annotated[
    str | None,
    Option(help="The file's coordinate system, such as EPSG:26910.", rich_help_panel=_READING),
]
Sheet = Annotated[
    str | None,
    Option("--sheet", "--layer", help="The sheet or layer to read.", rich_help_panel=_READING),
]
Category = Annotated[
    list[str] | None,
    Option(help="An offence or saved group. Repeat it for several.", rich_help_panel=_WHICH),
]
Where = Annotated[
    list[str] | None,
    Option(
        metavar="CONDITION",
        help="COLUMN=A|B, or with != ~ !~ > >= < <=. Repeat it for several.",
        rich_help_panel=_WHICH,
    ),
]
AsOf = Annotated[
    str | None,
    Option(
        metavar="DATE",
        help="Use only earlier incidents. Default: the day after the last complete one.",
        rich_help_panel=_WHICH,
    ),
]
Words = Annotated[
    Path | None,
    Option(metavar="FILE", help="Your edit of `crimescape words`.", rich_help_panel=_READING),
]
Box = Annotated[float, Option(help="A box's side in metres.", rich_help_panel=_BOXES)]
Coverage = Annotated[
    float, Option(help="The share of the study area that the boxes cover.", rich_help_panel=_BOXES)
]
Covariates = Annotated[
    Path | None,
    Option(metavar="FILE", help="For chart: numbers by zone or polygon.", rich_help_panel=_BOXES),
]
Priority = Annotated[
    tuple[float, float] | None,
    Option(
        metavar="MEDIUM HIGH",
        help="The expected counts at which priority rises. Default: thirds.",
        rich_help_panel=_BOXES,
    ),
]
Boxes = Annotated[
    int | None, Option(help="The number of boxes, in place of --coverage.", rich_help_panel=_BOXES)
]
Periods = Annotated[int, Option(help="How many past periods to test on.")]
Port = Annotated[int, Option(help="The dashboard's port; 0 picks a free one.")]
From = Annotated[
    str | None, Option("--from", metavar="DATE", help="The first day.", rich_help_panel=_WHICH)
]
To = Annotated[
    str | None,
    Option("--to", metavar="DATE", help="The day after the last.", rich_help_panel=_WHICH),
]
History = Annotated[
    str | None,
    Option(
        metavar="SPAN", help="Use only this much of the past, such as 8w.", rich_help_panel=_WHICH
    ),
]
Zones = Annotated[
    str | None, Option(metavar="NAME", help="The zone layer to use.", rich_help_panel=_WHICH)
]
Hours = Annotated[
    str | None,
    Option(
        metavar="22-06",
        help="A shift. It belongs to the day on which it starts.",
        rich_help_panel=_WHICH,
    ),
]
Weekdays = Annotated[
    str | None, Option(metavar="fri,sat", help="Only these days.", rich_help_panel=_WHICH)
]
PLACE = "A zone, LAYER=ZONE, a file of polygons, or LON,LAT,METRES. Repeat it for several."
Within = Annotated[list[str] | None, Option(metavar="PLACE", help=PLACE, rich_help_panel=_WHICH)]


def _join_cluster(context: Context, address: str | None) -> None:
    if address:
        context.with_resource(crimescape.use_cluster(address))


Cluster = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="Do the work on this Dask scheduler's workers.",
        callback=_join_cluster,
        expose_value=False,
    ),
]
WORKSPACE, OUT = Path(defaults.WORKSPACE), Path(defaults.OUT)


def _reading(text: str, **more: Any) -> Any:
    return Option(help=text, rich_help_panel=_READING, **more)


def column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text, rich_help_panel=_COLUMNS)


XColumn = Annotated[str | None, column("Longitude or easting.")]
YColumn = Annotated[str | None, column("Latitude or northing.")]


def named(**columns: str | None) -> dict[str, str]:
    return {role: name for role, name in columns.items() if name}


def _boxes(text: str, **more: Any) -> Any:
    return Option(help=text, rich_help_panel=_BOXES, **more)


def reading(
    crs: Crs = None,
    timezone: Annotated[
        str | None,
        _reading("For times marked UTC: the city's zone, or as-written.", metavar="ZONE"),
    ] = None,
    date_order: Annotated[
        str | None, _reading("For dates such as 01/02/2024.", metavar="mdy|dmy")
    ] = None,
    time_format: Annotated[
        str | None, _reading("For unusual dates, such as %y%m%d_%H:%M.", metavar="CODES")
    ] = None,
    replace_period: Annotated[
        tuple[str, str] | None,
        _reading("Remove stored rows in these dates that the files lack.", metavar="FROM TO"),
    ] = None,
    treat_as: Annotated[
        str | None,
        _reading(
            "How the files stand to stored rows with the same ids, where that is in doubt.",
            metavar="newer|older|separate",
        ),
    ] = None,
    repeated_rows: Annotated[
        str | None, _reading("For a file that has every row twice.", metavar="once|keep")
    ] = None,
    keep: Annotated[
        list[str] | None,
        _reading("Store this column too. Repeat it for several.", metavar="COLUMN"),
    ] = None,
    where: Where = None,
    sheet: Sheet = None,
    portal: Annotated[
        str | None, _reading("For an address that does not show it: socrata, arcgis or police-uk.")
    ] = None,
    encoding: Annotated[
        str | None, _reading("For text that is not UTF-8, UTF-16 or Western.")
    ] = None,
    time_column: Annotated[
        str | None, column("When it happened: DATE, DATE+TIME or YEAR+MONTH+DAY+HOUR+MINUTE.")
    ] = None,
    end_column: Annotated[str | None, column("When it ended.")] = None,
    reported_column: Annotated[str | None, column("When it was reported.")] = None,
    x_column: XColumn = None,
    y_column: YColumn = None,
    category_column: Annotated[str | None, column("The offence.")] = None,
    area_column: Annotated[str | None, column("The district or other area.")] = None,
    id_column: Annotated[str | None, column("The publisher's id of a row.")] = None,
    case_column: Annotated[str | None, column("The case number, which rows may share.")] = None,
    count_column: Annotated[str | None, column("How many incidents a row stands for.")] = None,
    location_type_column: Annotated[str | None, column("The kind of place.")] = None,
    text_column: Annotated[
        str | None, column("Free text that gives the offence; it is not stored.")
    ] = None,
    words: Words = None,
    street_column: Annotated[
        str | None, column("An address; only its street name is stored.")
    ] = None,
) -> None:
    """The options of `ingest`."""


def forecasting(
    category: Category = None,
    where: Where = None,
    as_of: AsOf = None,
    history: History = None,
    zones: Zones = None,
    hours: Hours = None,
    weekdays: Weekdays = None,
    covariates: Covariates = None,
    horizon: Annotated[
        str | None, _boxes("From 1d to 3m. Default: 7d, or 1m for monthly data.", metavar="SPAN")
    ] = None,
    box: Box = defaults.BOX,
    coverage: Coverage = defaults.COVERAGE,
    boxes: Boxes = None,
    per_zone: Annotated[int | None, _boxes("The number of boxes in each zone.")] = None,
    rotate: Annotated[
        int | None, _boxes("Flag no place for more than this many periods in a row.")
    ] = None,
    history_only: Annotated[
        bool,
        Option(
            "--history-only",
            help="Ignore points of interest, streets and street view.",
            rich_help_panel=_BOXES,
        ),
    ] = False,
    train_on: Annotated[
        list[Path] | None,
        _boxes("Learn from this town too. Repeat it for several.", metavar="WORKSPACE"),
    ] = None,
    train_category: Annotated[
        list[str] | None, _boxes("The offence's name in that town, if it differs.")
    ] = None,
    model: Annotated[str, _boxes("auto, counts, kde, stkde or chart.")] = defaults.MODEL,
    bandwidth: Annotated[
        str | None, _boxes("For kde and stkde: metres, scott, silverman or likelihood.")
    ] = None,
    seed: Seed = defaults.SEED,
) -> None:
    """The options of `hotspots` and `backtest`."""


def sharing(*groups: Callable[..., None]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the groups' options, which reach it as the keywords that the API takes."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        parameters: dict[str, inspect.Parameter] = {}
        for function in (command, *groups):
            for name, parameter in inspect.signature(function).parameters.items():
                if parameter.kind != parameter.VAR_KEYWORD:
                    parameters.setdefault(name, parameter.replace(kind=parameter.KEYWORD_ONLY))

        @wraps(command)
        def call(**options: Any) -> None:
            roles = {name: options.pop(name) for name in list(options) if name.endswith("_column")}
            columns = {
                name.removesuffix("_column").replace("end", "end_time"): value
                for name, value in roles.items()
                if value
            }
            command(**options, **({"columns": columns} if roles else {}))

        call.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
        call.__annotations__ = {
            name: parameter.annotation for name, parameter in parameters.items()
        }
        return call

    return decorate


def runs_alone(context: Context) -> bool:
    """Whether a command that has subcommands was itself asked for."""
    if context.invoked_subcommand is None:
        return True
    for name in context.params:
        source = context.get_parameter_source(name)
        if source is not None and source.name == "COMMANDLINE":
            raise InputError(
                f"Put the options after `{context.invoked_subcommand}`, not before it."
            )
    return False
