"""Pair a file's rows with stored rows, one to one, by what they have in common."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import polars as pl

from crimescape.arrays import Bools, Ints

NEW, OLD = "\0new", "\0old"  # a pair's positions among the incoming and the stored rows
Key = str | pl.Expr


class Matcher:
    """Works in stages, each of which takes rows that the earlier ones left free."""

    def __init__(self, stored: pl.DataFrame, incoming: pl.DataFrame) -> None:
        self.old, self.new = stored, incoming
        self.old_free, self.new_free = np.ones(len(stored), bool), np.ones(len(incoming), bool)

    def pair(
        self,
        on: Sequence[Key],
        *,
        new: Bools | bool = True,
        old: Bools | bool = True,
        old_on: Sequence[Key] | None = None,
    ) -> pl.DataFrame:
        """Equal rows pair off first with first, so the larger of two counts survives."""
        new, old = self.new_free & new, self.old_free & old
        if not (new.any() and old.any()):
            return no_pairs()
        new_rows, wanted = _in_order_of_hash(self.new, new, on)
        old_rows, present = _in_order_of_hash(self.old, old, old_on or on)
        repeat = np.arange(len(wanted)) - wanted.searchsorted(wanted)
        partner = present.searchsorted(wanted) + repeat
        found = partner < present.searchsorted(wanted, "right")
        new_rows, old_rows = new_rows[found], old_rows[partner[found]]
        self.new_free[new_rows] = self.old_free[old_rows] = False
        return pl.DataFrame({NEW: new_rows, OLD: old_rows}, no_pairs().schema)

    def release(self, pairs: pl.DataFrame) -> None:
        self.new_free[pairs[NEW]] = self.old_free[pairs[OLD]] = True


def no_pairs() -> pl.DataFrame:
    return pl.DataFrame(schema={NEW: pl.UInt32, OLD: pl.UInt32})


def hash_of(keys: Sequence[Key]) -> pl.Expr:
    """Column by column, which copies far less than hashing whole rows."""
    columns = (pl.col(key) if isinstance(key, str) else key for key in keys)
    return reduce(lambda so_far, key: (so_far ^ key.hash()).hash(), columns, pl.lit(0, pl.UInt64))


def _in_order_of_hash(rows: pl.DataFrame, chosen: Bools, on: Sequence[Key]) -> tuple[Ints, Ints]:
    taken = rows.lazy() if chosen.all() else rows.lazy().filter(pl.Series(chosen))
    hashes = taken.select(hash=hash_of(on)).with_row_index("row").sort("hash", maintain_order=True)
    ordered = hashes.collect()
    return np.flatnonzero(chosen)[ordered["row"].to_numpy()], ordered["hash"].to_numpy()


def mask_of(positions: pl.Series, rows: pl.DataFrame) -> Bools:
    mask = np.zeros(len(rows), bool)
    mask[positions] = True
    return mask


def where(rows: pl.DataFrame, test: pl.Expr) -> Bools:
    return rows.select(test.fill_null(False)).to_series().to_numpy()
