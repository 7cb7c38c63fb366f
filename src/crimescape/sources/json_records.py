"""Saved answers of web services: lists of records, JSON lines, and Socrata's rows.json."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from crimescape.errors import InputError
from crimescape.sources.files import JSON_LINES, File, NotATableError
from crimescape.sources.header import MOST_COLUMNS

_WRAPPERS = {"attributes", "properties", "fields", "record", "_source"}
_Record = dict[str, Any]


def read_records(file: File) -> pl.DataFrame:
    """Every cell as text. A field that some records omit is blank in them."""
    try:
        records = [dict(_cells(record)) for record in _records(_load(file))]
        names = list(dict.fromkeys(name for record in records for name in record))
        if 0 < len(names) <= MOST_COLUMNS:
            columns = {name: [record.get(name) for record in records] for name in names}
            return pl.DataFrame(columns, dict.fromkeys(names, pl.String))
    except (ValueError, RecursionError):
        raise InputError(f"{file.name} is not whole JSON. Save or download it again.") from None
    except (KeyError, TypeError, AttributeError):
        pass  # a list of other things
    raise NotATableError(f"{file.name} holds no list of records.")


def _load(file: File) -> Any:
    content = file.path.read_bytes()
    try:
        whole = json.loads(content)
    except json.JSONDecodeError:
        return [json.loads(line) for line in content.splitlines() if line.strip()]
    return [whole] if file.suffix in JSON_LINES and isinstance(whole, dict) else whole


def _records(content: Any) -> list[_Record]:
    """The longest list of objects, wherever the service put it."""
    if isinstance(content, list):
        return content if any(isinstance(item, dict) for item in content) else []
    if not isinstance(content, dict):
        return []
    if isinstance(content.get("meta"), dict) and "view" in content["meta"]:
        return [_socrata_row(content["meta"]["view"]["columns"], row) for row in content["data"]]
    lists = (_records(value) for key, value in content.items() if key not in {"fields", "columns"})
    return max(lists, key=len, default=[])


def _socrata_row(columns: list[_Record], row: list[Any]) -> _Record:
    return {
        column["name"]: dict(zip(column.get("subColumnTypes", ()), cell, strict=False))
        if isinstance(cell, list)
        else cell
        for column, cell in zip(columns, row, strict=True)
        if column.get("dataTypeName") != "meta_data"
    }


def _cells(record: _Record, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested objects give names such as `location.latitude`."""
    for key, value in record.items():
        if value is None or key.startswith((":", "\0")) or key == "human_address":  # Socrata's own
            continue
        if isinstance(value, dict) and value.get("type") == "Point":
            yield prefix + key, f"POINT ({' '.join(map(str, value['coordinates'][:2]))})"
        elif isinstance(value, dict):
            yield from _cells(value, prefix if key in _WRAPPERS else f"{prefix}{key}.")
        else:
            yield prefix + key, value if isinstance(value, str) else json.dumps(value)
