"""The options of `count` and `export`."""

from collections.abc import Sequence
from typing import Annotated, Literal

from crimescape.options import Option, PathLike
from crimescape.selection.options import End, InShift, OfOffences, Start, Within, Zones

EXPORT_FILE = Option("Ends in .csv, .xlsx, .parquet, .geojson or .gpkg.", metavar="FILE")


class Filtering(InShift, OfOffences):
    start: Start = None
    end: End = None
    within: Within = ()


class CountOptions(Filtering):
    """Count incidents, against the period before and last year."""

    by: Annotated[
        Sequence[str],
        Option(
            "Split by area, a zone layer, a column, year, month, week, day, weekday or hour.",
            metavar="NAME",
        ),
    ] = ()
    out: Annotated[PathLike | None, Option("Also write a report here.", metavar="DIR")] = None


class ExportOptions(Filtering):
    """Write the incidents, or the streets, to a file."""

    out: Annotated[PathLike | None, EXPORT_FILE] = None
    layer: Annotated[
        Literal["incidents", "streets"],
        Option("What to write. Streets are the loaded lines, and inferred ones elsewhere."),
    ] = "incidents"
    zones: Zones = None
    all_columns: Annotated[bool, Option("Include every stored column.")] = False
