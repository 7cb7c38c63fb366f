"""Socrata's `/resource/ID` interface."""

import os
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from crimescape.errors import InputError
from crimescape.sources.portals.pages import Page, parsed
from crimescape.sources.tables import table_from_frame
from crimescape.sources.web import Service

PAGE_ROWS = 50_000
DATASET = re.compile(r"/([a-z0-9]{4}-[a-z0-9]{4})(?:[./]|$)")


class Socrata(Service):
    def __init__(self, origin: str, path: str, where: str | None) -> None:
        token = os.environ.get("CRIMESCAPE_SOCRATA_TOKEN")
        super().__init__(
            "The Socrata portal", headers={"X-App-Token": token} if token else {}, timeout=180
        )
        if (dataset := DATASET.search(path)) is None:
            raise InputError(
                "A Socrata address holds a dataset id, as in /resource/abcd-1234.json."
            )
        self._url, self._id, self._where = f"{origin}/resource/{dataset[1]}.json", dataset[1], where

    def _rows(self, **query: Any) -> list[dict[str, Any]]:
        given = {f"${name}": value for name, value in query.items() if value}
        return list(parsed(self.request("GET", self._url, params=given), list, self.name))

    def mark(self) -> str | None:
        latest = self._rows(select=":updated_at", order=":updated_at DESC", limit=1)
        stamp = str(latest[0].get(":updated_at", "")) if latest else ""
        return stamp if re.fullmatch(r"\d{4}-[\d\-T:.Z]+", stamp) else None

    def pages(self, since: str | None, resume: int | None) -> Iterator[Page]:
        tests = [
            f"({self._where})" if self._where else "",
            f":updated_at >= '{since}'" if since else "",
        ]
        offset = resume or 0
        # Only an empty page ends it, since a portal may cap pages below the size asked for.
        while rows := self._rows(
            where=" AND ".join(filter(None, tests)), order=":id", limit=PAGE_ROWS, offset=offset
        ):
            offset += len(rows)
            # JSON leaves out nulls, so any one row may lack columns.
            names = dict.fromkeys(name for row in rows for name in row if not name.startswith(":"))
            columns = {name: [_text(row.get(name)) for row in rows] for name in names}
            yield Page(
                table_from_frame(pl.DataFrame(columns, dict.fromkeys(names, pl.String)), self._id),
                offset,
            )


def _text(value: Any) -> str | None:
    if isinstance(value, dict):  # a point, or the older location type
        x, y = value.get("coordinates", [value.get("longitude"), value.get("latitude")])[:2]
        return None if x is None else f"POINT ({x} {y})"
    return None if value is None else str(value)
