"""Work out what one file changes in the stored rows."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

import numpy as np
import polars as pl

from crimescape.arrays import Bools
from crimescape.errors import AmbiguousInputError
from crimescape.workspace.reconcile.amending import amended
from crimescape.workspace.reconcile.keys import DESCRIBING, FILE, ID, content_of, keys_for, with_ids
from crimescape.workspace.reconcile.ledger import entered_before
from crimescape.workspace.reconcile.matching import NEW, OLD, Matcher, hash_of, no_pairs, where
from crimescape.workspace.reconcile.overlap import Overlap
from crimescape.workspace.reconcile.pairs import Pairing
from crimescape.workspace.reconcile.verdict import MANY_PAIRS, Ruling, Verdict

TreatAs = Literal["newer", "older", "separate"]
NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Earlier:
    """What came of a file that was imported before."""

    whole: bool  # whether every row of it that is wanted now was stored then
    serials: Collection[tuple[int, int]] = ()  # the ranges of the rows that it added
    read_otherwise: Collection[str] = ()  # the columns that are read differently now


@dataclass(frozen=True)
class Circumstances:
    """What is known about a file apart from its rows."""

    name: str
    treat_as: TreatAs | None = None
    earlier: Earlier | None = None
    period: tuple[date, date] | None = None  # in which the file replaces the stored rows
    ledger: bool = False
    row_ids: bool = False  # each row has an id of its own
    whole: bool = True  # false for a batch of changes, which need not repeat stored rows
    blanks_erase: bool = True

    @property
    def is_of_edits(self) -> bool:
        """Whether its source says that these rows are new or changed, and which is which."""
        return self.row_ids and not self.whole


@dataclass(frozen=True)
class Changes:
    """`amended` has stored rows as they become, with their positions in `OLD`."""

    is_new: Bools  # for each incoming row
    is_paired: Bools  # for each stored row
    amended: pl.DataFrame | None = None
    notes: list[str] = field(default_factory=list)


def reconcile(stored: pl.DataFrame, incoming: pl.DataFrame, file: Circumstances) -> Changes:
    """Both frames have the same columns. Rows of `incoming` are never merged with one another."""
    matcher = Matcher(stored, incoming)
    if stored.is_empty() or (file.treat_as == "separate" and not file.earlier):
        return Changes(matcher.new_free, ~matcher.old_free)
    if file.ledger and not file.earlier:
        entered_before(matcher)
        return Changes(matcher.new_free, ~matcher.old_free)
    return _Reconciliation(stored, incoming, file).changes()


class _Reconciliation:
    def __init__(self, stored: pl.DataFrame, incoming: pl.DataFrame, file: Circumstances) -> None:
        self.file, self.notes = file, list[str]()
        self.pairing = Pairing(
            *(with_ids(rows, trusted=file.is_of_edits) for rows in (stored, incoming))
        )

    def changes(self) -> Changes:
        pairing, file = self.pairing, self.file
        identical = pairing.pair(keys_for(pairing.content))
        reread = self._read_otherwise()
        alike = pairing.alike_with_one_id()
        with_id = pl.concat(
            [identical.filter(pl.Series(pairing.new_has_id[identical[NEW]])), alike]
        )
        alike = pl.concat([alike, self._alike_without_an_id(identical, alike)])
        renumbered, keeps_ids = self._renumbered(pl.concat([identical, alike]))
        repeats = pl.concat([identical, reread, alike, renumbered])
        corrections, is_older = no_pairs(), False
        if not (file.ledger or file.treat_as == "separate"):
            corrections, is_older = self._corrections(repeats, with_id, len(renumbered) > 0)
        if not (file.treat_as or file.earlier or file.period):
            self._check_repeats_are_not_further_rows(repeats, corrections)
        self._mention_lacking(repeats, corrections)
        overwrite = {*pairing.content} - ({"id"} if keeps_ids else set())
        if file.earlier or is_older or file.treat_as == "older":
            overwrite = {*file.earlier.read_otherwise} if file.earlier else set()
        pairs = pl.concat([reread, alike, renumbered, corrections])
        rows = amended(pairing, pairs, overwrite, blanks_erase=file.blanks_erase)
        return Changes(pairing.new_free, ~pairing.old_free, rows, self.notes)

    def _read_otherwise(self) -> pl.DataFrame:
        """Find the rows that the same file added, by the columns that are read as before."""
        pairing, earlier = self.pairing, self.file.earlier
        if not (earlier and earlier.read_otherwise and earlier.serials):
            return no_pairs()
        serial = pl.col("serial")
        own = pl.any_horizontal(serial.is_between(*ends, closed="left") for ends in earlier.serials)
        on = [name for name in pairing.content if name not in earlier.read_otherwise]
        return pairing.pair(
            keys_for(on or ["count"]), old=where(pairing.old, own | serial.is_null())
        )

    def _alike_without_an_id(self, *repeats: pl.DataFrame) -> pl.DataFrame:
        """A date and an offence alone are a match only in a file that repeats most stored rows."""
        found = self.pairing.alike_without_an_id()
        pairs = found.select(NEW, OLD)
        if found["partial"].any():
            overlap = Overlap(self.pairing, pl.concat([*repeats, pairs]), no_pairs())
            if overlap.share_repeated < NEARLY_ALL:
                self.pairing.release(found.filter("partial"))
                return pairs.filter(~found["partial"])
        return pairs

    def _renumbered(self, repeats: pl.DataFrame) -> tuple[pl.DataFrame, bool]:
        """The stored rows again under other ids, and whether those are just row numbers."""
        pairing = self.pairing
        if not self.file.whole or pairing.new_free.sum() < MANY_PAIRS:
            return no_pairs(), False
        # Comparing times alone is quick, and settles most files.
        timely = pairing.old_free & pairing.at_the_times_of(pairing.new_free)
        possible = pl.concat(
            [repeats.select(OLD), pl.DataFrame({OLD: np.flatnonzero(timely)}, {OLD: pl.UInt32})]
        )
        if (
            timely.sum() < MANY_PAIRS
            or Overlap(pairing, possible, no_pairs()).share_repeated < NEARLY_ALL
        ):
            return no_pairs(), False
        pairs = pairing.alike(True, timely).select(NEW, OLD)
        if len(pairs) >= MANY_PAIRS:
            rows = pairing.new[pairs[NEW]]
            shifted = 2 * rows["id"].is_in(pairing.old["id"].implode()).sum() > len(rows)
            # Rows that say little, such as a month and an area, are alike by chance.
            content = [name for name in content_of(pairing.new) if name in {"time", *DESCRIBING}]
            kinds = pairing.new.select(hash_of(keys_for(content)).n_unique()).item()
            overlap = Overlap(pairing, pl.concat([repeats, pairs]), no_pairs())
            if (
                overlap.share_repeated >= NEARLY_ALL
                and (shifted or kinds >= NEARLY_ALL * len(pairing.new))
                and (shifted or len(pairs) > len(repeats))
            ):
                return pairs, shifted
        pairing.release(pairs)
        return no_pairs(), False

    def _corrections(
        self, repeats: pl.DataFrame, with_id: pl.DataFrame, renumbered: bool
    ) -> tuple[pl.DataFrame, bool]:
        """The pairs that are one incident though they differ, and whether the file is the older."""
        pairing = self.pairing
        if renumbered:
            pairing.new_has_id = np.zeros(len(pairing.new), bool)
        by_id = (
            pairing.compared(no_pairs().with_columns(by_case=False))
            if renumbered
            else pairing.differing_with_one_id()
        )
        by_content = pairing.differing_without_an_id()
        # A pair that has only an id in common is no sign that the file holds the stored row.
        related = by_id.filter(pl.col("same_time") | pl.col("same_place")).select(NEW, OLD)
        overlap = Overlap(pairing, repeats, pl.concat([related, by_content]))
        accepted = self._accepted(overlap, by_id, with_id)
        if len(by_content):
            evident = by_content.filter(pl.Series(overlap.expected[by_content[OLD]]))
            accepted = pl.concat([accepted, evident])
        candidates = pl.concat([by_id.select(NEW, OLD), by_content])
        pairing.release(candidates.join(accepted, on=NEW, how="anti"))
        return accepted, len(accepted) > 0 and self._is_older(overlap, len(accepted))

    def _accepted(
        self, overlap: Overlap, pairs: pl.DataFrame, repeats: pl.DataFrame
    ) -> pl.DataFrame:
        file = self.file
        if file.treat_as or pairs.is_empty():
            return pairs.select(NEW, OLD)
        verdict = Verdict(
            overlap, pairs, len(repeats), row_ids=file.row_ids, changes=file.is_of_edits
        )
        if file.earlier:
            ruling = verdict.on_a_file_seen_before(whole=file.earlier.whole)
        else:
            ruling = self._settled(verdict.on_a_new_file(), pairs)
        accepted = verdict.pairs.filter(ruling.correction).select(NEW, OLD)
        if (others := len(pairs) - len(accepted)) and not file.earlier:
            self.notes.append(
                f"Rows of {file.name} that share an id with a stored row, and were added as other "
                f"offences: {others:,}. If they are corrections, run `crimescape undo` and import "
                "it with --treat-as newer."
            )
        return accepted

    def _settled(self, ruling: Ruling, pairs: pl.DataFrame) -> Ruling:
        if not ruling.doubt:
            return ruling
        if self.file.period is None:
            raise self._question(ruling.doubt)
        # In a replaced period the file's row stands and the stored one goes, whichever it is.
        days = self.pairing.old["time"].gather(pairs[OLD]).dt.date()
        replaced = days.is_between(*self.file.period, closed="left")
        return Ruling(ruling.correction | (ruling.doubtful & pl.lit(replaced)), ruling.doubtful)

    def _question(self, doubt: str) -> AmbiguousInputError:
        return AmbiguousInputError(
            f"{self.file.name}: {doubt}. If it is a later version of those rows, give --treat-as "
            "newer. If its rows are further offences, as in another part of one export or another "
            "agency's records, give --treat-as separate. Nothing was stored."
        )

    def _check_repeats_are_not_further_rows(
        self, repeats: pl.DataFrame, corrections: pl.DataFrame
    ) -> None:
        """An export may have equal rows, as for two victims, and be cut between them."""
        pairing = self.pairing
        if self.file.row_ids or not (len(repeats) and pairing.new_free.any()):
            return
        # Rows without ids are taken to repeat an earlier import's, but not another part's.
        unsure = pairing.new_has_id[repeats[NEW]] | where(
            pairing.old[repeats[OLD]], pl.col(FILE).is_null()
        )
        overlap = Overlap(pairing, repeats, corrections)
        if (
            not unsure.any()
            or overlap.interleaved <= len(repeats)
            or overlap.expected[repeats[OLD]].mean() > 0.5
        ):
            return
        by_case, by_content = hash_of([ID, "time"]), hash_of(keys_for(pairing.content))
        row = pl.when(pl.col(ID).is_null()).then(by_content).otherwise(by_case)
        has_twins = row.is_duplicated().any()
        if any(rows.select(has_twins).item() for rows in (pairing.new, pairing.old)):
            raise self._question(
                f"{len(repeats):,} of its rows equal rows that came before it, but it repeats few "
                "of the others from its dates, and these records can have equal rows"
            )

    def _is_older(self, overlap: Overlap, differing: int) -> bool:
        """An earlier export stops sooner, and lacks the reports that came in late."""
        file = self.file
        if file.treat_as or file.earlier or file.period or not file.whole:
            return False
        if not (overlap.expected.any() and overlap.ends_earlier):
            return False
        if overlap.starts_earlier and overlap.lacking >= overlap.late:
            self.notes.append(
                f"{file.name} starts and ends before the stored rows, so it was taken to be an "
                f"older export. The {differing:,} stored rows that differ from it were kept."
            )
            return True
        if overlap.lacking > overlap.late + 1:
            raise AmbiguousInputError(
                f"{file.name} differs from {differing:,} stored rows, but it ends before them and "
                f"lacks {overlap.lacking:,} others, as an older export would. Give --treat-as "
                "older to keep the stored rows, or --treat-as newer to correct them. Nothing was "
                "stored."
            )
        return False

    def _mention_lacking(self, repeats: pl.DataFrame, corrections: pl.DataFrame) -> None:
        file, pairing = self.file, self.pairing
        if (
            file.period
            or file.earlier
            or not file.whole
            or not (len(repeats) and pairing.old_free.any())
        ):
            return
        overlap = Overlap(pairing, repeats, corrections)
        # What an older export lacks was reported later, not deleted.
        if (
            not overlap.starts_earlier
            and file.treat_as != "older"
            and (found := overlap.lacking_period())
        ):
            lacking, start, end = found
            self.notes.append(
                f"{file.name} lacks {lacking:,} of the stored rows from {start} up to {end}; they "
                "were kept. If the publisher deleted them, import it again with "
                f"--replace-period {start} {end}."
            )
