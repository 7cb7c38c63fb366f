"""Bring a format 1 workspace up to date, and recognise the files that it imported.

Format 1 undid an import by keeping every earlier version of the table. Those versions are replayed
here to number the rows, and to find the rows that each import changed.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from crimescape.arrays import Bools
from crimescape.sources.batches import Batch
from crimescape.sources.free_text import WordList
from crimescape.workspace.journal import Entry, standing_imports
from crimescape.workspace.reconcile.circumstances import Earlier
from crimescape.workspace.reconcile.matching import NEW, OLD, Matcher
from crimescape.workspace.store import FORMAT_VERSION, SERIAL, Store
from crimescape.workspace.undo import write_undo_file

# A corrected row kept its `first_seen`, and either its id or its time and place.
_SAME_INCIDENT = (("id", "time", "category"), ("id",), ("time", "lon", "lat", "category"))


def is_outdated(store: Store) -> bool:
    notes = store.notes()
    first = next((note["import"] for note in notes if "import" in note), None)
    began_earlier = first is not None and "serials" not in first
    unfinished = began_earlier and not any("migrate" in note for note in notes)
    return unfinished or store.format_version < FORMAT_VERSION


def migrate(store: Store) -> None:
    """Call it while `store.writing`. If it is stopped, the next change starts it again."""
    if not is_outdated(store):
        return
    tables: dict[str, pl.DataFrame] = {}
    added: list[dict[str, Any]] = []
    first, nothing = 0, store.scan([]).collect()
    for files in _files_after(store, standing_imports(store)):
        gone = [tables.pop(name) for name in sorted(tables.keys() - files)]
        new = {name: store.scan([name]).collect() for name in sorted(files - tables.keys())}
        serials, earlier, end = _follow(
            pl.concat([nothing, *gone]), pl.concat([nothing, *new.values()]), first
        )
        for name, rows in new.items():
            tables[name], serials = rows.with_columns(serials[: len(rows)]), serials[len(rows) :]
        added.append({"serials": (first, end), "undo_file": write_undo_file(store, earlier)})
        first = end
    store.mark_format()  # first, so that an older crimescape never writes to numbered rows
    if store.version >= 0:
        rows = pl.concat([nothing, *(tables[name] for name in sorted(tables))])
        store.commit(rows, store.files(), {"migrate": added})


def _files_after(store: Store, entries: Sequence[Entry]) -> Iterator[set[str]]:
    """The table's files once each standing import was done."""
    ends = [*(entry.version_before for entry in entries), store.version][1:]
    files: set[str] = set()
    done = -1
    for end in ends:
        for version in range(done + 1, end + 1):
            added, removed = store.log.changed_files(version)
            files = files - removed | added
        done = end
        yield files


def _follow(
    before: pl.DataFrame, after: pl.DataFrame, first: int
) -> tuple[pl.Series, pl.DataFrame, int]:
    """The serials of `after`, the rows of `before` that changed, and the next free serial."""
    matcher, serials = Matcher(before, after), np.full(len(after), -1)
    same = matcher.pair([name for name in after.columns if name != SERIAL])
    amended = [
        matcher.pair(["first_seen", *columns], old=_has(before, columns))
        for columns in _SAME_INCIDENT
    ]
    pairs = pl.concat([same, *amended])
    serials[pairs[NEW]] = before[SERIAL].gather(pairs[OLD])
    end = first + int(matcher.new_free.sum())
    serials[matcher.new_free] = np.arange(first, end)
    changed = before.with_row_index(OLD).join(same, on=OLD, how="anti").drop(OLD)
    return pl.Series(SERIAL, serials, pl.Int64), changed, end


def _has(rows: pl.DataFrame, columns: Sequence[str]) -> Bools:
    return rows[columns[0]].is_not_null().to_numpy()


def imported_in_format_1(batch: Batch, entries: Sequence[Entry]) -> Earlier | None:
    """Format 1 kept one hash of a file and how it was read, which may be different now."""
    old = [entry for entry in entries if entry.fingerprints]
    known = {mark.partition("/")[0]: entry for entry in old for mark in entry.fingerprints}
    if not known:
        return None
    newer = ("cross_street", "town", "address")
    roles_then = {role: name for role, name in batch.roles.items() if role not in newer}
    by_case = {role: name for role, name in roles_then.items() if role != "case"}
    layouts = [roles_then, by_case | {"id": batch.roles.get("case", "")}]
    for names in {tuple(entry.settings.column_names.items()) for entry in old}:
        layouts += [dict(names), {role: name for role, name in names if role in batch.roles}]
    systems = {batch.crs, *(entry.settings.reading.crs for entry in old)}
    used, own_words = batch.used, batch.used.words or old[-1].settings.reading.words
    words = "text" in batch.roles and (own_words or WordList.default().rows)
    for roles, crs in product(layouts, systems):
        how = json.dumps([roles, crs, used.timezone, used.date_order, sorted(used.where), words])
        if entry := known.get(hashlib.sha256((batch.digest + how).encode()).hexdigest()):
            changed = {role for role, name in roles_then.items() if roles.get(role) != name}
            changed |= {"lon"} if "position" in changed or crs != batch.crs else set()
            # Format 1 could lose a file's rows to a later file, so any of them may be missing.
            return Earlier(False, [entry.serials], changed - {"id", "case"})
    return None
