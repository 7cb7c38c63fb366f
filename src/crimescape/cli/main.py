"""The `crimescape` command."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from crimescape.cli import (
    briefing,
    data,
    hotspots,
    layers,
    risk,
    serving,
    streetview,
    trends,
    weekly,
)
from crimescape.cli.building import add_flags
from crimescape.cli.printing import say
from crimescape.errors import CrimescapeError

INTERRUPTED = 130
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # its tracebacks would print rows of the user's data
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (hotspots, briefing, weekly, risk, trends, streetview, serving, data, layers):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"crimescape {version('crimescape')}")
        raise typer.Exit


@app.callback()
def crimescape(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Place-based crime analysis. Start with `crimescape demo`, or `crimescape run FILE`."""


def main(arguments: list[str] | None = None) -> None:
    # The product runs its own threads; idle linear-algebra ones only spin and slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # importing the libraries would otherwise set off hundreds of sweeps
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a Windows pipe cannot hold every street name
    add_flags(app, sys.argv[1:] if arguments is None else arguments)
    try:
        app(arguments, prog_name="crimescape")
    except CrimescapeError as error:
        say(f"Error: {error.with_flags}", error=True)
        sys.exit(2)
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            say(
                "Stopped. Each step is stored whole or not at all; run it again to go on.",
                error=True,
            )
        raise
    except MemoryError:
        say("Error: Out of memory. Close other programs, or work on fewer incidents.", error=True)
        sys.exit(2)
    except OSError as error:
        hint = (
            "Check that the disk has room, that you may use the folder, and that no other "
            "program has the file open."
        )
        cause = (
            str(error).strip().rpartition("\x1b[0m")[2].strip()
        )  # Delta's come as a coloured tree
        say(f"Error: {cause}. {hint}", error=True)
        sys.exit(2)
