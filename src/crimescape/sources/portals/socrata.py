"""Socrata's `/resource/ID` interface."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import polars as pl

from crimescape.errors import InputError
from crimescape.sources.portals.pages import Portal, PortalPage, stretches
from crimescape.sources.tables import Table, table_from_frame
from crimescape.sources.web import Token, web_address

PAGE_ROWS = 50_000
# The last such part of the path, since a category or a title before it may look like an id.
DATASET = re.compile(r".*/([a-z0-9]{4}-[a-z0-9]{4})(?:[./]|$)")
_STILL_WORKING = {202: 20}  # seconds until a slow query is asked for again


class Socrata(Portal):
    def __init__(self, origin: str, path: str, where: str | None) -> None:
        if (dataset := DATASET.match(path)) is None:
            raise InputError(
                "A Socrata address holds a dataset id, as in /resource/abcd-1234.json."
            )
        home = web_address(origin, "That")
        token = Token.from_environment("CRIMESCAPE_SOCRATA_TOKEN", home, "X-App-Token")
        super().__init__("The Socrata portal", token=token, timeout=180, waits=_STILL_WORKING)
        self._origin, self._id, self._where = origin, dataset[1], where

    def _answer(self, **query: Any) -> tuple[list[dict[str, Any]], list[str]]:
        """The rows, and the fields that the answer declares."""
        given = {f"${name}": value for name, value in query.items() if value}
        response = self.request("GET", f"{self._origin}/resource/{self._id}.json", params=given)
        fields = []
        with suppress(KeyError, ValueError):
            fields = json.loads(response.headers["X-SODA2-Fields"])
        return self.json_of(response, list), fields

    @cached_property
    def _described_fields(self) -> list[str]:
        """For a wide dataset, whose fields do not fit in a header."""
        url = f"{self._origin}/api/views/{self._id}.json"
        response = self.request("GET", url, accept=(200, 400, 401, 403, 404))
        with suppress(KeyError, TypeError, ValueError):
            return [column["fieldName"] for column in response.json()["columns"]]
        return []

    def _table(self, where: str | None, offset: int, limit: int) -> tuple[Table, int]:
        """Every field, though JSON leaves out the empty ones, and the number of rows."""
        rows, fields = self._answer(where=where, order=":id", limit=limit, offset=offset)
        every = [*(fields or self._described_fields), *{name: None for row in rows for name in row}]
        names = dict.fromkeys((name for name in every if not name.startswith(":")), pl.String)
        columns = {name: [_text(row.get(name)) for row in rows] for name in names}
        return table_from_frame(pl.DataFrame(columns, names), self._id), len(rows)

    def mark(self) -> str | None:
        latest, _ = self._answer(select=":updated_at", order=":updated_at DESC", limit=1)
        stamp = str(latest[0].get(":updated_at", "")) if latest else ""
        return stamp if re.fullmatch(r"\d{4}-[\d\-T:.Z]+", stamp) else None

    def sample(self) -> list[Table]:
        totals, _ = self._answer(select="count(*)", where=self._where)
        # The total is called `count` or `count_1`, according to the portal's version.
        count = sum(
            int(n) for row in totals for name, n in row.items() if re.fullmatch(r"count(_1)?", name)
        )
        return [self._table(self._where, run.start, len(run))[0] for run in stretches(count)]

    def pages(self, since: str | None, resume: int | None) -> Iterator[PortalPage]:
        tests = [
            f"({self._where})" if self._where else "",
            f":updated_at >= '{since}'" if since else "",
        ]
        where, offset = " AND ".join(filter(None, tests)), resume or 0
        while True:
            table, count = self._table(where, offset, PAGE_ROWS)
            if not count:  # a short page is not the end, since a portal may cap its pages
                return
            offset += count
            yield PortalPage(table, offset)


def _text(value: Any) -> str | None:
    if isinstance(value, dict):  # a point, or the older location type
        x, y = value.get("coordinates", [value.get("longitude"), value.get("latitude")])[:2]
        return None if x is None else f"POINT ({x} {y})"
    return None if value is None else str(value)
