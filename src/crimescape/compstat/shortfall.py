"""How much of each series is missing, on the days when some areas have no records."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from crimescape.arrays import Bools, Floats, Ints
from crimescape.compstat.series import Series
from crimescape.workspace.coverage import NEGLIGIBLE, AreaGap, Period, day_number


@dataclass(frozen=True)
class Shortfall:
    """`shares` is areas by categories by `spans`: what each series lacks during each span."""

    spans: Ints  # a row for each: its first day and the day after its last
    shares: Floats

    @classmethod
    def of(
        cls,
        series: Series,
        rows: pl.DataFrame,
        gaps: Sequence[AreaGap],
        unlocated: Sequence[Period],
    ) -> "Shortfall":
        """`rows` have their recorded `area`. On `unlocated` dates only the totals are known."""
        periods = [*((gap.start, gap.end) for gap in gaps), *unlocated]
        spans = np.array([list(map(day_number, each)) for each in periods], int).reshape(-1, 2)
        shares = np.zeros((len(series.areas), len(series.categories), len(spans)))
        shares[:-1, :, len(gaps) :] = 1
        if not gaps:
            return cls(spans, shares)
        first, last = series.rows["day"][0], series.rows["day"][-1] + 1
        absent: dict[str, int] = {}
        for gap, length in zip(gaps, np.diff(spans.clip(first, last))[:, 0], strict=False):
            absent[gap.area] = absent.get(gap.area, 0) + int(length) * (not gap.renamed)
        # What each area would have had, had it reported throughout.
        scale = {area: (last - first) / max(last - first - n, 1) for area, n in absent.items()}
        area = pl.col("area").cast(pl.String)
        sizes = rows.group_by("place", "kind", area).agg(pl.col("count").abs().sum())
        sizes = sizes.with_columns(
            pl.col("count") * area.replace_strict(scale, default=1.0).fill_null(1)
        )
        every = series.spread(sizes)
        for number, gap in enumerate(gaps):
            share = series.spread(sizes.filter(area == gap.area)) / every.clip(min=1e-9)
            share = np.where(every > 0, share, share[:, -1:])
            shares[..., number] = gap.affects(share) if gap.renamed else share
        return cls(spans, shares)

    def _absent(self, days: Ints) -> Bools:
        return (days >= self.spans[:, :1]) & (days < self.spans[:, 1:])

    def reported(self, days: Ints, starts: Sequence[int] | Ints = (0,)) -> Floats:
        """Areas by categories by the blocks of `days` from each start: the share on record."""
        lengths = np.diff(starts, append=len(days))
        absent = np.add.reduceat(self._absent(days).astype(float), starts, axis=1) / lengths
        share = 1 - self.shares @ absent
        return np.where(share > 0.05, share, 0)

    def is_even(self, days: Ints) -> Bools:
        """For each series: whether it has records on all these days, from the same areas."""
        absent = self._absent(days)
        changing = self.shares @ (absent.any(axis=1) & ~absent.all(axis=1))
        return np.asarray((changing <= NEGLIGIBLE) & (self.reported(days)[..., 0] > 0)).ravel()
