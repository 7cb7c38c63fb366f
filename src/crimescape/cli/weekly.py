"""Commands for the analyst's week: the bulletin, counts, patterns, effects and the audit."""

from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option, Typer

import crimescape
from crimescape import defaults
from crimescape.cli import options as o
from crimescape.cli.printing import say, say_table, show

app = Typer()


@app.command()
def bulletin(
    context: Context,
    out: o.Out = o.OUT,
    workspace: o.Workspace = o.WORKSPACE,
    as_of: o.AsOf = None,
    category: o.Category = None,
    where: o.Where = None,
    zones: o.Zones = None,
    public: Annotated[
        bool, Option("--public", help="Hide small counts and the hot spots.")
    ] = False,
    sheets: Annotated[bool, Option("--sheets", help="Add a page for each beat and shift.")] = False,
    sheet_zones: Annotated[
        str | None, Option(metavar="NAME", help="The sheets' zone layer. Default: the finest.")
    ] = None,
    shifts: Annotated[
        list[str] | None,
        Option(
            "--shift", metavar="22-06", help="A shift of the sheets. Default: three of 8 hours."
        ),
    ] = None,
    box: o.Box = defaults.BOX,
    coverage: o.Coverage = defaults.COVERAGE,
    boxes: o.Boxes = None,
    seed: o.Seed = defaults.SEED,
) -> None:
    """Write the CompStat table, alerts and hot spots, as two pages and a workbook."""
    show(crimescape.write_bulletin(**context.params), out)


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
@o.sharing(o.forecasting)
def audit(
    out: o.Out = o.OUT,
    workspace: o.Workspace = o.WORKSPACE,
    periods: o.Periods = defaults.CHECK_PERIODS,
    **options: Any,
) -> None:
    """Show who lives where the boxes fall, and how long places stay flagged."""
    show(crimescape.audit_exposure(out=out, workspace=workspace, periods=periods, **options), out)
