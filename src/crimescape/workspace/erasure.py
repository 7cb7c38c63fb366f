"""Remove incidents, with their earlier versions, from everything that a workspace keeps."""

import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from operator import methodcaller
from pathlib import Path

import polars as pl

from crimescape.places.geocoding.candidates import RESPELT
from crimescape.places.street_names import parts_of
from crimescape.workspace.disk import delete, encoded, write_atomically
from crimescape.workspace.forgotten import Forgotten, Period, during
from crimescape.workspace.placing import IS_FROM_INCIDENTS, place_stored, without_positions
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
        if (learnt := _placed_from(store, self.named | self.linked)) is not None:
            _rewrite(store, learnt, lambda rows: without_positions(rows, learnt))
        # The named rows go last, since they are how a second attempt finds the others.
        for test in (self.linked, self.named):
            _rewrite(store, test, methodcaller("filter", ~test))
        for download in store.folder.glob("cache/feed-*"):
            shutil.rmtree(download)
        if learnt is not None:
            place_stored(store)


def _placed_from(store: Store, erased: pl.Expr) -> pl.Expr | None:
    """The geocoded rows that may have had their position from an erased row, if there are any."""
    every = store.scan_paths(kept_files(store))
    if not _count(every, IS_FROM_INCIDENTS):
        return None
    both = ("street", "cross_street")

    def names(rows: pl.LazyFrame) -> list[str]:
        columns = rows.select(both).unique().collect()
        return [*pl.concat(columns.get_columns()).drop_nulls().unique()]

    taught = every.filter(erased, pl.col("lon").is_not_null(), pl.col("match").is_null())
    # By the core of the name, since an address may leave out its direction or type.
    cores = {parts.core for name in names(taught) if (parts := parts_of(name))}
    if not cores:
        return None
    placed = names(every.filter(IS_FROM_INCIDENTS))
    near = [name for name in placed if (parts := parts_of(name)) and parts.core in cores]
    is_near = pl.any_horizontal(pl.col(both).is_in(near), pl.col("match").str.contains(RESPELT))
    return IS_FROM_INCIDENTS & is_near.fill_null(False)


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


def _rewrite(store: Store, test: pl.Expr, change: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
    """Change the files with such rows, one at a time, so that memory stays small."""
    for name in store.files():
        if count := _count(store.scan([name]), test):
            store.commit(change(store.scan([name]).collect()), [name], {"forget": count})
    for path in unneeded_files(store):
        delete(path)
    # What is left is kept for `undo` or is still being read, so it is rewritten in place.
    for path in [*undo_folder(store).glob("*.parquet"), *store.log.folder.glob("*.parquet")]:
        if path.name not in store.files() and _count(store.scan_paths([path]), test):
            write_atomically(path, encoded(change(store.scan_paths([path]).collect()).lazy()))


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
