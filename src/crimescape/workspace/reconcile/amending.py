"""What a stored row becomes when another row corrects it or fills in its blanks."""

from collections.abc import Collection

import polars as pl

from crimescape.workspace.reconcile.keys import (
    ADDRESS_DETAILS,
    BUNDLES,
    GIVEN,
    ID,
    keys_for,
    place_key,
)
from crimescape.workspace.reconcile.matching import OLD, hash_of
from crimescape.workspace.reconcile.overlap import MANY_PAIRS
from crimescape.workspace.reconcile.pairs import STORED, Pairing, same_time


def amended(
    pairing: Pairing, pairs: pl.DataFrame, overwrite: Collection[str], *, blanks_erase: bool
) -> pl.DataFrame:
    """The stored rows that change, as they become, with their positions in `OLD`.

    Columns that are not in `overwrite` only fill blanks, and those that the file lacks do nothing.
    """
    columns = {name: pl.col(name + STORED) for name in pairing.old.columns if name[0] != "\0"}
    for name in pairing.content:
        taken = _is_taken(name, name in overwrite, blanks_erase)
        if name == "time" and _has_hours_only(pairing.new):
            taken &= (pl.col("time") != pl.col("time" + STORED).dt.truncate("1h")) | (
                pl.col("precision" + STORED) != "time"
            )
        for each in BUNDLES.get(name, (name,)):
            columns[each] = pl.when(taken).then(each).otherwise(columns[each])
    if "street" in pairing.content:
        columns |= _address(overwrite, blanks_erase)
    after = pairing.joined(pairs).select(OLD, **columns)
    content = hash_of(keys_for([*pairing.content, "precision"]))
    before = pairing.old[pairs[OLD]].select(content).to_series()
    return after.filter(content != before)


def _address(overwrite: Collection[str], blanks_erase: bool) -> dict[str, pl.Expr]:
    """An address moves as a whole, and takes details only from a row at the same place."""
    same = {name: pl.col(name) == pl.col(name + STORED) for name in ADDRESS_DETAILS}
    either_is_bare = pl.any_horizontal(
        pl.col("block" + side).is_null() & pl.col("cross_street" + side).is_null()
        for side in ("", STORED)
    )
    same_street = pl.col("street").eq_missing(pl.col("street" + STORED))
    agrees = same_street & pl.coalesce(same["block"], same["cross_street"], either_is_bare)
    moves = _is_taken("street", "street" in overwrite, blanks_erase) & ~agrees
    same_place = (place_key() == place_key(STORED)).fill_null(True)
    details = {}
    for name in (*ADDRESS_DETAILS, *GIVEN):
        new, old = pl.col(name), pl.col(name + STORED)
        if name in overwrite:
            kept = pl.coalesce(pl.when(same_street).then(new), old)
        else:
            kept = pl.coalesce(old, pl.when(agrees & same_place).then(new))
        details[name] = pl.when(moves).then(new).otherwise(kept)
    return details


def _has_hours_only(rows: pl.DataFrame) -> bool:
    return len(rows) >= MANY_PAIRS and rows["time"].dt.minute().max() == 0


def _is_taken(name: str, overwrite: bool, blanks_erase: bool) -> pl.Expr:
    given, blank = pl.col(name).is_not_null(), pl.col(name + STORED).is_null()
    if name == "time":
        new, old = pl.col("precision"), pl.col("precision" + STORED)
        return pl.when(same_time() & (new != old)).then(new < old).otherwise(overwrite)
    if name == "id":
        # A row's own id takes over from its case number, and never gives way to it.
        finer = pl.col("case").eq_missing(pl.col("id" + STORED))
        coarser = pl.col("id").eq_missing(pl.col("case" + STORED))
        better = pl.col(ID + STORED).is_null() | finer | (overwrite & ~coarser)
        return blank | (pl.col(ID).is_not_null() & better)
    return blank | (overwrite & (given | blanks_erase))
