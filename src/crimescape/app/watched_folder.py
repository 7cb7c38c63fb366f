"""Import each file that arrives in a folder, once it is whole, and only once."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path

import xxhash

from crimescape.app.wording import about_an_import
from crimescape.errors import CrimescapeError, InputError
from crimescape.importing.ingest import ingest
from crimescape.options import PathLike
from crimescape.sources.files import TEXT, readable_in
from crimescape.workspace.disk import write_atomically
from crimescape.workspace.store import Store

UNENDED_SECONDS = 120.0  # how long a copy may pause in the middle of a row
_FILE = "watched.json"
Notify = Callable[[str, str | None], object]


class FolderWatcher:
    """The workspace remembers what was imported, so that a restart does not reverse an `undo`."""

    def __init__(self, folder: PathLike, workspace: PathLike, notify: Notify) -> None:
        if not Path(folder).is_dir():
            raise InputError(f"--watch {folder} is not a folder.")
        self._folder, self._store, self._notify = Path(folder), Store(workspace), notify
        self._memory = self._store.folder / _FILE
        self._imported = set(json.loads(self._memory.read_bytes()) if self._memory.exists() else ())
        self._refused: set[str] = set()
        self._unchanged: dict[Path, tuple[str, float]] = {}  # each file's stamp, and since when

    def __call__(self) -> None:
        own, before, now = self._store.folder.resolve(), self._unchanged, time.monotonic()
        paths = [p for p in readable_in(self._folder) if not p.resolve().is_relative_to(own)]
        for gone in before.keys() - paths:
            self._notify(str(gone), None)
        self._unchanged = {}
        for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns):
            stamp = _stamp(path)
            is_still = path in before and before[path][0] == stamp
            self._unchanged[path] = before[path] if is_still else (stamp, now)
            if is_still and stamp not in self._imported | self._refused:
                problem = self._take(path, stamp, waited=now - before[path][1])
                self._notify(str(path), problem and f"Watched file {path.name}: {problem}")

    def _take(self, path: Path, stamp: str, waited: float) -> str | None:
        try:
            if waited < UNENDED_SECONDS and _stops_mid_row(path):
                return "its last row has no line end, so it waits in case it is still being copied."
            imported = ingest(path, workspace=self._store.folder)
        except PermissionError:
            return "it waits, since it is locked or may not be read."
        except CrimescapeError as error:
            self._refused.add(stamp)
            return about_an_import(error.with_flags, in_the_form=False)
        self._imported.add(stamp)
        write_atomically(self._memory, json.dumps(sorted(self._imported)).encode())
        return f"{imported.rows_rejected:,} rows were rejected." if imported.rows_rejected else None


def _stamp(path: Path) -> str:
    """A hash, since a file may be named after a case."""
    facts = path.stat()
    return xxhash.xxh3_64_hexdigest(repr((path.name, facts.st_size, facts.st_mtime_ns)).encode())


def _stops_mid_row(path: Path) -> bool:
    """Other formats cannot be read at all until they are whole."""
    if path.suffix.lower() not in TEXT:
        return False
    with path.open("rb") as stream:
        stream.seek(max(stream.seek(0, os.SEEK_END) - 2, 0))
        return not stream.read().endswith((b"\n", b"\r", b"\n\0"))  # the last is UTF-16
