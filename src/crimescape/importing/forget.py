"""Erase incidents, for expungement and retention rules."""

from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from crimescape.errors import InputError, listing
from crimescape.importing.options import ForgetOptions
from crimescape.options import takes
from crimescape.options.common import InWorkspace
from crimescape.sources.incidents import tidy_ids
from crimescape.sources.reading import read_table
from crimescape.sources.tables import as_text
from crimescape.sources.times import parse_date
from crimescape.workspace.erasure import Erasure, stored_ids
from crimescape.workspace.forgotten import Forgotten
from crimescape.workspace.store import Store
from crimescape.workspace.upkeep import changing


@dataclass(frozen=True, repr=False)
class Erased:
    """`rows` were in the current version, and `copies` in the earlier ones."""

    rows: int
    copies: int
    unknown_ids: list[str]
    dry_run: bool

    def __repr__(self) -> str:
        said = f"{self.rows:,} stored rows, and {self.copies:,} more in earlier versions."
        lines = [f"This would erase {said}" if self.dry_run else f"Erased {said}"]
        if self.unknown_ids:
            lines.append(f"No stored row has the id {listing(self.unknown_ids)}.")
        lines.append(
            "Later imports leave these out. Reports, exports and backups are yours to remove."
        )
        return "\n".join(lines)


@takes(ForgetOptions)
def forget_incidents(options: ForgetOptions) -> Erased:
    """Give ids, or dates. It does not ask first."""
    store = Store.existing(options.workspace)
    start, end, dry_run = options.start, options.end, options.dry_run
    wanted = tidy_ids(pl.Series(options.ids, dtype=pl.String)).drop_nulls().to_list()
    wanted += [] if options.ids_from is None else _ids_in(options.ids_from, store)
    if bool(wanted) == bool(end) or (start and not end):
        raise InputError("Give either ids, or --to DATE with an optional --from DATE.")
    periods = (
        [(parse_date(start, "--from") if start else date.min, parse_date(end, "--to"))]
        if end
        else []
    )
    if periods and periods[0][0] >= periods[0][1]:
        raise InputError("--from must come before --to, which is exclusive.")
    with (
        nullcontext() if dry_run else store.downloading(),
        nullcontext() if dry_run else changing(store),
    ):
        erasure, unknown = Erasure.plan(store, wanted, periods), _never_stored(wanted, store)
        if wanted and set(unknown) == set(wanted):
            raise InputError(
                f"No stored row has the id {listing(unknown)}. Ids must match exactly. Nothing was "
                "erased."
            )
        if not dry_run:
            erasure.carry_out(store)
    return Erased(erasure.rows, erasure.copies, unknown, dry_run)


def _never_stored(ids: list[str], store: Store) -> list[str]:
    if not ids:
        return []
    typed, earlier = pl.Series(ids).unique().sort(), Forgotten.read(store)
    absent, erased = typed.filter(~typed.is_in(stored_ids(store).implode())), set(earlier.ids)
    return [
        each for each, key in zip(absent, earlier.hashed(absent), strict=True) if key not in erased
    ]


@takes(InWorkspace)
def allow_forgotten(options: InWorkspace) -> None:
    """Let later imports bring back what was erased."""
    store = Store.existing(options.workspace)
    with store.writing():
        Forgotten().write(store)


def _ids_in(source: Any, store: Store) -> list[str]:
    """The one column that holds stored ids. Its heading counts too, if it is really an id."""
    table = read_table(source)
    stored = stored_ids(store).implode()
    found = []
    for column in table.frame.select(table.columns).collect().get_columns():
        heading, ids = tidy_ids(pl.Series([column.name])), tidy_ids(as_text(column)).drop_nulls()
        ids = pl.concat([heading.filter(heading.is_in(stored)), ids.alias(heading.name)])
        if ids.is_in(stored).any() or len(table.columns) == 1:
            found.append(ids.to_list())
    if len(found) != 1:
        raise InputError(
            f"{len(found)} columns of {table.name} hold stored ids. Give a file with one column of "
            "them."
        )
    return found[0]
