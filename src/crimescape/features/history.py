"""Located incidents in time order, arranged so that any past can be cut off cheaply."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from crimescape.arrays import Floats, Ints
from crimescape.selection.shifts import Shift, Windows

# Sites along one scale, and the most of that size. Busy spots show up early and get the finest, and
# the cost stays bounded when millions of incidents all have different positions.
SITE_SIZES = ((50, 250_000), (12, 100_000), (4, None))
NEAR_SHIFT = 3  # hours either side


@dataclass(frozen=True)
class Labels:
    """A code for each row, and each code's name. Codes follow first appearance."""

    codes: Ints
    names: list[str]

    @classmethod
    def of(cls, values: pl.Series) -> "Labels":
        coded = values.cast(pl.Categorical).fill_null("")
        names = coded.unique(maintain_order=True)
        place = np.zeros(int(names.to_physical().to_numpy().max(initial=0)) + 1, np.int32)
        place[names.to_physical().to_numpy()] = np.arange(len(names))
        return cls(place[coded.to_physical().to_numpy()], names.to_list())

    def take(self, rows: slice | Ints) -> "Labels":
        return Labels(self.codes[rows], self.names)


def _sites(incidents: pl.DataFrame, scale: float) -> tuple[Ints, Ints]:
    """Each site's first row, and each row's site."""
    rows = incidents.select("x", "y").with_row_index()
    opener = np.empty(len(rows), np.int32)
    for along, most in SITE_SIZES:
        column, line = ((pl.col(axis) * (along / scale)).floor().cast(pl.Int64) for axis in "xy")
        keys = rows.select(key=column * 2**32 + line)["key"]
        head = keys if most is None else keys.head(4 * most)
        first = head.arg_unique().sort().head(most or len(head))
        found = keys.replace_strict(keys.gather(first), rows["index"].gather(first), default=None)
        opener[rows["index"].filter(found.is_not_null())] = found.drop_nulls()
        if (rows := rows.filter(found.is_null())).is_empty():
            break
    is_first = opener == np.arange(len(opener), dtype=np.int32)
    return np.flatnonzero(is_first), (is_first.cumsum(dtype=np.int32) - 1)[opener]


@dataclass(frozen=True)
class History:
    """One row for each incident; incidents a few metres apart share a site.

    `weight` counts the row, `offence` is that count if the row is of the kind being forecast, and
    `target` is the part of that in the shift. `kinds` are ways to group the other rows. Sites are
    numbered, and placed, by their first incident, so nothing about the earlier rows depends on
    later ones.
    """

    time: NDArray[np.datetime64]
    day: Ints
    x: Floats
    y: Floats
    weight: Floats
    offence: Floats
    target: Floats
    shift_day: Ints
    hour: Floats  # of the middle of its window; NaN with no time of day
    in_shift: Floats  # the share of its window
    near_shift: Floats
    kinds: dict[str, Labels]
    site: Ints
    site_x: Floats
    site_y: Floats
    site_zone: Labels

    @classmethod
    def of(
        cls, incidents: pl.DataFrame, *, kinds: list[str], scale: float, shift: Shift
    ) -> "History":
        """From rows in time order, with times, `x`, `y`, `count`, `target`, `zone` and `kinds`."""
        first, site = _sites(incidents, scale)
        x, y = incidents["x"].to_numpy(), incidents["y"].to_numpy()
        weight, offence = (
            incidents[name].cast(pl.Float32).to_numpy() for name in ("count", "target")
        )
        windows = Windows.of(incidents)
        in_shift = shift.share_of(windows)
        return cls(
            time=incidents["time"].to_numpy(),
            day=incidents["time"].cast(pl.Date).to_physical().to_numpy(),
            x=x,
            y=y,
            weight=weight,
            offence=offence,
            target=offence * in_shift,
            shift_day=shift.day_of(windows),
            hour=np.where(windows.timed, (windows.start + windows.end) / 2 % 24, np.nan).astype(
                np.float32
            ),
            in_shift=in_shift,
            near_shift=Shift(shift.start, shift.length).widened(NEAR_SHIFT).share_of(windows)
            if shift.has_hours
            else in_shift,
            kinds={name: Labels.of(incidents[name]) for name in kinds},
            site=site,
            site_x=x[first],
            site_y=y[first],
            site_zone=Labels.of(incidents["zone"].gather(first)),
        )

    def __len__(self) -> int:
        return len(self.day)

    def between(self, start: int | None, end: int) -> "History":
        """The incidents from day number `start` up to `end`, and the sites known by then."""
        low = 0 if start is None else self.day.searchsorted(np.int32(start))
        rows = slice(low, self.day.searchsorted(np.int32(end)))
        sites = slice(0, int(self.site[rows].max(initial=-1)) + 1)
        return replace(
            self._take(rows),
            site_x=self.site_x[sites],
            site_y=self.site_y[sites],
            site_zone=self.site_zone.take(sites),
        )

    def happened(self, start: int, end: int) -> "History":
        """The target's incidents that count towards these days, whole nights included."""
        near = self.between(start, end + 1).targets()
        return near._take(np.flatnonzero((near.shift_day >= start) & (near.shift_day < end)))

    def all_hours(self) -> "History":
        return replace(self, target=self.offence, shift_day=self.day)

    def offences(self) -> "History":
        return self._take(np.flatnonzero(self.offence > 0))

    def targets(self) -> "History":
        return self._targets

    @cached_property
    def _targets(self) -> "History":
        return self._take(np.flatnonzero(self.target > 0))

    def zone_near(self, x: Floats, y: Floats) -> Ints:
        """The zone code of the site nearest to each point."""
        sites = cKDTree(np.column_stack([self.site_x, self.site_y]))
        return np.asarray(self.site_zone.codes[sites.query(np.column_stack([x, y]))[1]])

    def in_parts(self, rows: int) -> Iterator["History"]:
        return (self._take(slice(start, start + rows)) for start in range(0, len(self), rows))

    def _take(self, rows: slice | Ints) -> "History":
        kinds = {name: labels.take(rows) for name, labels in self.kinds.items()}
        by_row = (
            each.name for each in fields(self) if not each.name.startswith(("site_", "kinds"))
        )
        return replace(self, kinds=kinds, **{name: getattr(self, name)[rows] for name in by_row})
