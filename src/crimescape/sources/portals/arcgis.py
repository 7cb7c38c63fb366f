"""An ArcGIS FeatureServer or MapServer layer."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

import httpx
import polars as pl

from crimescape.errors import InputError, ServiceError
from crimescape.geo.projection import LON_LAT
from crimescape.sources.portals.pages import Portal, PortalPage, stretches
from crimescape.sources.tables import SHAPE_X, SHAPE_Y, Table, table_from_frame
from crimescape.sources.time_columns import moment_of
from crimescape.sources.web import (
    TEMPORARY,
    RetryLaterError,
    Token,
    error_in,
    is_this_machine,
    web_address,
)

LAYER = re.compile(r"(.*/(?:Feature|Map)Server)(/\d+)?", re.IGNORECASE)
MOST_ROWS = 2000
LOOK_BACK = timedelta(days=90)  # for late reports, where a layer does not record edits
_EVERY_FIELD = {"outFields": "*", "outSR": 4326}
_NEEDS_TOKEN = (401, 403, 498, 499)
_DATE = "esriFieldTypeDate"


class ArcGis(Portal):
    """A token opens a whole account, so it goes only to `CRIMESCAPE_ARCGIS_HOST`.

    Without that, it is kept for a server that asks for one, and that is on this machine or
    `had_token` already.
    """

    def __init__(self, origin: str, path: str, where: str | None, *, had_token: bool) -> None:
        if (layer := LAYER.match(path)) is None:
            raise InputError("An ArcGIS address ends in a layer, as in /FeatureServer/0.")
        home = web_address(origin, "That")
        if host := os.environ.get("CRIMESCAPE_ARCGIS_HOST", "").strip():
            address = host if "://" in host else f"{home.scheme}://{host}"
            home = web_address(address, "CRIMESCAPE_ARCGIS_HOST")
        token = Token.from_environment(
            "CRIMESCAPE_ARCGIS_TOKEN", home, "X-Esri-Authorization", "Bearer "
        )
        super().__init__("The ArcGIS server", token=token if host else None, timeout=120)
        self._token_on_request = token if had_token or is_this_machine(home) else None
        self._url, self._where = origin + layer[1] + (layer[2] or "/0"), where or "1=1"

    def check(self, response: httpx.Response) -> None:
        is_error = re.match(rb'\s*{\s*"error"', response.content)
        code = error_in(response).get("code") if is_error else response.status_code
        if not is_error and code not in _NEEDS_TOKEN:
            return
        failure = f"error {str(code)[:9]}{self.explanation(response)}"
        if code in TEMPORARY:
            raise RetryLaterError(failure)
        if code in _NEEDS_TOKEN and self._token_on_request and not self.token:
            self.token = self._token_on_request
            raise RetryLaterError(failure, 0)
        hint = self._token_hint(response.url) if code in _NEEDS_TOKEN else "Check the address."
        raise ServiceError(f"{self.name} answered with {failure}. {hint}")

    def _token_hint(self, url: httpx.URL) -> str:
        if self.token and self.token.headers_for(url):
            return "Check CRIMESCAPE_ARCGIS_TOKEN, which may have expired."
        return (
            "No token was sent. If you have one for this server, put it in "
            f"CRIMESCAPE_ARCGIS_TOKEN, set CRIMESCAPE_ARCGIS_HOST to {url.netloc.decode()}, and "
            "use an https address."
        )

    def _query(self, **query: Any) -> dict[str, Any]:
        url, query = f"{self._url}/query", {"f": "json", **query}
        if "objectIds" in query:  # a long list of ids would not fit in an address
            return self.json_of(self.request("POST", url, data=query), dict)
        return self.json_of(self.request("GET", url, params=query), dict)

    @cached_property
    def _layer(self) -> dict[str, Any]:
        layer = self.json_of(self.request("GET", self._url, params={"f": "json"}), dict)
        if not layer.get("fields"):
            raise ServiceError(f"{self.name} has no layer with fields at that address.")
        return layer

    @cached_property
    def _changed_field(self) -> tuple[str, timedelta] | None:
        if edited := (self._layer.get("editFieldsInfo") or {}).get("editDateField"):
            return edited, timedelta(days=1)  # covers a server that keeps local time
        dates = [field["name"] for field in self._layer["fields"] if field["type"] == _DATE]
        usable = [
            name for moment in ("reported", "time") for name in dates if moment_of(name) == moment
        ]
        return (usable[0], LOOK_BACK) if usable else None

    def mark(self) -> str | None:
        if self._changed_field is None or not self._pages_by_offset:
            return None
        name, margin = self._changed_field
        newest = self._query(
            where=f"{name} IS NOT NULL",
            outFields=name,
            orderByFields=f"{name} DESC",
            resultRecordCount=1,
            returnGeometry="false",
        )
        stamps = [row["attributes"].get(name) for row in newest.get("features", [])]
        if not stamps or not isinstance(stamps[0], int):
            return None
        latest = min(stamps[0] / 1000, datetime.now(UTC).timestamp())
        return f"{datetime.fromtimestamp(latest, UTC) - margin:%Y-%m-%d %H:%M:%S}"

    @property
    def _pages_by_offset(self) -> bool:
        return bool((self._layer.get("advancedQueryCapabilities") or {}).get("supportsPagination"))

    @cached_property
    def _key(self) -> str:
        keys = (f["name"] for f in self._layer["fields"] if f["type"] == "esriFieldTypeOID")
        return next(keys, "OBJECTID")

    @property
    def _page_rows(self) -> int:
        return min(int(self._layer.get("maxRecordCount") or 1000), MOST_ROWS)

    def sample(self) -> list[Table]:
        if self._pages_by_offset:
            count = self._query(where=self._where, returnCountOnly="true").get("count", 0)
            runs = [self._stretch(run) for run in stretches(count)]
        else:
            ids = self._ids(self._where)
            runs = [self._with_ids(ids[run.start : run.stop]) for run in stretches(len(ids))]
        return [self._table(rows) for rows in runs if rows]

    def _stretch(self, run: range) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = []
        while len(rows) < len(run):
            page, more = self._at(self._where, run[len(rows)], len(run) - len(rows))
            rows += page
            if not (page and more):
                break
        return rows

    def pages(self, since: str | None, resume: int | None) -> Iterator[PortalPage]:
        where, size = self._where, self._page_rows
        if since and self._changed_field:
            # Nothing shows when a row without that date changed, so it is fetched every time.
            name = self._changed_field[0]
            where = f"({where}) AND ({name} >= TIMESTAMP '{since}' OR {name} IS NULL)"
        if not self._pages_by_offset:
            ids = [each for each in self._ids(where) if resume is None or each > resume]
            for wanted in (ids[start : start + size] for start in range(0, len(ids), size)):
                if rows := self._with_ids(wanted):
                    yield PortalPage(self._table(rows), wanted[-1])
            return
        offset, more = resume or 0, True
        while more:
            rows, more = self._at(where, offset, size)
            if more and not rows:
                raise ServiceError(
                    f"{self.name} promises more rows but sends none. Try again later."
                )
            offset += len(rows)  # a page can be short with more to come
            if rows:
                yield PortalPage(self._table(rows), offset)

    def _at(self, where: str, offset: int, size: int) -> tuple[list[dict[str, Any]], bool]:
        """The rows from an offset on, and whether more follow."""
        answer = self._query(
            where=where,
            **_EVERY_FIELD,
            orderByFields=self._key,
            resultOffset=offset,
            resultRecordCount=min(size, self._page_rows),
        )
        return answer.get("features", []), bool(answer.get("exceededTransferLimit"))

    def _ids(self, where: str) -> list[int]:
        return sorted(self._query(where=where, returnIdsOnly="true").get("objectIds") or [])

    def _with_ids(self, ids: list[int]) -> list[dict[str, Any]]:
        """An answer may be cut short, so the rest is asked for until no more comes."""
        wanted, rows = set(ids), []
        while wanted:
            listed = ",".join(map(str, sorted(wanted)))
            answer = self._query(where=self._where, **_EVERY_FIELD, objectIds=listed)
            new = [r for r in answer.get("features", []) if r["attributes"][self._key] in wanted]
            wanted = wanted - {row["attributes"][self._key] for row in new} if new else set()
            rows += new
        return rows

    def _table(self, rows: list[dict[str, Any]]) -> Table:
        columns = []
        for field in self._layer["fields"]:
            name, values = field["name"], [row["attributes"].get(field["name"]) for row in rows]
            if field["type"] == _DATE:
                columns.append(
                    pl.Series(name, values, pl.Int64, strict=False).cast(pl.Datetime("ms", "UTC"))
                )
            elif name != self._key:  # object ids change whenever a layer is reloaded
                meanings = {
                    each["code"]: each["name"]
                    for each in (field.get("domain") or {}).get("codedValues", [])
                }
                columns.append(
                    pl.Series(
                        name,
                        [None if v is None else str(meanings.get(v, v)) for v in values],
                        pl.String,
                    )
                )
        if self._layer.get("geometryType") == "esriGeometryPoint":
            for name, axis in ((SHAPE_X, "x"), (SHAPE_Y, "y")):
                columns.append(
                    pl.Series(
                        name,
                        [(row.get("geometry") or {}).get(axis) for row in rows],
                        pl.Float64,
                        strict=False,
                    )
                )
        table = table_from_frame(pl.DataFrame(columns), str(self._layer.get("name", "layer")))
        table.crs = LON_LAT
        return table
