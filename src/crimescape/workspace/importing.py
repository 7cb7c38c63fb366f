"""Plan an import against the stored rows, then commit it in one step."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import polars as pl

from crimescape.errors import InputError
from crimescape.geo.area import core_bounds
from crimescape.geo.projection import distance_between
from crimescape.sources.batches import Batch, Reading
from crimescape.sources.positions import SWAP_HINT, middle_of
from crimescape.workspace.forgotten import Forgotten
from crimescape.workspace.import_placing import Outcome, unplaced, with_addresses_placed
from crimescape.workspace.journal import (
    Entry,
    Settings,
    centred_on,
    next_serial,
    settings_of,
    standing_imports,
)
from crimescape.workspace.layers import read_boundary
from crimescape.workspace.merge import Merge
from crimescape.workspace.placing import count_placed_before
from crimescape.workspace.preferences import Preferences
from crimescape.workspace.provenance import Provenance, source_of
from crimescape.workspace.reconcile.circumstances import Circumstances, Earlier, TreatAs
from crimescape.workspace.store import SERIAL, Store
from crimescape.workspace.summaries import summary_of
from crimescape.workspace.surroundings import middle_of_streets
from crimescape.workspace.undo import write_undo_file

ANOTHER_PLACE = 500_000.0  # metres between a file's middle and the workspace's
COUNTS = (
    *("read", "added", "updated", "known", "filtered", "rejected", "removed", "unlocated"),
    "placed",
)


@dataclass(frozen=True)
class Instructions:
    """What the user said about how an import stands to the stored rows."""

    replace_period: tuple[date, date] | None = None
    treat_as: TreatAs | None = None
    feeds: Mapping[str, dict[str, Any]] = field(default_factory=dict)  # to remember, by address


@dataclass(frozen=True)
class Plan:
    """`rows` are to be written in place of the files in `replaced`."""

    entry: Entry
    rows: pl.DataFrame
    replaced: list[str]
    earlier: pl.DataFrame  # the changed and removed rows as they were
    incidents: int
    changes: list[tuple[int, int]]  # the rows added and updated, for each batch
    is_idle: bool  # nothing would come of it that is worth an entry

    def commit(self, store: Store) -> None:
        """Call it while `changing`."""
        if not self.is_idle:
            entry = replace(self.entry, undo_file=write_undo_file(store, self.earlier))
            store.commit(self.rows, self.replaced, entry.as_note())


def plan_import(store: Store, batches: Sequence[Batch], told: Instructions) -> Plan:
    entries = standing_imports(store)
    provenance, before = Provenance(entries), settings_of(entries)
    batches = list(map(Forgotten.read(store).screened, batches))
    sources = [source_of(batch, told.replace_period, told.treat_as) for batch in batches]
    # A wrong coordinate system must not leave the workspace centred on the wrong place.
    moved = provenance.are_all_placed_anew(sources)
    settings = _learn(replace(before, crs=None, centre=None) if moved else before, batches, store)
    settings = replace(settings, feeds={**settings.feeds, **told.feeds})
    merge = Merge(store, settings.crs, batches, next_serial(entries))
    # To replace a period, every file must vouch for its rows again.
    replacing = None if all(map(provenance.has, sources)) else told.replace_period
    changes, taken = [(0, 0)] * len(batches), []
    placed_before, positions_reread = 0, False
    for number, (batch, source) in enumerate(zip(batches, sources, strict=True)):
        if replacing or not provenance.has(source):
            first, earlier = merge.next_serial, provenance.earlier(source, batch)
            changes[number] = merge.take(batch, _circumstances(batch, settings, told, earlier))
            positions_reread |= earlier is not None and "lon" in earlier.read_otherwise
            if batch.digest:
                taken.append(replace(source, serials=(first, merge.next_serial)))
                provenance.add(taken[-1])
        else:
            placed_before += count_placed_before(store, batch.rows)
    if replacing:
        merge.drop_others_in(*replacing)
    merged = Outcome(*merge.result())
    if any("street" in batch.rows.columns for batch in batches):
        own = pl.col(SERIAL).is_in(merge.vouched_without_a_position().implode())
        outcome = with_addresses_placed(
            store,
            merged,
            settings.crs,
            entries,
            taken,
            own=own,
            positions_reread=positions_reread,
        )
    else:
        outcome = unplaced(merged)
    rows, replaced = outcome.rows, outcome.replaced
    untouched = (summary_of(store, name) for name in store.files() if name not in replaced)
    entry = Entry(
        number=len(entries) + 1,
        imported_at=merge.now.isoformat(timespec="seconds"),
        files=[batch.name for batch in batches],
        counts=_tally(batches, merge.counts, outcome.placed + placed_before),
        notes=[
            *(note for batch in batches for note in batch.notes),
            *merge.notes,
            *outcome.notes,
            *_stray_notes(rows),
        ],
        settings=settings,
        version_before=store.version,
        sources=taken,
        serials=(next_serial(entries), merge.next_serial),
    )
    incidents = sum(each.incidents for each in untouched) + int(rows["count"].sum())
    if len(rows) and not (store.files() or rows["count"].ne(0).any()):
        raise InputError(
            f"Every count in {batches[0].name} is zero, so it holds no incidents. Check "
            f"{batches[0].roles.get('count')!r}, or give --count-column none if each row is one."
        )
    is_idle = not (taken or len(rows) or replaced) and (settings == before or not told.feeds)
    return Plan(entry, rows, replaced, outcome.earlier, incidents, changes, is_idle)


def _circumstances(
    batch: Batch, settings: Settings, told: Instructions, earlier: Earlier | None
) -> Circumstances:
    return Circumstances(
        batch.name,
        treat_as=told.treat_as,
        earlier=earlier,
        period=told.replace_period,
        ledger=settings.ledger and "count" in batch.rows.columns,
        row_ids=batch.trusted_ids or "case" in batch.rows.columns,
        whole=batch.whole,
        blanks_erase=batch.blanks_erase,
    )


def _tally(batches: Sequence[Batch], merged: Mapping[str, int], placed: int) -> dict[str, int]:
    counts = Counter({f"rows_{name}": 0 for name in COUNTS})
    counts.update(merged)
    for batch in batches:
        located = batch.rows["lon"].count() if "lon" in batch.rows.columns else 0
        counts.update(
            rows_read=batch.rows_read,
            rows_known=len(batch.rows),
            rows_filtered=batch.filtered,
            rows_rejected=len(batch.rejected),
            rows_unlocated=len(batch.rows) - located,
        )
    counts["rows_known"] -= counts["rows_added"] + counts["rows_updated"]
    counts["rows_placed"] = min(placed, counts["rows_unlocated"])
    counts["rows_unlocated"] -= counts["rows_placed"]
    return dict(counts)


def _learn(settings: Settings, batches: Sequence[Batch], store: Store) -> Settings:
    for batch in batches:
        was, used = settings.reading, batch.used
        reading = Reading(
            columns={**was.columns, **used.columns},
            keep=sorted({*was.keep, *used.keep}),
            crs=used.crs or was.crs,
            timezone=used.timezone or was.timezone,
            date_order=used.date_order or was.date_order,
            words=used.words or was.words,
            time_format=used.time_format or was.time_format,
            timed=sorted({*was.timed, *used.timed}),
            house_numbers=was.house_numbers if used.house_numbers is None else used.house_numbers,
        )
        signed = "count" in batch.rows.columns and (batch.rows["count"] < 0).any()
        names = {**settings.column_names, **batch.roles}
        settings = replace(
            settings, reading=reading, column_names=names, ledger=settings.ledger or signed
        )
    # The largest file places the workspace, so that a file of strays cannot.
    located = [
        batch for batch in batches if "lon" in batch.rows.columns and batch.rows["lon"].count()
    ]
    for batch in sorted(located, key=lambda batch: -batch.rows["lon"].count()):
        middle = middle_of(batch.rows["lon"].to_numpy(), batch.rows["lat"].to_numpy())
        if settings.centre is None:
            boundary = read_boundary(store)
            centre = middle if boundary is None else boundary.centroid.coords[0]
            settings = replace(settings, **centred_on(centre))
        _check_same_place(batch.name, middle, settings, store)
    if settings.centre is None and (streets := middle_of_streets(store)):
        settings = replace(settings, **centred_on(streets))
    return settings


def _check_same_place(
    source: str, middle: tuple[float, float], settings: Settings, store: Store
) -> None:
    assert settings.centre is not None
    apart = distance_between(middle, settings.centre)
    if apart > ANOTHER_PLACE:
        swapped = distance_between(middle[::-1], settings.centre) <= ANOTHER_PLACE
        fix = (
            SWAP_HINT if swapped else "Check --crs, or give another city its own workspace with -w."
        )
        raise InputError(
            f"{source} does not overlap the workspace: its incidents lie "
            f"{Preferences.read(store).distance(apart)} away. {fix}"
        )


def _stray_notes(rows: pl.DataFrame) -> list[str]:
    sample = rows.select(pl.col("x", "y").gather_every(len(rows) // 50_000 + 1))
    west, south, east, north = core_bounds(*sample.to_numpy().T)
    near = pl.col("x").is_between(west, east) & pl.col("y").is_between(south, north)
    strays = rows.lazy().select(pl.col("lon").count() - near.sum()).collect().item()
    return [f"Far strays, kept for counts and left off maps: {strays:,}."] if strays else []
