"""The options of `patterns` and `effect`."""

from collections.abc import Sequence
from typing import Annotated

from crimescape.importing.options import Polygons
from crimescape.options import Day, Distance, Option
from crimescape.options.common import Reporting, Seeded
from crimescape.selection.options import PLACE, WHICH, End, OfOffences, Selecting


class PatternOptions(Seeded, Reporting, Selecting):
    """Find clusters, emerging hot spots, near repeats and the top streets."""

    history: Annotated[
        str, Option("Use only this much of the past.", metavar="SPAN", group=WHICH)
    ] = "2y"
    cell: Annotated[float, Distance("A cell's side in metres.", limits=(20, 5000))] = 200.0
    distances: Annotated[
        str | Sequence[float], Distance("The near-repeat bands' inclusive upper limits, in metres.")
    ] = "0,100,200,300,400"
    days: Annotated[str | Sequence[int], Option("The bands' limits in days.")] = "0,7,14,21,28"
    permutations: Annotated[
        int, Option("Shuffles of the dates, to test near repeats.", limits=(0, 99_999))
    ] = 999


class EffectOptions(Reporting, OfOffences):
    """Measure whether an operation cut crime, or only moved it."""

    treated: Annotated[Polygons, Option(f"Where the operation was. {PLACE}", metavar="PLACE")]
    start: Annotated[Day, Option("The operation's first day.", ("--from",), "DATE")]
    end: End = None
    before: Annotated[
        str | None, Option("The time to compare with. Default: as long again.", metavar="SPAN")
    ] = None
    buffer: Annotated[
        float, Distance("Metres around the areas, where crime may move.", limits=(0, 5000))
    ] = 200.0
    control: Annotated[
        Polygons, Option("Your own control areas. Default: matched.", metavar="PLACE")
    ] = ()
