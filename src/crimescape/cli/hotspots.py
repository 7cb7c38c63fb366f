"""Commands that map and forecast hot spots."""

import json
from typing import Annotated, Any

from typer import Context, Exit, Option, Typer

import crimescape
from crimescape import defaults
from crimescape.cli import options as o
from crimescape.cli.building import add_command
from crimescape.cli.printing import say, show
from crimescape.hotspots.options import DensityOptions

app = Typer()


@app.command()
def demo(
    out: o.Out = o.OUT,
    workspace: o.OptionalWorkspace = None,
    seed: o.Seed = defaults.SEED,
    live: Annotated[
        bool, Option("--serve", help="Replay the city on the dashboard instead.")
    ] = False,
    port: o.Port = defaults.PORT,
) -> None:
    """Run the main job on a simulated city."""
    if live:
        crimescape.serve(
            workspace=workspace, port=port, simulated=True, coverage=0.02, seed=seed, say=say
        )
    else:
        show(crimescape.demo(out=out, workspace=workspace, seed=seed), out)


@app.command()
@o.sharing(o.reading, o.forecasting)
def run(
    sources: o.Sources,
    out: o.Out = o.OUT,
    workspace: o.OptionalWorkspace = None,
    boundary: Annotated[
        list[str] | None, Option(metavar="FILE", help="The study area's polygons.")
    ] = None,
    periods: o.Periods = defaults.CHECK_PERIODS,
    priority: o.Priority = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show how the files would be read, and stop.")
    ] = False,
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Read an export, forecast its hot spots and write the report."""

    def on_import(imported: "crimescape.Imported") -> None:
        say(json.dumps(imported.to_json(), indent=2) if as_json else f"{imported}\n")
        if dry_run:
            raise Exit

    result = crimescape.run(
        sources,
        out=out,
        workspace=workspace,
        boundary=boundary,
        periods=periods,
        priority=priority,
        dry_run=dry_run,
        on_import=on_import,
        **options,
    )
    if not as_json:
        show(result, out)


group = Typer(invoke_without_command=True)
app.add_typer(group, name="hotspots")


@group.callback()
@o.sharing(o.forecasting)
def hotspots(
    context: Context,
    out: o.Out = o.OUT,
    workspace: o.Workspace = o.WORKSPACE,
    periods: o.Periods = defaults.CHECK_PERIODS,
    priority: o.Priority = None,
    **options: Any,
) -> None:
    """Forecast the boxes where incidents are most likely."""
    if o.runs_alone(context):
        show(crimescape.forecast_hotspots(**context.params), out)


@group.command()
def study(
    context: Context,
    out: o.Out = o.OUT,
    workspace: o.Workspace = o.WORKSPACE,
    category: o.Category = None,
    where: o.Where = None,
    as_of: o.AsOf = None,
    history: o.History = None,
    zones: o.Zones = None,
    box: o.Box = defaults.BOX,
    coverage: o.Coverage = defaults.COVERAGE,
    covariates: o.Covariates = None,
    seed: o.Seed = defaults.SEED,
    cluster: o.Cluster = None,
) -> None:
    """Run the CHART paper's comparisons and ablation."""
    show(crimescape.study_hotspots(**context.params), out)


@app.command()
@o.sharing(o.forecasting)
def backtest(
    out: o.Out = o.OUT,
    workspace: o.Workspace = o.WORKSPACE,
    periods: o.Periods = defaults.PERIODS,
    cluster: o.Cluster = None,
    **options: Any,
) -> None:
    """Score a model's past forecasts against plain counting."""
    show(
        crimescape.backtest_hotspots(out=out, workspace=workspace, periods=periods, **options), out
    )


add_command(app, "density", DensityOptions, "map_density")
