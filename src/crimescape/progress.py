"""Progress of long work, shown on standard error when that is a terminal."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def counted(items: Iterable[Item], what: str, total: int | None = None) -> Iterable[Item]:
    """Yield `items` under a progress bar."""
    if not sys.stderr.isatty():
        return items
    return track(items, what, total=total, console=Console(stderr=True), transient=True)


@contextmanager
def busy(what: str) -> Iterator[None]:
    """Show a spinner during a step whose length is unknown."""
    if not sys.stderr.isatty():
        yield
        return
    with Console(stderr=True, markup=False).status(what):
        yield
