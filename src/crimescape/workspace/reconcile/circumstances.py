"""What is known about a file apart from its rows."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Literal

TreatAs = Literal["newer", "older", "separate"]


@dataclass(frozen=True)
class Earlier:
    """What came of a file that was imported before."""

    whole: bool  # whether every row of it that is wanted now was stored then
    serials: Collection[tuple[int, int]] = ()  # the ranges of the rows that it added
    read_otherwise: Collection[str] = ()  # the columns that are read differently now


@dataclass(frozen=True)
class Circumstances:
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
