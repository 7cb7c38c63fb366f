"""Find the rows of a file that say again what stored rows say."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from crimescape.workspace.reconcile.circumstances import Circumstances, Earlier
from crimescape.workspace.reconcile.keys import ADDRESS_DETAILS, DESCRIBING, keys_for
from crimescape.workspace.reconcile.matching import NEW, OLD, no_pairs, where
from crimescape.workspace.reconcile.overlap import MANY_PAIRS, NEARLY_ALL, Overlap
from crimescape.workspace.reconcile.pairs import Pairing


@dataclass(frozen=True)
class Repeats:
    """`alike` rows may still fill one another's blanks, or be read or numbered differently."""

    identical: pl.DataFrame
    alike: pl.DataFrame
    sharing_ids: int  # how many of them have the stored row's id
    renumbered: bool
    has_row_numbers: bool  # for ids, which shift from one export to the next

    @property
    def pairs(self) -> pl.DataFrame:
        return pl.concat([self.identical, self.alike])


def find_repeats(pairing: Pairing, file: Circumstances) -> Repeats:
    # Without ids, a row that says less than a stored one needs the whole file's evidence.
    more = [] if pairing.new_has_id.all() else ["lon", "category", "area"]
    identical = pairing.pair(keys_for(dict.fromkeys([*pairing.content, *more])))
    reread = _read_otherwise(pairing, file.earlier) if file.earlier else no_pairs()
    alike = pairing.alike_with_one_id()
    sharing_ids = int(pairing.new_has_id[identical[NEW]].sum()) + len(alike)
    alike = pl.concat([alike, _alike_without_an_id(pairing, pl.concat([identical, alike]))])
    if file.earlier:
        alike = pl.concat([alike, _named_otherwise(pairing, file.earlier)])
    renumbered, shifted = no_pairs(), False
    if file.whole:
        renumbered, shifted = _renumbered(pairing, pl.concat([identical, alike]))
    alike = pl.concat([reread, alike, renumbered])
    return Repeats(identical, alike, sharing_ids, len(renumbered) > 0, shifted)


def are_nearly_all(pairing: Pairing, *pairs: pl.DataFrame) -> bool:
    """Whether these are nearly all of the stored rows from their dates."""
    stored = pl.concat(each.select(OLD) for each in pairs)
    return Overlap(pairing, stored, no_pairs()).share_repeated >= NEARLY_ALL


def _read_otherwise(pairing: Pairing, earlier: Earlier) -> pl.DataFrame:
    """The rows that the same file added, found by the columns that are read as before."""
    if not (earlier.read_otherwise and earlier.serials):
        return no_pairs()
    on = [name for name in pairing.content if name not in earlier.read_otherwise]
    return pairing.pair(keys_for(on or ["count"]), old=where(pairing.old, _added_by(earlier)))


def _added_by(earlier: Earlier) -> pl.Expr:
    serial = pl.col("serial")
    own = (serial.is_between(*ends, closed="left") for ends in earlier.serials)
    return pl.any_horizontal(serial.is_null(), *own)


def _named_otherwise(pairing: Pairing, earlier: Earlier) -> pl.DataFrame:
    """The same file's rows whose street an earlier release read differently, as it did `I 44`."""
    if "street" not in pairing.content:
        return no_pairs()
    on = [name for name in pairing.content if name not in {"street", *ADDRESS_DETAILS}]
    is_telling = earlier.whole | pl.col("id").is_not_null() | pl.col("lon").is_not_null()
    is_old = pl.col("block").is_null()
    return pairing.pair(
        keys_for(on), old=where(pairing.old, _added_by(earlier) & is_telling & is_old)
    )


def _alike_without_an_id(pairing: Pairing, repeats: pl.DataFrame) -> pl.DataFrame:
    """Agreeing in a date and an offence can be chance, unless most rows agree."""
    found = pairing.alike_without_an_id()
    partial, matched = found.filter("partial"), len(found) + len(repeats)
    if len(partial):
        is_most = 2 * matched > len(pairing.new)
        is_dense = (is_most or matched >= MANY_PAIRS) and are_nearly_all(pairing, repeats, found)
        if not (is_dense or (is_most and partial["timed"].all())):
            pairing.release(partial)
            found = found.filter(~pl.col("partial"))
    return found.select(NEW, OLD)


def _renumbered(pairing: Pairing, repeats: pl.DataFrame) -> tuple[pl.DataFrame, bool]:
    """The stored rows again under other ids, and whether those are just row numbers."""
    if pairing.new_free.sum() < MANY_PAIRS:
        return no_pairs(), False
    # Comparing times alone is quick, and settles most files.
    timely = pairing.old_free & pairing.at_the_times_of(pairing.new_free)
    possible = pl.DataFrame({OLD: np.flatnonzero(timely)}, {OLD: pl.UInt32})
    if len(possible) < MANY_PAIRS or not are_nearly_all(pairing, repeats, possible):
        return no_pairs(), False
    pairs = pairing.alike(True, timely).select(NEW, OLD)
    if len(pairs) >= MANY_PAIRS and are_nearly_all(pairing, repeats, pairs):
        reused = pairing.new["id"].gather(pairs[NEW]).is_in(pairing.old["id"].implode())
        content = keys_for(name for name in pairing.content if name in {"time", *DESCRIBING})
        shifted = 2 * reused.sum() > len(pairs)
        if shifted or (len(pairs) > len(repeats) and pairing.tells_rows_apart(content)):
            return pairs, shifted
    pairing.release(pairs)
    return no_pairs(), False
