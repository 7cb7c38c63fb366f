"""The command that runs the dashboard."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

import crimescape
from crimescape import defaults
from crimescape.cli import options as o
from crimescape.cli.printing import say

app = Typer()


@app.command()
def serve(
    context: Context,
    workspace: o.Workspace = o.WORKSPACE,
    port: o.Port = defaults.PORT,
    watch: Annotated[
        Path | None, Option(metavar="DIR", help="Import files as they appear here.")
    ] = None,
    sync_minutes: Annotated[
        float | None, Option(help="Fetch from the workspace's portals this often.")
    ] = None,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name that a proxy reaches it by.")
    ] = None,
    box: o.Box = defaults.BOX,
    coverage: o.Coverage = defaults.COVERAGE,
    boxes: o.Boxes = None,
    seed: o.Seed = defaults.SEED,
) -> None:
    """Run the live dashboard and its API."""
    crimescape.serve(**{**context.params, "allow_host": allow_host or ()}, say=say)
