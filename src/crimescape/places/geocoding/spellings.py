"""Which known streets a written name may mean."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import polars as pl

from crimescape.places.street_names import Name, parts_of

# The letters that a name needs before one slip in it is forgiven, and before two are.
_ONE_SLIP, _TWO_SLIPS = 5, 10
_DIRECTIONS = ("NORTH", "SOUTH", "EAST", "WEST", "UPPER", "LOWER")


class KnownStreets:
    """Numbers the streets that the names stand for. That number is a street's `key`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._keys: dict[Name, int] = {}
        self._by_core: dict[str, list[Name]] = defaultdict(list)
        self._key_of_text: dict[str, int] = {}
        for text in sorted(set(names)):
            if (name := parts_of(text)) is None:
                continue
            if name not in self._keys:
                self._keys[name] = len(self._keys)
                self._by_core[name.core].append(name)
            self._key_of_text[text] = self._keys[name]

    def key(self, column: str) -> pl.Expr:
        """For a column of the names that were given."""
        if not self._key_of_text:
            return pl.repeat(None, pl.len(), dtype=pl.Int32)
        names = pl.col(column).cast(pl.String)
        return names.replace_strict(self._key_of_text, default=None, return_dtype=pl.Int32)

    def meanings(self, texts: Iterable[str]) -> pl.DataFrame:
        """A row for each `street` and `key` that it may mean, and whether it was `respelt`."""
        rows = []
        for text in texts:
            if (name := parts_of(text)) is not None:
                found = self._fitting(name)
                near = [] if found or name.core in self._by_core else self._nearest(name)
                rows += [(text, self._keys[each], not found) for each in found or near]
        schema = {"street": pl.String(), "key": pl.Int32(), "respelt": pl.Boolean()}
        return pl.DataFrame(rows, schema, orient="row")

    def _fitting(self, name: Name) -> list[Name]:
        """A direction or a type may be left out, but never be another."""
        directions = {name.prefix, name.suffix} - {""}
        if name in self._keys and directions:
            return [name]
        namesakes = [
            each
            for each in self._by_core.get(name.core, ())
            if each.type == name.type or not (each.type and name.type)
        ]
        # Where a street has an east and a west, a row that gave neither does not make a third.
        sides = {each.prefix or each.suffix for each in namesakes} - {""}
        if name in self._keys and len(sides) < 2:
            return [name]
        if not any(each.prefix or each.suffix for each in namesakes):
            return namesakes
        return [each for each in namesakes if directions <= {each.prefix, each.suffix}]

    @cached_property
    def _worded_cores(self) -> list[str]:
        return [core for core in self._by_core if core.isalpha() and len(core) >= _ONE_SLIP]

    def _nearest(self, name: Name) -> list[Name]:
        if not name.core.isalpha() or len(name.core) < _ONE_SLIP:
            return []
        from rapidfuzz import distance, process

        near = process.extract(
            name.core,
            self._worded_cores,
            scorer=distance.OSA.distance,
            score_cutoff=1 + (len(name.core) >= _TWO_SLIPS),
            limit=None,
        )
        fitting = [
            (slips, found)
            for core, slips, _ in near
            if not _differ_in_direction(core, name.core)
            and (found := self._fitting(name._replace(core=core)))
        ]
        best = [found for slips, found in fitting if slips == fitting[0][0]]
        return best[0] if len(best) == 1 else []


def _differ_in_direction(one: str, other: str) -> bool:
    """`Northgate` is no misspelling of `Southgate`."""
    first, second = ({word for word in _DIRECTIONS if word in core} for core in (one, other))
    return bool(first and second and first != second)
