"""Give a table's columns their roles, by name and checked against the values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from crimescape.errors import InputError, listing
from crimescape.sources import vocabulary as v
from crimescape.sources.free_text import WordList
from crimescape.sources.id_columns import choose_ids
from crimescape.sources.numbers import read_numbers
from crimescape.sources.positions import PositionColumns, choose_position
from crimescape.sources.tables import NotATableError, Table, as_text
from crimescape.sources.time_columns import Moment, TimeColumns, choose_time

MOMENTS: tuple[Moment, ...] = ("time", "end_time", "reported")
LABELS = ("id", "case", "location_type", "category", "area", "count", "street", "text")
ROLES = (*MOMENTS, "x", "y", *LABELS)
NO_COLUMN = "none"


@dataclass(frozen=True)
class Columns:
    times: dict[Moment, TimeColumns]
    position: PositionColumns | None
    labels: dict[str, str]
    kept: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """Every column that is read."""
        times = [name for columns in self.times.values() for name in columns.names]
        position = self.position.names if self.position else []
        return list(dict.fromkeys([*times, *position, *self.labels.values(), *self.kept]))

    def named(self) -> dict[str, str]:
        """These choices as a user would name them, to read further pages of one source alike."""
        times = {str(moment): "+".join(each.names) for moment, each in self.times.items()}
        position = {"x": self.position.x, "y": self.position.y} if self.position else {}
        return dict.fromkeys(ROLES, NO_COLUMN) | times | position | self.labels

    def describe(self) -> dict[str, str]:
        times = {moment: " + ".join(columns.names) for moment, columns in self.times.items()}
        position = {"position": str(self.position)} if self.position else {}
        kept = {"kept": ", ".join(self.kept)} if self.kept else {}
        return {**times, **position, **self.labels, **kept}  # type: ignore[dict-item]


def option_for(role: str) -> str:
    return f"--{role.removesuffix('_time').replace('_', '-')}-column"


def choose_columns(
    table: Table, named: Mapping[str, str], keep: Sequence[str], words: WordList
) -> Columns:
    """`named` maps roles to the user's columns, joined by `+` for a time, or to `none`."""
    if table.sample.is_empty():
        raise NotATableError(f"{table.name} has a header but no rows.")
    times = _times(table, named)
    position = position_columns(table, named)
    taken = set(Columns(times, position, {}).names)
    labels = {
        role: table.require(named[role], option_for(role))
        for role in LABELS
        if named.get(role, NO_COLUMN).lower() != NO_COLUMN
    }
    if not {"id", "case"} <= set(named):
        free = [name for name in table.columns if name not in {*taken, *labels.values()}]
        ids = choose_ids(table, free, labels)
        labels |= {role: name for role, name in ids.items() if role not in named}
        if "id" not in labels and "case" not in named:
            labels.pop("case", None)
    for role in _RULES:
        free = [name for name in table.columns if name not in {*taken, *labels.values()}]
        if role not in named and (found := choose_label(table.sample, free, role)):
            labels[role] = found
    if not {"category", "text"} & {*labels, *named} and (found := _text_column(table, words)):
        labels["text"] = found
    return Columns(times, position, labels, [table.require(name, "--keep") for name in keep])


def _text_column(table: Table, words: WordList) -> str | None:
    """A column of free text that mostly speaks of offences."""
    texts = [name for name in table.columns if v.matches(name, v.FREE_TEXT)]
    matched = {
        name: words.categories(table.sample[name].head(500)).is_not_null().to_numpy().mean()
        for name in texts
    }
    return max(
        (name for name in texts if matched[name] >= 0.3), key=matched.__getitem__, default=None
    )


def _times(table: Table, named: Mapping[str, str]) -> dict[Moment, TimeColumns]:
    times: dict[Moment, TimeColumns] = {}
    for moment in MOMENTS:
        if moment not in named:
            found = choose_time(table.sample, moment, table.name)
        elif named[moment].lower() == NO_COLUMN:
            found = None
        else:
            parts = [named[moment]] if table.find(named[moment]) else named[moment].split("+")
            found = TimeColumns.from_names(
                [table.require(p.strip(), option_for(moment)) for p in parts]
            )
        if found:
            times[moment] = found
    if "time" not in times and "reported" in times:
        table.notes.append(
            f"{table.name} does not say when incidents happened, so the report time is used."
        )
        times["time"] = times.pop("reported")
    if "time" not in times:
        raise NotATableError(
            f"{table.name} has no column of dates among {listing(table.columns, 60)}. "
            "Name it with --time-column."
        )
    return times


def position_columns(table: Table, named: Mapping[str, str]) -> PositionColumns | None:
    given = [named[axis] for axis in "xy" if axis in named]
    if not given:
        return choose_position(table)
    if NO_COLUMN in map(str.lower, given):
        return None
    if len(given) == 1:
        raise InputError("Give --x-column and --y-column together.")
    return PositionColumns(*(table.require(named[axis], option_for(axis)) for axis in "xy"))


def _is_wording(values: pl.Series) -> bool:
    return values.str.contains(r"\p{L}{2}").sum() > len(values) / 2


def _is_label(values: pl.Series) -> bool:
    """Words that repeat, as categories do and free text does not."""
    repeats = len(values) < 100 or values.n_unique() < 0.7 * len(values)
    return _is_wording(values) and repeats and values.str.len_chars().sum() < 100 * len(values)


def _is_category(values: pl.Series) -> bool:
    if v.rank(values.name, v.CATEGORY) == len(v.CATEGORY) - 1:
        # A description may be a narrative that names people, however few the rows.
        return _is_label(values) and values.n_unique() < 0.7 * len(values)
    return _is_label(values) and not v.matches(values.name, v.NOT_A_CATEGORY)


def _is_count(values: pl.Series) -> bool:
    return (read_numbers(values)[0] % 1 == 0).sum() > 0.9 * len(values)


_RULES: dict[str, tuple[Sequence[str], Callable[[pl.Series], bool]]] = {
    "location_type": (v.LOCATION_TYPE, _is_label),
    "category": (v.CATEGORY, _is_category),
    "area": (v.AREA, lambda values: values.str.len_chars().sum() < 60 * len(values)),
    "count": (v.COUNT, _is_count),
    "street": (v.ADDRESS, _is_wording),
}


def choose_label(sample: pl.DataFrame, names: Sequence[str], role: str) -> str | None:
    patterns, fits = _RULES[role]
    ranks = {n: v.rank(n, patterns) for n in names if not v.matches(n, v.PERSONAL)}
    ranked = sorted(
        (n for n, rank in ranks.items() if rank is not None), key=lambda n: ranks[n] or 0
    )
    values = {name: as_text(sample[name]).drop_nulls() for name in ranked}
    fitting = [name for name in ranked if len(values[name]) and fits(values[name])]
    if role == "area":  # a name serves better than its code, and a full column than a patchy one
        fitting.sort(
            key=lambda n: (len(values[n]) < len(sample) / 2, ranks[n], not _is_wording(values[n]))
        )
    # A coded offence is still a category.
    plain = [n for n in ranked if ranks[n] == 0 and role == "category"]
    return next(iter(fitting + plain), None)
