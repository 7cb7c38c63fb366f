"""How much of each series is missing, on the days when some areas or offences have no records."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from crimescape.arrays import Bools, Floats, Ints
from crimescape.compstat.series import Series
from crimescape.workspace.coverage import NEGLIGIBLE, Gap, Period, day_number


@dataclass(frozen=True)
class Shortfall:
    """`shares` is areas by categories by `spans`: what each series lacks during each span."""

    spans: Ints  # a row for each: its first day and the day after its last
    shares: Floats
    of_offences: Bools  # for each span

    @classmethod
    def of(
        cls,
        series: Series,
        rows: pl.DataFrame,
        gaps: Sequence[Gap],
        unlocated: Sequence[Period],
    ) -> "Shortfall":
        """`rows` have `area` and `category`. On `unlocated` dates only the totals are known."""
        periods = [*((gap.start, gap.end) for gap in gaps), *unlocated]
        spans = np.array([list(map(day_number, each)) for each in periods], int).reshape(-1, 2)
        shares = np.zeros((len(series.areas), len(series.categories), len(spans)))
        shares[:-1, :, len(gaps) :] = 1
        of_offences = np.array(
            [gap.column == "category" for gap in gaps] + [False] * len(unlocated), bool
        )
        if not gaps:
            return cls(spans, shares, of_offences)
        first, last = series.rows["day"][0], series.rows["day"][-1] + 1
        absences = list(
            zip(gaps, np.diff(spans.clip(first, last))[:, 0] / (last - first), strict=False)
        )
        sizes = rows.group_by("place", "kind", "area", "category").agg(pl.col("count").abs().sum())
        sizes = sizes.with_columns(pl.col("area", "category").cast(pl.String))
        whole = _throughout(sizes, [each for each in absences if not each[0].renamed])
        # An offence's old and new names weigh the same, so a group that has both is whole.
        recoded = _throughout(
            whole, [(g, n) for g, n in absences if g.renamed and g.column != "area"]
        )
        every = series.spread(whole), series.spread(recoded)
        for number, gap in enumerate(gaps):
            is_recoded = gap.renamed and gap.column != "area"
            own = (recoded if is_recoded else whole).filter(pl.col(gap.column) == gap.name)
            share = series.spread(own) / every[is_recoded].clip(min=1e-9)
            share = np.where(
                every[0] > 0, share, share[-1:] if of_offences[number] else share[:, -1:]
            )
            shares[..., number] = gap.affects(share) if gap.renamed else share
        return cls(spans, shares, of_offences)

    def _absent(self, days: Ints) -> Bools:
        return (days >= self.spans[:, :1]) & (days < self.spans[:, 1:])

    def reported(self, days: Ints, starts: Sequence[int] | Ints = (0,)) -> Floats:
        """Areas by categories by the blocks of `days` from each start: the share on record."""
        lengths = np.diff(starts, append=len(days))
        absent = np.add.reduceat(self._absent(days).astype(float), starts, axis=1) / lengths
        # An incident of a silent offence in a silent area is missing only once.
        by_area, by_offence = (
            (1 - self.shares @ (absent * kind[:, None])).clip(min=0)
            for kind in (~self.of_offences, self.of_offences)
        )
        share = by_area * by_offence
        return np.where(share > 0.05, share, 0)

    def is_even(self, days: Ints) -> Bools:
        """For each series: whether it has records on all these days, from the same sources."""
        absent = self._absent(days)
        changing = self.shares @ (absent.any(axis=1) & ~absent.all(axis=1))
        return np.asarray((changing <= NEGLIGIBLE) & (self.reported(days)[..., 0] > 0)).ravel()


def _throughout(sizes: pl.DataFrame, absences: Sequence[tuple[Gap, float]]) -> pl.DataFrame:
    """The `count` that each would have had without these gaps, each for a share of the days."""
    for column in ("area", "category"):
        absent: dict[str, float] = {}
        for gap, share in absences:
            if gap.column == column:
                absent[gap.name] = absent.get(gap.name, 0) + float(share)
        if scale := {name: 1 / max(1 - share, 1e-3) for name, share in absent.items()}:
            factor = pl.col(column).replace_strict(scale, default=1.0).fill_null(1)
            sizes = sizes.with_columns(pl.col("count") * factor)
    return sizes
