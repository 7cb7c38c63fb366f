"""Store batches of incidents that arrive one after another, many to a commit when they queue."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from crimescape.errors import CrimescapeError, InputError
from crimescape.options import PathLike
from crimescape.sources.batches import Batch, Reading
from crimescape.sources.columns import NO_COLUMN, ROLES
from crimescape.sources.incidents import read_incidents
from crimescape.sources.tables import table_from_frame
from crimescape.workspace.importing import Instructions, plan_import
from crimescape.workspace.store import Store
from crimescape.workspace.upkeep import changing

FIELDS: dict[str, Any] = {
    "id": pl.String,
    "time": pl.String,
    "lon": pl.Float64,
    "lat": pl.Float64,
    "category": pl.String,
    "area": pl.String,
}
_COLUMNS = dict.fromkeys(ROLES, NO_COLUMN) | {
    "id": "id",
    "time": "time",
    "x": "lon",
    "y": "lat",
    "category": "category",
    "area": "area",
}
_BY_ID = Instructions(treat_as="newer")
# The server's clock may be in another zone than the city.
_CLOCK_DIFFERENCE = timedelta(days=1, hours=2)
Counts = dict[str, int]


def posted_batch(incidents: Sequence[Mapping[str, Any]], remembered: Reading) -> Batch:
    """Refuses the whole batch, naming the row, if any row is unusable."""
    frame = pl.DataFrame({name: [row.get(name) for row in incidents] for name in FIELDS}, FIELDS)
    batch = read_incidents(
        table_from_frame(frame, "posted incidents"),
        Reading(_COLUMNS, timezone=remembered.timezone),
        Reading(),
    )
    if len(batch.rejected):
        _, row, reason = batch.rejected.row(0)
        raise _refusal(row, reason)
    ids, times = batch.rows["id"], batch.rows["time"]
    faults = {
        "no id": ids.is_null(),
        "the id of an earlier row": ~ids.is_first_distinct(),
        "a time in the future": times > datetime.now() + _CLOCK_DIFFERENCE,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise _refusal(rows.arg_true()[0] + 1, fault)
    # With no digest, a post that restores an earlier state is not taken for a repeat of it.
    return replace(
        batch,
        roles={},
        used=Reading(),
        digest="",
        whole=False,
        trusted_ids=True,
        blanks_erase=False,
    )


def _refusal(row: int, fault: str) -> InputError:
    return InputError(f"Row {row} (index {row - 1}) has {fault}. Nothing was stored.")


class Poster:
    """`post` returns only once its batch is on disk."""

    def __init__(self, workspace: PathLike) -> None:
        self._store = Store(workspace)
        self._waiting: list[tuple[Batch, Future[Counts]]] = []
        self._writing = threading.Lock()

    def post(self, batch: Batch) -> Counts:
        done: Future[Counts] = Future()
        self._waiting.append((batch, done))
        with self._writing:
            # Whoever gets the lock writes for everyone who queued in the meantime.
            if not done.done():
                self._write([self._waiting.pop(0) for _ in range(len(self._waiting))])
        return done.result()

    def _write(self, group: list[tuple[Batch, Future[Counts]]]) -> None:
        try:
            with changing(self._store):
                plan = plan_import(self._store, [batch for batch, _ in group], _BY_ID)
                plan.commit(self._store)
        except Exception as error:
            if len(group) > 1 and isinstance(error, CrimescapeError):
                for item in group:  # one bad batch must not fail the others
                    self._write([item])
            else:
                for _, done in group:
                    done.set_exception(error)
            return
        for (batch, done), (added, updated) in zip(group, plan.changes, strict=True):
            known = len(batch.rows) - added - updated
            done.set_result(
                {
                    "rows_read": len(batch.rows),
                    "rows_added": added,
                    "rows_updated": updated,
                    "rows_known": known,
                    "incidents": plan.incidents,
                }
            )
