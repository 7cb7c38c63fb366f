"""Bring incidents into a workspace, list the imports, and take one back."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, get_args

import polars as pl

from crimescape.checks import one_of
from crimescape.defaults import WORKSPACE
from crimescape.errors import InputError, listing
from crimescape.geo.projection import parse_crs
from crimescape.options import PathLike, as_list
from crimescape.progress import busy
from crimescape.sources.columns import ROLES
from crimescape.sources.dates import DateOrder
from crimescape.sources.doubled import RepeatedRows, without_doubling
from crimescape.sources.findings import notes_on_missing, where_points_fall
from crimescape.sources.incidents import Batch, Reading
from crimescape.sources.reading import is_address, read_batches, read_word_list
from crimescape.sources.time_format import check_time_format
from crimescape.sources.times import ORDERS, check_timezone, parse_date
from crimescape.workspace.importing import COUNTS, Instructions, plan_import
from crimescape.workspace.journal import Entry, settings_of, standing_imports
from crimescape.workspace.migration import is_outdated
from crimescape.workspace.reconcile.changes import TreatAs
from crimescape.workspace.store import Store
from crimescape.workspace.undo import undo_last
from crimescape.workspace.upkeep import changing

if TYPE_CHECKING:
    from crimescape.importing.feeds import Feed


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
    removed = f" Stored rows removed: {counts['rows_removed']:,}." if counts["rows_removed"] else ""
    return (
        f"Read {counts['rows_read']:,} rows: "
        f"{', '.join(parts) or 'nothing is new'}.{unlocated}{removed}"
    )


def ingest(
    sources: Any,
    *,
    workspace: PathLike = WORKSPACE,
    crs: str | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    time_format: str | None = None,
    columns: Mapping[str, str] | None = None,
    keep: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    replace_period: tuple[str | date, str | date] | None = None,
    treat_as: str | None = None,
    repeated_rows: str | None = None,
    words: Any = None,
    portal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    dry_run: bool = False,
) -> Imported:
    """Read files, folders, data frames or a portal's address: all of them, or on an error none.

    `columns` overrides the detected roles, as in `{"time": "Date+Hour", "id": "none"}`.
    """
    if date_order and date_order.lower() not in ORDERS:
        raise InputError(f"--date-order {date_order!r} must be mdy or dmy.")
    if unknown := set(columns or ()) - set(ROLES):
        raise InputError(f"columns: {listing(unknown)} is not among the roles {listing(ROLES)}.")
    given = Reading(
        columns=dict(columns or {}),
        keep=as_list(keep),
        crs=crs and parse_crs(str(crs)).to_string(),
        timezone=timezone and check_timezone(timezone),
        date_order=cast(DateOrder, date_order.lower()) if date_order else None,
        where=as_list(where),
        words=None if words is None else read_word_list(words).rows,
        time_format=time_format and check_time_format(time_format),
    )
    told = Instructions(
        replace_period and _period(*replace_period),
        cast(TreatAs, one_of("--treat-as", treat_as, get_args(TreatAs))) if treat_as else None,
    )
    if repeated_rows:
        repeated_rows = one_of("--repeated-rows", repeated_rows, get_args(RepeatedRows))
    store = Store(workspace)
    if addresses := list(filter(is_address, as_list(sources))):
        from crimescape.importing.feeds import Feed

        if len(as_list(sources)) > 1:
            raise InputError("Import one web address at a time, and files apart from it.")
        return _fetch(
            store,
            Feed.parse(addresses[0], portal),
            given,
            told,
            full=bool(told.replace_period),
            dry_run=dry_run,
        )
    remembered = settings_of(standing_imports(store)).reading
    batches, skipped = read_batches(sources, given, remembered, sheet=sheet, encoding=encoding)
    batches = [without_doubling(each, cast(RepeatedRows, repeated_rows)) for each in batches]
    return _store(store, batches, told, dry_run=dry_run, notes=skipped)


def sync_feeds(*, workspace: PathLike = WORKSPACE, full: bool = False) -> list[Imported]:
    """Fetch what has changed, or if `full` everything, from each of the workspace's portals."""
    from crimescape.importing.feeds import Feed

    store = Store.existing(workspace)
    if not (feeds := settings_of(standing_imports(store)).feeds):
        raise InputError(
            "The workspace has no portal to sync with. Add one with `crimescape ingest URL`."
        )
    return [
        _fetch(
            store,
            Feed(**each["feed"]),
            Reading(**each["given"]),
            Instructions(),
            full=full,
            dry_run=False,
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
    dry_run: bool,
) -> Imported:
    from crimescape.importing.feeds import download

    settings = settings_of(standing_imports(store))
    with (
        tempfile.TemporaryDirectory() as scratch,
        nullcontext() if dry_run else store.downloading() as cache,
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
    with busy("Storing"):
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
        notes=[*plan.entry.notes, *notes_on_missing(batches)],
        whereabouts=where_points_fall(batches),
        dry_run=dry_run,
    )


def _period(start: str | date, end: str | date) -> tuple[date, date]:
    period = parse_date(start, "--replace-period"), parse_date(end, "--replace-period")
    if period[0] >= period[1]:
        raise InputError("--replace-period FROM TO needs FROM before TO, which is exclusive.")
    return period


def list_imports(*, workspace: PathLike = WORKSPACE) -> pl.DataFrame:
    """The imports that stand, oldest first."""
    rows = [_row(entry) for entry in standing_imports(Store.existing(workspace))]
    schema: dict[str, Any] = {
        "number": pl.Int64,
        "imported_at": pl.String,
        "files": pl.List(pl.String),
    }
    return pl.DataFrame(rows, schema | {f"rows_{name}": pl.Int64 for name in COUNTS})


def undo_import(*, workspace: PathLike = WORKSPACE) -> dict[str, Any]:
    """Take back the last import, with the settings that it taught. Returns its row of the list."""
    with changing(store := Store.existing(workspace)):
        return _row(undo_last(store))


def _row(entry: Entry) -> dict[str, Any]:
    return {
        "number": entry.number,
        "imported_at": entry.imported_at,
        "files": entry.files,
        **entry.counts,
    }
