"""Bring incidents into a workspace, list the imports, and take one back."""

import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from crimescape.errors import InputError, listing
from crimescape.geo.projection import parse_crs
from crimescape.importing.options import IngestOptions, SyncOptions
from crimescape.options import as_list, takes
from crimescape.options.common import InWorkspace
from crimescape.progress import busy
from crimescape.sources.batches import Batch, Reading
from crimescape.sources.doubled import without_doubling
from crimescape.sources.findings import notes_on_missing, where_points_fall
from crimescape.sources.reading import is_address, read_batches, read_word_list
from crimescape.sources.time_format import check_time_format
from crimescape.sources.times import check_timezone, parse_date
from crimescape.workspace.importing import COUNTS, Instructions, plan_import
from crimescape.workspace.journal import Entry, settings_of, standing_imports
from crimescape.workspace.layers import layer_names
from crimescape.workspace.migration import is_outdated
from crimescape.workspace.placing import place_stored
from crimescape.workspace.store import Store
from crimescape.workspace.surroundings import ADDRESSES, STREETS
from crimescape.workspace.undo import undo_last
from crimescape.workspace.upkeep import changing

if TYPE_CHECKING:
    from crimescape.sources.portals.addresses import Feed


@dataclass(frozen=True, repr=False)
class Imported:
    """What became of every row: read = added + updated + known + filtered + rejected."""

    rows_read: int
    rows_added: int
    rows_updated: int
    rows_known: int
    rows_filtered: int
    rows_rejected: int
    rows_removed: int
    rows_unlocated: int
    rows_placed: int  # from their addresses
    first: datetime | None
    last: datetime | None
    incidents: int
    columns: dict[str, dict[str, str]]
    rejected: pl.DataFrame
    notes: list[str]
    dry_run: bool
    whereabouts: str | None = None  # of the points, such as "near Vancouver, Canada"

    def to_json(self) -> dict[str, Any]:
        times = {
            name: time and time.isoformat()
            for name, time in (("first", self.first), ("last", self.last))
        }
        return {**vars(self), **times, "rejected": self.rejected.to_dicts()}

    def __repr__(self) -> str:
        layouts: dict[str, list[str]] = {}
        for file, columns in self.columns.items():
            roles = "\n".join(f"  {role:14}{name}" for role, name in columns.items())
            layouts.setdefault(roles, []).append(file)
        lines = [f"Columns of {listing(files, 2)}:\n{roles}" for roles, files in layouts.items()]
        span = f" They run from {self.first} to {self.last}." if self.first else ""
        place = f" The points fall {self.whereabouts}." if self.whereabouts else ""
        lines.append(describe_counts(vars(self)) + span + place)
        for (file, reason), rows in self.rejected.group_by("file", "reason", maintain_order=True):
            more = f" and {len(rows) - 20:,} more (--json lists all)" if len(rows) > 20 else ""
            lines.append(
                f"Rejected from {file}, {reason}: row "
                f"{', '.join(map(str, rows['row'][:20]))}{more}."
            )
        holds = (
            "Dry run: nothing was stored. The workspace would hold"
            if self.dry_run
            else "The workspace holds"
        )
        return "\n".join([*lines, *self.notes, f"{holds} {self.incidents:,} incidents."])


def describe_counts(counts: Mapping[str, Any]) -> str:
    fates = {
        "added": "added",
        "updated": "updated",
        "known": "already known",
        "filtered": "filtered out",
        "rejected": "rejected",
    }
    parts = [
        f"{counts[f'rows_{key}']:,} {said}" for key, said in fates.items() if counts[f"rows_{key}"]
    ]
    unlocated = (
        f" Kept without a position: {counts['rows_unlocated']:,}."
        if counts["rows_unlocated"]
        else ""
    )
    placed = counts.get("rows_placed")
    by_address = f" Placed from their addresses: {placed:,}." if placed else ""
    removed = f" Stored rows removed: {counts['rows_removed']:,}." if counts["rows_removed"] else ""
    return (
        f"Read {counts['rows_read']:,} rows: "
        f"{', '.join(parts) or 'nothing is new'}.{by_address}{unlocated}{removed}"
    )


@takes(IngestOptions)
def ingest(options: IngestOptions) -> Imported:
    """The sources can be data frames too. All of them are stored, or on an error none."""
    given = Reading(
        columns=dict(options.columns or {}),
        keep=list(options.keep),
        crs=options.crs and parse_crs(options.crs).to_string(),
        timezone=options.timezone and check_timezone(options.timezone),
        date_order=options.date_order,
        where=list(options.where),
        words=None if options.words is None else read_word_list(options.words).rows,
        time_format=options.time_format and check_time_format(options.time_format),
        house_numbers=options.house_numbers,
    )
    period = options.replace_period and _period(*options.replace_period)
    told = Instructions(period, options.treat_as)
    store, sources = Store.at(options.workspace), as_list(options.sources)
    if any(map(is_address, sources)):
        from crimescape.sources.portals.addresses import Feed

        if len(sources) > 1:
            raise InputError("Import one web address at a time, and files apart from it.")
        feed = Feed.parse(sources[0], options.portal)
        return _fetch(store, feed, given, told, full=bool(period), dry_run=options.dry_run)
    remembered = settings_of(standing_imports(store)).reading
    batches, skipped = read_batches(
        sources, given, remembered, sheet=options.sheet, encoding=options.encoding
    )
    batches = [without_doubling(each, options.repeated_rows) for each in batches]
    return _store(store, batches, told, dry_run=options.dry_run, notes=skipped)


@takes(SyncOptions)
def sync_feeds(options: SyncOptions) -> list[Imported]:
    from crimescape.sources.portals.addresses import Feed

    store = Store.existing(options.workspace)
    if not (feeds := settings_of(standing_imports(store)).feeds):
        raise InputError(
            "The workspace has no portal to sync with. Add one with `crimescape ingest URL`."
        )
    return [
        _fetch(
            store, Feed(**each["feed"]), Reading(**each["given"]), Instructions(), full=options.full
        )
        for each in feeds.values()
    ]


def _fetch(
    store: Store,
    feed: "Feed",
    given: Reading,
    told: Instructions,
    *,
    full: bool,
    dry_run: bool = False,
) -> Imported:
    from crimescape.importing.feeds import download

    settings = settings_of(standing_imports(store))
    with (
        tempfile.TemporaryDirectory() as scratch,
        store.downloading() if store.on_disk and not dry_run else nullcontext() as cache,
    ):
        got = download(feed, store, settings, given, full=full, staging=cache or Path(scratch))
        batches = [got.batch] if got.batch else []
        imported = _store(
            store, batches, replace(told, feeds={str(feed): got.state}), dry_run=dry_run
        )
        got.discard()
    return imported


def _store(
    store: Store,
    batches: list[Batch],
    told: Instructions,
    *,
    dry_run: bool,
    notes: Sequence[str] = (),
) -> Imported:
    with busy("Storing"), ThreadPoolExecutor(1) as pool:
        whereabouts = pool.submit(where_points_fall, batches)
        # Planned before locking too, so that a refusal neither makes nor migrates a workspace.
        early = dry_run or not store.exists or is_outdated(store)
        if dry_run:
            store.hold()
        plan = plan_import(store, batches, told) if early else None
        with nullcontext() if dry_run else changing(store):
            if plan is None or plan.entry.version_before != store.version:
                plan = plan_import(store, batches, told)
            plan = replace(plan, entry=replace(plan.entry, notes=[*notes, *plan.entry.notes]))
            if not dry_run:
                plan.commit(store)
    times = pl.concat(
        [pl.Series("time", [], pl.Datetime), *(batch.rows["time"] for batch in batches)]
    )
    return Imported(
        **{f"rows_{name}": plan.entry.counts[f"rows_{name}"] for name in COUNTS},
        first=cast(datetime | None, times.min()),
        last=cast(datetime | None, times.max()),
        incidents=plan.incidents,
        columns={batch.name: batch.roles for batch in batches},
        rejected=pl.concat(
            [batch.rejected for batch in batches]
            or [pl.DataFrame(schema=["file", "row", "reason"])]
        ),
        notes=[*plan.entry.notes, *notes_on_missing(batches, plan.entry.counts["rows_unlocated"])],
        whereabouts=whereabouts.result(),
        dry_run=dry_run,
    )


def _period(start: str | date, end: str | date) -> tuple[date, date]:
    period = parse_date(start, "--replace-period"), parse_date(end, "--replace-period")
    if period[0] >= period[1]:
        raise InputError("--replace-period FROM TO needs FROM before TO, which is exclusive.")
    return period


@takes(InWorkspace)
def list_imports(options: InWorkspace) -> pl.DataFrame:
    """The imports that stand, oldest first."""
    rows = [_row(entry) for entry in standing_imports(Store.existing(options.workspace))]
    schema: dict[str, Any] = {
        "number": pl.Int64,
        "imported_at": pl.String,
        "files": pl.List(pl.String),
    }
    return pl.DataFrame(rows, schema | {f"rows_{name}": pl.Int64 for name in COUNTS})


@takes(InWorkspace)
def undo_import(options: InWorkspace) -> dict[str, Any]:
    """Take back the last import, with the settings that it taught. Returns its row of the list."""
    with changing(store := Store.existing(options.workspace)):
        entry = undo_last(store)
        if {ADDRESSES, STREETS} & {*layer_names(store, "")}:
            place_stored(store)  # the rows that came back may be older than those layers
    return _row(entry)


def _row(entry: Entry) -> dict[str, Any]:
    return {
        "number": entry.number,
        "imported_at": entry.imported_at,
        "files": entry.files,
        **entry.counts,
    }
