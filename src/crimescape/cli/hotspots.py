"""Commands that map and forecast hot spots."""

import json
from typing import Annotated, Any

from typer import Exit, Option, Typer

import crimescape
from crimescape.app.options import PORT
from crimescape.briefing.options import DemoOptions, RunOptions
from crimescape.cli.building import Json, add_command, flags_of
from crimescape.cli.printing import say, show
from crimescape.hotspots.options import (
    BacktestOptions,
    ChartStudyOptions,
    DensityOptions,
    ForecastOptions,
)

app = Typer()


@app.command()
@flags_of(DemoOptions)
def demo(
    live: Annotated[
        bool, Option("--serve", help="Replay the city on the dashboard instead.")
    ] = False,
    port: Annotated[int, Option(help="The dashboard's port; 0 picks a free one.")] = PORT,
    **options: Any,
) -> None:
    out = options.pop("out")
    if live:
        options.setdefault("workspace", None)  # a temporary one, and never the user's own
        crimescape.serve(port=port, simulated=True, coverage=0.02, say=say, **options)
    else:
        show(crimescape.demo(out=out, **options), out)


@app.command()
@flags_of(RunOptions)
def run(as_json: Json = False, **options: Any) -> None:
    def on_import(imported: "crimescape.Imported") -> None:
        say(json.dumps(imported.to_json(), indent=2) if as_json else f"{imported}\n")
        if options["dry_run"]:
            raise Exit

    result = crimescape.run(on_import=on_import, **options)
    if not as_json:
        show(result, options["out"])


group = Typer(invoke_without_command=True)
app.add_typer(group, name="hotspots")
add_command(group, None, ForecastOptions, "forecast_hotspots")
add_command(group, "study", ChartStudyOptions, "study_hotspots", cluster=True)
add_command(app, "backtest", BacktestOptions, "backtest_hotspots", cluster=True)
add_command(app, "density", DensityOptions, "map_density")
