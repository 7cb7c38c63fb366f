"""Options that commands of every kind have."""

from typing import Annotated

from crimescape.options.definition import Option, Options
from crimescape.options.values import PathLike

WORKSPACE = "crimescape-workspace"
READING = "Reading the files"
COLUMNS = "Naming columns (a name, a number from 1, or none)"

Workspace = Annotated[
    PathLike, Option("The workspace folder.", ("--workspace", "-w"), metavar="DIR")
]
Seed = Annotated[int, Option("The same seed gives the same result.", limits=(0, 2**32 - 1))]
Crs = Annotated[
    str | None,
    Option(
        "The file's coordinate system, such as EPSG:26910.",
        group=READING,
        label="Coordinate system",
    ),
]


def column(text: str, flag: str) -> Option:
    """One key of a `columns` mapping."""
    return Option(text, (flag,), metavar="COLUMN", group=COLUMNS)


class InWorkspace(Options):
    workspace: Workspace = WORKSPACE


class Reporting(Options):
    out: Annotated[
        PathLike | None,
        Option("The folder for the report and its files.", metavar="DIR", terminal_default="out"),
    ] = None


class Seeded(Options):
    seed: Seed = 0
