"""What every portal client gives: pages of raw rows, each with the place to resume from.

A client's `mark()` is JSON for the state of the data now, or None if changes cannot be asked for.
Its `pages(since, resume)` are the rows changed since a mark, or all of them.
"""

from dataclasses import dataclass
from typing import Any

import httpx

from crimescape.errors import ServiceError
from crimescape.sources.tables import Table

MOST_PAGES = 100_000


@dataclass(frozen=True)
class Page:
    """`resume` is JSON. Passing it back fetches the pages after this one."""

    table: Table
    resume: Any


def parsed(response: httpx.Response, kind: type, service: str) -> Any:
    try:
        body = response.json()
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, kind):
        raise ServiceError(f"{service} did not answer with the expected JSON. Check the address.")
    return body
