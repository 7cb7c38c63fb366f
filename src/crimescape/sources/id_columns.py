"""Choose the column that identifies a row, and the case number that several rows may share.

Names decide wherever they can, so that every part of one export gets the same answer.
"""

from collections.abc import Mapping, Sequence

import polars as pl

from crimescape.sources import vocabulary as v
from crimescape.sources.tables import ROW, Table, as_text

_ROWS_COMPARED = 200
_LAYER_PREFIX = r"^\D.*\."  # GIS exports number their rows `crimes.1`, `crimes.2`


def choose_ids(table: Table, names: Sequence[str], given: Mapping[str, str]) -> dict[str, str]:
    """The columns for `id` and `case`. `given` holds those of the two that the user named."""
    # CKAN portals number their rows afresh in `_id` at each refresh.
    names = [n for n in names if n != "_id" and not v.matches(n, f"{v.PERSONAL}|{v.ROW_NUMBER}")]
    values = {
        name: as_text(table.sample[name]).drop_nulls()
        for name in names
        if v.rank(name, v.ID) is not None or v.matches(name, v.SOME_ID)
    }
    usable = {name: ids for name, ids in values.items() if _could_be_ids(ids)}
    known = v.ranked(usable, v.ID)
    real = [name for name in known if not _counts_rows(table, name)]
    others = [n for n in usable if n not in known and not v.matches(n, v.NOT_A_RECORD)]
    extended = [
        name
        for name in [*real, *others]
        if any(_extends(table.sample, name, case) for case in v.ranked(real, v.CASE))
    ]
    unique = [n for n in others if _variety(usable[n]) > 0.98 and not _counts_rows(table, n)]
    blank = [name for name in v.ranked(values, v.ID) if values[name].is_empty()]
    best = _most_telling([*extended, *real], usable, len(table.sample))
    # A month of anti-social behaviour has no ids, but other months of the same export do.
    row_id = given.get("id") or next(iter([*best, *known, *blank, *unique]), None)
    cases = [name for name in v.ranked(real, v.CASE) if name != row_id]
    return ({"id": row_id} if row_id else {}) | ({"case": cases[0]} if cases else {})


def _could_be_ids(values: pl.Series) -> bool:
    # Excel turns long numbers into 2.02E+11, under which different incidents would be one.
    return (
        values.n_unique() > max(min(0.3 * len(values), len(values) - 9), 0)
        and not values.str.contains(r"^\d[.,]\d+E\+\d+$").any()
    )


def _variety(values: pl.Series) -> float:
    return values.n_unique() / len(values)


def _most_telling(names: list[str], values: Mapping[str, pl.Series], rows: int) -> list[str]:
    """The names in their order, without those that are patchy, or repeat where another does not."""
    full = [name for name in names if len(values[name]) > rows / 2] or names
    repeats = {name: 1 - _variety(values[name]) for name in full}
    return [name for name in full if repeats[name] <= 2 * min(repeats.values()) + 0.02]


def _counts_rows(table: Table, name: str) -> bool:
    """Whether a bare `id` only numbers the rows of this export, or of the one it is a part of."""
    if not v.matches(name, v.BARE_ID):
        return False
    numbers = (
        as_text(table.sample[name])
        .str.strip_chars()
        .str.replace(_LAYER_PREFIX, "")
        .drop_nulls()
        .cast(pl.Int64, strict=False)
    )
    if numbers.is_empty() or numbers.has_nulls():
        return False
    follows = numbers.sort().diff() == 1
    # A few real ids may follow one another by chance, but real ids are long.
    if len(numbers) < 10:
        return follows.all() and numbers[0] < 100_000
    if follows.all():
        return True
    # The sample of a large table has gaps, which its first rows do not.
    if ROW not in table.sample.columns and follows.sum() < 0.1 * len(numbers):
        return False
    first = table.collect(lambda rows: rows.select(name).head(_ROWS_COMPARED)).to_series()
    steps = as_text(first).cast(pl.Int64, strict=False).diff().drop_nulls()
    return len(steps) > 0 and (steps == 1).all()


def _extends(sample: pl.DataFrame, name: str, case: str) -> bool:
    """Whether an id is a case number with an offence's number or code after it."""
    long, short = (
        pl.lit(as_text(sample[each])).str.strip_chars_start("0") for each in (name, case)
    )
    test = long.str.starts_with(short) & (long != short) & (short.str.len_chars() > 4)
    extended = pl.select(test).to_series()
    return extended.sum() > 0.9 * extended.count()
