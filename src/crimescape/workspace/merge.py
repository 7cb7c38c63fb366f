"""Apply files to the stored rows, one after another, in memory."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, time
from typing import Any

import numpy as np
import polars as pl

from crimescape.arrays import Ints
from crimescape.geo.projection import LON_LAT, project
from crimescape.sources.incidents import Batch
from crimescape.sources.tables import per_value
from crimescape.sources.where import keys_of
from crimescape.workspace.journal import Settings
from crimescape.workspace.reconcile import KEY, has_key, missing_from, reconcile
from crimescape.workspace.store import SCHEMA, Store
from crimescape.workspace.summaries import LABELS, hashed_ids, holds_any, stored_labels, summary_of

_FILE = "\0file"


class Merge:
    """The stored rows that the files could touch, as each file in turn changes them."""

    def __init__(self, store: Store, settings: Settings, batches: Iterable[Batch]) -> None:
        self.store, self.settings = store, settings
        self.now = datetime.now()
        self.counts: Counter[str] = Counter()
        self.notes: list[str] = []
        self.changes: dict[str, tuple[int, int]] = {}
        kept = {name for batch in batches for name in batch.rows.columns if name not in SCHEMA}
        text = {
            name: pl.Categorical()
            for name in [*store.schema, *sorted(kept)]
            if SCHEMA.get(name, pl.String) == pl.String and name != "id"
        }
        self.schema = store.schema | text
        self.rows = pl.DataFrame(schema={**self.schema, KEY: pl.Int64, _FILE: pl.Categorical})
        self.unloaded = store.files()
        self.replaced: set[str] = set()
        self.vouched = [pl.Series(KEY, [], pl.Int64)]
        self.next_key = 0
        self.spellings: dict[str, dict[str, str]] = {}

    def _conform(self, rows: pl.DataFrame, file: str | None) -> pl.DataFrame:
        keys = pl.int_range(self.next_key, self.next_key + len(rows), dtype=pl.Int64).alias(KEY)
        self.next_key += len(rows)
        columns = [
            (pl.col(name) if name in rows.columns else pl.lit(None)).cast(kind).alias(name)
            for name, kind in self.schema.items()
        ]
        return rows.select(*columns, keys, pl.lit(file, pl.Categorical).alias(_FILE))

    def _load(self, start: Any, end: Any, ids: Ints, *, any_row: bool) -> None:
        """Bring in the files with one of these ids, or with rows from these times that could match.

        Unless `any_row` could, only those without an id can.
        """
        for name in list(self.unloaded):
            stored = summary_of(self.store, name)
            in_time = stored.first <= end and stored.last >= start and (any_row or stored.lacks_ids)
            if in_time or holds_any(self.store, name, ids):
                self.unloaded.remove(name)
                self.rows = self.rows.vstack(self._conform(self.store.scan([name]).collect(), name))

    def _respell(self, values: pl.Series) -> pl.Series:
        """`THEFT` and `Theft`, or `005` and `5`, are stored in the spelling that came first."""
        if values.name not in self.spellings:
            names = stored_labels(self.store, values.name)
            self.spellings[values.name] = dict(zip(keys_of(names), names, strict=True))
        spelling = self.spellings[values.name]
        tally = values.to_frame("name").lazy().group_by("name").len("count").collect()
        tally = tally.drop_nulls().cast({"name": pl.String})
        commonest = tally.sort("count", "name", descending=[True, False])["name"].to_list()
        keys = keys_of(commonest)
        proper = {
            name: spelling.setdefault(key, name) for name, key in zip(commonest, keys, strict=True)
        }
        if all(name == spelt for name, spelt in proper.items()):
            return values
        return per_value(values, lambda names: names.replace(proper).cast(pl.Categorical))

    def take(self, batch: Batch, *, mention_missing: bool) -> None:
        if batch.rows.is_empty():
            return
        incoming = self._conform(batch.rows, None)
        incoming = incoming.with_columns(
            *(self._respell(incoming[name]) for name in LABELS),
            pl.col("count").fill_null(1),
            first_seen=pl.lit(self.now, SCHEMA["first_seen"]),
        )
        ids = hashed_ids(incoming["id"] if self.unloaded else incoming["id"].clear())
        any_row = batch.whole or incoming["id"].has_nulls()
        self._load(incoming["time"].min(), incoming["time"].max(), ids, any_row=any_row)
        changes = reconcile(
            self.rows,
            incoming,
            source=batch.name,
            ledger=self.settings.ledger and "count" in batch.rows.columns,
            trust_ids=batch.trusted_ids or "id" in self.settings.reading.columns,
        )
        if (
            mention_missing
            and batch.whole
            and (missing := missing_from(self.rows, incoming, changes))
        ):
            lacking, start, end = missing
            self.notes.append(
                f"{batch.name} lacks {lacking:,} of the stored rows from {start} up to {end}; they "
                f"were kept. If the publisher deleted them, import it again with "
                f"--replace-period {start} {end}."
            )
        self.counts.update(
            rows_added=changes.added, rows_updated=changes.updated, rows_removed=changes.removed
        )
        self.changes[batch.fingerprint] = changes.added, changes.updated
        self.vouched.append(changes.known.alias(KEY))
        self._drop(has_key(changes.dropped, self.rows))
        self.rows = self.rows.vstack(self._placed(changes.written))

    def _placed(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self.settings.crs is None:
            return rows
        x, y = project(rows["lon"].to_numpy(), rows["lat"].to_numpy(), LON_LAT, self.settings.crs)
        return rows.with_columns(
            pl.Series("x", x, nan_to_null=True), pl.Series("y", y, nan_to_null=True)
        )

    def drop_others_in(self, start: date, end: date) -> None:
        in_period = pl.col("time").is_between(start, end, closed="left")
        ends = (datetime.combine(day, time.min) for day in (start, end))
        self._load(next(ends), next(ends), np.empty(0, np.uint64), any_row=True)
        stale = (
            in_period & pl.col(_FILE).is_not_null() & ~has_key(pl.concat(self.vouched), self.rows)
        )
        self.counts.update(rows_removed=self._drop(stale))

    def _drop(self, which: pl.Expr) -> int:
        gone = self.rows.filter(which)
        if len(gone):
            self.replaced |= set(gone[_FILE].drop_nulls().unique())
            self.rows = self.rows.filter(~which)
        return len(gone)

    def result(self) -> tuple[pl.DataFrame, list[str]]:
        """The rows to write, and the files that they replace."""
        write = pl.col(_FILE).is_null() | pl.col(_FILE).cast(pl.String).is_in(list(self.replaced))
        rows = self.rows.filter(write) if self.rows[_FILE].count() else self.rows
        return rows.drop(KEY, _FILE), sorted(self.replaced)
