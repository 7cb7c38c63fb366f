"""Offences whose positions a publisher holds back, and which are therefore never filled in."""

import math
import re

import polars as pl

from crimescape.sources.sensitive import LEGAL_TERMS
from crimescape.sources.tables import Table, as_text, per_value
from crimescape.sources.vocabulary import words

_SENSITIVE = re.compile(
    rf"{LEGAL_TERMS}|infant|huiselijk|conjuga|mineur|"
    r"sex|\brap(e|es|ist)\b|indecen|incest|molest|sodom|fondl|\blewd|voyeur|obscen|porn|stalk"
    r"|domestic|\bdv\b|intimate|spous|family|partner|child|\bminors?\b|juvenile|human traffick"
    r"|(protect|restrain)\w* order|order of protection|against (a |the )?person|suicid"
    r"|violacion|estupro|\bviols?\b|vergewalt|verkracht|zeden|familiar|\bmenor|\bkind|hauslich"
)
_FEWEST_ROWS = 3
_TIMES_USUAL, _LEAST_RATE, _LIKELIHOOD_RATIO = 3, 0.1, 20
_YES = r"(?i)^\s*(true|t|yes|y|1|x|s[ií]|sim|ja|oui)\s*$"
_MOST_FLAG_VALUES = 6


def is_sensitive(category: str) -> bool:
    """Sexual, domestic and child offences, and others whose address points to a victim."""
    return _SENSITIVE.search(words(category)) is not None


def mostly_withheld(rows: pl.LazyFrame) -> list[str]:
    """Categories whose rows lack a position far more often than other rows do.

    The rows have `category`, `is_located` and `has_address`, and come from files with positions.
    """
    is_located = pl.col("is_located")
    counts = rows.group_by("category").agg(
        located=is_located.sum(),
        every=pl.len(),
        waiting=(~is_located & pl.col("has_address")).sum(),
    )
    tally = counts.collect().cast({pl.UInt32: pl.Float64})
    located, every, waiting = pl.col("located"), pl.col("every"), pl.col("waiting")
    others = (located.sum() - located) / (every.sum() - every)
    is_mostly_blank = (every - located >= _FEWEST_ROWS) & (2 * located < every)
    is_mostly_blank &= located / every < others.fill_nan(0) / 2
    # The middle located row's category sets the usual rate, which withheld ones cannot raise.
    rate = waiting / (waiting + located)
    usual = rate.filter(located.cum_sum() >= located.sum() / 2).first()
    usual = pl.max_horizontal(usual, 1 / (located.sum() + 2))
    found = tally.sort(rate).filter(is_mostly_blank | _is_far_above(waiting, located, usual))
    return found["category"].drop_nulls().cast(pl.String).to_list()


def _is_far_above(blank: pl.Expr, located: pl.Expr, usual: pl.Expr) -> pl.Expr:
    """Whether the share of blanks exceeds the usual one by much, and by more than chance would."""
    rate = blank / (blank + located)
    evidence = blank * (rate / usual).log() + (located * ((1 - rate) / (1 - usual)).log()).fill_nan(
        0
    )
    is_far = (rate >= _TIMES_USUAL * usual) & (rate >= _LEAST_RATE)
    return (blank > 0) & is_far & (evidence >= math.log(_LIKELIHOOD_RATIO))


def flag_columns(table: Table) -> list[str]:
    """Columns of yes and no, such as `Domestic`."""
    kinds = (pl.Boolean, pl.String, pl.Categorical)
    plain = (n for n in table.columns if table.schema[n] in kinds or table.schema[n].is_integer())
    return [name for name in plain if _is_flag(name, table.sample[name])]


def _is_flag(name: str, values: pl.Series) -> bool:
    if values.head(50).n_unique() > _MOST_FLAG_VALUES:
        return False
    texts = as_text(values.unique()).drop_nulls()
    is_flag = texts.str.contains(rf"{_YES}|(?i)^\s*(false|f|no?|0|u|unknown|)\s*$").all()
    return is_flag and (len(texts) > 0 or is_sensitive(name))


def withheld_by_flags(flags: pl.DataFrame, is_located: pl.Series) -> pl.Series:
    """The blank rows under a flag that is sensitive, or whose rows are blank far more often."""
    withheld = pl.repeat(False, len(is_located), eager=True)
    for flag in () if is_located.all() else flags:
        is_set = per_value(flag, lambda texts: as_text(texts).str.contains(_YES)).fill_null(False)
        own, others = pl.lit(is_located.filter(is_set)), pl.lit(is_located.filter(~is_set))
        usual = ((~others).sum() + 1) / (others.len() + 2)
        stands_out = pl.select(_is_far_above((~own).sum(), own.sum(), usual)).item()
        if stands_out or is_sensitive(flag.name):
            withheld |= is_set & ~is_located
    return withheld


def among(categories: list[str]) -> pl.Expr:
    return pl.col("category").is_in(categories).fill_null(False)


def sensitive_among(categories: pl.Series) -> list[str]:
    return [name for name in categories.drop_nulls().unique() if is_sensitive(name)]
