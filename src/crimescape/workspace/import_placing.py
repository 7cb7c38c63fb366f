"""The geocoding that an import does: of its own rows, and of earlier ones that it can now place."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from crimescape.workspace.journal import Entry, Source, next_serial
from crimescape.workspace.placing import (
    HAS_ONLY_AN_ADDRESS,
    IS_FROM_INCIDENTS,
    Placed,
    came_with_positions,
    place,
    together,
)
from crimescape.workspace.reconcile.keys import GIVEN
from crimescape.workspace.store import SERIAL, Store

_SMALL_IMPORT = 0.1  # of the workspace's rows


@dataclass(frozen=True)
class Outcome:
    """`rows` are to be written in place of the files in `replaced`. `earlier` is kept for undo."""

    rows: pl.DataFrame
    replaced: list[str]
    earlier: pl.DataFrame
    placed: int = 0  # of the rows that the import's files hold
    notes: list[str] = field(default_factory=list)


def unplaced(merged: Outcome) -> Outcome:
    return Outcome(merged.rows.drop(GIVEN), merged.replaced, merged.earlier.drop(GIVEN))


def with_addresses_placed(
    store: Store,
    merged: Outcome,
    crs: str | None,
    entries: list[Entry],
    sources: Sequence[Source],
    *,
    own: pl.Expr,
    positions_reread: bool,
) -> Outcome:
    """`own` picks the rows that the import's files hold without a position."""
    serial, first_serial = pl.col(SERIAL), next_serial(entries)
    is_fresh = (serial >= first_serial) | serial.is_in(merged.earlier[SERIAL].implode())
    untouched = [name for name in store.files() if name not in merged.replaced]
    every = together(store, untouched, merged.rows)
    wanted = HAS_ONLY_AN_ADDRESS & (is_fresh | _worth_retrying(merged.rows, is_fresh, first_serial))
    if positions_reread:
        wanted |= IS_FROM_INCIDENTS
    placed = place(store, crs, every, wanted, came_with_positions(entries, sources))
    kept = every.filter(own, pl.col("match").is_not_null(), ~wanted).select(pl.len())
    files = placed.files_in(store, untouched)
    rows, earlier = merged.rows.drop(GIVEN), merged.earlier.drop(GIVEN)
    if files:
        rows = pl.concat(
            [store.scan(files).collect().cast(rows.select(*store.schema).schema), rows],
            how="diagonal",
        )
    if not placed.found.filter(~is_fresh).is_empty():
        changed = rows.filter(serial.is_in(placed.found[SERIAL].implode()), ~is_fresh)
        earlier = pl.concat([earlier, changed.select(earlier.columns)])
    found = placed.found.drop_nulls("match")
    return Outcome(
        placed.on(rows),
        [*merged.replaced, *files],
        earlier,
        len(found.filter(own)) + kept.collect().item(),
        _notes(placed, own),
    )


def _worth_retrying(rows: pl.DataFrame, is_fresh: pl.Expr, stored: int) -> pl.Expr:
    """A week's export can only help the earlier rows on its own streets."""
    if not stored:
        return pl.lit(False)
    teaches = is_fresh & pl.col("lon").is_not_null() & pl.col("match").is_null()
    streets = rows.lazy().filter(teaches).select("street").drop_nulls().collect().to_series()
    if len(streets) > _SMALL_IMPORT * stored:
        return pl.lit(True)
    return pl.col("street").is_in(streets.unique().implode())


def _notes(placed: Placed, own: pl.Expr) -> list[str]:
    found = placed.found.drop_nulls("match")
    ways = found.filter(own)["match"].cast(pl.String).value_counts()
    ways = ways.sort("count", "match", descending=[True, False])
    counts = {
        "Earlier rows that are now placed from their addresses": len(found.filter(~own)),
        "Rows left without a position, since their publisher may have withheld it": len(
            placed.withheld.to_frame(SERIAL).filter(own)
        ),
    }
    said = "; ".join(f"{count:,} by {match}" for match, count in ways.rows())
    return [f"Matched: {said}."] * bool(said) + [
        f"{what}: {count:,}." for what, count in counts.items() if count
    ]
