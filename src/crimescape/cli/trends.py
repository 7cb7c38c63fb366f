"""Commands that describe and forecast counts by area."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

import crimescape
from crimescape import defaults
from crimescape.cli import options as o
from crimescape.cli.printing import show

app = Typer()
group = Typer(invoke_without_command=True)
app.add_typer(group, name="trends")
_TABLE, _TRANSFER, _NETWORKS = "Reading a table of counts", "Transfer", "Averages and networks"
Workspaces = Annotated[
    list[Path] | None,
    Option("--workspace", "-w", metavar="DIR", help="A workspace. Repeat it for several."),
]


def _transfer(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel=_TRANSFER, **more)


def _forecasting(
    out: o.Out = o.OUT,
    every: Annotated[
        str | None, Option(metavar="week|month", help="Default: the finest that the data allow.")
    ] = None,
    category: o.Category = None,
    where: o.Where = None,
    as_of: o.AsOf = None,
    zones: o.Zones = None,
    window: Annotated[
        int | None,
        Option(help="The periods that they look back over.", rich_help_panel=_NETWORKS),
    ] = None,
    epochs: Annotated[
        int, Option(help="The most rounds of training.", rich_help_panel=_NETWORKS)
    ] = defaults.EPOCHS,
    date_order: Annotated[
        str | None,
        Option(metavar="mdy|dmy", help="For dates such as 01/02/2024.", rich_help_panel=_TABLE),
    ] = None,
    time_column: Annotated[str | None, o.column("The period: DATE, or YEAR+MONTH.")] = None,
    area_column: Annotated[str | None, o.column("The district or other area.")] = None,
    category_column: Annotated[str | None, o.column("The offence.")] = None,
    count_column: Annotated[str | None, o.column("The number of incidents.")] = None,
    seed: o.Seed = defaults.SEED,
) -> None:
    """The options of `trends` and `trends study`."""


@group.callback()
@o.sharing(_forecasting)
def trends(
    context: Context,
    workspace: o.Workspace = o.WORKSPACE,
    counts: Annotated[
        str | None,
        Option(metavar="FILE", help="A table of area, period and count, in place of a workspace."),
    ] = None,
    horizon: Annotated[
        int | None, Option(help="Periods to forecast. Default: 4 weeks or 3 months.")
    ] = None,
    test_from: Annotated[
        str | None,
        Option(metavar="DATE", help="Test from here. Default: the last 30%, up to two years."),
    ] = None,
    model: Annotated[
        str, Option(help="auto, naive, seasonal, sma, wma, ema, lstm, bilstm or cnn-lstm.")
    ] = defaults.MODEL,
    area: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this area. Repeat it for several.")
    ] = None,
    by_category: Annotated[
        bool, Option("--by-category", help="Forecast each offence in each area.")
    ] = False,
    history: Annotated[
        str | None, Option(metavar="SPAN", help="Start this long before --test-from, or the end.")
    ] = None,
    covariates: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Dated numbers, such as weather, or a list of holidays."),
    ] = None,
    train_on: Annotated[
        list[str] | None,
        _transfer("Learn first from a workspace, a table or a saved model.", metavar="SOURCE"),
    ] = None,
    source_area: Annotated[
        list[str] | None,
        _transfer("Learn first from this area; all is every other one.", metavar="NAME"),
    ] = None,
    freeze: Annotated[
        bool | None,
        _transfer("Keep the first layers as learnt. Default: for networks on under two years."),
    ] = None,
    guard: Annotated[bool, _transfer("Do without the sources where they hurt.")] = True,
    save_model: Annotated[
        Path | None, _transfer("Save a model for --train-on.", metavar="FILE.npz")
    ] = None,
    optimiser: Annotated[
        str,
        Option(
            "--optimiser",
            "--optimizer",
            help="adam, sgd, rprop or nadam.",
            rich_help_panel=_NETWORKS,
        ),
    ] = defaults.OPTIMISER,
    **options: Any,
) -> None:
    """Forecast weekly or monthly counts by area, and test the forecast on the past."""
    if o.runs_alone(context):
        own = {name: value for name, value in context.params.items() if "_column" not in name}
        show(crimescape.forecast_trends(**own | options), options["out"])


@group.command()
@o.sharing(_forecasting)
def study(
    sources: Annotated[
        list[Path] | None, Argument(help="The cities: workspaces or tables of counts.")
    ] = None,
    workspace: Workspaces = None,
    counts: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A table of counts. Repeat it for several.")
    ] = None,
    source_area: Annotated[
        str | None, _transfer("The area that teaches. Default: the largest.", metavar="NAME")
    ] = None,
    area: Annotated[
        str | None, _transfer("The area that learns. Default: the next largest.", metavar="NAME")
    ] = None,
    cluster: o.Cluster = None,
    **options: Any,
) -> None:
    """Run the paper's experiments: six models, three optimisers, and transfer."""
    cities = [*(sources or ()), *(workspace or ()), *(counts or ())] or [o.WORKSPACE]
    result = crimescape.study_trends(cities, area=area, source_area=source_area, **options)
    show(result, options["out"])


@app.command()
def explore(
    workspaces: Annotated[
        list[Path] | None, Argument(help="Workspaces to show side by side.")
    ] = None,
    workspace: Workspaces = None,
    out: o.Out = o.OUT,
    category: o.Category = None,
    where: o.Where = None,
    as_of: o.AsOf = None,
    zones: o.Zones = None,
    seed: o.Seed = defaults.SEED,
) -> None:
    """Describe the records by year, month, weekday, hour, area and offence, with their faults."""
    result = crimescape.explore(
        [*(workspaces or ()), *(workspace or ())] or o.WORKSPACE,
        category=category or (),
        where=where or (),
        as_of=as_of,
        zones=zones,
        seed=seed,
        out=out,
    )
    show(result, out)
