"""Commands that count incidents, and find patterns and effects."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

import crimescape
from crimescape import defaults
from crimescape.cli import options as o
from crimescape.cli.printing import say, say_table, show

app = Typer()


@app.command()
def count(
    context: Context,
    workspace: o.Workspace = o.WORKSPACE,
    start: o.From = None,
    end: o.To = None,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="area, a zone layer, a column, year, month, week, day, weekday or hour.",
        ),
    ] = None,
    within: o.Within = None,
    category: o.Category = None,
    where: o.Where = None,
    hours: o.Hours = None,
    weekdays: o.Weekdays = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write a report here.")] = None,
) -> None:
    """Count incidents, against the period before and last year."""
    result = crimescape.count_incidents(**context.params)
    show(result, out) if out else say(result)
    if by:
        say_table(result["counts"].columns, result["counts"].rows())


@app.command()
def patterns(
    context: Context,
    out: o.Out = o.OUT,
    workspace: o.Workspace = o.WORKSPACE,
    category: o.Category = None,
    where: o.Where = None,
    as_of: o.AsOf = None,
    history: o.History = defaults.PATTERN_HISTORY,
    zones: o.Zones = None,
    cell: Annotated[float, Option(help="A cell's side in metres.")] = defaults.BOX,
    distances: Annotated[
        str, Option(help="The near-repeat bands' limits, in metres.")
    ] = defaults.DISTANCES,
    days: Annotated[str, Option(help="Their limits in days.")] = defaults.DAYS,
    permutations: Annotated[int, Option(help="Shuffles of the dates.")] = defaults.PERMUTATIONS,
    seed: o.Seed = defaults.SEED,
) -> None:
    """Find clusters, emerging hot spots, near repeats and the top streets."""
    show(crimescape.find_patterns(**context.params), out)


@app.command()
def effect(
    context: Context,
    treated: Annotated[list[str], Option(metavar="PLACE", help=o.PLACE)],
    start: Annotated[str, Option("--from", metavar="DATE", help="The operation's first day.")],
    end: o.To = None,
    out: o.Out = o.OUT,
    workspace: o.Workspace = o.WORKSPACE,
    category: o.Category = None,
    where: o.Where = None,
    before: Annotated[
        str | None, Option(metavar="SPAN", help="The time to compare with. Default: as long again.")
    ] = None,
    buffer: Annotated[
        float, Option(help="Metres around the areas, where crime may move.")
    ] = defaults.BUFFER,
    control: Annotated[
        list[str] | None, Option(metavar="PLACE", help="Your own control areas. Default: matched.")
    ] = None,
) -> None:
    """Measure whether an operation cut crime, or only moved it."""
    show(crimescape.measure_effect(**context.params), out)


@app.command()
def export(
    out: Annotated[
        Path, Option(metavar="FILE", help="Ends in .csv, .xlsx, .parquet, .geojson or .gpkg.")
    ],
    workspace: o.Workspace = o.WORKSPACE,
    category: o.Category = None,
    where: o.Where = None,
    start: o.From = None,
    end: o.To = None,
    within: o.Within = None,
    hours: o.Hours = None,
    weekdays: o.Weekdays = None,
    zones: o.Zones = None,
    all_columns: Annotated[
        bool, Option("--all-columns", help="Include every stored column.")
    ] = False,
) -> None:
    """Write the incidents to a file."""
    rows = crimescape.export_incidents(
        workspace=workspace,
        out=out,
        category=category or (),
        where=where or (),
        start=start,
        end=end,
        within=within,
        hours=hours,
        weekdays=weekdays,
        zones=zones,
        all_columns=all_columns,
    )
    say(f"Wrote {len(rows):,} rows to {out}.")
