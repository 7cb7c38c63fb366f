"""Store each street under one spelling, in the rows of earlier releases too."""

from functools import cached_property

import polars as pl

from crimescape.places.addresses import split_junction
from crimescape.places.street_names import Name, parts_of_display_name
from crimescape.sources.tables import per_value
from crimescape.workspace.store import Store

_NAMES = ("street", "cross_street")


def _names(rows: pl.LazyFrame) -> list[str]:
    both = pl.concat(rows.select(name=pl.col(column).unique().drop_nulls()) for column in _NAMES)
    return sorted(both.collect()["name"])


class StreetSpellings:
    """`W 4th Ave` and `West 4th Avenue` are stored in the spelling that came first."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def _by_key(self) -> dict[Name | str, str]:
        spellings: dict[Name | str, str] = {}
        for file in self._store.files():
            for stored in self._store.derived(file, _names):
                for name in filter(None, split_junction(stored)):
                    spellings.setdefault(parts_of_display_name(name) or name, name)
        return spellings

    def respelt(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(self._respelt(rows[name]) for name in _NAMES if rows[name].count())

    def _respelt(self, values: pl.Series) -> pl.Series:
        tally = values.drop_nulls().alias("name").value_counts(name="len")
        names = tally.cast({"name": pl.String}).sort("len", "name", descending=[True, False])[
            "name"
        ]
        proper = {
            name: self._by_key.setdefault(parts_of_display_name(name) or name, name)
            for name in names
        }
        if all(name == spelt for name, spelt in proper.items()):
            return values
        return per_value(values, lambda texts: texts.replace(proper).cast(pl.Categorical))


def with_tidy_streets(rows: pl.DataFrame) -> pl.DataFrame | None:
    """Version 0.1 stored `A ST / B AVE` as one street. None if no row is in that form."""
    is_bare = pl.col("block").is_null() & pl.col("cross_street").is_null()
    bare = rows.select(pl.when(is_bare).then("street")).to_series()
    names = bare.drop_nulls().unique().cast(pl.String)
    tidy = {name: split_junction(name) for name in names}
    if all(parts == (name, None) for name, parts in tidy.items()):
        return None

    def part(number: int) -> pl.Series:
        return per_value(
            bare, lambda texts: pl.Series([tidy[t][number] for t in texts], dtype=pl.Categorical)
        )

    return rows.with_columns(
        pl.when(is_bare).then(part(number)).otherwise(name).alias(name)
        for number, name in enumerate(_NAMES)
    )
