"""Located incidents in time order, arranged so that any past can be cut off cheaply."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from crimescape.arrays import Floats, Ints

SITES_ALONG_A_BOX = 50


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


@dataclass(frozen=True)
class History:
    """One row for each incident; incidents a few metres apart share a site.

    `weight` counts the row, and `target` is the part of that which is being forecast. `kinds`
    are ways to group the rest, such as by offence. Sites are numbered, and placed, by their first
    incident, so nothing about the earlier rows depends on later ones.
    """

    day: Ints
    x: Floats
    y: Floats
    weight: Floats
    target: Floats
    kinds: dict[str, Labels]
    site: Ints
    site_x: Floats
    site_y: Floats
    site_zone: Labels

    @classmethod
    def of(cls, incidents: pl.DataFrame, *, kinds: list[str], box: float) -> "History":
        """From rows in time order, with `time`, `x`, `y`, `count`, `target`, `zone` and `kinds`."""
        spot = (pl.col("x", "y") * (SITES_ALONG_A_BOX / box)).floor().cast(pl.Int64)
        key = incidents.select(spot).select(pl.col("x") * 2**32 + pl.col("y")).to_series()
        first = key.arg_unique().sort()
        numbers = pl.int_range(len(first), dtype=pl.Int32, eager=True)
        x, y = incidents["x"].to_numpy(), incidents["y"].to_numpy()
        return cls(
            day=incidents["time"].cast(pl.Date).to_physical().to_numpy(),
            x=x,
            y=y,
            weight=incidents["count"].cast(pl.Float32).to_numpy(),
            target=incidents["target"].cast(pl.Float32).to_numpy(),
            kinds={name: Labels.of(incidents[name]) for name in kinds},
            site=key.replace_strict(key.gather(first), numbers).cast(pl.Int32).to_numpy(),
            site_x=x[first.to_numpy()],
            site_y=y[first.to_numpy()],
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

    def targets(self) -> "History":
        return self._take(np.flatnonzero(self.target))

    def _take(self, rows: slice | Ints) -> "History":
        return replace(
            self,
            day=self.day[rows],
            x=self.x[rows],
            y=self.y[rows],
            weight=self.weight[rows],
            target=self.target[rows],
            kinds={name: labels.take(rows) for name, labels in self.kinds.items()},
            site=self.site[rows],
        )
