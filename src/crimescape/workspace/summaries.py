"""Facts about each stored file."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from crimescape.arrays import Ints
from crimescape.workspace.store import Store

LABELS = ("category", "area", "location_type")
IDS = ("id", "case")


@dataclass(frozen=True)
class Summary:
    incidents: int
    first: datetime
    last: datetime
    lacks_ids: bool
    labels: dict[str, list[str]]


def _summary(rows: pl.LazyFrame) -> Summary:
    time = pl.col("time")
    facts = rows.select(
        pl.col("count").sum(),
        time.min().alias("first"),
        time.max().alias("last"),
        pl.col("id").has_nulls(),
        pl.col(LABELS).drop_nulls().unique().implode(),
    )
    incidents, first, last, lacks_ids, *labels = facts.collect().row(0)
    return Summary(incidents, first, last, lacks_ids, dict(zip(LABELS, labels, strict=True)))


def summary_of(store: Store, name: str) -> Summary:
    return store.derived(name, _summary)


def stored_labels(store: Store, column: str) -> list[str]:
    return sorted(
        {label for name in store.files() for label in summary_of(store, name).labels[column]}
    )


def hashed_ids(rows: pl.DataFrame) -> Ints:
    """Ids and case numbers together, since one file's id may be another's case number."""
    return np.sort(np.concatenate([rows[name].drop_nulls().hash().to_numpy() for name in IDS]))


def _ids(rows: pl.LazyFrame) -> Ints:
    return hashed_ids(rows.select(IDS).collect())


def holds_any(store: Store, name: str, wanted: Ints) -> bool:
    """Whether a file has one of these `hashed_ids`."""
    if not len(wanted):
        return False
    few, many = sorted((wanted, store.derived(name, _ids)), key=len)
    return len(few) > 0 and bool(
        (many[many.searchsorted(few).clip(max=len(many) - 1)] == few).any()
    )
