"""The shapes of requests and answers, which also make the OpenAPI description."""

import re
from datetime import datetime
from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from crimescape.selection.filter import Filter
from crimescape.sources.times import parse_date

MOST_INCIDENTS = 10_000
Label = Annotated[str, Field(max_length=200)]
Repeated = Annotated[list[str] | None, Query(max_length=100)]


class Incident(BaseModel):
    """Posting an id again corrects the fields that are sent, so a retry adds nothing."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, extra="forbid")

    id: Label = Field(min_length=1)
    time: Label = Field(description="ISO 8601, in local time", examples=["2025-03-01T14:33:00"])
    lon: float | None = Field(None, ge=-180, le=180)
    lat: float | None = Field(None, ge=-90, le=90)
    category: Label | None = None
    area: Label | None = None

    @field_validator("time")
    @classmethod
    def _is_iso(cls, time: str) -> str:
        try:
            moment = datetime.fromisoformat(time)
        except ValueError:
            raise ValueError("write it as 2025-03-01T14:33:00") from None
        return moment.isoformat() if re.search(r"[T ]", time) else moment.date().isoformat()

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Any:
        if (self.lon is None) != (self.lat is None):
            raise ValueError("give both lon and lat, or neither")
        return self


class Stored(BaseModel):
    rows_read: int
    rows_added: int
    rows_updated: int
    rows_known: int
    incidents: int


class IncidentCount(BaseModel):
    """`missing` is there only if records are, and says which."""

    count: int
    missing: list[str] | None = None


class Upload(BaseModel):
    """The options of `ingest`. An empty one is the same as none."""

    name: str
    dry_run: bool = False
    crs: str = ""
    timezone: str = ""
    date_order: str = ""
    time_format: str = ""
    sheet: str = ""
    encoding: str = ""
    treat_as: str = ""
    repeated_rows: str = ""
    column: list[str] = Field([], description="ROLE=COLUMN")

    def options(self) -> dict[str, Any]:
        columns = dict(text.partition("=")[::2] for text in self.column)
        return self.model_dump(exclude={"name", "column"}, exclude_defaults=True) | {
            "columns": columns
        }


def filter_from_query(
    start: Annotated[str | None, Query(alias="from", description="The first day")] = None,
    end: Annotated[str | None, Query(alias="to", description="The day after the last")] = None,
    category: Repeated = None,
    hours: Annotated[str | None, Query(examples=["22-06"])] = None,
    weekdays: Annotated[str | None, Query(examples=["fri,sat"])] = None,
    zone: Repeated = None,
    subzone: Repeated = None,
    where: Repeated = None,
) -> Filter:
    """An empty parameter is the same as none."""

    def given(values: list[str] | None) -> tuple[str, ...]:
        return tuple(sorted(filter(None, values or ())))

    return Filter(
        given(category),
        given(where),
        hours=hours or None,
        weekdays=weekdays or None,
        start=parse_date(start, "--from") if start else None,
        end=parse_date(end, "--to") if end else None,
        zone=given(zone),
        subzone=given(subzone),
    )
