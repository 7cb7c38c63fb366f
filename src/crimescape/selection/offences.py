"""What an analysis does about the gaps in the offences that it is asked about."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from crimescape.errors import TooLittleDataError
from crimescape.selection import gaps as said
from crimescape.workspace.coverage import Coverage, Dates, Gap, Period, outside


@dataclass(frozen=True)
class OffenceRecords:
    """The offences that are `left_out`, and the `dates` on which the others are all on record."""

    left_out: list[Gap]
    dates: Dates
    warnings: list[str]

    @classmethod
    def of(
        cls,
        coverage: Coverage,
        rows: pl.DataFrame,
        dates: Dates,
        periods: Sequence[Period],
        *,
        current: bool,
    ) -> "OffenceRecords":
        """`rows` have `target`. Any offence with a gap in `periods` to compare is left out."""
        if not coverage.offence_gaps:
            return cls([], dates, [])
        asked = rows.group_by("category").agg(pl.col("target").abs().sum())
        sizes = dict(asked.filter(pl.col("target") > 0).rows())
        gaps = coverage.offence_gaps_in(sizes)
        if periods:
            gaps = [gap for gap in gaps if gap.overlaps_any(periods)]
            names, usable = [gap.name for gap in gaps], dates
        else:
            names, usable = coverage.offences_like_for_like(sizes, dates, current=current)
        told, left_out = said.silences(gaps, coverage.dates), [g for g in gaps if g.name in names]
        if sizes.keys() <= set(names):
            raise TooLittleDataError(
                f"{' '.join(told)} That is not the same as no incidents, so there is no result. "
                "Choose earlier dates with --as-of, import the missing records, or, if the offence "
                "was renamed, give both names with --category."
            )
        if left_out:
            told.append(f"This leaves out {said.named(left_out)}.")
        if dropped := said.lacking(dates, usable):
            told.append(f"So {said.spans(dropped)} is not used.")
        return cls(left_out, usable, [" ".join(told)] if told else [])

    def kept(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(outside(self.left_out)) if self.left_out else rows
