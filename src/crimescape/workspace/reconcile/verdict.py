"""Decide which rows that share an id with a stored row are corrections of it.

An id is evidence, not a key: ids restart, repeat across agencies, and are shared by the offences of
one case. So each kind of difference is judged by what the whole file shows.
"""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from crimescape.workspace.reconcile.circumstances import Circumstances
from crimescape.workspace.reconcile.keys import CASE, ID, place_key, time_key
from crimescape.workspace.reconcile.matching import NEW, OLD, hash_of
from crimescape.workspace.reconcile.overlap import MANY_PAIRS, Overlap

NEAR_DAYS = 7  # a corrected date seldom moves further, and a restarted id is never as close
COMPLETE = 0.9  # the share of the stored rows that a full later version repeats
CASE_ID_SHARE = 0.005  # of rows that share an id and a time, above which ids are case numbers

_NONE = pl.lit(False)
_SAME_TIME, _TIMED, _EXPECTED = pl.col("same_time"), pl.col("timed"), pl.col("expected")
_SAME_PLACE = pl.col("same_place").fill_null(False)
_OTHER_PLACE = ~pl.col("same_place").fill_null(True)
_SAME_OFFENCE = pl.col("same_offence").fill_null(True)
_NEAR = pl.col("days_apart") <= NEAR_DAYS
_MOVED = _SAME_TIME & _OTHER_PLACE & _SAME_OFFENCE
_REDATED = ~_SAME_TIME & _SAME_PLACE & _SAME_OFFENCE
_UNRELATED = ~_REDATED & (~_SAME_TIME | (~_TIMED & _OTHER_PLACE & ~_SAME_OFFENCE))
_RECLASSIFIED = ~_MOVED & ~_REDATED & ~_UNRELATED  # or another offence of the same case


@dataclass(frozen=True)
class Ruling:
    """Tests on the table of pairs. A pair that passes neither is two incidents."""

    correction: pl.Expr
    doubtful: pl.Expr
    doubt: str = ""

    def __or__(self, other: "Ruling") -> "Ruling":
        return Ruling(
            self.correction | other.correction,
            self.doubtful | other.doubtful,
            self.doubt or other.doubt,
        )


def _corrections(test: pl.Expr) -> Ruling:
    return Ruling(test, _NONE)


class Verdict:
    """`repeats` counts the rows that match a stored row in id and content."""

    def __init__(
        self, overlap: Overlap, pairs: pl.DataFrame, repeats: int, file: Circumstances
    ) -> None:
        self.overlap, self.repeats = overlap, repeats
        self.row_ids, self.changes = file.row_ids, file.is_of_edits
        self.new, self.old = overlap.pairing.new, overlap.pairing.old
        self.pairs = pairs.with_columns(expected=pl.Series(overlap.expected).gather(pairs[OLD]))

    def count(self, test: pl.Expr) -> int:
        return len(self.pairs.filter(test))

    def _asking(self, test: pl.Expr, doubt: str) -> Ruling:
        count = self.count(test)
        return Ruling(_NONE, test, doubt.format(rows=f"{count:,} of its rows") if count else "")

    def on_a_new_file(self) -> Ruling:
        return self._moved() | self._reclassified() | self._redated()

    def on_a_file_seen_before(self, *, whole: bool) -> Ruling:
        """Here a correction is a later file's, and stands. Unless `whole`, rows may be unstored."""
        complete = self.overlap.share_repeated >= COMPLETE
        cases = self.new[CASE].fill_null(self.new[ID])
        # A file whose cases have several rows may have been cut in the middle of its last one.
        is_cut = cases.drop_nulls().is_duplicated().any()
        last_case = pl.lit(cases.eq_missing(cases[-1:]).gather(self.pairs[NEW])) & is_cut
        related = (
            _MOVED | _REDATED | (_RECLASSIFIED & (whole | (_EXPECTED & complete & ~last_case)))
        )
        return _corrections(related & self._credible) | _corrections(self._redated().correction)

    @cached_property
    def _support(self) -> int:
        """How many rows show the file's ids to mean what the stored ones do."""
        return self.repeats + self.count(_MOVED | _RECLASSIFIED)

    @cached_property
    def _credible(self) -> pl.Expr:
        """Among ids that collide, a day or a month in common is chance."""
        unrelated = self.count(_UNRELATED)
        if unrelated <= self._support and not (unrelated and self._ids_recur):
            return pl.lit(True)
        close = _SAME_PLACE | (_TIMED & _SAME_OFFENCE & pl.col("same_area").fill_null(True))
        in_two_ways = (_SAME_PLACE & _TIMED) | (close & (self.repeats > 0))
        return _EXPECTED | (_SAME_TIME & in_two_ways)

    @cached_property
    def _siblings(self) -> pl.Series:
        """The id of each row that shares its id, time and place with another on its own side."""
        repeated = (
            hash_of([ID, time_key("time"), place_key()]).is_duplicated() & pl.col(ID).is_not_null()
        )
        return pl.concat(
            rows.lazy().filter(repeated).select(ID).collect() for rows in (self.old, self.new)
        )[ID]

    @cached_property
    def _is_case(self) -> pl.Expr:
        """Whether the id that a pair shares is a case's, which other offences may have too."""
        if self.row_ids:
            return pl.col("by_case")
        common = len(self._siblings) > CASE_ID_SHARE * (len(self.old) + len(self.new))
        return pl.col("by_case") | pl.col(ID).is_in(self._siblings.implode()) | common

    @cached_property
    def _ids_recur(self) -> bool:
        """Whether the stored rows already use ids again at other times or places."""
        rows = self.old.select(ID, time_key("time"), place_key()).drop_nulls(ID).unique()
        return len(rows) - rows[ID].n_unique() > 0.01 * len(rows)

    def _moved(self) -> Ruling:
        moved = _MOVED & self._credible
        vague = self.count(moved & ~_TIMED)
        if vague >= MANY_PAIRS and 2 * vague > len(self.pairs) and not self.repeats:
            return self._asking(
                moved, "{rows} have the id and date of a stored row, but another place"
            )
        return _corrections(moved)

    def _reclassified(self) -> Ruling:
        differing = _RECLASSIFIED & self._credible
        if not (count := self.count(differing)):
            return _corrections(_NONE)
        is_case = self._is_case
        overlap, is_part = self.overlap, self.overlap.interleaved > self.repeats + count / 2
        evident = differing & (_EXPECTED | (~is_case & self.row_ids))
        rest = differing & ~evident
        further_offences = (overlap.interleaved and overlap.is_of_other_offences) or (
            is_part and not self.repeats and len(self._siblings)
        )
        if further_offences:
            return _corrections(evident)
        # A filtered file says nothing of a case's other offences, and a cut may fall in a case.
        further = is_case & (overlap.is_filtered | self._at_a_cut())
        plain = ~is_case & (self.repeats >= 2 * count or not is_part)
        return _corrections(evident | (rest & plain)) | self._asking(
            rest & ~plain & ~further,
            "{rows} have the id and time of a stored row, but another offence or other details",
        )

    def _at_a_cut(self) -> pl.Expr:
        """The case that ends the stored rows and begins the file."""
        last = self.old[ID][self.old["serial"].arg_max() or 0]
        first = self.new[ID][0]
        return pl.col(ID) == first if first is not None and first == last else _NONE

    def _redated(self) -> Ruling:
        count, unrelated = self.count(_REDATED | _UNRELATED), self.count(_UNRELATED)
        if not count:
            return _corrections(_NONE)
        if not (self._support or self.changes):
            return self._only_redated(count)
        plausible = _NEAR | ((_EXPECTED | self.changes) & _SAME_OFFENCE)
        ids_are_keys = (
            (count <= self._support or self.changes)
            and 2 * self.count(_UNRELATED & plausible & _SAME_OFFENCE) >= unrelated
            and (self.overlap.share_repeated >= COMPLETE or self.changes or not self.repeats)
            and not self._ids_recur
        )
        if ids_are_keys:
            return _corrections(_REDATED | (_UNRELATED & plausible))
        return _corrections(_REDATED & (_NEAR | _EXPECTED) & self._credible)

    def _only_redated(self, count: int) -> Ruling:
        """No row with a stored id has that row's time."""
        if 2 * count < len(self.new):
            return _corrections(_NONE)
        if count < MANY_PAIRS and self.count(_REDATED & ~pl.col("monthly")) == count:
            return _corrections(_REDATED)
        suggestive = _REDATED | (_SAME_OFFENCE & (pl.col("days_apart") <= 1) & ~_OTHER_PLACE)
        if count < MANY_PAIRS:
            suggestive |= _NEAR & _SAME_OFFENCE
        if self.count(suggestive) < 0.8 * count:
            return _corrections(_NONE)
        return self._asking(pl.lit(True), "{rows} have the id of a stored row, but another time")
