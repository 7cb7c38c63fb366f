"""Commands that draw on several analyses."""

from typing import Annotated, Any

from typer import Context, Option, Typer

import crimescape
from crimescape import defaults
from crimescape.cli import options as o
from crimescape.cli.printing import show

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
@o.sharing(o.forecasting)
def audit(
    out: o.Out = o.OUT,
    workspace: o.Workspace = o.WORKSPACE,
    periods: o.Periods = defaults.CHECK_PERIODS,
    **options: Any,
) -> None:
    """Show who lives where the boxes fall, and how long places stay flagged."""
    show(crimescape.audit_exposure(out=out, workspace=workspace, periods=periods, **options), out)
