"""The options of the commands that draw on several analyses."""

from collections.abc import Callable, Sequence
from typing import Annotated

from crimescape.errors import InputError
from crimescape.hotspots.options import Budget, Forecasting
from crimescape.importing.options import Polygons, ReadingOptions
from crimescape.options import Option, PathLike
from crimescape.options.common import Reporting, Seeded
from crimescape.selection.options import WHICH, AsOf, Category, Selecting

MOST_SHIFTS = 8
OptionalWorkspace = Annotated[
    PathLike | None,
    Option(
        "Keep the incidents in this workspace; without it, nothing is kept.",
        ("--workspace", "-w"),
        "DIR",
    ),
]


class DemoOptions(Seeded, Reporting):
    """Run the main job on a simulated city."""

    workspace: OptionalWorkspace = None


class RunOptions(Reporting, Forecasting, ReadingOptions):
    """Read an export, forecast its hot spots and write the report."""

    workspace: OptionalWorkspace = None
    boundary: Annotated[Polygons, Option("The study area's polygons.", metavar="FILE")] = ()
    category: Category = ()
    as_of: AsOf = None
    zones: Annotated[str | None, Option("The zone layer to use.", metavar="NAME", group=WHICH)] = (
        None
    )
    on_import: Annotated[
        Callable[..., object] | None,
        Option("Called with what `ingest` returns, before the forecast.", python_only=True),
    ] = None


class BulletinOptions(Reporting, Budget, Selecting):
    """Write the CompStat table, alerts and hot spots, as two pages and a workbook."""

    public: Annotated[bool, Option("Hide small counts and the hot spots.")] = False
    sheets: Annotated[bool, Option("Add a page for each beat and shift.")] = False
    sheet_zones: Annotated[
        str | None, Option("The sheets' zone layer. Default: the finest.", metavar="NAME")
    ] = None
    shifts: Annotated[
        Sequence[str],
        Option("A shift of the sheets. Default: three of 8 hours.", ("--shift",), "22-06"),
    ] = ()

    @property
    def has_sheets(self) -> bool:
        return bool(self.sheets or self.sheet_zones or self.shifts)

    def check(self) -> None:
        super().check()
        if self.public and self.has_sheets:
            raise InputError("Sheets show single incidents' places, so they cannot be --public.")
        if len(self.shifts) > MOST_SHIFTS:
            raise InputError(f"Give --shift at most {MOST_SHIFTS} times.")
