"""A workspace's `streetview` folder: tables that are replaced whole, and a record of work done."""

import io
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from crimescape.errors import WorkspaceError
from crimescape.workspace.disk import write_atomically
from crimescape.workspace.store import Store

LABELS, SENTENCES, POINTS, VIEWS, SHARES = "labels", "sentences", "points", "views", "shares"
IMAGE = "image"  # the column that ties a row of shares to its view
_FACTS_KEY = "crimescape"


class Ledger:
    """Finished work of one kind, as JSON by key. Each `add` survives an interruption."""

    def __init__(self, database: sqlite3.Connection, kind: str) -> None:
        self._database, self._kind = database, kind

    def get(self, key: str) -> Any:
        query = "SELECT value FROM done WHERE kind = ? AND key = ?"
        row = self._database.execute(query, (self._kind, key)).fetchone()
        return None if row is None else json.loads(row[0])

    def finished(self) -> set[str]:
        rows = self._database.execute("SELECT key FROM done WHERE kind = ?", (self._kind,))
        return {key for (key,) in rows}

    def add(self, values: Mapping[str, Any]) -> None:
        rows = [(self._kind, key, json.dumps(value)) for key, value in values.items()]
        with self._database:
            self._database.executemany("REPLACE INTO done VALUES (?, ?, ?)", rows)

    def remove(self, keys: Iterable[str]) -> None:
        rows = [(self._kind, key) for key in keys]
        with self._database:
            self._database.executemany("DELETE FROM done WHERE kind = ? AND key = ?", rows)


class StreetStore:
    def __init__(self, store: Store) -> None:
        self.store, self.folder = store, store.folder / "streetview"

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.parquet"

    def read(self, name: str) -> pl.DataFrame | None:
        path = self._path(name)
        return pl.read_parquet(path.read_bytes()) if path.is_file() else None

    def facts(self, name: str) -> dict[str, Any]:
        """What was written with a table, such as the model behind the shares."""
        if not (path := self._path(name)).is_file():
            return {}
        with path.open("rb") as file:
            return dict(json.loads(pl.read_parquet_metadata(file)[_FACTS_KEY]))

    def write(self, name: str, table: pl.DataFrame, **facts: Any) -> None:
        """Call it while `working`."""
        content = io.BytesIO()
        table.write_parquet(content, metadata={_FACTS_KEY: json.dumps(facts)})
        write_atomically(self._path(name), content.getvalue())

    def working(self) -> AbstractContextManager[Path]:
        """One step at a time."""
        busy = f"Another streetview command is changing {self.store.folder}. Let it finish."
        return self.store.claiming(self.folder.name, busy)

    @contextmanager
    def ledger(self, kind: str) -> Iterator[Ledger]:
        path = self.folder / "done.sqlite"
        try:
            with closing(sqlite3.connect(path, timeout=60)) as database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS done (kind, key, value, PRIMARY KEY (kind, key))"
                )
                yield Ledger(database, kind)
        except sqlite3.DatabaseError as error:
            raise WorkspaceError(
                f"{path} cannot be used ({error}). Check that the disk has room, or restore it."
            ) from None
