"""Offences whose positions a publisher holds back, and which are therefore never filled in."""

import re

import polars as pl

from crimescape.sources.vocabulary import words

_SENSITIVE = re.compile(
    r"sex|\brap(e|es|ist)\b|indecen|incest|molest|sodom|fondl|\blewd|voyeur|obscen|porn|stalk"
    r"|domestic|\bdv\b|intimate|spous|family|partner|child|\bminors?\b|juvenile|human traffick"
    r"|(protect|restrain)\w* order|order of protection|against (a |the )?person|suicid"
    r"|violacion|estupro|\bviols?\b|vergewalt|verkracht|zeden|familiar|\bmenor|\bkind|hauslich"
)
_FEWEST_ROWS = 3


def is_sensitive(category: str) -> bool:
    """Sexual, domestic and child offences, and others whose address points to a victim."""
    return _SENSITIVE.search(words(category)) is not None


def mostly_withheld(rows: pl.LazyFrame) -> list[str]:
    """Categories in which most rows lack a position, and far more often than other rows do.

    The rows have `category` and `is_located`, and come from files that give positions.
    """
    tally = rows.group_by("category").agg(located=pl.sum("is_located"), every=pl.len())
    located, every = pl.col("located"), pl.col("every")
    is_withheld = (every - located >= _FEWEST_ROWS) & (2 * located < every)
    others = (located.sum() - located) / (every.sum() - every)
    found = tally.collect().filter(is_withheld, located / every < others.fill_nan(0) / 2)
    return found["category"].drop_nulls().cast(pl.String).to_list()


def among(categories: list[str]) -> pl.Expr:
    return pl.col("category").is_in(categories).fill_null(False)


def sensitive_among(categories: pl.Series) -> list[str]:
    return [name for name in categories.drop_nulls().unique() if is_sensitive(name)]
