"""Plan an import against the stored rows, then commit it in one step."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import polars as pl

from crimescape.errors import InputError
from crimescape.geo.area import core_bounds
from crimescape.geo.projection import distance_between, utm_zone
from crimescape.sources.incidents import Batch, Reading
from crimescape.sources.positions import SWAP_HINT, middle_of
from crimescape.workspace.forgotten import Forgotten
from crimescape.workspace.journal import Entry, Settings, settings_of, standing_imports
from crimescape.workspace.layers import read_boundary
from crimescape.workspace.merge import Merge
from crimescape.workspace.store import Store
from crimescape.workspace.summaries import summary_of

ANOTHER_PLACE = 500_000.0  # metres between a file's middle and the workspace's
COUNTS = ("read", "added", "updated", "known", "filtered", "rejected", "removed", "unlocated")


@dataclass(frozen=True)
class Plan:
    """`rows` are to be written in place of the files in `replaced`."""

    entry: Entry
    rows: pl.DataFrame
    replaced: list[str]
    incidents: int
    changes: dict[str, tuple[int, int]]  # the rows added and updated, by batch fingerprint

    def commit(self, store: Store) -> None:
        if self.entry.fingerprints:
            store.commit(self.rows, self.replaced, self.entry.as_note())


def plan_import(
    store: Store,
    batches: Sequence[Batch],
    *,
    replace_period: tuple[date, date] | None = None,
    feeds: Mapping[str, dict[str, Any]] | None = None,
) -> Plan:
    entries = standing_imports(store)
    batches = list(map(Forgotten.read(store).strained, batches))
    settings = _learn(settings_of(entries), batches, store)
    settings = replace(settings, feeds={**settings.feeds, **(feeds or {})})
    counts = Counter({f"rows_{name}": 0 for name in COUNTS})
    for batch in batches:
        located = batch.rows["lon"].count() if "lon" in batch.rows.columns else 0
        counts.update(
            rows_read=batch.rows_read,
            rows_filtered=batch.filtered,
            rows_rejected=len(batch.rejected),
            rows_unlocated=len(batch.rows) - located,
        )
    fresh = _not_yet_imported(batches, entries, replace_period)
    merge = Merge(store, settings, fresh.values())
    for batch in fresh.values():
        merge.take(batch, mention_missing=replace_period is None)
    if replace_period and fresh:
        merge.drop_others_in(*replace_period)
    counts.update(merge.counts)
    counts["rows_known"] = (
        sum(len(b.rows) for b in batches) - counts["rows_added"] - counts["rows_updated"]
    )
    rows, replaced = merge.result()
    untouched = (summary_of(store, name) for name in store.files() if name not in replaced)
    incidents = sum(each.incidents for each in untouched) + int(rows["count"].sum())
    # A sync that changes nothing is not worth an entry.
    is_idle = rows.is_empty() and not replaced and settings == settings_of(entries)
    entry = Entry(
        number=len(entries) + 1,
        imported_at=merge.now.isoformat(timespec="seconds"),
        files=[batch.name for batch in batches],
        fingerprints=[] if feeds and is_idle else list(fresh),
        counts=dict(counts),
        notes=[
            *(note for batch in batches for note in batch.notes),
            *merge.notes,
            *_stray_notes(rows),
        ],
        settings=settings,
        version_before=store.version,
    )
    return Plan(entry, rows, replaced, incidents, merge.changes)


def _not_yet_imported(
    batches: Sequence[Batch], entries: Sequence[Entry], period: tuple[date, date] | None
) -> dict[str, Batch]:
    seen = {fingerprint for entry in entries for fingerprint in entry.fingerprints}
    suffix = f"/{period[0]}/{period[1]}" if period else ""
    every = {batch.fingerprint + suffix: batch for batch in batches}
    fresh = {mark: batch for mark, batch in every.items() if mark not in seen}
    # To replace a period, every file must vouch for its rows again.
    return every if period and fresh else fresh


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
            # Rounded, since the middle of a small file is one incident's position.
            settings = replace(
                settings, centre=(round(centre[0], 1), round(centre[1], 1)), crs=utm_zone(*centre)
            )
        _check_same_place(batch.name, middle, settings)
    return settings


def _check_same_place(source: str, middle: tuple[float, float], settings: Settings) -> None:
    assert settings.centre is not None
    apart = distance_between(middle, settings.centre)
    if apart > ANOTHER_PLACE:
        swapped = distance_between(middle[::-1], settings.centre) <= ANOTHER_PLACE
        fix = (
            SWAP_HINT if swapped else "Check --crs, or give another city its own workspace with -w."
        )
        raise InputError(
            f"{source} does not overlap the workspace: its incidents lie {apart / 1000:,.0f} km "
            f"away. {fix}"
        )


def _stray_notes(rows: pl.DataFrame) -> list[str]:
    sample = rows.select(pl.col("x", "y").gather_every(len(rows) // 50_000 + 1))
    west, south, east, north = core_bounds(*sample.to_numpy().T)
    near = pl.col("x").is_between(west, east) & pl.col("y").is_between(south, north)
    strays = rows.lazy().select(pl.col("lon").count() - near.sum()).collect().item()
    return [f"Far strays, kept for counts and left off maps: {strays:,}."] if strays else []
