"""The imports that stand, and the settings that they taught the workspace."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from crimescape.geo.projection import utm_zone
from crimescape.sources.batches import Reading
from crimescape.workspace.delta_log import Note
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
class Source:
    """One reading of one file. Only hashes are kept, since a filter may name an incident."""

    digest: str  # of the file's content
    columns: dict[str, str]  # for each stored column, of how it was read
    filter: str  # empty when the whole file was taken
    period: str  # that of --replace-period, or `separate` for --treat-as separate
    serials: tuple[int, int] = (0, 0)  # the range of the rows that it added


@dataclass(frozen=True)
class Entry:
    """One import. It added the rows in the range `serials`; `undo_file` has those it changed."""

    number: int
    imported_at: str
    files: list[str]
    counts: dict[str, int]
    notes: list[str]
    settings: Settings
    version_before: int
    sources: list[Source] = field(default_factory=list)
    serials: tuple[int, int] = (0, 0)
    undo_file: str | None = None
    fingerprints: list[str] = field(default_factory=list)  # format 1 had these for `sources`

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Entry":
        sources = [Source(**each) for each in stored.get("sources", ())]
        settings = Settings.from_json(stored["settings"])
        return cls(**{**stored, "settings": settings, "sources": sources})

    def as_note(self) -> Note:
        return {"import": asdict(self)}


def standing_imports(store: Store) -> list[Entry]:
    """Oldest first, without those that were undone."""
    entries: list[Entry] = []
    for note in store.notes():
        if "import" in note:
            if "entry" not in note:  # kept with the note, which a long-lived store holds on to
                note["entry"] = Entry.from_json(note["import"])
            entries.append(note["entry"])
        elif "undo" in note:
            entries.pop()
        elif note.get("place"):  # street lines gave a place to a workspace that had none
            crs, centre = note["place"]["crs"], tuple(note["place"]["centre"])
            entries = [
                replace(each, settings=replace(each.settings, crs=crs, centre=centre))
                for each in entries
            ]
        elif "migrate" in note:
            entries = [
                replace(entry, **added)
                for entry, added in zip(entries, note["migrate"], strict=True)
            ]
    return entries


def settings_of(entries: list[Entry]) -> Settings:
    return entries[-1].settings if entries else Settings()


def centred_on(point: tuple[float, float]) -> dict[str, Any]:
    """The `crs` and `centre`. Rounded, since a small file's middle is one incident's position."""
    return {"crs": utm_zone(*point), "centre": (round(point[0], 1), round(point[1], 1))}


def next_serial(entries: list[Entry]) -> int:
    return entries[-1].serials[1] if entries else 0
