"""A reviewer's copy of the review sheet."""

import polars as pl

from crimescape.errors import InputError, listing
from crimescape.streetview.sources.rows import Rows

KINDS = ("violent", "property", "positive", "neutral")


def read_review(rows: Rows) -> pl.DataFrame:
    """Columns `id` and `kind`: the correction, or else the suggestion that was left standing."""
    sheet = pl.DataFrame(
        {
            "id": rows.text("^id$", needed="id").str.to_lowercase(),
            "kind": rows.text("^correction$", needed="correction").fill_null(
                rows.text("^suggested$", needed="suggested")
            ),
        }
    ).with_columns(pl.col("kind").str.to_lowercase())
    faults = {
        f"the kind must be one of {listing(KINDS)}": ~pl.col("kind").is_in(KINDS).fill_null(False),
        "an earlier row has the same id. Keep one of them": ~pl.col("id").is_first_distinct(),
    }
    for fault, test in faults.items():
        if len(found := sheet.select(test & pl.col("id").is_not_null()).to_series().arg_true()):
            raise InputError(f"{rows.where(found[0])}: {fault}.")
    return sheet.drop_nulls("id")
