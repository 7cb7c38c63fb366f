"""What the commands print."""

import re
from collections.abc import Sequence
from pathlib import Path

import typer


def say(text: object, *, error: bool = False) -> None:
    # Text from users' files must not reach the terminal as control codes.
    typer.echo(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", str(text)), err=error)


def show(result: object, out: str | Path) -> None:
    say(f"{result}\nReport: {Path(out, 'report.html')}")


def say_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Numbers to the right, text to the left, and nothing for a missing value."""
    lines = [headings, *(["" if cell is None else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.ljust if isinstance(cell, str) else str.rjust for cell in rows[0]]
    for line in lines:
        cells = zip(pads, line, widths, strict=True)
        say("  ".join(pad(cell, width) for pad, cell, width in cells).rstrip())
