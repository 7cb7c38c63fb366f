"""How files are to be read, and the tidy rows that come of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from crimescape.sources.columns import Columns
from crimescape.sources.dates import DateOrder


@dataclass(frozen=True)
class Reading:
    """How to read files: what the user said, or what a workspace remembers."""

    columns: Mapping[str, str] = field(default_factory=dict)
    keep: Sequence[str] = ()
    crs: str | None = None
    timezone: str | None = None
    date_order: DateOrder | None = None
    where: Sequence[str] = ()
    words: list[list[str]] | None = None  # a word list's rows, in place of the default
    time_format: str | None = None  # strptime codes
    timed: Sequence[str] = ()  # UTC columns known to hold times of day, so that 00:00 is one
    house_numbers: bool | None = None  # whether to store them


@dataclass(frozen=True)
class Batch:
    """One file's incidents. `used` holds only the settings that its rows depended on."""

    name: str
    rows: pl.DataFrame
    rejected: pl.DataFrame  # file, row, reason
    filtered: int
    roles: dict[str, str]
    used: Reading
    digest: str  # of the file's content; empty for rows that will never come again as they are
    notes: list[str]
    columns: Columns | None = None
    whole: bool = True  # false for a batch of changes, which is not expected to repeat stored rows
    trusted_ids: bool = False  # whether each row is known to have an id of its own
    blanks_erase: bool = True  # false where a blank means only that a field was not sent
    crs: str | None = None  # the system that the positions were read in

    @property
    def rows_read(self) -> int:
        return len(self.rows) + len(self.rejected) + self.filtered
