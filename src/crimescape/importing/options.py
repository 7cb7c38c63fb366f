"""The options of the commands that fill, list and empty a workspace."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Annotated, Literal

from crimescape.options import Data, Day, Option, Options, Shape
from crimescape.options.common import READING, Crs, InWorkspace, column
from crimescape.options.distances import Paper, Units

Files = Data | Sequence[Data]
Polygons = Data | Shape | Sequence[Data | Shape]
_X, _Y = (
    column("Longitude or easting.", "--x-column"),
    column("Latitude or northing.", "--y-column"),
)
BESIDE_ADDRESS = {
    "cross_street": column("The other street of a junction.", "--cross-street-column"),
    "town": column("The town, which tells streets of one name apart.", "--town-column"),
}
INCIDENT_COLUMNS = {
    "time": column(
        "When it happened: DATE, DATE+TIME or YEAR+MONTH+DAY+HOUR+MINUTE.", "--time-column"
    ),
    "end_time": column("When it ended.", "--end-column"),
    "reported": column("When it was reported.", "--reported-column"),
    "x": _X,
    "y": _Y,
    "category": column("The offence.", "--category-column"),
    "area": column("The district or other area.", "--area-column"),
    "id": column("The publisher's id of a row.", "--id-column"),
    "case": column("The case number, which rows may share.", "--case-column"),
    "count": column("How many incidents a row stands for.", "--count-column"),
    "location_type": column("The kind of place.", "--location-type-column"),
    "text": column("Free text that gives the offence; it is not stored.", "--text-column"),
    "street": column("The address: one column, or several as NUMBER+NAME+TYPE.", "--street-column"),
    **BESIDE_ADDRESS,
}


def _reading(text: str, metavar: str | None = None) -> Option:
    return Option(text, metavar=metavar, group=READING)


def _columns(entries: Mapping[str, Option]) -> Option:
    return Option("The columns by role, where the right ones are not found.", entries=entries)


def _files(text: str) -> Option:
    return Option(text, metavar="FILE...", argument=True)


Sheet = Annotated[
    str | None, Option("The sheet or layer to read.", ("--sheet", "--layer"), group=READING)
]
Encoding = Annotated[str | None, _reading("For text that is not UTF-8, UTF-16 or Western.")]
Words = Annotated[Data | None, _reading("Your edit of `crimescape words`.", "FILE")]


class ReadingOptions(Options):
    sources: Annotated[Files, _files("Files, folders, patterns, or a portal's address.")] = field(
        kw_only=False
    )
    crs: Crs = None
    timezone: Annotated[
        str | None, _reading("For times marked UTC: the city's zone, or as-written.", "ZONE")
    ] = None
    date_order: Annotated[
        Literal["mdy", "dmy"] | None, _reading("For dates such as 01/02/2024.")
    ] = None
    time_format: Annotated[
        str | None, _reading("For unusual dates, such as %y%m%d_%H:%M.", "CODES")
    ] = None
    columns: Annotated[Mapping[str, str] | None, _columns(INCIDENT_COLUMNS)] = None
    keep: Annotated[Sequence[str], _reading("Further columns to store.", "COLUMN")] = ()
    house_numbers: Annotated[
        bool | None, _reading("Store house numbers too, from now on. No report shows them.")
    ] = None
    where: Annotated[
        Sequence[str],
        _reading("Import only the rows with COLUMN=A|B, or with != ~ !~ > >= < <=.", "CONDITION"),
    ] = ()
    replace_period: Annotated[
        tuple[Day, Day] | None,
        _reading("Remove stored rows in these dates that the files lack.", "FROM TO"),
    ] = None
    treat_as: Annotated[
        Literal["newer", "older", "separate"] | None,
        _reading("How the files stand to stored rows with the same ids, where that is in doubt."),
    ] = None
    repeated_rows: Annotated[
        Literal["once", "keep"] | None, _reading("For a file that has every row twice.")
    ] = None
    words: Words = None
    portal: Annotated[
        Literal["socrata", "arcgis", "police-uk"] | None,
        _reading("The kind of portal, for an address that does not show it."),
    ] = None
    sheet: Sheet = None
    encoding: Encoding = None
    dry_run: Annotated[bool, Option("Show how the files would be read, and store nothing.")] = False


class IngestOptions(ReadingOptions, InWorkspace):
    """Read incident files into the workspace."""


class SyncOptions(InWorkspace):
    """Fetch what is new at the portals that the workspace was filled from."""

    full: Annotated[bool, Option("Fetch everything again, which also shows deletions.")] = False


class ForgetOptions(InWorkspace):
    """Erase incidents from every stored version. This cannot be undone."""

    ids: Annotated[Sequence[str], Option("Ids or case numbers.", ("--id",))] = ()
    ids_from: Annotated[Data | None, Option("A table of ids.", metavar="FILE")] = None
    start: Annotated[Day | None, Option("The first day to erase.", ("--from",), "DATE")] = None
    end: Annotated[Day | None, Option("The day after the last.", ("--to",), "DATE")] = None
    dry_run: Annotated[bool, Option("Count the rows, and erase nothing.")] = False


class SettingsOptions(InWorkspace):
    """Show or change the units and paper size of reports."""

    units: Annotated[Units | None, Option("Metres and kilometres, or feet and miles.")] = None
    paper: Annotated[Paper | None, Option("The paper to print on.")] = None


class GroupName(InWorkspace):
    name: Annotated[str, Option("The group's name.")] = field(kw_only=False)


class GroupOptions(GroupName):
    """Save offences under one name, which --category then takes."""

    categories: Annotated[Sequence[str], Option("Its offences.")] = field(kw_only=False)


class LayerOptions(InWorkspace):
    crs: Crs = None
    layer: Sheet = None


class BoundaryOptions(LayerOptions):
    """Set the study area: the union of the files' polygons."""

    sources: Annotated[Polygons, _files("The polygons.")] = field(kw_only=False)


class ZonesOptions(BoundaryOptions):
    """Add districts, beats or other zones."""

    name: Annotated[str | None, Option("The layer's name. Default: the file's.")] = None
    label_column: Annotated[str | None, column("The zones' names.", "--label-column")] = None
    aliases: Annotated[
        Mapping[str, str] | None,
        Option(
            "The incident files' names for zones, with the zones' own.", ("--alias",), "AREA=ZONE"
        ),
    ] = None


class PopulationOptions(BoundaryOptions):
    """Add residents: census polygons, or a table with a row for each zone."""

    residents_column: Annotated[
        str | None, column("How many people live there.", "--residents-column")
    ] = None
    groups: Annotated[
        Sequence[str],
        Option(
            "Groups' counts or percentages. Default: every such column.", ("--group",), "COLUMN"
        ),
    ] = ()


class AddressesOptions(LayerOptions):
    """Add address points or named junctions, to place addresses with."""

    sources: Annotated[Files, _files("Tables, GIS or OpenStreetMap files.")] = field(kw_only=False)
    replace: Annotated[bool, Option("Drop those stored.")] = False
    columns: Annotated[
        Mapping[str, str] | None,
        _columns(
            {
                "address": column("One column, or NUMBER+NAME+TYPE.", "--address-column"),
                **BESIDE_ADDRESS,
                "x": _X,
                "y": _Y,
            }
        ),
    ] = None


class StreetsOptions(LayerOptions):
    """Add street lines, to draw, to name places after and to place addresses with."""

    sources: Annotated[Files, _files("Files, folders or zips.")] = field(default=(), kw_only=False)
    overpass: Annotated[bool, Option("Download the study area from OpenStreetMap.")] = False
    replace: Annotated[bool, Option("Drop those stored, and any cached download.")] = False
    columns: Annotated[
        Mapping[str, str] | None, _columns({"name": column("The street's name.", "--name-column")})
    ] = None


class PoisOptions(StreetsOptions):
    """Add points of interest: Geofabrik layers, an OpenStreetMap file, or any table of places."""

    category: Annotated[str | None, Option("One class for every row.")] = None
    columns: Annotated[
        Mapping[str, str] | None,
        _columns({"category": column("The kind of place.", "--category-column"), "x": _X, "y": _Y}),
    ] = None
