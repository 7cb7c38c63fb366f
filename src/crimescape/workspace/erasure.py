"""Remove incidents, with their earlier versions, from everything that a workspace keeps."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import polars as pl

from crimescape.workspace.disk import delete, encoded, write_atomically
from crimescape.workspace.forgotten import Forgotten, Period, during
from crimescape.workspace.store import SERIAL, Store
from crimescape.workspace.undo import undo_folder
from crimescape.workspace.upkeep import unneeded_files

ERASED_NAME = "(name erased)"
_TOKEN = re.compile(r"\d+|[^\W\d_]+")


def kept_files(store: Store) -> list[Path]:
    """The files that hold the current rows, and those that hold earlier versions for `undo`."""
    return [*map(store.path_of, store.files()), *sorted(undo_folder(store).glob("*.parquet"))]


def stored_ids(store: Store) -> pl.Series:
    """Every id and case number that a row has or had."""
    return _ids_of(store.scan_paths(kept_files(store)))


def _ids_of(rows: pl.LazyFrame) -> pl.Series:
    ids = pl.concat([rows.select("id"), rows.select(id="case")])
    return ids.drop_nulls().unique().collect().to_series()


@dataclass(frozen=True)
class Erasure:
    """`named` picks the rows that were asked for, and `linked` their other versions."""

    ids: Sequence[str]
    periods: Sequence[Period]
    named: pl.Expr
    linked: pl.Expr
    rows: int  # in the current version
    copies: int  # in the earlier ones

    @classmethod
    def plan(cls, store: Store, ids: Sequence[str], periods: Sequence[Period]) -> "Erasure":
        has_id = pl.any_horizontal(pl.col("id", "case").is_in(list(ids))).fill_null(False)
        every = store.scan_paths(kept_files(store))
        # A row whose date was corrected to one outside these dates stays.
        found = pl.concat([every.filter(has_id), store.scan().filter(during(periods))])
        serials = found.select(SERIAL).collect().to_series().implode()
        named = has_id | during(periods)
        linked = pl.col(SERIAL).is_in(serials).fill_null(False) & ~named
        rows, total = (_count(each, named | linked) for each in (store.scan(), every))
        return cls(
            [*ids, *_other_ids(store, every.filter(has_id), named | linked)],
            periods,
            named,
            linked,
            rows,
            total - rows,
        )

    def carry_out(self, store: Store) -> None:
        """Call it while `changing`. If it is stopped, the same erasure finishes the job."""
        Forgotten.read(store).adding(self.ids, self.periods).write(store)
        _erase_file_names(store, self.ids)
        # The named rows go last, since they are how a second attempt finds the others.
        for test in (self.linked, self.named):
            _remove(store, test)
        for download in store.folder.glob("cache/feed-*"):
            shutil.rmtree(download)


def _other_ids(store: Store, rows: pl.LazyFrame, erased: pl.Expr) -> list[str]:
    """A later export may have only the other of a row's two ids. Those still in use are spared."""
    others = _ids_of(rows)
    return (
        others.filter(~others.is_in(_ids_of(store.scan().filter(~erased)).implode())).to_list()
        if len(others)
        else []
    )


def _count(rows: pl.LazyFrame, test: pl.Expr) -> int:
    return int(rows.select(test.sum()).collect().item())


def _remove(store: Store, test: pl.Expr) -> None:
    """One file at a time, so that memory does not grow with the workspace."""
    for name in store.files():
        if count := _count(store.scan([name]), test):
            store.commit(store.scan([name]).filter(~test).collect(), [name], {"forget": count})
    for path in unneeded_files(store):
        delete(path)
    # What is left is kept for `undo` or is still being read, so it is rewritten in place.
    for path in [*undo_folder(store).glob("*.parquet"), *store.log.folder.glob("*.parquet")]:
        if path.name not in store.files() and _count(store.scan_paths([path]), test):
            write_atomically(path, encoded(store.scan_paths([path]).filter(~test).collect().lazy()))


def _erase_file_names(store: Store, ids: Sequence[str]) -> None:
    """A file may be named after its case, and the list of imports would keep that name."""
    wanted = {"".join(_TOKEN.findall(each.lower())) for each in ids}

    def tells(name: str) -> bool:
        tokens = _TOKEN.findall(name.lower())
        runs = combinations(range(len(tokens) + 1), 2)
        return any("".join(tokens[start:end]) in wanted for start, end in runs)

    erased = 0
    for version, note in enumerate(store.notes()):
        entry = note.get("import", {"files": [], "notes": []})
        if names := set(filter(tells, entry["files"])):
            files = [ERASED_NAME if name in names else name for name in entry["files"]]
            notes = [text for text in entry["notes"] if not any(name in text for name in names)]
            store.log.replace_note(version, {"import": {**entry, "files": files, "notes": notes}})
            erased += len(names)
    if erased:
        store.commit(store.scan([]).collect(), [], {"redact": erased})
