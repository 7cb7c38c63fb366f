"""The doubts about a file that only the user can settle."""

import polars as pl

from crimescape.errors import AmbiguousInputError
from crimescape.workspace.reconcile.circumstances import Circumstances
from crimescape.workspace.reconcile.keys import FILE, ID, VOUCHED, keys_for
from crimescape.workspace.reconcile.matching import OLD, hash_of
from crimescape.workspace.reconcile.overlap import Overlap

SOON_AFTER_DAYS = 28  # by which a later export of the same dates ends, in the ordinary course


def newer_or_separate(file: Circumstances, doubt: str) -> AmbiguousInputError:
    return AmbiguousInputError(
        f"{file.name}: {doubt}. If it is a later version of those rows, give --treat-as newer. If "
        "its rows are further offences, as in another part of one export or another agency's "
        "records, give --treat-as separate. Nothing was stored."
    )


def check_repeats_are_not_further_rows(overlap: Overlap, file: Circumstances) -> None:
    """An export may have equal rows, as for two victims, and be cut between them."""
    pairing, repeats = overlap.pairing, overlap.repeats[OLD]
    if file.earlier:  # it repeats its own rows, but should not repeat those of the other files
        repeats = repeats.filter(pairing.old[VOUCHED].gather(repeats) & (not file.earlier.whole))
    if file.row_ids or repeats.is_empty():
        return
    others = len(overlap.repeats) - len(repeats) if file.earlier else overlap.interleaved
    if others <= len(repeats) or overlap.expected[repeats].mean() > 0.5:
        return
    by_case, by_content = hash_of([ID, "time"]), hash_of(keys_for(pairing.content))
    has_twins = pl.when(pl.col(ID).is_null()).then(by_content).otherwise(by_case).is_duplicated()
    if any(rows.select(has_twins.any()).item() for rows in (pairing.new, pairing.old)):
        raise newer_or_separate(
            file,
            f"{len(repeats):,} of its rows equal rows that came before it, but it repeats few of "
            "the others from its dates, and these records can have equal rows",
        )


def is_older_export(overlap: Overlap, file: Circumstances, differing: pl.DataFrame) -> bool:
    """An earlier export stops sooner, and lacks the reports that came in late."""
    if not (overlap.expected.any() and overlap.ends_earlier):
        return False
    if overlap.starts_earlier and overlap.lacking >= overlap.late:
        return True
    is_a_beginning = not overlap.late and overlap.is_all_but_the_last(SOON_AFTER_DAYS)
    if not (is_a_beginning or overlap.lacking > overlap.late + 1):
        return False
    # The order of the files in one import is often only that of their names.
    if overlap.pairing.old[FILE].gather(differing[OLD]).is_null().all():
        return True
    raise AmbiguousInputError(
        f"{file.name} differs from {len(differing):,} stored rows, but it ends before the stored "
        "records do, as an older export would. Give --treat-as older to keep the stored rows, or "
        "--treat-as newer to correct them. Nothing was stored."
    )
