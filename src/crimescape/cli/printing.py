"""What the commands print."""

import re
from pathlib import Path

import typer


def say(text: object, *, error: bool = False) -> None:
    # Text from users' files must not reach the terminal as control codes.
    typer.echo(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", str(text)), err=error)


def show(result: object, out: Path) -> None:
    say(f"{result}\nReport: {out / 'report.html'}")
