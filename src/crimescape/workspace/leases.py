"""Tell writers which versions are being read, so that they leave those versions' files alone."""

import uuid
import weakref
from contextlib import suppress
from pathlib import Path

import filelock

_FOLDER = ".readers"


class Lease:
    """Held until it is dropped, or its process ends. A read-only workspace gives none."""

    def __init__(self, workspace: Path, version: int) -> None:
        self.version = version
        path = workspace / _FOLDER / f"{version}_{uuid.uuid4().hex}"
        lock = filelock.FileLock(path, thread_local=False)
        with suppress(OSError):
            lock.acquire()
            weakref.finalize(self, _give_up, lock)


def _give_up(lock: filelock.BaseFileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()


def versions_in_use(workspace: Path) -> set[int]:
    """Also clears away the leases of readers that were killed."""
    versions = set()
    for path in workspace.glob(f"{_FOLDER}/*_*"):
        lock = filelock.FileLock(path)
        try:
            lock.acquire(timeout=0)
        except OSError:  # a time-out, or another user's file
            versions.add(int(path.name.partition("_")[0]))
        else:
            _give_up(lock)
    return versions
