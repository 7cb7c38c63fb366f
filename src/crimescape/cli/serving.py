"""The command that runs the dashboard."""

from typing import Any

from typer import Typer

import crimescape
from crimescape.app.options import ServeOptions
from crimescape.cli.building import flags_of
from crimescape.cli.printing import say

app = Typer()


@app.command()
@flags_of(ServeOptions)
def serve(**options: Any) -> None:
    crimescape.serve(**options, say=say)
