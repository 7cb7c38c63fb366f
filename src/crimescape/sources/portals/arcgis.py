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
from crimescape.sources.portals.pages import Page, parsed
from crimescape.sources.tables import SHAPE_X, SHAPE_Y, Table, table_from_frame
from crimescape.sources.time_columns import moment_of
from crimescape.sources.web import TEMPORARY, RetryLaterError, Service

LAYER = re.compile(r"(.*/(?:Feature|Map)Server)(/\d+)?", re.IGNORECASE)
MOST_ROWS = 2000
LOOK_BACK = timedelta(days=90)  # for late reports, where a layer does not record edits
_DATE = "esriFieldTypeDate"


class ArcGis(Service):
    def __init__(self, origin: str, path: str, where: str | None) -> None:
        token = os.environ.get("CRIMESCAPE_ARCGIS_TOKEN")
        super().__init__(
            "The ArcGIS server",
            headers={"X-Esri-Authorization": f"Bearer {token}"} if token else {},
            timeout=120,
        )
        if (layer := LAYER.match(path)) is None:
            raise InputError("An ArcGIS address ends in a layer, as in /FeatureServer/0.")
        self._url, self._where = origin + layer[1] + (layer[2] or "/0"), where or "1=1"

    def check(self, response: httpx.Response) -> None:
        if not re.match(rb'\s*{\s*"error"', response.content):
            return
        code = parsed(response, dict, self.name)["error"].get("code")
        if code in TEMPORARY:
            raise RetryLaterError(f"error {code}")
        hint = "Set CRIMESCAPE_ARCGIS_TOKEN." if code in {403, 498, 499} else "Check the address."
        raise ServiceError(f"{self.name} answered with error {str(code)[:9]}. {hint}")

    def _query(self, **query: Any) -> dict[str, Any]:
        url, query = f"{self._url}/query", {"f": "json", **query}
        if "objectIds" in query:  # a long list of ids would not fit in an address
            return dict(parsed(self.request("POST", url, data=query), dict, self.name))
        return dict(parsed(self.request("GET", url, params=query), dict, self.name))

    @cached_property
    def _layer(self) -> dict[str, Any]:
        layer = dict(parsed(self.request("GET", self._url, params={"f": "json"}), dict, self.name))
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

    def pages(self, since: str | None, resume: int | None) -> Iterator[Page]:
        where = self._where
        if since and self._changed_field:
            where = f"({where}) AND {self._changed_field[0]} >= TIMESTAMP '{since}'"
        size = min(int(self._layer.get("maxRecordCount") or 1000), MOST_ROWS)
        common = {"where": where, "outFields": "*", "outSR": 4326}
        key = next(
            (f["name"] for f in self._layer["fields"] if f["type"] == "esriFieldTypeOID"),
            "OBJECTID",
        )
        if not self._pages_by_offset:
            ids = sorted(self._query(where=where, returnIdsOnly="true").get("objectIds") or [])
            yield from self._by_id(
                [each for each in ids if resume is None or each > resume], size, key, common
            )
            return
        offset, more = resume or 0, True
        while more:
            answer = self._query(
                **common, orderByFields=key, resultOffset=offset, resultRecordCount=size
            )
            rows, more = answer.get("features", []), bool(answer.get("exceededTransferLimit"))
            if more and not rows:
                raise ServiceError(
                    f"{self.name} promises more rows but sends none. Try again later."
                )
            offset += len(rows)  # a page can be short with more to come
            if rows:
                yield Page(self._table(rows, key), offset)

    def _by_id(self, ids: list[int], size: int, key: str, common: dict[str, Any]) -> Iterator[Page]:
        for start in range(0, len(ids), size):
            wanted, rows = set(ids[start : start + size]), []
            while wanted and (
                got := self._query(**common, objectIds=",".join(map(str, sorted(wanted)))).get(
                    "features"
                )
            ):
                new = [row for row in got if row["attributes"][key] in wanted]
                wanted = wanted - {row["attributes"][key] for row in new} if new else set()
                rows += new
            if rows:
                yield Page(self._table(rows, key), ids[start : start + size][-1])

    def _table(self, rows: list[dict[str, Any]], key: str) -> Table:
        columns = []
        for field in self._layer["fields"]:
            name, values = field["name"], [row["attributes"].get(field["name"]) for row in rows]
            if field["type"] == _DATE:
                columns.append(
                    pl.Series(name, values, pl.Int64, strict=False).cast(pl.Datetime("ms", "UTC"))
                )
            elif name != key:  # object ids change whenever a layer is reloaded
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
