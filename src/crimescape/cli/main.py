"""The `crimescape` command."""

import io
import sys
from typing import Annotated

import typer

from crimescape.cli import data, hotspots
from crimescape.cli.printing import say
from crimescape.errors import CrimescapeError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # its tracebacks would print rows of the user's data
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (hotspots, data):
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
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a Windows pipe cannot hold every street name
    try:
        app(arguments, prog_name="crimescape")
    except CrimescapeError as error:
        say(f"Error: {error}", error=True)
        sys.exit(2)
    except OSError as error:
        hint = (
            "Check that the disk has room, that you may use the folder, and that no other "
            "program has the file open."
        )
        say(f"Error: {error}. {hint}", error=True)
        sys.exit(2)
