"""Saved groups of offences, such as `violent`."""

import json

from crimescape.errors import WorkspaceError
from crimescape.workspace.store import Store

_FILE = "groups.json"


def read_groups(store: Store) -> dict[str, list[str]]:
    try:
        return dict(json.loads(store.read(_FILE) or "{}"))
    except (ValueError, TypeError):
        raise WorkspaceError(
            f"{store.folder / _FILE} is damaged. Restore it, or delete it."
        ) from None


def write_groups(store: Store, groups: dict[str, list[str]]) -> None:
    """Call it while `store.writing`."""
    store.write(_FILE, json.dumps(groups, indent=2).encode())
