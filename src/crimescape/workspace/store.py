"""A workspace folder: its format, its lock, and its Delta table of incidents."""

import copy
import io
import json
import os
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import filelock
import polars as pl
from deltalake import CommitProperties, DeltaTable, Schema
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

from crimescape.errors import WorkspaceError
from crimescape.sources.files import PathLike

FORMAT_VERSION = 1
ROWS_PER_FILE = 500_000  # a correction rewrites only the files that hold the corrected rows
LOCK_SECONDS = 600
SCHEMA: dict[str, pl.DataType] = {
    "id": pl.String(),
    "time": pl.Datetime("us"),
    "precision": pl.String(),
    "end_time": pl.Datetime("us"),
    "reported": pl.Datetime("us"),
    "lon": pl.Float64(),
    "lat": pl.Float64(),
    "x": pl.Float64(),
    "y": pl.Float64(),
    "category": pl.String(),
    "area": pl.String(),
    "location_type": pl.String(),
    "street": pl.String(),
    "count": pl.Int32(),
    "first_seen": pl.Datetime("us"),
}
# The list of imports lives in the log, so the log is never trimmed. The table has no column
# statistics, which would copy ids into that log.
_TABLE_SETTINGS = {
    "delta.enableExpiredLogCleanup": "false",
    "delta.dataSkippingNumIndexedCols": "0",
}
_NOTE_KEY = "crimescape"


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content)
        _sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())


class Store:
    """Reads see one version, that of the moment of opening or of the last `writing`."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self._marker = self.folder / "workspace.json"
        self._data = self.folder / "incidents"
        self._table: DeltaTable | None = None
        self._files: list[str] = []
        self._notes: list[dict[str, Any]] = []
        self._version = -1
        self._noted = -1  # the version up to which notes have been read
        self._schema = SCHEMA
        self._tidied = False
        self.refresh()

    @classmethod
    def existing(cls, folder: PathLike) -> "Store":
        store = cls(folder)
        if not store.exists:
            raise WorkspaceError(
                f"{folder} is not a workspace. Make one with `crimescape ingest FILE`, or name "
                "yours with -w."
            )
        return store

    @property
    def exists(self) -> bool:
        return self._marker.is_file()

    @property
    def version(self) -> int:
        """Rises with every change to the incidents; -1 before the first."""
        return self._version

    def refresh(self) -> None:
        if self.folder.is_file():
            raise WorkspaceError(f"{self.folder} is a file. Give -w a folder.")
        if not self.exists:
            return
        try:
            found = int(json.loads(self._marker.read_bytes())["format_version"])
        except (ValueError, KeyError, TypeError):
            raise WorkspaceError(f"{self._marker} is damaged. Restore it from a backup.") from None
        if found > FORMAT_VERSION:
            raise WorkspaceError(
                f"{self.folder} has format version {found}, and this crimescape reads up to "
                f"{FORMAT_VERSION}. Upgrade crimescape."
            )
        if self._table is not None:
            self._table.update_incremental()
        elif any(self._data.glob("_delta_log/*.json")):
            self._table = DeltaTable(self._data.resolve())
        self._look()

    def _look(self) -> None:
        if self._table is not None:
            self._version = self._table.version()
            self._files = sorted(
                uri.replace("\\", "/").rpartition("/")[2] for uri in self._table.file_uris()
            )
            names = (field.name for field in self._table.schema().fields)
            self._schema = SCHEMA | {name: pl.String() for name in names if name not in SCHEMA}

    def _log_of(self, version: int) -> Path:
        return self._data / "_delta_log" / f"{version:020d}.json"

    def is_stale(self) -> bool:
        return self._log_of(self.version + 1).exists()

    def latest(self) -> "Store":
        """The newest version, without reading the log again. This one can still be read."""
        newer = copy.copy(self)
        newer.refresh()
        return newer

    def path_of(self, name: str) -> Path:
        return self._data / name

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock from read to commit: two Delta writers that append would both succeed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.folder / ".lock").acquire(timeout=LOCK_SECONDS)
        except filelock.Timeout:
            raise WorkspaceError(f"Another program is changing {self.folder}. Try later.") from None
        with lock:
            self.refresh()
            if not self.exists:
                if self._data.exists():
                    raise WorkspaceError(f"{self._data} is in the way. Give -w a new folder.")
                write_atomically(
                    self._marker, json.dumps({"format_version": FORMAT_VERSION}).encode()
                )
            self._remove_uncommitted_files()
            yield

    @contextmanager
    def claiming(self, name: str, busy: str) -> Iterator[Path]:
        """A subfolder, for one long job at a time. Imports go on meanwhile."""
        with self.writing():
            (folder := self.folder / name).mkdir(exist_ok=True)
        try:
            lock = filelock.FileLock(folder / ".lock").acquire(timeout=0)
        except filelock.Timeout:
            raise WorkspaceError(busy) from None
        with lock:
            yield folder

    def downloading(self) -> AbstractContextManager[Path]:
        return self.claiming("cache", f"Another download into {self.folder} is running.")

    def _remove_uncommitted_files(self) -> None:
        """A file's name starts with the version it was written for; a killed write leaves some."""
        # Once is enough for a long-lived writer, and listing a busy workspace takes a while.
        if self._tidied:
            return
        for path in self._data.glob("v*-*.parquet"):
            if int(path.name[1:].partition("-")[0]) > self.version:
                path.unlink()
        self._tidied = True

    @property
    def schema(self) -> dict[str, pl.DataType]:
        return self._schema

    def files(self) -> list[str]:
        return list(self._files)

    def scan(self, files: Sequence[str] | None = None) -> pl.LazyFrame:
        """The stored rows, in a fixed order."""
        paths = [self._data / name for name in (self.files() if files is None else files)]
        if not paths:
            return pl.LazyFrame(schema=self.schema)
        return pl.scan_parquet(
            paths, schema=self.schema, missing_columns="insert", glob=False, hive_partitioning=False
        )

    def _actions(self, version: int) -> Iterator[dict[str, Any]]:
        return map(json.loads, self._log_of(version).read_bytes().splitlines())

    def every_file(self) -> list[str]:
        """Those of every version."""
        actions = (each for number in range(self.version + 1) for each in self._actions(number))
        return sorted({each["add"]["path"] for each in actions if "add" in each})

    def remove_strays(self) -> None:
        """Whatever killed writes have left among the incidents. Call it while `writing`."""
        known = set(self.every_file())
        for path in self._data.glob("*.parquet*"):
            if path.name not in known:
                path.unlink()

    def notes(self) -> list[dict[str, Any]]:
        """What each commit said of itself, oldest first."""
        notes = list(self._notes)
        for version in range(self._noted + 1, self.version + 1):
            said: dict[str, str] = next(
                (each["commitInfo"] for each in self._actions(version) if "commitInfo" in each), {}
            )
            notes += [json.loads(said[_NOTE_KEY])] if _NOTE_KEY in said else []
        self._notes, self._noted = notes, self.version
        return notes

    def commit(self, rows: pl.DataFrame, replaced: Sequence[str], note: dict[str, Any]) -> None:
        """Add `rows` and drop the files in `replaced`, in one step. Call it while `writing`."""
        self._data.mkdir(exist_ok=True)
        schema = self.schema | {name: pl.String() for name in rows.columns if name not in SCHEMA}
        typed = rows.lazy().cast({column: schema[column] for column in rows.columns})
        parts = {
            f"v{self.version + 1:08d}-{number:04d}-{uuid.uuid4().hex[:8]}.parquet": start
            for number, start in enumerate(range(0, len(rows), ROWS_PER_FILE))
        }

        def write(name: str) -> None:
            content = io.BytesIO()
            part = typed.slice(parts[name], ROWS_PER_FILE)
            part.sink_parquet(content, compression="snappy", statistics=False)
            (self._data / name).write_bytes(content.getbuffer())
            _sync(self._data / name)

        try:
            with ThreadPoolExecutor(2) as pool:  # one encodes while another waits for the disk
                list(pool.map(write, parts))
        except BaseException:
            for name in parts:  # gives the room back to a full disk
                (self._data / name).unlink(missing_ok=True)
            raise
        self._commit_actions(list(parts), replaced, schema, note)

    def restore(self, version: int, note: dict[str, Any]) -> None:
        """Commit the rows of an earlier version again. Call it while `writing`."""
        earlier = Store(self.folder)
        assert earlier._table is not None
        if version >= 0:
            earlier._table.load_as_version(version)
        earlier._look()
        wanted, present = set(earlier.files() if version >= 0 else []), set(self.files())
        # An erasure may have emptied an earlier file.
        back = [name for name in wanted - present if self.scan([name]).head(1).collect().height]
        self._commit_actions(sorted(back), sorted(present - wanted), self.schema, note)

    def _commit_actions(
        self,
        added: Sequence[str],
        removed: Sequence[str],
        schema: dict[str, pl.DataType],
        note: dict[str, Any],
    ) -> None:
        now = int(time.time() * 1000)
        adds = [
            AddAction(name, (self._data / name).stat().st_size, {}, now, True, "{}")
            for name in added
        ]
        removes = [RemoveAction(name, True, now) for name in removed]
        fields = [
            {"name": name, "type": _DELTA_TYPES[type(kind)], "nullable": True, "metadata": {}}
            for name, kind in schema.items()
        ]
        delta_schema = Schema.from_json(json.dumps({"type": "struct", "fields": fields}))
        properties = CommitProperties(custom_metadata={_NOTE_KEY: json.dumps(note)})
        if self._table is None:
            create_table_with_add_actions(
                str(self._data.resolve()),
                delta_schema,
                adds,
                configuration=_TABLE_SETTINGS,
                commit_properties=properties,
            )
        else:
            if new := [field for field in delta_schema.fields if field.name not in self.schema]:
                self._table.alter.add_columns(new)
            self._table.create_write_transaction(
                [*adds, *removes], "append", delta_schema, commit_properties=properties
            )
        self.refresh()


_DELTA_TYPES = {
    pl.String: "string",
    pl.Datetime: "timestamp_ntz",
    pl.Float64: "double",
    pl.Int32: "integer",
}
