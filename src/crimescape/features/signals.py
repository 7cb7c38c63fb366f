"""What the past says about each place: fading counts, alone and set against their surroundings.

Every signal adds up over sites, so weights fitted on cells as large as a box also score a box
at any position and angle.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from crimescape.arrays import Floats, Ints
from crimescape.features.history import History
from crimescape.geo.raster import Grid, blur, bounds_of

FOREVER = np.inf
LONG = 728.0  # half-lives are in days
OWN_HALF_LIVES = (FOREVER, LONG, 182.0, 56.0, 14.0)
GROUPS_PER_KIND = 10
# (what is spread, the half-life of the target counts that it is scaled to, the reach in scales)
_LOCAL = (
    ("activity", LONG, 1.0),
    ("places", LONG, 1.0),
    ("places", 182.0, 3.0),
    ("own", 14.0, 2.0),
    ("own", 56.0, 2.0),
    ("own", 182.0, 5.0),
)
_ROWS_AT_ONCE = 250_000
_MOST_CELLS = 400  # along a side of the raster that surroundings are measured on

RECORD, RECENT, OTHERS, SURROUNDINGS = "record", "recent", "others", "surroundings"
SETTING = "setting"  # the family of what the map says


@dataclass(frozen=True)
class SiteGroups:
    """Where signals are wanted: each site's group, and the groups' positions."""

    of_site: Ints
    x: Floats
    y: Floats

    @classmethod
    def sites(cls, history: History) -> "SiteGroups":
        return cls(np.arange(len(history.site_x)), history.site_x, history.site_y)

    @classmethod
    def cells(cls, history: History, side: float) -> "SiteGroups":
        column, row = history.site_x // side, history.site_y // side
        key = (column - column.min()) * (np.ptp(row) + 1) + row - row.min()
        _, first, of_site = np.unique(key, return_index=True, return_inverse=True)
        return cls(of_site, (column[first] + 0.5) * side, (row[first] + 0.5) * side)


@dataclass(frozen=True)
class FadingTotals:
    """Fading counts by place at day `origin`. The last row of `others` is every incident."""

    origin: int
    own: Floats
    others: Floats
    places: Floats
    visits: Floats  # by site


@dataclass(frozen=True)
class Signals:
    """`groups` lists, for each kind of grouping, the codes that get a signal of their own."""

    scale: float
    groups: dict[str, Ints]
    names: list[str]
    families: list[str]

    @classmethod
    def choose(cls, past: History, scale: float) -> "Signals":
        named = [
            (f"own record, half-life {days:g} days" if days < FOREVER else "own record, all of it",
             RECORD if days > 100 else RECENT)
            for days in OWN_HALF_LIVES
        ]  # fmt: skip
        groups: dict[str, Ints] = {}
        for kind, labels in past.kinds.items():
            sizes = np.bincount(labels.codes, past.weight - past.offence)
            commonest = np.argsort(-sizes, kind="stable")[:GROUPS_PER_KIND]
            commonest = commonest[sizes[commonest] > 0]
            if any(labels.names[code] for code in commonest):
                groups[kind] = commonest
                named += [(f"{kind}: {labels.names[code] or 'none'}", OTHERS) for code in commonest]
                named.append((f"{kind}: the rest", OTHERS))
        named += [
            (f"{base} scaled to {days:g}-day counts within {reach * scale:g} m", SURROUNDINGS)
            for base, days, reach in _LOCAL
        ]
        return cls(scale, groups, [name for name, _ in named], [family for _, family in named])

    def at(
        self,
        history: History,
        places: SiteGroups,
        origins: Sequence[int],
        since: FadingTotals | None = None,
    ) -> Iterator[Floats]:
        """For each day in rising order, signals by places, from the incidents before that day.

        Each signal sums to one over the places, unless it is zero throughout. `since` saves
        counting the older incidents again.
        """
        totals, surroundings = since, _Surroundings(places, self.scale)
        for origin in origins:
            totals = self.totals(history, places, origin, totals)
            own = dict(zip(OWN_HALF_LIVES, totals.own, strict=True))
            bases = {"activity": totals.others[-1], "places": totals.places, "own": own[LONG]}
            local = [
                surroundings.share_out(bases[base], own[days], reach)
                for base, days, reach in _LOCAL
            ]
            signals = np.vstack([totals.own, totals.others[:-1], *local])
            signals /= signals.sum(axis=1, keepdims=True).clip(min=1e-30)
            yield signals

    def totals(
        self, history: History, places: SiteGroups, origin: int, since: FadingTotals | None = None
    ) -> FadingTotals:
        count, streams = len(places.x), sum(len(codes) + 1 for codes in self.groups.values()) + 1
        own, others = (
            np.zeros((rows, count), np.float32) for rows in (len(OWN_HALF_LIVES), streams)
        )
        known, visits = np.zeros(count, np.float32), np.zeros(len(history.site_x), np.float32)
        if since is not None:
            elapsed, old = origin - since.origin, slice(len(since.places))
            kept = np.float32(0.5 ** (elapsed / np.array(OWN_HALF_LIVES)))
            np.multiply(since.own, np.reshape(kept, (-1, 1)), own[:, old])
            np.multiply(since.others, np.float32(0.5 ** (elapsed / LONG)), others[:, old])
            known[old], visits[: len(since.visits)] = since.places, since.visits
        new = history.between(None if since is None else since.origin, origin)
        before = np.sqrt(visits)
        targets = new.offences()
        for row, days in zip(own, OWN_HALF_LIVES, strict=True):
            np.add.at(
                row,
                places.of_site[targets.site],
                targets.offence * _fading(origin - targets.day, days),
            )
        for part in new.in_parts(_ROWS_AT_ONCE):
            self._add_others(
                others, part, places.of_site[part.site], _fading(origin - part.day, LONG)
            )
            np.add.at(visits, part.site, part.weight)
        # The square root makes this closer to a count of addresses than of incidents.
        gain = np.sqrt(visits) - before
        sites = np.flatnonzero(gain)
        np.add.at(known, places.of_site[sites], gain[sites])
        return FadingTotals(origin, own, others, known, visits)

    def _add_others(self, others: Floats, new: History, place: Ints, fading: Floats) -> None:
        np.add.at(others[-1], place, new.weight * fading)
        first, weight = 0, (new.weight - new.offence) * fading
        for kind, codes in self.groups.items():
            labels = new.kinds[kind]
            row = np.full(len(labels.names), first + len(codes))
            row[codes] = first + np.arange(len(codes))
            np.add.at(others.reshape(-1), (row * others.shape[1])[labels.codes] + place, weight)
            first += len(codes) + 1


def _fading(age: Ints, half_life: float) -> Floats:
    # Bounded below, since very small floats are slow.
    halvings = np.minimum(np.arange(age.max(initial=0) + 1) / half_life, 40)
    return np.asarray(np.exp2(-halvings).astype(np.float32)[age])


class _Surroundings:
    def __init__(self, places: SiteGroups, scale: float) -> None:
        self.grid = Grid.covering(bounds_of(places.x, places.y), scale, most=_MOST_CELLS)
        self.cell = self.grid.index(places.x, places.y)
        self.scale = scale

    def share_out(self, base: Floats, target: Floats, reach: float) -> Floats:
        """Share out the target's counts nearby in proportion to `base`."""
        rasters = [np.bincount(self.cell, layer, self.grid.size) for layer in (base, target)]
        layers = np.array(rasters, np.float32).reshape(2, *self.grid.shape)
        below, above = blur(layers, reach * self.scale / self.grid.cell).reshape(2, -1)
        # Damps the ratio where there is little to go on.
        floor = 0.015 * (below @ layers[0].ravel()) / max(layers[0].sum(), 1e-30)
        return np.asarray(base * (above / (below + floor + 1e-30))[self.cell], np.float32)
