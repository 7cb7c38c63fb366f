"""Apply files to the stored rows, one after another, in memory."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime

import polars as pl

from crimescape.geo.projection import LON_LAT, project
from crimescape.sources.incidents import Batch
from crimescape.sources.tables import per_value
from crimescape.sources.where import keys_of
from crimescape.workspace.journal import Settings
from crimescape.workspace.reconcile import KEY, has_key, missing_from, reconcile
from crimescape.workspace.store import SCHEMA, Store

_FILE = "\0file"
_SPELLED = ("category", "area", "location_type")


def _holds_any(rows: pl.LazyFrame, ids: pl.Series) -> bool:
    shared = rows.select("id").join(ids.to_frame().lazy(), on="id", how="semi")
    return len(ids) > 0 and not shared.head(1).collect().is_empty()


class Merge:
    """The stored rows that the files could touch, as each file in turn changes them."""

    def __init__(self, store: Store, settings: Settings, batches: Iterable[Batch]) -> None:
        self.store, self.settings = store, settings
        self.now = datetime.now().replace(microsecond=0)
        self.counts: Counter[str] = Counter()
        self.notes: list[str] = []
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

    def _load(self, start: object, end: object, ids: pl.Series | None = None) -> None:
        """Bring in the stored files that hold a row from these times, or with one of these ids."""
        for name in list(self.unloaded):
            rows = self.store.scan([name])
            in_time = rows.select(pl.col("time").is_between(pl.lit(start), pl.lit(end)).any())
            if in_time.collect().item() or (ids is not None and _holds_any(rows, ids)):
                self.unloaded.remove(name)
                self.rows = self.rows.vstack(self._conform(rows.collect(), name))

    def _respell(self, values: pl.Series) -> pl.Series:
        """`THEFT` and `Theft`, or `005` and `5`, are stored in the spelling that came first."""
        if values.name not in self.spellings:
            stored = self.store.scan().select(pl.col(values.name).drop_nulls().unique()).collect()
            names = stored.to_series().to_list()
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
            *(self._respell(incoming[name]) for name in _SPELLED),
            pl.col("count").fill_null(1),
            first_seen=pl.lit(self.now, SCHEMA["first_seen"]),
        )
        self._load(incoming["time"].min(), incoming["time"].max(), incoming["id"].drop_nulls())
        changes = reconcile(
            self.rows,
            incoming,
            source=batch.name,
            ledger=self.settings.ledger and "count" in batch.rows.columns,
            trust_ids="id" in self.settings.reading.columns,
        )
        if mention_missing and (missing := missing_from(self.rows, incoming, changes)):
            lacking, start, end = missing
            self.notes.append(
                f"{batch.name} lacks {lacking:,} of the stored rows from {start} up to {end}; they "
                f"were kept. If the publisher deleted them, import it again with "
                f"--replace-period {start} {end}."
            )
        self.counts.update(
            rows_added=changes.added, rows_updated=changes.updated, rows_removed=changes.removed
        )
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
        self._load(start, end)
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
