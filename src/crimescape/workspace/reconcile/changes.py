"""Work out what one file changes in the stored rows."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from crimescape.arrays import Bools
from crimescape.workspace.reconcile import questions
from crimescape.workspace.reconcile.amending import amended
from crimescape.workspace.reconcile.circumstances import Circumstances
from crimescape.workspace.reconcile.keys import with_ids
from crimescape.workspace.reconcile.ledger import entered_before
from crimescape.workspace.reconcile.matching import NEW, OLD, Matcher, no_pairs
from crimescape.workspace.reconcile.overlap import MANY_PAIRS, Overlap
from crimescape.workspace.reconcile.pairs import Pairing
from crimescape.workspace.reconcile.repeats import Repeats, are_nearly_all, find_repeats
from crimescape.workspace.reconcile.verdict import Verdict


@dataclass(frozen=True)
class Changes:
    """`amended` has stored rows as they become, with their positions in `OLD`."""

    is_new: Bools  # for each incoming row
    is_paired: Bools  # for each stored row
    amended: pl.DataFrame | None = None
    notes: list[str] = field(default_factory=list)


def reconcile(stored: pl.DataFrame, incoming: pl.DataFrame, file: Circumstances) -> Changes:
    """Both frames have the same columns. Rows of `incoming` are never merged with one another."""
    if stored.is_empty() or ((file.ledger or file.treat_as == "separate") and not file.earlier):
        matcher = Matcher(stored, incoming)
        if len(stored) and file.treat_as != "separate":
            entered_before(matcher)
        return Changes(matcher.new_free, ~matcher.old_free)
    pairing = Pairing(*(with_ids(rows, trusted=file.is_of_edits) for rows in (stored, incoming)))
    repeats, notes = find_repeats(pairing, file), list[str]()
    corrections = no_pairs() if file.ledger else _corrections(pairing, repeats, file, notes)
    overlap, is_older = Overlap(pairing, repeats.pairs, corrections), file.treat_as == "older"
    if not (file.treat_as or file.period):
        questions.check_repeats_are_not_further_rows(overlap, file)
        if file.whole and len(corrections) and not file.earlier:
            is_older = questions.is_older_export(overlap, file, corrections)
    if is_older and len(corrections):
        notes.append(
            f"{file.name} was taken to be an older export, so the stored rows that differ from it "
            f"were kept: {len(corrections):,}."
        )
    elif file.whole and len(repeats.pairs) and not (is_older or file.period or file.earlier):
        notes += _on_lacking_rows(overlap, file)
    overwrite = {*pairing.content} - ({"id"} if repeats.has_row_numbers else set())
    if file.earlier or is_older:
        overwrite = {*file.earlier.read_otherwise} if file.earlier else set()
    pairs = pl.concat([repeats.alike, corrections])
    rows = amended(pairing, pairs, overwrite, blanks_erase=file.blanks_erase)
    return Changes(pairing.new_free, ~pairing.old_free, rows, notes)


def _corrections(
    pairing: Pairing, repeats: Repeats, file: Circumstances, notes: list[str]
) -> pl.DataFrame:
    """The pairs that are one incident though they differ."""
    if repeats.renumbered:
        pairing.new_has_id = np.zeros(len(pairing.new), bool)
    by_id = pairing.differing_with_one_id()
    by_content = pairing.differing_without_an_id()
    # So many close matches are a change in how rows are written, such as rounded coordinates.
    telling = by_content.filter("telling").select(NEW, OLD)
    is_rewritten = len(telling) >= MANY_PAIRS and are_nearly_all(pairing, repeats.pairs, telling)
    if is_rewritten and len(telling) > len(repeats.pairs) / 4:
        by_content = pl.concat([by_content, pairing.of_one_day_and_offence()])
    by_content = by_content.select(NEW, OLD)
    # A pair that has only an id in common is no sign that the file holds the stored row.
    related = by_id.filter(pl.col("same_time") | pl.col("same_place")).select(NEW, OLD)
    matched = pl.concat([repeats.pairs, *[telling] * is_rewritten])
    overlap = Overlap(pairing, matched, pl.concat([related, by_content]))
    accepted = _of_those_with_ids(overlap, by_id, repeats, file)
    if (others := len(by_id) - len(accepted)) and not file.earlier:
        notes.append(
            f"Rows of {file.name} that share an id with a stored row, and were added as other "
            f"offences: {others:,}. If they are corrections, run `crimescape undo` and import it "
            "with --treat-as newer."
        )
    if len(by_content):
        accepted = pl.concat([accepted, by_content.filter(overlap.expected[by_content[OLD]])])
    candidates = pl.concat([by_id.select(NEW, OLD), by_content])
    pairing.release(candidates.join(accepted, on=NEW, how="anti"))
    return accepted


def _of_those_with_ids(
    overlap: Overlap, pairs: pl.DataFrame, repeats: Repeats, file: Circumstances
) -> pl.DataFrame:
    if pairs.is_empty() or file.treat_as in {"newer", "older"}:
        return pairs.select(NEW, OLD)
    verdict = Verdict(overlap, pairs, repeats.sharing_ids, file)
    ruling = (
        verdict.on_a_file_seen_before(whole=file.earlier.whole and not file.treat_as)
        if file.earlier
        else verdict.on_a_new_file()
    )
    test = ruling.correction
    if ruling.doubt:
        if file.period is None:
            raise questions.newer_or_separate(file, ruling.doubt)
        # In a replaced period the file's row stands and the stored one goes, whichever it is.
        days = overlap.pairing.old["time"].gather(pairs[OLD]).dt.date()
        test |= ruling.doubtful & pl.lit(days.is_between(*file.period, closed="left"))
    return verdict.pairs.filter(test).select(NEW, OLD)


def _on_lacking_rows(overlap: Overlap, file: Circumstances) -> list[str]:
    if not overlap.pairing.old_free.any():
        return []
    # What an older export lacks was reported later, not deleted.
    if overlap.starts_earlier or (found := overlap.lacking_period()) is None:
        return []
    lacking, start, end = found
    return [
        f"{file.name} lacks {lacking:,} of the stored rows from {start} up to {end}; they were "
        "kept. If the publisher deleted them, import it again with "
        f"--replace-period {start} {end}."
    ]
