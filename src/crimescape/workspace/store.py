"""A workspace folder: its format, its lock, and one version of its table of incidents."""

import copy
import json
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import filelock
import polars as pl

from crimescape.errors import WorkspaceError
from crimescape.options import PathLike
from crimescape.workspace.delta_log import DeltaLog, Note
from crimescape.workspace.disk import encoded, write_atomically, write_durably
from crimescape.workspace.leases import Lease

FORMAT_VERSION = 2
ROWS_PER_FILE = 500_000  # a correction rewrites only the files that hold the corrected rows
LOCK_SECONDS = 600
_FACTS_KEPT = 1024
Fact = TypeVar("Fact")
SERIAL = "serial"  # numbers a row when it arrives, and stays with it through corrections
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
    "case": pl.String(),
    SERIAL: pl.Int64(),
    "block": pl.Int32(),
    "cross_street": pl.String(),
    "house_number": pl.Int32(),
    "match": pl.String(),
}
_SELDOM_FILLED = ("block", "cross_street", "house_number", "match")


class Store:
    """Reads see one version, that of the moment of opening or of the last `writing`."""

    on_disk = True
    _derived: dict[tuple[object, ...], Any] = {}  # noqa: RUF012 (shared by every store on the disk)

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self.name = self.folder.resolve().name
        self.log = DeltaLog(self.folder / "incidents")
        self.format_version = FORMAT_VERSION
        self.version = -1  # rises with every change to the incidents
        self.schema = SCHEMA
        self._marker = self.folder / "workspace.json"
        self._files: list[str] = []
        self._notes: list[Note] = []
        self._lease: Lease | None = None
        self.refresh()

    def __fspath__(self) -> str:
        return str(self.folder)

    @staticmethod
    def at(workspace: PathLike) -> "Store":
        return workspace if isinstance(workspace, Store) else Store(workspace)

    @classmethod
    def existing(cls, folder: PathLike) -> "Store":
        store = cls.at(folder)
        if not store.exists:
            raise WorkspaceError(
                f"{folder} is not a workspace. Make one with `crimescape ingest FILE`, or name "
                "yours with -w."
            )
        return store

    @property
    def exists(self) -> bool:
        return self._marker.is_file()

    def refresh(self) -> None:
        if self.folder.is_file():
            raise WorkspaceError(
                f"{self.folder} is a file, not a workspace. Import it with `ingest`."
            )
        if not self.exists:
            return
        try:
            self.format_version = int(json.loads(self._marker.read_bytes())["format_version"])
        except (ValueError, KeyError, TypeError):
            raise WorkspaceError(f"{self._marker} is damaged. Restore it from a backup.") from None
        if self.format_version > FORMAT_VERSION:
            raise WorkspaceError(
                f"{self.folder} has format version {self.format_version}, and this crimescape "
                f"reads up to {FORMAT_VERSION}. Upgrade crimescape."
            )
        self.version, self._files, columns = self.log.latest()
        self.schema = schema_with(SCHEMA, columns)

    def mark_format(self) -> None:
        write_atomically(self._marker, json.dumps({"format_version": FORMAT_VERSION}).encode())
        self.format_version = FORMAT_VERSION

    def hold(self) -> None:
        """Keep this version's files on the disk for as long as this object lives."""
        while self._files and not (self._lease and self._lease.version == self.version):
            self._lease = Lease(self.folder, self.version)
            if self.is_stale():  # a writer may have looked for leases before this one was taken
                self.refresh()

    def is_stale(self) -> bool:
        return self.log.has(self.version + 1)

    def latest(self) -> "Store":
        """The newest version, without reading the log again. This one can still be read."""
        newer = copy.copy(self)
        newer.refresh()
        return newer

    def writing(self) -> AbstractContextManager[None]:
        """Hold the lock from read to commit: two Delta writers that append would both succeed."""
        return self._locked()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.folder / ".lock").acquire(timeout=LOCK_SECONDS)
        except filelock.Timeout:
            raise WorkspaceError(f"Another program is changing {self.folder}. Try later.") from None
        with lock:
            self.refresh()
            if not self.exists:
                if self.log.folder.exists():
                    raise WorkspaceError(f"{self.log.folder} is in the way. Give -w a new folder.")
                self.mark_format()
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

    def read(self, name: str) -> bytes | None:
        """One of the small files beside the incidents, such as `layers/boundary.parquet`."""
        return (self.folder / name).read_bytes() if (self.folder / name).is_file() else None

    def write(self, name: str, content: bytes) -> None:
        """Call it while `writing`."""
        (self.folder / name).parent.mkdir(exist_ok=True)
        write_atomically(self.folder / name, content)

    def names(self, pattern: str) -> list[str]:
        return [path.name for path in self.folder.glob(pattern)]

    def derived(self, name: str, work: Callable[[pl.LazyFrame], Fact]) -> Fact:
        """A fact about one file of incidents. A current file never changes, so it is kept."""
        key, known = (work, self.folder, name), self._derived
        if (fact := known.pop(key, None)) is None:
            fact = work(self.scan([name]))
        known[key] = fact  # as the latest
        for oldest in list(known)[:-_FACTS_KEPT]:
            known.pop(oldest, None)
        return cast(Fact, fact)

    def files(self) -> list[str]:
        return list(self._files)

    def path_of(self, name: str) -> Path:
        return self.log.folder / name

    def scan(self, files: Sequence[str] | None = None) -> pl.LazyFrame:
        """The stored rows, in a fixed order."""
        return self.scan_paths(list(map(self.path_of, self._files if files is None else files)))

    def scan_paths(self, paths: list[Path]) -> pl.LazyFrame:
        if not paths:
            return pl.LazyFrame(schema=self.schema)
        return pl.scan_parquet(
            paths, schema=self.schema, missing_columns="insert", glob=False, hive_partitioning=False
        )

    def notes(self) -> list[Note]:
        """What each version's commit said of itself, oldest first."""
        new = [self.log.note(version) for version in range(len(self._notes), self.version + 1)]
        if self._notes and any("redact" in note for note in new):
            self._notes = []
            return self.notes()
        self._notes = [*self._notes, *new]
        return self._notes

    def commit(self, rows: pl.DataFrame, replaced: Sequence[str], note: Note) -> None:
        """Add `rows` and drop the files in `replaced`, in one step. Call it while `writing`."""
        self.log.folder.mkdir(exist_ok=True)
        schema = schema_with(self.schema, rows.columns)
        parts = {
            f"v{self.version + 1:08d}-{number:04d}-{uuid.uuid4().hex[:8]}.parquet": part
            for number, part in enumerate(rows.iter_slices(ROWS_PER_FILE))
        }

        def write(name: str) -> None:
            write_durably(self.path_of(name), encoded(as_stored(parts[name])))

        try:
            with ThreadPoolExecutor(2) as pool:  # one encodes while another waits for the disk
                list(pool.map(write, parts))
        except BaseException:
            for name in parts:  # gives the room back to a full disk
                self.path_of(name).unlink(missing_ok=True)
            raise
        self.log.commit(list(parts), replaced, schema, note)
        self.refresh()


def schema_with(schema: dict[str, pl.DataType], columns: Sequence[str]) -> dict[str, pl.DataType]:
    return schema | {name: pl.String() for name in columns if name not in schema}


def as_stored(rows: pl.DataFrame) -> pl.LazyFrame:
    """With plain text in place of the coded text that imports work on."""
    filled = [name for name in rows.columns if name not in _SELDOM_FILLED or rows[name].count()]
    return rows.lazy().select(pl.col(name).cast(SCHEMA.get(name, pl.String)) for name in filled)
