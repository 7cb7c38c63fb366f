"""Dates in a spelling that the user describes with strptime codes."""

import re
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from functools import partial

import polars as pl

from crimescape.errors import InputError
from crimescape.sources import vocabulary as v
from crimescape.sources.tables import Table, as_text, per_value

HINT = "If its dates are written unusually, describe them, as in --time-format %y%m%d_%H:%M."


def check_time_format(codes: str) -> str:
    example = datetime.fromisoformat("2024-03-15T14:30:00+00:00")
    try:
        read = datetime.strptime(example.strftime(codes), codes)
    except (ValueError, re.error):
        read = None
    if read is None or (read.year, read.month) != (example.year, example.month):
        raise InputError(
            f"--time-format {codes!r} must give a year and a month in strptime codes, as in "
            "%y%m%d_%H:%M."
        )
    return codes


def with_iso_dates(table: Table, codes: str, named: Collection[str], *, share: float) -> Table:
    """The table with ISO dates in each column of which over `share` fits; itself if none does."""
    convert = partial(per_value, convert=partial(_as_iso, codes=codes))
    only_digits = re.fullmatch(r"(%[a-zA-Z])+", codes)  # which an id could fit by chance
    fitting = []
    for name in table.columns:
        values = table.sample[name].drop_nulls().head(200)
        is_likely = not only_digits or name in named or v.matches(name, v.DATE)
        if is_likely and convert(values).count() > share * len(values):
            fitting.append(name)
    if not fitting:
        return table
    dates = [pl.col(name).map_batches(convert, pl.String) for name in fitting]
    return replace(
        table,
        frame=table.frame.with_columns(dates),
        excerpt=lambda: table.sample.with_columns(dates),
    )


def _as_iso(texts: pl.Series, codes: str) -> pl.Series:
    has_clock, has_day = re.search("%[HIcX]", codes), re.search("%[djcxuwaA]", codes)
    length = None if has_clock else len("2024-03-15" if has_day else "2024-03")

    def iso(text: str) -> str | None:
        try:
            return datetime.strptime(text.strip(), codes).isoformat()[:length]
        except ValueError:
            return None

    return pl.Series(map(iso, as_text(texts)), dtype=pl.String)
