"""The Delta Lake log of the incidents: which files make each version, and a note on each commit."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from deltalake import CommitProperties, DeltaTable, Schema
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions

from crimescape.workspace.disk import write_atomically

Note = dict[str, Any]
# The list of imports lives in the log, so the log is never trimmed. The table has no column
# statistics, which would copy ids into that log.
_TABLE_SETTINGS = {
    "delta.enableExpiredLogCleanup": "false",
    "delta.dataSkippingNumIndexedCols": "0",
}
# Delta otherwise commits by a hard link, which many network shares lack. A plain rename is safe
# under the workspace's own lock.
_STORAGE = {"allow_unsafe_rename": "true"}
_NOTE_KEY = "crimescape"
_DELTA_TYPES = {
    pl.String: "string",
    pl.Datetime: "timestamp_ntz",
    pl.Float64: "double",
    pl.Int32: "integer",
    pl.Int64: "long",
}


class DeltaLog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._table: DeltaTable | None = None

    def latest(self) -> tuple[int, list[str], list[str]]:
        """The newest version, which is -1 before the first, with its files and columns."""
        if self._table is not None:
            self._table.update_incremental()
        elif self.has(0):
            self._table = DeltaTable(self.folder.resolve(), storage_options=_STORAGE)
        else:
            return -1, [], []
        files = (uri.replace("\\", "/").rpartition("/")[2] for uri in self._table.file_uris())
        return self._table.version(), sorted(files), self._columns()

    def _columns(self) -> list[str]:
        return [field.name for field in self._table.schema().fields] if self._table else []

    def _path(self, version: int) -> Path:
        return self.folder / "_delta_log" / f"{version:020d}.json"

    def has(self, version: int) -> bool:
        return self._path(version).exists()

    def _actions(self, version: int) -> Iterator[dict[str, Any]]:
        return map(json.loads, self._path(version).read_bytes().splitlines())

    def changed_files(self, version: int) -> tuple[set[str], set[str]]:
        """The files that a commit added, and those that it removed."""
        actions = list(self._actions(version))
        added, removed = (
            {each[kind]["path"] for each in actions if kind in each} for kind in ("add", "remove")
        )
        return added, removed

    def note(self, version: int) -> Note:
        said = next(each["commitInfo"] for each in self._actions(version) if "commitInfo" in each)
        return dict(json.loads(said.get(_NOTE_KEY, "{}")))

    def replace_note(self, version: int, note: Note) -> None:
        actions = list(self._actions(version))
        for each in actions:
            if "commitInfo" in each:
                each["commitInfo"][_NOTE_KEY] = json.dumps(note)
        write_atomically(self._path(version), "\n".join(map(json.dumps, actions)).encode())

    def commit(
        self,
        added: Sequence[str],
        removed: Sequence[str],
        schema: Mapping[str, pl.DataType],
        note: Note,
    ) -> None:
        now = int(time.time() * 1000)
        adds = [
            AddAction(name, (self.folder / name).stat().st_size, {}, now, True, "{}")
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
                str(self.folder.resolve()),
                delta_schema,
                adds,
                configuration=_TABLE_SETTINGS,
                storage_options=_STORAGE,
                commit_properties=properties,
            )
            return
        if new := [field for field in delta_schema.fields if field.name not in self._columns()]:
            self._table.alter.add_columns(new)
        self._table.create_write_transaction(
            [*adds, *removes], "append", self._table.schema(), commit_properties=properties
        )
