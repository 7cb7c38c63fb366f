"""Facts about each stored file. A current file never changes, so they are worked out once."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from crimescape.arrays import Ints
from crimescape.workspace.store import Store

LABELS = ("category", "area", "location_type")
IDS = ("id", "case")
_REMEMBERED = 512


@dataclass(frozen=True)
class Summary:
    incidents: int
    first: datetime
    last: datetime
    lacks_ids: bool
    labels: dict[str, list[str]]


@lru_cache(maxsize=_REMEMBERED)
def _summary(path: Path, _stamp: int) -> Summary:
    time = pl.col("time")
    facts = pl.scan_parquet(path, glob=False).select(
        pl.col("count").sum(),
        time.min().alias("first"),
        time.max().alias("last"),
        pl.col("id").has_nulls(),
        pl.col(LABELS).drop_nulls().unique().implode(),
    )
    incidents, first, last, lacks_ids, *labels = facts.collect().row(0)
    return Summary(incidents, first, last, lacks_ids, dict(zip(LABELS, labels, strict=True)))


def _stamped(store: Store, name: str) -> tuple[Path, int]:
    return store.path_of(name), store.path_of(name).stat().st_mtime_ns


def summary_of(store: Store, name: str) -> Summary:
    return _summary(*_stamped(store, name))


def stored_labels(store: Store, column: str) -> list[str]:
    return sorted(
        {label for name in store.files() for label in summary_of(store, name).labels[column]}
    )


def hashed_ids(rows: pl.DataFrame) -> Ints:
    """Ids and case numbers together, since one file's id may be another's case number."""
    return np.sort(np.concatenate([rows[name].drop_nulls().hash().to_numpy() for name in IDS]))


@lru_cache(maxsize=_REMEMBERED)
def _ids(path: Path, _stamp: int) -> Ints:
    schema = dict.fromkeys(IDS, pl.String)
    options: dict[str, Any] = {"missing_columns": "insert", "extra_columns": "ignore"}
    return hashed_ids(pl.scan_parquet(path, schema=schema, glob=False, **options).collect())


def holds_any(store: Store, name: str, wanted: Ints) -> bool:
    """Whether a file has one of these `hashed_ids`."""
    if not len(wanted):
        return False
    few, many = sorted((wanted, _ids(*_stamped(store, name))), key=len)
    return len(few) > 0 and bool(
        (many[many.searchsorted(few).clip(max=len(many) - 1)] == few).any()
    )
