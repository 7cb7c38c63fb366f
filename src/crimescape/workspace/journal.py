"""The imports that stand, and the settings that they taught the workspace."""

from dataclasses import asdict, dataclass, field
from typing import Any

from crimescape.errors import WorkspaceError
from crimescape.sources.incidents import Reading
from crimescape.workspace.store import Store


@dataclass(frozen=True)
class Settings:
    """`crs` and `centre` are the workspace's own; `reading` is how its files are read."""

    crs: str | None = None
    centre: tuple[float, float] | None = None
    reading: Reading = field(default_factory=Reading)
    column_names: dict[str, str] = field(default_factory=dict)  # role to the files' own name
    ledger: bool = False
    feeds: dict[str, dict[str, Any]] = field(default_factory=dict)  # by address

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Settings":
        centre = stored["centre"] and tuple(stored["centre"])
        return cls(**{**stored, "centre": centre, "reading": Reading(**stored["reading"])})


@dataclass(frozen=True)
class Entry:
    """One import."""

    number: int
    imported_at: str
    files: list[str]
    fingerprints: list[str]
    counts: dict[str, int]
    notes: list[str]
    settings: Settings
    version_before: int

    def as_note(self) -> dict[str, Any]:
        return {"import": asdict(self)}


def standing_imports(store: Store) -> list[Entry]:
    """Oldest first, without those that were undone."""
    entries: list[Entry] = []
    for note in store.notes():
        if "import" in note:
            if "entry" not in note:  # kept with the note, which a long-lived store holds on to
                settings = Settings.from_json(note["import"]["settings"])
                note["entry"] = Entry(**{**note["import"], "settings": settings})
            entries.append(note["entry"])
        elif "undo" in note:
            entries.pop()
    return entries


def settings_of(entries: list[Entry]) -> Settings:
    return entries[-1].settings if entries else Settings()


def undo_last(store: Store) -> Entry:
    with store.writing():
        entries = standing_imports(store)
        if not entries:
            raise WorkspaceError(f"{store.folder} has no import to take back.")
        store.restore(entries[-1].version_before, {"undo": entries[-1].number})
    return entries[-1]
