"""The options of `geocode`."""

from collections.abc import Mapping
from dataclasses import field
from typing import Annotated

from crimescape.importing.options import BESIDE_ADDRESS, Encoding, Sheet
from crimescape.options import Data, Option, PathLike
from crimescape.options.common import InWorkspace, column


class GeocodeOptions(InWorkspace):
    """Add a position to each address in a table, offline, from what the workspace holds."""

    source: Annotated[Data, Option("The table.", metavar="FILE", argument=True)] = field(
        kw_only=False
    )
    address_column: Annotated[
        str | None, column("The address: one column, or NUMBER+NAME+TYPE.", "--address-column")
    ] = None
    columns: Annotated[
        Mapping[str, str] | None, Option("Further columns by role.", entries=BESIDE_ADDRESS)
    ] = None
    sheet: Sheet = None
    encoding: Encoding = None
    out: Annotated[
        PathLike | None,
        Option(
            "The .csv, .xlsx or .parquet file to write.",
            metavar="FILE",
            terminal_default="geocoded.csv",
        ),
    ] = None
