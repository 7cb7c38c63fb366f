"""What an import tells the user of its files: where the points fall, and what was not found."""

from collections.abc import Sequence

import polars as pl

from crimescape.errors import listing
from crimescape.sources.batches import Batch
from crimescape.sources.columns import NO_COLUMN
from crimescape.sources.gazetteer import whereabouts
from crimescape.sources.positions import middle_of

_ADVICE = {
    "category": ("offence", "name its column with --category-column"),
    "clock": ("time of day", "name its columns with --time-column DATE+TIME"),
    "x": ("position", "name its columns with --x-column and --y-column"),
}


def where_points_fall(batches: Sequence[Batch]) -> str | None:
    """For the file with the most positions, since the others must lie near it."""
    located = [batch.rows for batch in batches if _has(batch.rows, "lon")]
    if not located:
        return None
    rows = max(located, key=lambda rows: rows["lon"].count())
    return whereabouts(*middle_of(rows["lon"].to_numpy(), rows["lat"].to_numpy()))


def notes_on_missing(batches: Sequence[Batch], unplaced: int) -> list[str]:
    """One sentence for each of the offence, the hour and the position that some files lack."""
    notes = []
    for role, (what, fix) in _ADVICE.items():
        files = [batch.name for batch in batches if batch.roles and _lacks(batch, role)]
        if files:
            notes.append(f"No {what} was found in {listing(files, 2)}. If there is one, {fix}.")
    if unplaced and any(_has_only_addresses(batch) for batch in batches):
        notes.append(
            "To place more addresses, add street lines with `crimescape add streets`, address "
            "points with `crimescape add addresses`, or incidents that have both an address and a "
            "position. If the files have coordinates, name them with --x-column and --y-column."
        )
    return notes


def _has_only_addresses(batch: Batch) -> bool:
    return _has(batch.rows, "street") and not _has(batch.rows, "lon")


def _has(rows: pl.DataFrame, column: str) -> bool:
    return column in rows.columns and rows[column].count() > 0


def _lacks(batch: Batch, role: str) -> bool:
    if batch.rows.is_empty() or batch.used.columns.get(role, "").lower() == NO_COLUMN:
        return False
    if role == "x" and _has_only_addresses(batch):
        return False
    if role == "clock":
        return not (batch.rows["precision"] == "time").any()
    return not _has(batch.rows, "lon" if role == "x" else role)
