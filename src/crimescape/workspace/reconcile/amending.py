"""What a stored row becomes when another row corrects it or fills in its blanks."""

from collections.abc import Collection

import polars as pl

from crimescape.workspace.reconcile.keys import BUNDLES, ID, keys_for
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
    after = pairing.joined(pairs).select(OLD, **columns)
    content = hash_of(keys_for([*pairing.content, "precision"]))
    before = pairing.old[pairs[OLD]].select(content).to_series()
    return after.filter(content != before)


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
