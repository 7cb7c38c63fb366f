"""A table of counts by period: a row for each area, or a column for each."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from crimescape.errors import AmbiguousInputError, InputError, listing
from crimescape.sources import vocabulary as v
from crimescape.sources.tables import SHAPE_X, SHAPE_Y, Table, as_text, per_value
from crimescape.sources.where import label_key
from crimescape.trends.dated_tables import TOTAL, Dated, read_dated, spread_sample

WHOLE_CITY = "all"
MOST_IN_A_PERIOD = 1e9
_AMOUNT = (
    *v.COUNT,
    r"\b(counts?|cnt|total|sum|freq\w*|value|valor|nombre|n|y)\b|number of",
    r"\b(crimes|incidents|offen[cs]es|cases|reports|events|calls|delitos|faits|falle)\b",
)
_INGEST = "A list of incidents goes to `crimescape ingest`."
_INDEX = r"^(|\d+|unnamed \d+|index|row|id|objectid|fid)$"
_AXES = (f"{v.LONGITUDE}|^x\\b|easting", f"{v.LATITUDE}|^y\\b|northing")
_BOOKKEEPING = r"updat|modif|creat|load|extract"


class NoCountsError(InputError):
    """No column could hold counts."""


@dataclass(frozen=True)
class CountTable:
    """`rows` has `area`, `category` (null without one), `day` and `count` (null if blank)."""

    name: str
    rows: pl.DataFrame
    roles: dict[str, str]
    notes: list[str]

    @property
    def dated_by_end(self) -> bool:
        return v.matches(self.roles["time"], r"\bend")


def read_counts(table: Table, named: Mapping[str, str], date_order: str | None) -> CountTable:
    """`named` maps the roles `time`, `area`, `category` and `count` to the user's columns."""
    dated = read_dated(table, named.get("time"), date_order)
    given = {
        role: None if name.lower() == "none" else table.require(name, f"--{role}-column")
        for role, name in named.items()
        if role != "time"
    }
    if clash := [role for role, name in given.items() if name and name not in dated.rows]:
        raise InputError(f"--{clash[0]}-column names an empty column or a date. Name another.")
    roles = _choose_roles(dated, given)
    rows = _long(dated, roles) if "count" in roles else _wide(dated, roles)
    notes = []
    for label in ("area", "category"):
        rows = rows.with_columns(_one_spelling(rows[label]))
        distinct = rows[label].unique().sort()
        totals = distinct.filter(distinct.str.to_lowercase().str.contains(TOTAL)).to_list()
        if 0 < len(totals) < len(distinct):
            rows = rows.filter(~pl.col(label).is_in(totals).fill_null(False))
            notes.append(f"Left out {listing(totals)}, as a total of the other rows.")
    return CountTable(table.name, rows, {"time": dated.column, **roles}, notes)


def lists_incidents(table: Table, named: Mapping[str, str], date_order: str | None) -> bool:
    """Whether its rows are incidents. A table of counts with a fault in it is an error."""
    rows = table.frame.collect()
    position = [SHAPE_X, SHAPE_Y] if SHAPE_X in rows else _positions(table.columns)
    # An area's centre comes back in every period, where an incident's position seldom does.
    if position and len(rows) and rows.select(pl.len().over(position).median() < 3).item():
        return True
    if any(_has_times_of_day(rows[name]) for name in table.columns):
        return True
    try:
        read_counts(table, named, date_order)
    except NoCountsError:
        return True
    return False


def _has_times_of_day(values: pl.Series) -> bool:
    """A period starts at one time of day, or at two if it is given in UTC."""
    if v.matches(values.name, _BOOKKEEPING):
        return False
    clock = as_text(spread_sample(values))
    if not v.matches(values.name, f"^({v.HOUR})$"):
        clock = clock.str.extract(r"(\d\d?:\d\d)")
    return clock.drop_nulls().n_unique() > 2


def _best_named(names: list[str], patterns: tuple[str, ...]) -> str | None:
    ranks = {name: rank for name in names if (rank := v.rank(name, patterns)) is not None}
    return min(ranks, key=ranks.__getitem__, default=None)


def _positions(names: list[str]) -> list[str]:
    """The columns of x and y, if there are both."""
    found = [name for axis in _AXES if (name := _best_named(names, (axis,)))]
    return found if len(set(found)) == 2 else []


def _without_counts(message: str, numeric: list[str]) -> InputError:
    """Numbers that are not positions, ids or areas may be counts under a name that is not known."""
    others = {*numeric} - {*_positions(numeric)}
    could_count = any(v.rank(name, (*v.ID, *v.AREA)) is None for name in others)
    return (InputError if could_count else NoCountsError)(message)


def _choose_roles(dated: Dated, given: Mapping[str, str | None]) -> dict[str, str]:
    """With no `count` among them, each numeric column is an area."""
    free = [name for name in dated.rows.columns if name not in given.values()]
    numeric = [name for name in free if dated.is_numeric(name)]
    texts = [name for name in free if name not in numeric]
    category = given.get("category", _best_named(texts, v.CATEGORY))
    count = given.get("count", _best_named(numeric, v.COUNT))
    if count is None and _positions(numeric):
        raise _without_counts(
            f"{dated.name} has positions and no column named count. {_INGEST} If it holds "
            "counts, name their column with --count-column.",
            numeric,
        )
    labels = [name for name in free if name not in {category, count}]
    area = given.get("area", _best_named(labels, v.AREA))
    keys = [dated.days, *([dated.rows[category].alias("")] if category else [])]
    repeats = pl.DataFrame(keys).n_unique() < 0.75 * len(dated.days)
    areas_named = sum(v.rank(name, v.AREA) is not None for name in labels)
    one_area = area is not None and areas_named == 1 and dated.rows[area].n_unique() == 1
    if not (count or repeats or one_area or given.get("area")):
        return {"category": category} if category else {}
    count = count or _best_named([name for name in numeric if name != area], _AMOUNT)
    if area is None and "area" not in given and repeats:
        left = [name for name in labels if name != count and dated.rows[name].n_unique() > 1]
        area = min(left, key=lambda name: dated.rows[name].n_unique(), default=None)
    left = [name for name in numeric if name != area]
    if count is None and (len(left) != 1 or v.rank(left[0], v.ID) is not None):
        raise _without_counts(
            f"{dated.name}: it is not clear which of {listing(dated.rows.columns)} holds counts. "
            f"Name it with --count-column. {_INGEST}",
            numeric,
        )
    roles = {"area": area, "category": category, "count": count or left[0]}
    return {role: name for role, name in roles.items() if name}


def _amounts(dated: Dated, column: str) -> pl.Series:
    amounts, texts = dated.read_numbers(column), dated.rows[column]
    dated.refuse(amounts < 0, column, "is negative")
    dated.refuse(amounts > MOST_IN_A_PERIOD, column, "is too large for a count")
    broken = texts.filter(amounts % 1 > 0)
    if len(broken) and broken.str.contains(r"^[1-9]\d{0,2}\.\d{3}$").all():
        raise AmbiguousInputError(
            f"{dated.name}: {broken[0]!r} in column {column!r} could be thousands or a fraction. "
            "Save the counts without thousands separators."
        )
    return amounts


def _rows(
    dated: Dated, roles: Mapping[str, str], area: pl.Series | str, count: str
) -> pl.DataFrame:
    category = pl.lit(dated.rows[roles["category"]] if "category" in roles else None, pl.String)
    amounts = _amounts(dated, count)
    return pl.select(area=pl.lit(area), category=category, day=dated.days, count=amounts)


def _refuse_repeats(dated: Dated, labels: list[str]) -> None:
    """Rows that a further column tells apart are added up; others are a mistake."""
    keys = [_one_spelling(dated.rows[name]) for name in labels]
    repeated = pl.DataFrame([dated.days.alias("\0"), *keys]).is_duplicated()
    if repeated.any():
        row = repeated.arg_true()[0]
        raise InputError(
            f"{dated.name}, row {dated.numbers[row]}: {dated.days[row]} has more than one row for "
            "the same area. Remove the repeats, or add the column that tells them apart."
        )


def _long(dated: Dated, roles: Mapping[str, str]) -> pl.DataFrame:
    further = [name for name in dated.rows.columns if not dated.is_numeric(name)]
    numbered = [name for name in dated.rows.columns if v.rank(name, v.AREA) is not None]
    labels = {*further, *numbered, *roles.values()} - {roles["count"]}
    _refuse_repeats(dated, [name for name in dated.rows.columns if name in labels])
    area = dated.rows[roles["area"]] if "area" in roles else WHOLE_CITY
    return _rows(dated, roles, area, roles["count"])


def _wide(dated: Dated, roles: Mapping[str, str]) -> pl.DataFrame:
    def is_index(name: str) -> bool:
        return v.matches(name, _INDEX) and bool((dated.read_numbers(name).diff() == 1).all())

    areas = [name for name in dated.rows.columns if dated.is_numeric(name) and not is_index(name)]
    if not areas:
        raise NoCountsError(
            f"{dated.name} has no column of counts. It needs the columns area, period and count. "
            + _INGEST
        )
    _refuse_repeats(dated, list(roles.values()))
    labels = areas if len(areas) > 1 else [WHOLE_CITY]
    return pl.concat(_rows(dated, roles, *pair) for pair in zip(labels, areas, strict=True))


def _one_spelling(labels: pl.Series) -> pl.Series:
    """`North` and `NORTH ` are one label, in the spelling that comes first."""
    distinct = labels.drop_nulls().unique(maintain_order=True)
    first = distinct.to_frame().select(pl.first().first().over(label_key(pl.first()))).to_series()
    first = first.str.replace(r"^(\d+)\.0+$", "${1}")
    return per_value(labels, lambda texts: texts.replace_strict(distinct, first)).cast(pl.String)
