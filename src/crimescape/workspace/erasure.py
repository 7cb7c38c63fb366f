"""Remove incidents from every version of a workspace."""

import io
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from crimescape.workspace.forgotten import Forgotten, Period, during
from crimescape.workspace.store import Store, write_atomically


@dataclass(frozen=True)
class Erasure:
    """`files` has the number of rows to erase in each stored file, current or not."""

    ids: Sequence[str]
    periods: Sequence[Period]
    test: pl.Expr
    files: dict[str, int]
    rows: int  # in the current version
    unknown: list[str]

    @classmethod
    def plan(cls, store: Store, ids: Sequence[str], periods: Sequence[Period]) -> "Erasure":
        # An incident in these dates may have had another date before it was corrected.
        dated = store.scan().drop_nulls("id").group_by("id").agg(gone=during(periods).all())
        every = pl.Series("id", ids, pl.String)
        if periods:
            every = pl.concat([every, dated.filter("gone").collect()["id"]])
        test = during(periods) | pl.col("id").is_in(every.implode()).fill_null(False)
        files: dict[str, int] = {}
        unknown = set(ids)
        for name in store.every_file():
            found = store.scan([name]).filter(test).select("id").collect()["id"]
            unknown -= set(found.filter(found.is_in(list(ids))))
            files |= {name: len(found)} if len(found) else {}
        rows = sum(files.get(name, 0) for name in store.files())
        return cls(ids, periods, test, files, rows, sorted(unknown))

    def carry_out(self, store: Store) -> None:
        """Call it while `store.writing`. If it is stopped, the same erasure finishes the job."""
        Forgotten.read(store).adding(self.ids, self.periods).write(store)
        # One file at a time, so that memory does not grow with the workspace.
        for name in sorted(self.files.keys() & set(store.files())):
            store.commit(
                store.scan([name]).filter(~self.test).collect(),
                [name],
                {"forget": self.files[name]},
            )
        # Now that no current file holds them, the earlier ones can be rewritten in place.
        for name in self.files:
            content = io.BytesIO()
            rows = pl.read_parquet(store.path_of(name).read_bytes())
            rows.filter(~self.test).write_parquet(content, statistics=False)
            write_atomically(store.path_of(name), content.getvalue())
        store.remove_strays()
        for download in store.folder.glob("cache/feed-*"):
            shutil.rmtree(download)
