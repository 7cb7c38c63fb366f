"""Places with their labels, from a table."""

import polars as pl

from crimescape.errors import InputError
from crimescape.sources.vocabulary import words
from crimescape.streetview.sources.rows import Rows

HIGH, LOWER, UNKNOWN = "high", "lower", "unknown"
_SPELLINGS = {
    **dict.fromkeys(["high", "higher", "high crime", "higher crime"], HIGH),
    **dict.fromkeys(["low", "lower", "low crime", "lower crime"], LOWER),
    **dict.fromkeys([UNKNOWN, "unlabelled", "unlabeled"]),
}


def read_places(rows: Rows, crs: str | None = None, *, labelled: bool) -> pl.DataFrame:
    """Columns `lon`, `lat` and `label`, which is null for a place that is only to be scored."""
    places = rows.positions(crs)
    if len(unplaced := places["lon"].is_null().arg_true()):
        raise InputError(f"{rows.where(unplaced[0])} has no position. Give it one, or remove it.")
    written = rows.text("^labels?$", r"\blabel\b", needed="label" if labelled else None)
    meaning = {}
    for text in written.drop_nulls().unique(maintain_order=True):
        if words(text) not in _SPELLINGS:
            raise InputError(
                f"{rows.where((written == text).arg_true()[0])}: the label {text[:40]!r} must be "
                f"{HIGH}, {LOWER} or empty."
            )
        meaning[text] = _SPELLINGS[words(text)]
    return places.with_columns(label=pl.Series(map(meaning.get, written), dtype=pl.String))
