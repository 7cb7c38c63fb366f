"""Saved groups of offences, such as `violent`."""

import json

from crimescape.errors import WorkspaceError
from crimescape.workspace.disk import write_atomically
from crimescape.workspace.store import Store

_FILE = "groups.json"


def read_groups(store: Store) -> dict[str, list[str]]:
    path = store.folder / _FILE
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (ValueError, TypeError):
        raise WorkspaceError(f"{path} is damaged. Restore it, or delete it.") from None


def write_groups(store: Store, groups: dict[str, list[str]]) -> None:
    """Call it while `store.writing`."""
    write_atomically(store.folder / _FILE, json.dumps(groups, indent=2).encode())
