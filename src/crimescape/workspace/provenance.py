"""Recognise a file that was imported before, even if it is now filtered or read another way."""

import json
from collections.abc import Sequence
from datetime import date

import xxhash

from crimescape.sources.batches import Batch
from crimescape.workspace.journal import Entry, Source
from crimescape.workspace.migration import imported_in_format_1
from crimescape.workspace.reconcile.circumstances import Earlier, TreatAs
from crimescape.workspace.reconcile.keys import ADDRESS_DETAILS, GIVEN


def _hashed(*values: object) -> str:
    return xxhash.xxh32_hexdigest(json.dumps(values).encode())


def _name_parts(batch: Batch) -> list[str] | None:
    """The columns of a street's name, if it has more than one beside a number."""
    address = batch.columns and batch.columns.address
    if not address or len(address.parts) <= 1 + (address.parts[0] != batch.roles["street"]):
        return None
    return [*address.parts]


def source_of(batch: Batch, period: tuple[date, date] | None, treat_as: TreatAs | None) -> Source:
    used, roles = batch.used, batch.roles
    clock = [used.timezone, used.date_order, used.time_format]
    depends_on: dict[str, object] = {
        **dict.fromkeys(("time", "end_time", "reported"), clock),
        "lon": [roles.get("position"), batch.crs],
        "category": [roles.get("text"), used.words],
        "street": _name_parts(batch),
        **dict.fromkeys(ADDRESS_DETAILS, (roles.get("street"), roles.get("address"))),
    }
    columns = {
        name: _hashed(roles.get(name), depends_on.get(name))
        for name in batch.rows.columns
        if name not in {"precision", "lat", *GIVEN}
    }
    chosen = _hashed(*sorted(used.where)) if used.where else ""
    told = f"{period[0]}/{period[1]}" if period else "separate" if treat_as == "separate" else ""
    return Source(batch.digest, columns, chosen, told)


class Provenance:
    """The readings of files that stand, including those of the import under way."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._readings: dict[str, list[Source]] = {}
        for entry in entries:
            for source in entry.sources:
                self.add(source)

    def add(self, source: Source) -> None:
        self._readings.setdefault(source.digest, []).append(source)

    def has(self, source: Source) -> bool:
        """Whether these rows were last read in just this way."""
        same_rows = [
            each for each in self._readings.get(source.digest, ()) if each.filter == source.filter
        ]
        return (
            bool(same_rows)
            and same_rows[-1].columns == source.columns
            and source.period in {"", *(each.period for each in same_rows)}
        )

    def earlier(self, source: Source, batch: Batch) -> Earlier | None:
        if not (readings := self._readings.get(source.digest)):
            return imported_in_format_1(batch, self._entries)
        same_rows = [each for each in readings if each.filter in {"", source.filter}]
        last = (same_rows or readings)[-1]
        changed = [name for name, how in source.columns.items() if last.columns.get(name) != how]
        # Details that were not read before only fill blanks: the row may since have moved.
        changed = [name for name in changed if name in last.columns or name not in ADDRESS_DETAILS]
        return Earlier(bool(same_rows), [each.serials for each in readings], changed)

    def are_all_placed_anew(self, sources: Sequence[Source]) -> bool:
        """Whether every stored position comes from one of these files, now read another way."""
        now = {(each.digest, each.filter): each.columns.get("lon") for each in sources}
        before = {
            (each.digest, each.filter): each.columns["lon"]
            for readings in self._readings.values()
            for each in readings
            if "lon" in each.columns
        }
        all_known = all(entry.sources for entry in self._entries)
        return all_known and all(now.get(key) not in {None, how} for key, how in before.items())
