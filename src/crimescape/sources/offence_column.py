"""Choose the column that names the offence: the best name among those whose values say one."""

from collections.abc import Sequence

import polars as pl

from crimescape.sources import vocabulary as v
from crimescape.sources.tables import as_text, is_label

_ENOUGH_TO_OVERRULE = 30  # rows, below which values are too few to count against a name


def choose_offence(sample: pl.DataFrame, names: Sequence[str]) -> str | None:
    names = [name for name in names if not v.matches(name, v.PERSONAL)]
    values = {name: as_text(sample[name]).drop_nulls() for name in names}
    labels = [name for name in names if _could_name_offences(values[name])]
    speaks = {name: _share(values[name], v.OFFENCE_WORDS) for name in labels}
    # What a caller first said comes after what the police found.
    named = sorted(
        v.ranked(labels, v.CATEGORY), key=lambda name: v.matches(name, "initial|orig|call")
    )
    plain = [name for name in names if v.rank(name, v.CATEGORY) == 0]  # codes count under these
    unnamed = sorted(
        (name for name in labels if name not in named and speaks[name] >= 0.4),
        key=lambda name: (-round(speaks[name], 1), values[name].n_unique()),
    )
    candidates = [*named, *unnamed]
    if len(sample) >= _ENOUGH_TO_OVERRULE:
        fullest = max((len(values[name]) for name in candidates), default=0)
        candidates = [name for name in candidates if len(values[name]) > 0.7 * fullest]
        if any(speaks[name] >= 0.4 for name in candidates):
            candidates = [name for name in candidates if speaks[name] >= 0.05 or name in plain]
    return next(iter(candidates + plain), None)


def names_offences(sample: pl.DataFrame) -> bool:
    """Whether any column's values speak of offences."""
    return any(_share(as_text(values), v.OFFENCE_WORDS) > 0.1 for values in sample)


def _share(values: pl.Series, pattern: str) -> float:
    plain = values.head(500).str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.to_lowercase()
    return float(plain.str.contains(pattern).sum()) / max(len(plain), 1)


def _could_name_offences(values: pl.Series) -> bool:
    name = values.name
    if not is_label(values) or v.matches(name, v.NOT_A_CATEGORY):
        return False
    if v.rank(name, v.CATEGORY[:-1]) is None:
        # A description may be a narrative that names people, however few the rows.
        is_text = v.matches(name, v.FREE_TEXT) or v.rank(name, v.CATEGORY) is not None
        is_brief = not is_text and not values.str.contains(r"(\S+\s+){5}").any()
        is_prose = v.matches(name, v.FREE_TEXT) and not v.matches(name, "descr")
        if is_prose or not (is_brief or values.n_unique() < 0.7 * len(values)):
            return False
    return _share(values.unique().sort(), v.NO_OFFENCE) < 0.8
