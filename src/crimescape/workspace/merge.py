"""Apply files to the stored rows, one after another, in memory."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from crimescape.arrays import Ints
from crimescape.geo.projection import LON_LAT, project
from crimescape.sources.address_columns import GIVEN_NUMBER, GIVEN_TOWN
from crimescape.sources.batches import Batch
from crimescape.sources.tables import per_value
from crimescape.sources.times import PRECISION
from crimescape.sources.where import keys_of
from crimescape.workspace.placing import SetAside
from crimescape.workspace.reconcile.changes import reconcile
from crimescape.workspace.reconcile.circumstances import Circumstances
from crimescape.workspace.reconcile.keys import FILE, GIVEN, VOUCHED
from crimescape.workspace.reconcile.matching import OLD, mask_of
from crimescape.workspace.store import SCHEMA, SERIAL, Store
from crimescape.workspace.street_spellings import StreetSpellings, with_tidy_streets
from crimescape.workspace.summaries import (
    IDS,
    LABELS,
    hashed_ids,
    holds_any,
    stored_labels,
    summary_of,
)

_A_MONTH = timedelta(31)  # one row's date may be another's month


def _in_dates_of(incoming: pl.DataFrame) -> pl.Expr:
    """True for a row in the file's days, or in its months where either side has only months."""
    day = pl.col("time").cast(pl.Date)
    first, last = incoming.select(first=day.min(), last=day.max()).row(0)
    months = first.replace(day=1), (last.replace(day=1) + _A_MONTH).replace(day=1)
    is_monthly = (pl.col("precision") == "month") | (incoming["precision"] == "month").any()
    return day.is_between(first, last) | (is_monthly & day.is_between(*months, closed="left"))


class Merge:
    """The stored rows that the files could touch, as each file in turn changes them."""

    def __init__(
        self, store: Store, crs: str | None, batches: Iterable[Batch], serial: int
    ) -> None:
        self.store, self.crs, self.next_serial = store, crs, serial
        self.now = datetime.now()
        self.counts: Counter[str] = Counter()
        self.notes: list[str] = []
        kept = {name for batch in batches for name in batch.rows.columns if name not in SCHEMA}
        text = {
            name: pl.Categorical()
            for name in [*store.schema, *sorted(kept - {*GIVEN})]
            if SCHEMA.get(name, pl.String) == pl.String and name not in IDS
        }
        self.schema = (
            store.schema
            | text
            | {"precision": PRECISION, FILE: pl.Categorical(), VOUCHED: pl.Boolean()}
            | {GIVEN_NUMBER: pl.Int32(), GIVEN_TOWN: pl.Categorical()}
        )
        self.rows = pl.DataFrame(schema=self.schema)
        self.superseded = [self.rows]
        self.unloaded = store.files()
        self.spellings: dict[str, dict[str, str]] = {}
        self.streets = StreetSpellings(store)
        self.geocoded = SetAside()
        self.tidied: set[str] = set()  # files whose streets were in an earlier release's form

    def _conform(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.select(
            (pl.col(name) if name in rows.columns else pl.lit(None)).cast(kind).alias(name)
            for name, kind in self.schema.items()
        )

    def _load(self, start: datetime, end: datetime, ids: Ints, *, any_row: bool) -> None:
        """Bring in the files with one of these ids, or with rows from these times that could match.

        Unless `any_row` could, only those without an id can.
        """
        for name in list(self.unloaded):
            stored = summary_of(self.store, name)
            in_time = stored.first <= end and stored.last >= start and (any_row or stored.lacks_ids)
            if in_time or holds_any(self.store, name, ids):
                self.unloaded.remove(name)
                marks = {FILE: pl.lit(name), VOUCHED: pl.lit(False)}
                rows = self.store.scan([name]).with_columns(**marks).collect()
                rows = self._conform(rows)
                if (tidy := with_tidy_streets(rows)) is not None:
                    self.tidied.add(name)
                    rows = self.streets.respelt(tidy)
                self.rows = self.rows.vstack(self.geocoded.take_from(rows))

    def _concerned(self, incoming: pl.DataFrame, file: Circumstances) -> pl.Series:
        """Load the stored rows that a file could touch: those near its dates, or with its ids."""
        if not (self.unloaded or len(self.rows)):
            return pl.Series(dtype=pl.Boolean)
        time = pl.col("time")
        start, end = incoming.select(start=time.min() - _A_MONTH, end=time.max() + _A_MONTH).row(0)
        if file.earlier and file.earlier.read_otherwise:  # its dates may have been read wrongly
            start, end = datetime.min, datetime.max
        ids = hashed_ids(incoming)
        self._load(start, end, ids, any_row=file.whole or incoming["id"].has_nulls())
        has_id = pl.any_horizontal(pl.col(IDS).hash().is_in(pl.Series(ids).implode()))
        holds = (self.rows.select(test.any()).item() for test in (_in_dates_of(incoming), has_id))
        if not (file.earlier or any(holds)):  # as for the next month's file
            return pl.repeat(False, len(self.rows), eager=True)
        concerned = self.rows["time"].is_between(start, end)
        if len(ids) and not concerned.all():
            concerned |= self.rows.select(has_id).to_series()
        # Separate files cannot share a row that one of them was matched with.
        return concerned & ~(self.rows[VOUCHED] & (file.treat_as == "separate"))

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

    def take(self, batch: Batch, file: Circumstances) -> tuple[int, int]:
        """Returns how many rows the batch added, and how many it updated."""
        if batch.rows.is_empty():
            return 0, 0
        incoming = self._conform(batch.rows)
        incoming = incoming.with_columns(self._respell(incoming[name]) for name in LABELS)
        incoming = self.streets.respelt(incoming)
        concerned = self._concerned(incoming, file)
        positions = concerned.arg_true()
        changes = reconcile(
            self.rows if concerned.all() else self.rows.filter(concerned), incoming, file
        )
        self.notes += changes.notes
        paired = mask_of(positions.filter(changes.is_paired), self.rows)
        stored = self.rows.with_columns(pl.col(VOUCHED) | pl.Series(paired))
        added = self._numbered(
            incoming if changes.is_new.all() else incoming.filter(changes.is_new)
        )
        written, updated = [added], 0
        if changes.amended is not None and (updated := len(changes.amended)):
            stored = self._without(
                stored, pl.Series(mask_of(positions.gather(changes.amended[OLD]), stored))
            )
            written.insert(0, self._conform(changes.amended))
        self.rows = pl.concat([stored, *map(self._placed, written)], rechunk=False)
        self.counts.update(rows_added=len(added), rows_updated=updated)
        return len(added), updated

    def _numbered(self, rows: pl.DataFrame) -> pl.DataFrame:
        first, self.next_serial = self.next_serial, self.next_serial + len(rows)
        return rows.with_columns(
            pl.col("count").fill_null(1),
            pl.int_range(first, self.next_serial, dtype=pl.Int64).alias(SERIAL),
            first_seen=pl.lit(self.now, SCHEMA["first_seen"]),
        )

    def _placed(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.with_columns(pl.lit(True).alias(VOUCHED))
        if self.crs is None:
            return rows
        x, y = project(rows["lon"].to_numpy(), rows["lat"].to_numpy(), LON_LAT, self.crs)
        return rows.with_columns(
            pl.Series("x", x, nan_to_null=True), pl.Series("y", y, nan_to_null=True)
        )

    def drop_others_in(self, start: date, end: date) -> None:
        first, last = (datetime(day.year, day.month, day.day) for day in (start, end))
        self._load(first, last, np.empty(0, np.uint64), any_row=True)
        stale = self.rows["time"].is_between(first, last, closed="left") & ~self.rows[VOUCHED]
        self.rows = self._without(self.rows, stale)
        self.counts.update(rows_removed=int(stale.sum()))

    def _without(self, rows: pl.DataFrame, which: pl.Series) -> pl.DataFrame:
        self.superseded.append(rows.filter(which, pl.col(FILE).is_not_null()))
        return rows.filter(~which)

    def result(self) -> tuple[pl.DataFrame, list[str], pl.DataFrame]:
        """The rows to write, the files that they replace, and the changed rows as they were."""
        earlier = pl.concat(self.superseded)
        replaced = sorted({*earlier[FILE].unique(), *self.tidied})
        write = pl.col(FILE).is_null() | pl.col(FILE).is_in(replaced)
        rows = self.rows.filter(write) if self.rows[FILE].count() else self.rows
        rows, earlier = (
            self.geocoded.put_back(each.drop(FILE, VOUCHED)) for each in (rows, earlier)
        )
        return rows, replaced, earlier

    def vouched_without_a_position(self) -> pl.Series:
        """The serials of the rows that the files hold, and give no position to."""
        unlocated = self.rows.lazy().filter(VOUCHED, pl.col("lon").is_null())
        return unlocated.select(SERIAL).collect().to_series()
