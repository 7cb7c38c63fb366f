"""Keep a workspace small and quick: merge small files, and delete those that nothing needs."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from crimescape.workspace.journal import standing_imports
from crimescape.workspace.leases import versions_in_use
from crimescape.workspace.migration import migrate
from crimescape.workspace.store import Store
from crimescape.workspace.undo import undo_folder

FILES_IN_A_TIER = 12
TIERS = (100_000, 1_000_000, 8_000_000)  # bytes; merging like with like rewrites each row seldom
UNDOABLE_IMPORTS, UNDOABLE_DAYS = 50, 90  # an import can be undone while either holds


@contextmanager
def changing(store: Store) -> Iterator[None]:
    """The way to change the incidents: locked, in the current format, and tidied afterwards."""
    if not store.on_disk:
        yield
        return
    with store.writing():
        migrate(store)
        yield
        # The change is stored by now, so a full disk or a file in use must not report it failed.
        with suppress(OSError):
            _compact(store)
        for path in unneeded_files(store):
            with suppress(OSError):
                path.unlink()


def _compact(store: Store) -> None:
    tiers: dict[int, list[str]] = defaultdict(list)
    for name in store.files():
        tiers[sum(store.path_of(name).stat().st_size > limit for limit in TIERS)].append(name)
    for tier in range(len(TIERS)):
        if len(names := tiers[tier]) >= FILES_IN_A_TIER:
            store.commit(store.scan(names).collect(), names, {"compact": len(names)})


def unneeded_files(store: Store) -> list[Path]:
    """Replaced files that nobody is reading, old undo files, and what killed writes have left."""
    data = {path.name: path for path in store.log.folder.glob("*.parquet*")}
    for name in store.files():
        data.pop(name, None)
    if data:
        for name in _still_read(store):
            data.pop(name, None)
    named = [entry.undo_file for entry in standing_imports(store)]
    recent, standing = set(named[-UNDOABLE_IMPORTS:]), set(named)
    cutoff = time.time() - UNDOABLE_DAYS * 86400
    spent = [
        path
        for path in undo_folder(store).glob("*")
        if path.name not in recent and (path.name not in standing or path.stat().st_mtime < cutoff)
    ]
    return [*data.values(), *spent]


def _still_read(store: Store) -> set[str]:
    """The files of the earlier versions that readers hold."""
    in_use, files, needed = versions_in_use(store.folder), set(store.files()), set()
    for version in range(store.version, min(in_use, default=store.version), -1):
        added, removed = store.log.changed_files(version)
        files = files - added | removed
        if version - 1 in in_use:
            needed |= files
    return needed
