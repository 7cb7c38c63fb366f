"""Take back an import, from a file that holds just the rows that it changed or removed."""

import uuid
from pathlib import Path

import polars as pl

from crimescape.errors import WorkspaceError
from crimescape.workspace.disk import encoded, write_durably
from crimescape.workspace.journal import Entry, standing_imports
from crimescape.workspace.store import SERIAL, Store, as_stored


def undo_folder(store: Store) -> Path:
    return store.folder / "undo"


def write_undo_file(store: Store, earlier: pl.DataFrame) -> str | None:
    """Keep rows as they were. The file counts only once a commit names it."""
    if earlier.is_empty() or not store.on_disk:
        return None
    name = f"{uuid.uuid4().hex[:16]}.parquet"
    filled = earlier.select(name for name in earlier.columns if earlier[name].count())
    undo_folder(store).mkdir(exist_ok=True)
    write_durably(undo_folder(store) / name, encoded(as_stored(filled)))
    return name


def undo_last(store: Store) -> Entry:
    """Call it while `changing`."""
    if not (entries := standing_imports(store)):
        raise WorkspaceError(f"{store.folder} has no import to take back.")
    entry = entries[-1]
    paths = [undo_folder(store) / entry.undo_file] if entry.undo_file else []
    if not all(path.is_file() for path in paths):
        raise WorkspaceError(
            f"Import {entry.number}, of {entry.imported_at[:10]}, is too old to take back: the "
            "rows that it replaced are no longer kept."
        )
    earlier = store.scan_paths(paths).collect()
    serial = pl.col(SERIAL)
    touched = (serial >= entry.serials[0]) | serial.is_in(earlier[SERIAL].implode())
    files = [
        name for name in store.files() if store.scan([name]).select(touched.any()).collect().item()
    ]
    rows = pl.concat([store.scan(files).filter(~touched).collect(), earlier])
    store.commit(rows.sort(SERIAL), files, {"undo": entry.number})
    return entry
