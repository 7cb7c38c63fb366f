"""Find the rows that repeat stored ones, and those that might correct them."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from crimescape.arrays import Bools
from crimescape.workspace.reconcile.keys import (
    CASE,
    DESCRIBING,
    ID,
    PRECISIONS,
    content_of,
    finest,
    keys_for,
    place_key,
    time_key,
)
from crimescape.workspace.reconcile.matching import NEW, OLD, Key, Matcher, hash_of, no_pairs, where

STORED = "\0stored"  # the suffix of the stored row's columns in a table of pairs


class Pairing(Matcher):
    """Both frames have the same columns, with `ID` and `CASE`."""

    def __init__(self, stored: pl.DataFrame, incoming: pl.DataFrame) -> None:
        super().__init__(stored, incoming)
        self.content = content_of(incoming)
        self.precision = finest(incoming)
        self.new_has_id, self.old_has_id = (
            rows[ID].is_not_null().to_numpy() for rows in (incoming, stored)
        )

    def _shared_ids(self) -> Iterator[tuple[str, str, Bools, Bools]]:
        """Each side's column and rows. One side's id may be the other's case number."""
        for new_id, old_id in ((ID, ID), (CASE, ID), (ID, CASE)):
            new, old = self.new[new_id], self.old[old_id]
            if new_id != old_id:  # only where the id's side has no case numbers of its own
                lacking = self.old if new_id == CASE else self.new
                if not lacking[CASE].has_nulls():
                    continue
                own = lacking.select(pl.when(pl.col(CASE).is_null()).then(ID)).to_series()
                new, old = (new, own) if new_id == CASE else (own, old)
            wanted = new.filter(pl.Series(self.new_free)).drop_nulls()
            if len(wanted) and old.count():
                shared = old.is_in(wanted.implode()).fill_null(False).to_numpy()
                if (shared := shared & self.old_free).any():
                    yield new_id, old_id, new.is_not_null().to_numpy() & self.new_has_id, shared

    def alike(
        self, new: Bools | bool, old: Bools | bool, ids: Sequence[tuple[str, str]] = ()
    ) -> pl.DataFrame:
        """Rows that agree in all that both say. `partial` marks those where one says less."""
        columns = [name for name in DESCRIBING if name in self.content]
        new, old = self.new_free & new, self.old_free & old
        if not (new.any() and old.any() and (old := old & self.at_the_times_of(new)).any()):
            return no_pairs().with_columns(partial=False, timed=False)
        bits = (pl.col(name).is_null().cast(pl.Int32) * 2**n for n, name in enumerate(columns))
        coarseness = pl.col("precision").to_physical()
        layouts = self.old.select(pl.sum_horizontal(bits) * 3 + coarseness).to_series().to_numpy()
        found = [no_pairs()]
        for layout in sorted(np.unique(layouts[old]).tolist(), key=int.bit_count):
            blanks, coarse = divmod(layout, 3)
            precision = PRECISIONS[max(coarse, PRECISIONS.index(self.precision))]
            said = (name for n, name in enumerate(columns) if not blanks >> n & 1)
            on = [time_key(precision), *keys_for(said)]
            found.append(
                self.pair(
                    [*on, *(each for each, _ in ids)],
                    old_on=[*on, *(each for _, each in ids)],
                    new=new,
                    old=old & (layouts == layout),
                )
            )
        pairs = self.joined(pl.concat(found))
        lacks = (
            pl.col(name).is_null() != pl.col(name + STORED).is_null()
            for name in ("lon", "category", "area")
        )
        coarser = pl.col("precision") != pl.col("precision" + STORED)
        return pairs.select(NEW, OLD, partial=pl.any_horizontal(coarser, *lacks), timed=is_timed())

    def at_the_times_of(self, new: Bools) -> Bools:
        """The stored rows whose time could be that of one of these incoming rows."""
        times = self.new.select("time").filter(new)
        found = np.zeros(len(self.old), bool)
        for coarse, stored in self._old_precisions.items():
            key = time_key(max(coarse, self.precision, key=PRECISIONS.index))
            found |= stored & where(self.old, key.is_in(times.select(key).to_series().implode()))
        return found

    @cached_property
    def _old_precisions(self) -> dict[str, Bools]:
        masks = {each: where(self.old, pl.col("precision") == each) for each in PRECISIONS}
        return {each: mask for each, mask in masks.items() if mask.any()}

    def _among_own(self, column: str) -> Bools:
        if column not in self.content:
            return np.ones(len(self.old), bool)
        own = self.new[column].to_physical().unique().implode()
        return where(self.old, pl.col(column).to_physical().is_in(own) | pl.col(column).is_null())

    @cached_property
    def of_its_offences(self) -> Bools:
        """The stored rows of the offences that the file has."""
        return self._among_own("category")

    @cached_property
    def in_scope(self) -> Bools:
        """The stored rows of the offences and areas that the file has."""
        return self.of_its_offences & self._among_own("area")

    @cached_property
    def in_dates(self) -> Bools:
        days = self.new.select(first=time_key("day").min(), last=time_key("day").max()).row(0)
        return where(self.old, time_key("day").is_between(*days))

    def alike_with_one_id(self) -> pl.DataFrame:
        found = (self.alike(new, old, [(a, b)]) for a, b, new, old in self._shared_ids())
        return pl.concat([no_pairs(), *(pairs.select(NEW, OLD) for pairs in found)])

    def alike_without_an_id(self) -> pl.DataFrame:
        return pl.concat([self.alike(~self.new_has_id, True), self.alike(True, ~self.old_has_id)])

    def differing_with_one_id(self) -> pl.DataFrame:
        """Each row gets the stored row of its id that is most like it."""
        time, day = time_key("time"), time_key("day")
        place, category = (keys_for({name} & {*self.content}) for name in ("lon", "category"))
        stages: list[list[Key]] = [
            [time, *place, *category],
            [time, *place],
            [time, *category],
            [day, *category],
            [time],
            [*place, *category],
            [day],
            [time_key("month")],
            [],
        ]
        found = [no_pairs().with_columns(by_case=False)]
        for new_id, old_id, new, old in self._shared_ids():
            for on in stages:
                pairs = self.pair([new_id, *on], old_on=[old_id, *on], new=new, old=old)
                found.append(pairs.with_columns(by_case=new_id != old_id))
        return self.compared(pl.concat(found))

    def differing_without_an_id(self) -> pl.DataFrame:
        """Rows that agree in two of time, place and offence. `telling` ones seldom do by chance."""
        area, day = ["area"] * ("area" in self.content), time_key("day")
        located = pl.col("lon").is_not_null() & (pl.col("precision") != "month")
        nearby = [(pl.col(axis) * 1e3).round() for axis in ("lon", "lat")]
        stages: list[tuple[list[Key], pl.Expr]] = [
            ([time_key("time"), place_key()], located),
            ([time_key("time"), "category", *area], _has_clock("")),
            ([day, place_key(), "category"], located),
            ([day, *nearby, "category"], located),
        ]
        found = [no_pairs().with_columns(telling=False)]
        for on, able in stages:
            if len(pairs := self._without_an_id(on, able)):
                # At one time and place, another offence is as likely as a correction.
                is_telling = on is not stages[0][0] and self.tells_rows_apart(on, able)
                found.append(pairs.with_columns(telling=is_telling))
        unlocated = self._without_an_id([time_key("time"), *area], pl.col("lon").is_null())
        # Rows with no position say so little that only a renamed offence is taken for the same.
        renamed = ~self.of_its_offences[unlocated[OLD]] if len(unlocated) else np.zeros(0, bool)
        self.release(unlocated.filter(~renamed))
        return pl.concat([*found, unlocated.filter(renamed).with_columns(telling=False)])

    def of_one_day_and_offence(self) -> pl.DataFrame:
        on: list[Key] = [time_key("day"), "category", *["area"] * ("area" in self.content)]
        return self._without_an_id(on, pl.col("precision") != "month").with_columns(telling=False)

    def _without_an_id(self, on: Sequence[Key], able: pl.Expr) -> pl.DataFrame:
        found = [no_pairs()]
        for new, old in ((~self.new_has_id, True), (True, ~self.old_has_id)):
            if (self.new_free & new).any() and (self.old_free & old).any():
                new_able, old_able = where(self.new, able), where(self.old, able)
                found.append(self.pair(on, new=new & new_able, old=old & old_able))
        return pl.concat(found)

    def tells_rows_apart(self, on: Sequence[Key], among: pl.Expr | bool = True) -> bool:
        """Rows that say little, such as a month and an area, are alike by chance."""
        hashes = self.new.lazy().filter(among).select(hash_of(on)).collect().to_series()
        return hashes.n_unique() >= 0.8 * len(hashes)

    def joined(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """The pairs, with both rows' columns."""
        old = self.old[pairs[OLD]].select(pl.all().name.suffix(STORED))
        return pl.concat([pairs, self.new[pairs[NEW]], old], how="horizontal")

    def compared(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Add whether the rows agree in time, place and offence; null where one does not say."""

        def same(name: str) -> pl.Expr:
            return pl.col(name) == pl.col(name + STORED)

        place = pl.coalesce(
            place_key() == place_key(STORED), same("street"), pl.when(~same("area")).then(False)
        )
        return self.joined(pairs).select(
            *pairs.columns,
            ID,
            same_time=same_time(),
            same_place=place,
            same_offence=same("category"),
            same_area=same("area"),
            timed=is_timed(),
            monthly=pl.col("precision") == "month",
            days_apart=(pl.col("time") - pl.col("time" + STORED)).dt.total_hours().abs() / 24,
        )


def same_time() -> pl.Expr:
    """At the coarser of a pair's two precisions."""
    agree = {each: time_key(each) == time_key(each, STORED) for each in PRECISIONS}
    either = {
        each: (pl.col("precision") == each) | (pl.col("precision" + STORED) == each)
        for each in PRECISIONS
    }
    return agree["time"] | (either["day"] & agree["day"]) | (either["month"] & agree["month"])


def _has_clock(suffix: str) -> pl.Expr:
    """Midnight is often written for a time that is not known."""
    return (pl.col("precision" + suffix) == "time") & (
        time_key("time", suffix) != time_key("day", suffix)
    )


def is_timed() -> pl.Expr:
    return _has_clock("") & _has_clock(STORED)
