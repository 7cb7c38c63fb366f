"""Find the residents, and the groups among them, in a census table."""

import re
from collections.abc import Sequence

import polars as pl

from crimescape.errors import AmbiguousInputError, InputError, listing
from crimescape.sources.numbers import read_numbers
from crimescape.sources.tables import Table, as_text
from crimescape.sources.vocabulary import matches, rank

_TOTAL = (
    r"^(tot(al)? ?)?(pop|population|residents|inhabitants|einwohner|poblacion|populacao|inwoners"
    r"|popolazione|habitante?s)( ?tot(al)?)?( ?\d+)?$",
    r"^(total|all|all (usual )?(residents|people|persons|ages)|persons|people)( ?\d+)?$",
)
_SHARE = r"pct|perc|\bpc\b|\bpc?t\b|share|\bprop|\brate\b|anteil|porc|pourc"
_THOUSANDS = r"^([1-9]\d{0,2}(\.\d{3})+|[^\d.]*\d{0,3})$"
_NOT_PEOPLE = (
    r"\b(id|fid|objectid|geoid\w*|code|fips|year|tract|zone|ward|district|beat|no|number of zone"
    r"|x|y|lat|lon)\b|median|mean|average|\bavg\b|density|area|aland|awater|length|leng\b|\bsq"
    r"|\bmoe\b|margin|households?|housing|dwelling|fp\b|fp\d"
    r"|(object|geo|zone|tract|[ogu])id\d*\b|\b(key|index|idx|cd|cod|codigo|nr|num|number|rank)$"
    r"|precinct|sector|division|\bblock|\bblkgrp|county|\bstate|region|\bzip|unnamed"
)


def read_census(
    table: Table, residents: str | None, groups: Sequence[str]
) -> tuple[str, pl.Series, dict[str, pl.Series]]:
    """The residents' column and counts, and each group's head counts, from shares or counts."""
    frame = table.frame.select(table.columns).collect()
    numbers = {column.name: _numbers(column) for column in frame.get_columns()}
    numbers = {name: each for name, each in numbers.items() if each.count() > len(frame) / 2}
    column = table.require(residents, "--residents-column") if residents else _total(numbers)
    if column not in numbers or not numbers[column].sum() > 0:
        raise InputError(f"--residents-column: {column!r} does not hold counts of people.")
    total = numbers.pop(column).fill_null(0)
    named = [table.require(name, "--group") for name in groups]
    members = {}
    for name in named or [name for name in numbers if not _is_code(frame[name], numbers[name])]:
        counts = _head_counts(frame[name], numbers[name], total) if name in numbers else None
        if counts is not None:
            members[name] = counts
        elif named:
            raise InputError(
                f"--group {name!r} is neither a percentage nor a count within {column!r}."
            )
    return column, total, members


def _is_code(written: pl.Series, values: pl.Series) -> bool:
    """By its name, by leading zeros, or by numbering the areas with hardly a gap or a repeat."""
    if matches(written.name, _NOT_PEOPLE) or as_text(written).str.contains(r"^0\d+$").any():
        return True
    steps = values.drop_nulls().sort().diff().drop_nulls()
    is_numbering = len(steps) >= 2 and (steps > 0).all() and (steps == 1).sum() >= 0.6 * len(steps)
    return is_numbering and not _is_share(written)


def _has_sign(column: pl.Series) -> bool:
    return "%" in column.name or bool(as_text(column).str.contains("%").any())


def _is_share(column: pl.Series) -> bool:
    return _has_sign(column) or matches(column.name, _SHARE)


def _numbers(column: pl.Series) -> pl.Series:
    """Census files mark what is unknown with a negative number."""
    bare = column if column.dtype.is_numeric() else as_text(column).str.strip_chars(" %")
    if bare.dtype == pl.String and not _is_share(column) and bare.str.contains(_THOUSANDS).all():
        bare = bare.str.replace_all(".", "", literal=True)  # people come whole: 12.500 is no 12.5
    numbers = read_numbers(bare)[0]
    return numbers.set(numbers.lt(0).fill_null(False), None)


def _total(numbers: dict[str, pl.Series]) -> str:
    ranks = {name: place for name in numbers if (place := rank(name, _TOTAL)) is not None}
    best = [name for name in ranks if ranks[name] == min(ranks.values())]
    if len(best) != 1:
        raise AmbiguousInputError(
            "It is not clear which column counts the residents. Name it with --residents-column: "
            f"one of {listing(best or numbers)}."
        )
    return best[0]


def _head_counts(written: pl.Series, values: pl.Series, total: pl.Series) -> pl.Series | None:
    is_whole = (values == values.round()).all()
    if not _has_sign(written) and not is_whole and (values <= 1).all():
        return values * total
    if _is_share(written):
        return values / 100 * total if (values <= 100).all() else None
    return values if is_whole and (values <= total).all() else None


def group_name(column: str) -> str:
    """`white_pct` is the group `white`."""
    words = [word for word in re.split(r"[\s_()%]+", column) if word]
    plain = [word for word in words if word.lower() not in {"pct", "percent", "perc", "share"}]
    return " ".join(plain) or column
