"""Exports in which a faulty join or a second paste has written every row more than once."""

from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from crimescape.errors import AmbiguousInputError
from crimescape.sources.batches import Batch

RepeatedRows = Literal["keep", "once"]
_FEWEST_KINDS = 15  # of distinct rows, below which even counts could be chance
_MOST_COPIES = 12
_SAMPLED_TIMES = 60


def _common_multiple(counts: pl.Series, share: float) -> int:
    """The largest number that divides this share of the counts."""
    numbers = counts.to_numpy()
    return next(n for n in range(_MOST_COPIES, 0, -1) if np.mean(numbers % n == 0) >= share)


def _times_written(rows: pl.DataFrame) -> int:
    if len(rows) < 2 * _FEWEST_KINDS:
        return 1
    # The rows at a few times settle nearly every file, without comparing millions of rows.
    times = rows["time"].gather_every(len(rows) // _SAMPLED_TIMES + 1)
    per_time = rows["time"].filter(rows["time"].is_in(times.implode())).unique_counts()
    if len(per_time) >= _FEWEST_KINDS and _common_multiple(per_time, 0.7) == 1:
        return 1
    counts = rows.group_by(pl.all()).len("\0copies")["\0copies"]
    return _common_multiple(counts, 0.9) if len(counts) >= _FEWEST_KINDS else 1


def without_doubling(batch: Batch, answer: RepeatedRows | None) -> Batch:
    if answer == "keep" or (copies := _times_written(batch.rows)) == 1:
        return batch
    if answer is None:
        raise AmbiguousInputError(
            f"{batch.name} has {copies} copies of all or nearly all of its rows, as a faulty "
            "export would. Give --repeated-rows once to count each once, or --repeated-rows keep "
            "if the copies are separate offences."
        )
    rows = batch.rows.filter(pl.int_range(pl.len()).over(batch.rows.columns) % copies == 0)
    extra = len(batch.rows) - len(rows)
    note = f"Copies of rows in {batch.name}, counted as filtered out: {extra:,}."
    return replace(batch, rows=rows, filtered=batch.filtered + extra, notes=[*batch.notes, note])
