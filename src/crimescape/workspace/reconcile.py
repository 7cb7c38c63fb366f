"""Match a later file's rows with the stored ones: known, amended, new or gone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import reduce

import numpy as np
import polars as pl

from crimescape.arrays import Ints
from crimescape.errors import AmbiguousInputError

KEY = "\0key"  # numbers a row for the length of one import
_NEW, _OLD = "\0new", "\0old"
_PLACE = ("\0lon", "\0lat")
_CORE = ("time", *_PLACE, "category", "area")
_DETAIL = ("end_time", "reported", "location_type", "street")
_NOT_CONTENT = {KEY, "id", "lon", "lat", "x", "y", "first_seen", "precision"}


@dataclass(frozen=True)
class Changes:
    """`known` and `dropped` are keys of stored rows; `written` has the new and amended rows."""

    written: pl.DataFrame
    known: pl.Series
    dropped: pl.Series
    updated: int

    @property
    def added(self) -> int:
        return len(self.written) - self.updated

    @property
    def removed(self) -> int:
        return len(self.dropped) - self.updated


class _Matcher:
    """Pairs rows one to one in stages, each stage taking what the earlier ones left."""

    def __init__(self, stored: pl.DataFrame, incoming: pl.DataFrame) -> None:
        # To about a metre, so that a file saved again with fewer decimals still matches.
        place = [(pl.col(axis[1:]) * 1e5).round().cast(pl.Int32).alias(axis) for axis in _PLACE]
        self.old, self.new = (rows.with_columns(place) for rows in (stored, incoming))

    def pair(
        self, on: Sequence[str], new: pl.Expr | bool = True, old: pl.Expr | bool = True
    ) -> pl.DataFrame:
        """Equal rows pair off first with first, so the larger of two counts survives."""
        if self.new.is_empty() or self.old.is_empty():
            return pl.DataFrame(schema={_NEW: pl.Int64, _OLD: pl.Int64})
        (new_rows, wanted), (old_rows, present) = (
            _hashed(self.new, new, on),
            _hashed(self.old, old, on),
        )
        repeat = np.arange(len(wanted)) - wanted.searchsorted(wanted)
        partner = present.searchsorted(wanted) + repeat
        found = partner < present.searchsorted(wanted, "right")
        new_rows, old_rows = new_rows[found], old_rows[partner[found]]
        pairs = pl.DataFrame(
            {_NEW: self.new[KEY].gather(new_rows), _OLD: self.old[KEY].gather(old_rows)}
        )
        self.new, self.old = _without(self.new, new_rows), _without(self.old, old_rows)
        return pairs


def _hashed(rows: pl.DataFrame, chosen: pl.Expr | bool, on: Sequence[str]) -> tuple[Ints, Ints]:
    """The chosen rows' positions and the hashes of their columns, in order of hash."""
    hashes = rows.lazy().with_row_index(_NEW).filter(chosen).select(_NEW, hash=_hash(on))
    ordered = hashes.sort("hash", maintain_order=True).collect()
    return ordered[_NEW].to_numpy(), ordered["hash"].to_numpy()


def _hash(columns: Sequence[str]) -> pl.Expr:
    """Column by column, which copies far less than hashing whole rows."""
    return reduce(
        lambda so_far, name: (so_far ^ pl.col(name).hash()).hash(), columns, pl.lit(0, pl.UInt64)
    )


def _without(rows: pl.DataFrame, positions: Ints) -> pl.DataFrame:
    keep = np.ones(len(rows), bool)
    keep[positions] = False
    return rows.filter(pl.Series(keep))


def has_key(keys: pl.Series, rows: pl.DataFrame) -> pl.Expr:
    """True for the rows with one of these keys."""
    return pl.lit(pl.Series(np.isin(rows[KEY].to_numpy(), keys.to_numpy())))


def reconcile(
    stored: pl.DataFrame, incoming: pl.DataFrame, *, source: str, ledger: bool, trust_ids: bool
) -> Changes:
    """Both frames have the same columns. Rows of `incoming` are never merged with one another."""
    nothing = pl.Series(KEY, [], incoming[KEY].dtype)
    if stored.is_empty() or incoming.is_empty():
        return Changes(incoming, nothing, nothing, 0)
    has_id = pl.col("id").is_not_null()

    # A column that this file leaves empty says nothing about whether a row has changed.
    content = [
        *_PLACE,
        *(c for c in incoming.columns if c not in _NOT_CONTENT and incoming[c].count()),
    ]
    identity = [
        c for c in (*_CORE, *_DETAIL) if c in _PLACE or (c in content and stored[c].count())
    ]
    if ledger:
        return _reconcile_ledger(stored, incoming, ["id", *identity])

    matcher = _Matcher(stored, incoming)
    known = [matcher.pair(["id", *content], has_id, has_id)]
    amended = [matcher.pair(["id"], has_id, has_id)]
    if not trust_ids:
        _check_ids_mean_the_same(stored, incoming, amended[0], len(known[0]), source)
    unmatched = matcher.old.select(KEY, "id")
    superseded = unmatched.join(incoming.select("id"), on="id", how="semi")[KEY]
    matcher.old = matcher.old.filter(~has_key(superseded, matcher.old))
    known.append(matcher.pair(content, ~has_id))
    amended += [matcher.pair(identity, ~has_id), matcher.pair(identity, has_id, ~has_id)]

    pairs = pl.concat(amended)
    inherited = [
        "id",
        "first_seen",
        *(c for c in incoming.columns if c in {*_DETAIL, "category", "area"} - {*content}),
    ]
    before = pairs.join(stored.select(pl.col(KEY).alias(_OLD), *inherited), on=_OLD)
    written = (
        incoming.filter(~has_key(pl.concat(known)[_NEW], incoming))
        .join(before, left_on=KEY, right_on=_NEW, how="left", suffix=_OLD, maintain_order="left")
        .with_columns(pl.coalesce(c, c + _OLD) for c in inherited if c != "first_seen")
        .with_columns(first_seen=pl.coalesce("first_seen" + _OLD, "first_seen"))
        .select(incoming.columns)
    )
    dropped = pl.concat([pairs[_OLD].alias(KEY), superseded])
    return Changes(written, pl.concat(known)[_OLD], dropped, len(pairs))


def _check_ids_mean_the_same(
    stored: pl.DataFrame, incoming: pl.DataFrame, amended: pl.DataFrame, known: int, source: str
) -> None:
    """Exports that each number their rows from 1 would otherwise overwrite one another."""
    facts = (KEY, "time", "lon")
    pairs = amended.join(incoming.select(facts), left_on=_NEW, right_on=KEY)
    pairs = pairs.join(stored.select(facts), left_on=_OLD, right_on=KEY)
    moved = pl.col("lon").ne_missing(pl.col("lon_right")) | pl.col("lon").is_null()
    unrelated = len(pairs.filter(moved, pl.col("time") != pl.col("time_right")))
    smaller = min(incoming["id"].count(), stored["id"].count())
    if unrelated >= 10 and unrelated > 0.5 * max(known + len(pairs), smaller):
        raise AmbiguousInputError(
            f"{source}: {unrelated:,} of its ids are stored with another time and place, so they "
            "may be row numbers. Give --id-column none if so. If they are real ids and the rows "
            "are corrections, confirm it by naming the column with --id-column."
        )


def _reconcile_ledger(stored: pl.DataFrame, incoming: pl.DataFrame, identity: list[str]) -> Changes:
    """Entries add up. One that an earlier file already brought is not entered twice."""
    matcher = _Matcher(stored, incoming)
    entry, count = _hash(identity).alias("entry"), pl.col("count")
    history = matcher.old.group_by(entry).agg(
        net=count.sum(), retracted=(count < 0).any(), entered=(count > 0).any()
    )
    # A lone entry that reverses the stored balance is a new step, not a repeat of an old one.
    reversal = (
        matcher.new.select(KEY, entry, count, one_sign=count.sign().n_unique().over(entry) == 1)
        .join(history, on="entry")
        .filter("one_sign", "retracted", "entered", (count > 0) == (pl.col("net") <= 0))
    )
    pairs = matcher.pair([*identity, "count"], ~has_key(reversal[KEY], incoming))
    written = incoming.filter(~has_key(pairs[_NEW], incoming))
    return Changes(written, pairs[_OLD], pairs[_OLD].clear().alias(KEY), 0)


def missing_from(
    stored: pl.DataFrame, incoming: pl.DataFrame, changes: Changes
) -> tuple[int, date, date] | None:
    """How many stored rows a file lacks on the dates that it covers densely, and those dates."""
    if changes.known.is_empty() and changes.dropped.is_empty():
        return None
    times = incoming["time"].dt.date().sort()
    matched = has_key(pl.concat([changes.known.alias(KEY), changes.dropped]), stored)
    days = (
        stored.select(day=pl.col("time").dt.date(), matched=matched)
        .group_by("day")
        .agg(stored=pl.len(), matched=pl.col("matched").sum())
        .filter(pl.col("day").is_between(times[0], times[-1]))
        .sort("day")
    )
    # Judged a few days at a time, so that one deleted day does not end the stretch.
    near = pl.col("matched", "stored").rolling_sum(5, center=True, min_samples=1)
    dense = days.select(near).select(2 * pl.col("matched") >= pl.col("stored")).to_series()
    days = days.with_columns(stretch=dense.rle_id()).filter(dense)
    days = (
        days.filter(
            pl.col("stretch")
            == pl.col("stretch").get(pl.col("matched").sum().over("stretch").arg_max())
        )
        if len(days)
        else days
    )
    covered = days.filter(2 * pl.col("matched") >= pl.col("stored"))["day"]
    if covered.is_empty():
        return None
    days = days.filter(pl.col("day").is_between(covered[0], covered[-1]))
    lacking = int(days["stored"].sum()) - int(days["matched"].sum())
    return (lacking, covered[0], covered[-1] + timedelta(1)) if lacking else None
