"""The options that say which incidents an analysis works on."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Annotated, Literal

from crimescape.importing.options import Files, Polygons
from crimescape.options import Data, Day, Frame, Option, Options, PathLike
from crimescape.options.common import InWorkspace

WHICH = "Which incidents"
PLACE = (
    "A zone, LAYER=ZONE, a file of polygons, LON,LAT,RADIUS, or an address or junction with a "
    "radius, as in 'Main St & 1st Ave, 500ft'."
)

Category = Annotated[
    Sequence[str], Option("Offences or saved groups.", group=WHICH, label="Offence")
]
Where = Annotated[
    Sequence[str],
    Option(
        "Conditions that must all hold: COLUMN=A|B, or with != ~ !~ > >= < <=.",
        metavar="CONDITION",
        group=WHICH,
    ),
]
AsOf = Annotated[
    Day | None,
    Option(
        "Use only earlier incidents. Default: the day after the last complete one.",
        metavar="DATE",
        group=WHICH,
    ),
]
History = Annotated[
    str | None, Option("Use only this much of the past, such as 8w.", metavar="SPAN", group=WHICH)
]
Zones = Annotated[
    Data | None,
    Option(
        "The zone layer to use. With a data frame of incidents, give the zones' polygons.",
        metavar="NAME",
        group=WHICH,
    ),
]
Start = Annotated[Day | None, Option("The first day.", ("--from",), "DATE", group=WHICH)]
End = Annotated[Day | None, Option("The day after the last.", ("--to",), "DATE", group=WHICH)]
Within = Annotated[Polygons, Option(PLACE, metavar="PLACE", group=WHICH)]


def _with_a_frame(text: str) -> Option:
    return Option(f"With a data frame: {text}", python_only=True)


class OnIncidents(InWorkspace):
    incidents: Annotated[
        Frame | PathLike | None,
        Option(
            "A pandas, Polars or GeoPandas frame, read as `ingest` would read it and kept only in "
            "memory; or a workspace's folder.",
            python_only=True,
        ),
    ] = field(default=None, kw_only=False)
    columns: Annotated[
        Mapping[str, str] | None, _with_a_frame("its columns by role, where they are not found.")
    ] = None
    crs: Annotated[str | None, _with_a_frame("its coordinate system, if it is not in degrees.")] = (
        None
    )
    timezone: Annotated[str | None, _with_a_frame("the city's zone, if its times are UTC.")] = None
    date_order: Annotated[
        Literal["mdy", "dmy"] | None, _with_a_frame("the order in dates such as 01/02/2024.")
    ] = None
    boundary: Annotated[Polygons, _with_a_frame("the study area's polygons.")] = ()
    pois: Annotated[Files, _with_a_frame("points of interest.")] = ()
    streets: Annotated[Files, _with_a_frame("street lines.")] = ()
    population: Annotated[Files, _with_a_frame("census areas with their residents.")] = ()


class OfOffences(OnIncidents):
    category: Category = ()
    where: Where = ()


class Selecting(OfOffences):
    as_of: AsOf = None
    zones: Zones = None


class InShift(Options):
    hours: Annotated[
        str | None,
        Option("A shift. It belongs to the day on which it starts.", metavar="22-06", group=WHICH),
    ] = None
    weekdays: Annotated[str | None, Option("Only these days.", metavar="fri,sat", group=WHICH)] = (
        None
    )
