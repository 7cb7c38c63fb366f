"""The daily totals from which coverage is judged. Each stored file is added up once."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from crimescape.arrays import Ints
from crimescape.workspace.store import Store

_HOURS = {"small_hours": (1, 6), "morning": (7, 12), "afternoon": (13, 24), "evening": (18, 24)}
_SECOND, _DAY = 1_000_000, 86_400_000_000  # microseconds
_MOST_CELLS = 4_000_000  # of days by names, to count in one array


@dataclass(frozen=True)
class Totals:
    """`incidents` and rows with `zeros`, by `day` alone, with `area`, and with `category`.

    `days` also has the `listed` rows, and what positions and times they have. A retraction is a
    sign of record-keeping too, so `incidents` ignores the sign. Each file gives its own rows.
    """

    days: pl.DataFrame
    areas: pl.DataFrame
    offences: pl.DataFrame

    def before(self, day: date) -> "Totals":
        tables = self.days, self.areas, self.offences
        return Totals(*(table.filter(pl.col("day") < day) for table in tables))

    @property
    def incidents(self) -> int:
        return int(self.days["incidents"].sum())

    @property
    def located(self) -> int:
        return int(self.days["located"].sum())


def totals_of(rows: pl.LazyFrame) -> Totals:
    table = rows.select(
        pl.col("area", "category").cast(pl.Categorical),
        pl.col("time").to_physical(),
        incidents=pl.col("count").abs(),
        has_position=pl.col("x").is_not_null(),
    ).collect(engine="streaming")
    table = table if table["time"].is_sorted() else table.sort("time")
    times, size = table["time"].to_numpy(), table["incidents"].to_numpy()
    # In order of time, each day and each of its hours is one slice of the rows.
    numbers = np.arange(times[0] // _DAY, times[-1] // _DAY + 2) if len(times) else times
    listed = np.diff(times.searchsorted(numbers * _DAY))
    numbers, listed = numbers[:-1][listed > 0], listed[listed > 0]

    def row_at(second: int) -> Ints:
        return np.asarray(times.searchsorted(numbers * _DAY + second * _SECOND))

    starts, ends = row_at(0), row_at(86400)
    days, day = pl.Series("day", numbers).cast(pl.Date), np.arange(len(numbers)).repeat(listed)
    # Nearly every row is one incident with a position, so only the others need weights.
    odd = np.flatnonzero((size != 1) | ~table["has_position"].to_numpy())
    extra = {
        "incidents": size[odd] - 1,
        "located": size[odd] * table["has_position"].to_numpy()[odd] - 1,
    }
    areas, offences = (
        _by_name(days, day, table[name], odd, extra, odd[size[odd] == 0])
        for name in ("area", "category")
    )
    so_far = np.append(0, extra["incidents"].cumsum())
    timed = row_at(1)
    clock = {
        "listed": listed,
        "timed": ends - timed + so_far[odd.searchsorted(ends)] - so_far[odd.searchsorted(timed)],
        "earliest": times[starts] % _DAY // _SECOND,
        "latest": times[ends - 1] % _DAY // _SECOND,
        **{
            name: row_at(end * 3600) - row_at(start * 3600) for name, (start, end) in _HOURS.items()
        },
    }
    whole = areas.group_by("day").agg(pl.exclude("area").sum()).sort("day").with_columns(**clock)
    return Totals(whole, areas, offences)


def _by_name(
    days: pl.Series, day: Ints, names: pl.Series, odd: Ints, extra: dict[str, Ints], zeros: Ints
) -> pl.DataFrame:
    """By name and day: the number of rows plus each `extra` of the `odd` ones, and `zeros`."""
    distinct = names.unique()
    codes, known = ((each.to_physical() + 1).fill_null(0).to_numpy() for each in (names, distinct))
    place = np.zeros(known.max(initial=0) + 1, int)
    place[known] = np.arange(len(known))
    cell, keys = day * len(known) + place[codes], None
    if len(days) * len(known) > _MOST_CELLS:
        keys, cell = np.unique(cell, return_inverse=True)
    listed = np.bincount(cell)
    used = np.flatnonzero(listed)
    on, of = np.divmod(used if keys is None else keys, max(len(known), 1))
    sums = {
        name: listed[used] + np.bincount(cell[odd], more, len(listed))[used].astype(np.int64)
        for name, more in extra.items()
    }
    labels = pl.DataFrame([days.gather(on), distinct.cast(pl.String).gather(of)])
    return labels.with_columns(**sums, zeros=np.bincount(cell[zeros], None, len(listed))[used])


def stored_totals(store: Store) -> Totals:
    parts = [store.derived(name, totals_of) for name in store.files()]
    return Totals(
        pl.concat(part.days for part in parts),
        pl.concat(part.areas for part in parts),
        pl.concat(part.offences for part in parts),
    )


def by_day(totals: Totals) -> pl.DataFrame:
    sums = pl.exclude("earliest", "latest").sum()
    return totals.days.group_by("day").agg(sums, pl.min("earliest"), pl.max("latest")).sort("day")
