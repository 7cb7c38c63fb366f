"""A workspace that is never written to the disk, for a data frame or a single run."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from fnmatch import fnmatch

import polars as pl

from crimescape.workspace.delta_log import Note
from crimescape.workspace.store import Store, as_stored, schema_with


class MemoryStore(Store):
    """It can be passed wherever a workspace's folder is taken. It has no `undo`."""

    on_disk = False

    def __init__(self, name: str) -> None:
        super().__init__(os.devnull)
        self.name, self._derived = name, {}
        self._tables: dict[str, pl.DataFrame] = {}
        self._contents: dict[str, bytes] = {}

    @property
    def exists(self) -> bool:
        return True

    def refresh(self) -> None:
        """Nobody else can have changed it."""

    def hold(self) -> None:
        """Nor can anybody take its rows away."""

    def writing(self) -> AbstractContextManager[None]:
        return nullcontext()

    def read(self, name: str) -> bytes | None:
        return self._contents.get(name)

    def write(self, name: str, content: bytes) -> None:
        self._contents[name] = content

    def names(self, pattern: str) -> list[str]:
        return [name.rpartition("/")[2] for name in self._contents if fnmatch(name, pattern)]

    def scan(self, files: Sequence[str] | None = None) -> pl.LazyFrame:
        tables = (self._tables[name].lazy() for name in (self._files if files is None else files))
        return pl.concat([pl.LazyFrame(schema=self.schema), *tables], how="diagonal")

    def commit(self, rows: pl.DataFrame, replaced: Sequence[str], note: Note) -> None:
        self.version, self.schema = self.version + 1, schema_with(self.schema, rows.columns)
        self._tables = {name: each for name, each in self._tables.items() if name not in replaced}
        if len(rows):
            self._tables[str(self.version)] = as_stored(rows).collect()
        self._files, self._notes = list(self._tables), [*self._notes, note]
