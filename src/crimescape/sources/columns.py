"""Give a table's columns their roles, by name and checked against the values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from crimescape.errors import InputError, listing
from crimescape.sources import vocabulary as v
from crimescape.sources.address_columns import (
    CROSS_STREET,
    ONLY_A_NUMBER,
    AddressColumns,
    address_columns,
    named_parts,
)
from crimescape.sources.free_text import WordList
from crimescape.sources.id_columns import choose_ids
from crimescape.sources.numbers import read_numbers
from crimescape.sources.offence_column import choose_offence
from crimescape.sources.positions import PositionColumns, choose_position
from crimescape.sources.tables import NotATableError, Table, as_text, is_label, is_wording
from crimescape.sources.time_columns import Moment, TimeColumns, choose_time, stand_in
from crimescape.sources.time_format import HINT

MOMENTS: tuple[Moment, ...] = ("time", "end_time", "reported")
LABELS = ("id", "case", "location_type", "category", "area", "count", "street", "text")
ROLES = (*MOMENTS, "x", "y", *LABELS, "cross_street", "town")
NO_COLUMN = "none"


@dataclass(frozen=True)
class Columns:
    times: dict[Moment, TimeColumns]
    position: PositionColumns | None
    labels: dict[str, str]
    kept: list[str] = field(default_factory=list)
    address: AddressColumns | None = None

    @property
    def names(self) -> list[str]:
        """Every column that is read."""
        times = [name for columns in self.times.values() for name in columns.names]
        position = self.position.names if self.position else []
        address = self.address.names if self.address else []
        return list(dict.fromkeys([*times, *position, *self.labels.values(), *address, *self.kept]))

    @property
    def _beside_address(self) -> dict[str, str]:
        roles = ("cross_street", "town") if self.address else ()
        return {role: name for role in roles if (name := getattr(self.address, role))}

    def named(self) -> dict[str, str]:
        """These choices as a user would name them, to read further pages of one source alike."""
        times = {str(moment): "+".join(each.names) for moment, each in self.times.items()}
        position = {"x": self.position.x, "y": self.position.y} if self.position else {}
        address = {"street": "+".join(self.address.parts)} if self.address else {}
        labels = self.labels | address | self._beside_address
        return dict.fromkeys(ROLES, NO_COLUMN) | times | position | labels

    def describe(self) -> dict[str, str]:
        times = {moment: " + ".join(columns.names) for moment, columns in self.times.items()}
        position = {"position": str(self.position)} if self.position else {}
        kept = {"kept": ", ".join(self.kept)} if self.kept else {}
        labels, parts = self.labels | self._beside_address, self.address and self.address.parts
        if parts and [*parts] != [labels["street"]]:
            labels["address"] = " + ".join(parts)
        return {**times, **position, **labels, **kept}  # type: ignore[dict-item]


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
        if role != "street" and named.get(role, NO_COLUMN).lower() != NO_COLUMN
    }
    parts = []
    if named.get("street", NO_COLUMN).lower() != NO_COLUMN:
        taken.update(parts := named_parts(table, named["street"], option_for("street")))
        labels["street"] = max(parts, key=lambda name: _letters(table.sample[name]))
    if not {"id", "case"} <= set(named):
        free = [name for name in table.columns if name not in {*taken, *labels.values()}]
        ids = choose_ids(table, free, labels)
        labels |= {role: name for role, name in ids.items() if role not in named}
        if "id" not in labels and "case" not in named:
            labels.pop("case", None)
    for role in ("location_type", "category", "area", "count", "street"):
        free = [name for name in table.columns if name not in {*taken, *labels.values()}]
        if role not in named and (found := choose_label(table.sample, free, role)):
            labels[role] = found
    if not {"category", "text"} & {*labels, *named} and (found := _text_column(table, words)):
        labels["text"] = found
    kept = [table.require(name, "--keep") for name in keep]
    if "street" not in labels:
        return Columns(times, position, labels, kept)
    address = address_columns(table, parts or [labels["street"]], named, {*taken, *labels.values()})
    return Columns(times, position, labels, kept, address)


def _letters(values: pl.Series) -> int:
    return int(as_text(values).str.count_matches(r"\pL").sum())


def _names_streets(values: pl.Series) -> bool:
    return is_wording(values) and values.str.contains(ONLY_A_NUMBER).sum() <= len(values) / 2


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
    if ("time" not in named or "time" not in times) and (other := stand_in(table.sample, times)):
        lack = "seldom gives the day" if "time" in times else "does not say"
        is_report = "reported" in times and other.names[0] == times["reported"].names[0]
        used = "the report time" if is_report else repr(other.names[0])
        table.notes.append(f"{table.name} {lack} when incidents happened, so {used} is used.")
        times = {m: each for m, each in times.items() if not (is_report and m == "reported")}
        times["time"] = other
    if "time" not in times:
        raise NotATableError(
            f"{table.name} has no column of dates among {listing(table.columns, 60)}. "
            f"Name it with --time-column. {HINT}",
            f"{table.name} has no column of dates. If it lists incidents, import it by itself.",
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


def _is_count(values: pl.Series) -> bool:
    numbers = read_numbers(values)[0]
    is_whole = (numbers % 1 == 0).sum() > 0.9 * len(values)
    counts_rows = len(values) >= 10 and (numbers.sort().diff() == 1).all()
    # Under a vaguer name, a number may be an offence's code or a sum of money.
    is_small = v.rank(values.name, v.COUNT) is not None or (numbers <= 3).sum() > 0.2 * len(values)
    return is_whole and is_small and not counts_rows


_RULES: dict[str, tuple[Sequence[str], Callable[[pl.Series], bool]]] = {
    "location_type": (v.LOCATION_TYPE, is_label),
    "area": (v.AREA, lambda values: values.str.len_chars().sum() < 60 * len(values)),
    "count": ((*v.COUNT, v.MAYBE_COUNT), _is_count),
    "street": (v.ADDRESS, _names_streets),
}


def choose_label(sample: pl.DataFrame, names: Sequence[str], role: str) -> str | None:
    if role == "category":
        return choose_offence(sample, names)
    patterns, fits = _RULES[role]
    ranked = v.ranked((name for name in names if not v.matches(name, v.PERSONAL)), patterns)
    values = {name: as_text(sample[name]).drop_nulls() for name in ranked}
    fitting = [name for name in ranked if len(values[name]) and fits(values[name])]

    def demerit(name: str) -> tuple[bool, bool, int | None, bool]:
        """A full column serves better than a patchy one, and an area's name than its code."""
        has_no_streets = role == "street" and not values[name].str.contains(
            v.STREET_WORDS
        ).sum() > 0.2 * len(values[name])
        has_no_streets |= role == "street" and v.matches(name, CROSS_STREET)
        is_code = role == "area" and not is_wording(values[name])
        return len(values[name]) < len(sample) / 2, has_no_streets, v.rank(name, patterns), is_code

    return min(fitting, key=demerit, default=None)
