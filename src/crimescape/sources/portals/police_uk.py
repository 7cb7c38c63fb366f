"""The street-level crimes of data.police.uk, for a rectangle, a month at a time."""

import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import polars as pl

from crimescape.errors import InputError, ServiceError
from crimescape.geo.raster import Bounds
from crimescape.sources import web
from crimescape.sources.portals.pages import Portal, PortalPage
from crimescape.sources.tables import table_from_frame

REQUESTS_A_SECOND = 10  # the service allows 15
MOST_SPLITS = 10
RESUPPLIED_MONTHS = 3  # forces send recent months again, with corrections
THIN_MONTH = 0.75  # of the fullest month; below it, a force may have yet to send its crimes
_COLUMNS = ("Crime ID", "Month", "Longitude", "Latitude", "Location", "Crime type")


class PoliceUk(Portal):
    def __init__(self, origin: str, bounds: Bounds | None) -> None:
        super().__init__("data.police.uk", retry_on=(429, 500, 502, 504))
        if bounds is None:
            raise InputError(
                "data.police.uk needs to know the area. Run `crimescape add boundary` first."
            )
        self._api, self._bounds, self._last_request = f"{origin}/api", bounds, 0.0

    def _list(self, path: str, **form: str) -> list[dict[str, Any]] | None:
        """None when there is too much to send, which the service says with a 503."""
        if (wait := self._last_request + 1 / REQUESTS_A_SECOND - time.monotonic()) > 0:
            web.pause(wait)
        self._last_request = time.monotonic()
        response = self.request(
            "GET", f"{self._api}/{path}", accept=(200, 503) if form else (200,), params=form
        )
        return None if response.status_code == 503 else self.json_of(response, list)

    @cached_property
    def _months(self) -> list[str]:
        return sorted(str(each["date"]) for each in self._list("crimes-street-dates") or [])

    def mark(self) -> dict[str, Any] | None:
        return {"latest": self._months[-1], "bounds": list(self._bounds)} if self._months else None

    def can_continue_from(self, mark: dict[str, Any] | None) -> bool:
        """A monthly release may fill or revise any month, and does not say which."""
        now = self.mark()
        return bool(mark and now and now.items() <= mark.items())

    def mark_after(self, mark: Any, since: Any, rows: pl.DataFrame) -> dict[str, Any]:
        counts = rows["time"].dt.strftime("%Y-%m").value_counts().rows()
        return {**mark, "counts": {**(since["counts"] if since else {}), **dict(counts)}}

    def _unsettled(self, counts: dict[str, int]) -> list[str]:
        """The months that may change between releases."""
        enough = THIN_MONTH * max(counts.values(), default=0)
        recent = self._months[-RESUPPLIED_MONTHS:]
        return [m for m in self._months if m in recent or counts.get(m, 0) <= enough]

    def pages(self, since: dict[str, Any] | None, resume: str | None) -> Iterator[PortalPage]:
        names = {each["url"]: each["name"] for each in self._list("crime-categories") or []}
        months = self._unsettled(since["counts"]) if since else self._months
        for month in (each for each in months if each > (resume or "")):
            rows = [
                (
                    crime.get("persistent_id") or None,
                    crime["month"],
                    *(
                        (crime.get("location") or {}).get(axis)
                        for axis in ("longitude", "latitude")
                    ),
                    ((crime.get("location") or {}).get("street") or {}).get("name"),
                    names.get(crime["category"], crime["category"]),
                )
                for crime in self._crimes(month, self._bounds, 0).values()
            ]
            if rows:
                frame = pl.DataFrame(
                    rows, dict.fromkeys(_COLUMNS, pl.String), orient="row", strict=False
                )
                yield PortalPage(table_from_frame(frame, self.name), month)

    def _crimes(self, month: str, bounds: Bounds, splits: int) -> dict[int, dict[str, Any]]:
        """By the service's own record number, so that one on a shared edge counts once."""
        west, south, east, north = bounds
        corners = [(south, west), (south, east), (north, east), (north, west)]
        poly = ":".join(f"{lat:.6f},{lon:.6f}" for lat, lon in corners)
        if (crimes := self._list("crimes-street/all-crime", poly=poly, date=month)) is not None:
            return {crime["id"]: crime for crime in crimes}
        if splits == MOST_SPLITS:
            raise ServiceError(
                f"{self.name} refuses even a small area, so it may be down. Try again later."
            )
        x, y = (west + east) / 2, (south + north) / 2
        halves = (
            [(west, south, x, north), (x, south, east, north)]
            if splits % 2
            else [(west, south, east, y), (west, y, east, north)]
        )
        return {
            key: crime
            for half in halves
            for key, crime in self._crimes(month, half, splits + 1).items()
        }
