"""How to read every page of a feed alike, settled on rows from all through it."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import polars as pl

from crimescape.sources.batches import Batch, Reading
from crimescape.sources.columns import NO_COLUMN
from crimescape.sources.incidents import read_incidents
from crimescape.sources.tables import ROW, Table, clean_text, table_from_frame

FEWEST_ROWS = 20  # from which the reader can tell local midnights from times of day
EXAMPLES = 100  # rows that show a field which the sample has no value of


@dataclass(frozen=True)
class Layout:
    """Names and settings, and never a value, so that it can be kept as JSON.

    `filled` lists the fields that have been seen with values. The rest are still to be judged.
    `timed` lists the date columns that hold times of day, in which midnight is a time too.
    """

    roles: dict[str, str]
    used: dict[str, Any]
    named: dict[str, str]
    needed: list[str]
    filled: list[str] = field(default_factory=list)
    timed: list[str] = field(default_factory=list)

    def accounts_for(self, table: Table) -> bool:
        return set(self.filled) >= set(_filled(table))

    def reads_like(self, other: "Layout") -> bool:
        def chosen(layout: Layout) -> dict[str, str]:
            return {role: name for role, name in layout.named.items() if name != NO_COLUMN}

        return (chosen(self), self.timed) == (chosen(other), other.timed)

    def with_times_of(self, batch: Batch) -> "Layout":
        assert batch.columns is not None
        parts = batch.columns.times["time"]
        has_times = not parts.clock and (batch.rows["precision"] == "time").any()
        shown = [parts.date] if parts.date and has_times else []
        return replace(self, timed=sorted({*self.timed, *batch.used.timed, *shown}))

    @property
    def reading(self) -> Reading:
        return replace(Reading(**self.used), columns={})

    def read(self, table: Table, given: Reading, remembered: Reading) -> Batch:
        absent = [name for name in [*self.needed, *self.filled] if name not in table.schema]
        blanks = {name: pl.lit(None, pl.String) for name in absent}
        rows, used = table.frame.with_columns(**blanks).collect(), self.reading
        zone = used.timezone or given.timezone
        reading = replace(used, columns=self.named, timezone=zone, timed=self.timed)
        # A few dates at 04:00 UTC would pass for times of day, so they are read as many.
        copies = 1 if self.timed else math.ceil(FEWEST_ROWS / len(rows))
        batch = read_incidents(
            replace(table, frame=pl.concat([rows] * copies).lazy()), reading, remembered
        )
        return replace(
            batch,
            rows=batch.rows.head(len(batch.rows) // copies),
            rejected=batch.rejected.head(len(batch.rejected) // copies),
            filtered=batch.filtered // copies,
        )


def survey(
    sample: Sequence[Table], page: Table, given: Reading, remembered: Reading, before: Layout | None
) -> Layout:
    """The layout for a dataset's sample, with whatever `page` shows that the sample does not."""
    table = _together(sample, page) if sample else page
    if before:
        given = replace(given, columns={**_settled(before, table), **given.columns})
    batch = read_incidents(table, given, remembered)
    assert batch.columns is not None
    filled = sorted({*_filled(table), *(before.filled if before else ())})
    columns, timed = batch.columns, before.timed if before else []
    layout = Layout(batch.roles, asdict(batch.used), columns.named(), columns.names, filled, timed)
    return layout.with_times_of(batch)


def _together(sample: Sequence[Table], page: Table) -> Table:
    seen = {name for table in sample for name in _filled(table)}
    rare = [_has_value(page, name) for name in _filled(page) if name not in seen]
    is_example = pl.any_horizontal(False, *(has & (has.cum_sum() <= EXAMPLES) for has in rare))
    parts = [*(table.frame for table in sample), page.frame.filter(is_example)]
    rows = pl.concat(parts, how="diagonal").drop(ROW).collect()
    return replace(table_from_frame(rows, page.name), crs=page.crs)


def _settled(before: Layout, table: Table) -> dict[str, str]:
    """The roles that stay: the id, by which stored rows are known, and those of rare fields."""
    unseen = set(before.filled) - set(_filled(table))
    fields = {role: set(names.split("+")) for role, names in before.named.items()}
    return {
        role: before.named[role]
        for role, names in fields.items()
        if names <= set(table.schema) and (role == "id" or names & unseen)
    }


def _has_value(table: Table, name: str) -> pl.Expr:
    cells = pl.col(name)
    return (clean_text(cells) if table.schema[name] == pl.String else cells).is_not_null()


def _filled(table: Table) -> list[str]:
    names = [name for name in table.schema if name != ROW]
    found = table.frame.select(_has_value(table, name).any() for name in names).collect()
    return [name for name in names if found[name].item()]
