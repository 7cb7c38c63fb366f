"""Totals by day and area, from which coverage is judged. Each stored file is added up once."""

import polars as pl

from crimescape.workspace.store import Store


def totals_of(rows: pl.LazyFrame) -> pl.DataFrame:
    """For each `day` and `area`: `listed` rows, and the incidents in them by what they have.

    A retraction is a sign of record-keeping too, so `incidents` ignores the sign.
    """
    size, second = pl.col("size"), pl.col("second")

    def within(low: int, high: int) -> pl.Expr:
        return second.is_between(low * 3600, high * 3600 - 1)

    return (
        rows.select(
            "area",
            day=pl.col("time").cast(pl.Date),
            second=(pl.col("time").to_physical() // 1_000_000 % 86400).cast(pl.Int32),
            size=pl.col("count").abs().cast(pl.Int64),
            has_position=pl.col("x").is_not_null(),
        )
        .with_columns(
            zeros=size == 0,
            located=size * pl.col("has_position"),
            timed=size * (second > 0),
            small_hours=within(1, 6),
            morning=within(7, 12),
            afternoon=within(13, 24),
            evening=within(18, 24),
        )
        .group_by("day", "area")
        .agg(
            pl.col("zeros", "located", "timed", "small_hours", "morning", "afternoon", "evening")
            .sum()
            .cast(pl.Int64),
            listed=pl.len().cast(pl.Int64),
            incidents=size.sum(),
            earliest=second.min(),
            latest=second.max(),
        )
        .collect(engine="streaming")
    )


def stored_totals(store: Store) -> pl.DataFrame:
    """A day and area may have a row from each of several files."""
    return pl.concat(store.derived(name, totals_of) for name in store.files())


def by_day(totals: pl.DataFrame) -> pl.DataFrame:
    sums = pl.exclude("area", "earliest", "latest").sum()
    return totals.group_by("day").agg(sums, pl.min("earliest"), pl.max("latest")).sort("day")
