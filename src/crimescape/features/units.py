"""The units of the CHART model, a cell on a day in a band of hours, and their features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from crimescape.arrays import Floats, Ints
from crimescape.features.history import History
from crimescape.features.signals import Signals, SiteGroups
from crimescape.geo.raster import Grid, blur, bounds_of
from crimescape.selection.shifts import DAY_NAMES

BANDS = ("night", "morning", "afternoon", "evening")  # six hours each, from midnight
WINDOWS = (28, 91, 364)  # days of the moving frequencies
TIME_BANDWIDTH = 182.0  # days, of the space-time density
PLACE_TYPES = 4
# What each feature is for, so that an ablation can leave out a kind.
RAW, ENGINEERED, KDE, STKDE, HISTORY = "raw", "engineered", "kde", "stkde", "history"


@dataclass(frozen=True)
class CellSnapshot:
    """What is known of every cell before one day. Arrays have a row for each cell."""

    origin: int
    known: Ints  # the cells with any incident so far
    cells: Floats
    bands: Floats  # target incidents, and all incidents, in each band
    place_types: Floats
    promise: Floats  # a rough share of the coming incidents, from the record and its density

    def contenders(self, count: int | None) -> Ints:
        """The most promising of the known cells, or all of them."""
        return np.sort(self.known[np.argsort(-self.promise[self.known], kind="stable")[:count]])


@dataclass(frozen=True)
class Units:
    """`covariates` are the user's own numbers for each site."""

    signals: Signals
    bands: int
    covariates: dict[str, Floats]

    @classmethod
    def choose(cls, past: History, scale: float, covariates: dict[str, Floats]) -> "Units":
        has_clock = np.isfinite(past.targets().hour).mean() > 0.5
        return cls(Signals.choose(past, scale), len(BANDS) if has_clock else 1, covariates)

    @property
    def _type_rows(self) -> list[int]:
        named = [i for i, name in enumerate(self.signals.names) if name.startswith("location_type")]
        return named[:PLACE_TYPES]

    @property
    def columns(self) -> list[tuple[str, str]]:
        """Each feature's name and kind, in the order of `describe`."""
        types = [self.signals.names[row].partition(": ")[2].lower() for row in self._type_rows]
        return [
            *((name, HISTORY) for name in self.signals.names),
            ("KDE density", KDE),
            ("space-time KDE density", STKDE),
            *((f"incidents in the cell, last {days} days", ENGINEERED) for days in WINDOWS),
            ("incidents in the zone, last 91 days", ENGINEERED),
            *((name, ENGINEERED) for name in self.covariates),
            *((name, RAW) for name in ("easting", "northing", "time band")),
            *((name, RAW) for name in DAY_NAMES),
            *((name, ENGINEERED) for name in ("sine of the hour", "cosine of the hour")),
            ("share of the cell's record in this band", ENGINEERED),
            ("the cell's other incidents in this band", ENGINEERED),
            *(
                (f"{name} share{term}", ENGINEERED)
                for term in ("", " x sine of the hour", " x cosine of the hour")
                for name in types
            ),
        ]

    def band_of(self, history: History) -> Ints:
        """-1 for a row with no time of day."""
        if self.bands == 1:
            return np.zeros(len(history), int)
        return np.nan_to_num(history.hour * self.bands // 24, nan=-1).astype(int)

    def snapshots(
        self, history: History, cells: SiteGroups, origins: Sequence[int]
    ) -> Iterator[CellSnapshot]:
        count, targets = len(cells.x), history.targets()
        first_site = np.unique(cells.of_site, return_index=True)[1]
        zone = history.site_zone.codes[first_site]
        grid = Grid.covering(bounds_of(cells.x, cells.y), self.signals.scale, most=600)
        pixel = grid.index(cells.x, cells.y)
        in_bands, previous = np.zeros((2, count, self.bands + 1)), None
        for origin, signals in zip(origins, self.signals.at(history, cells, origins), strict=True):
            new, previous = history.between(previous, origin), origin
            for totals, weight in zip(in_bands, (new.target, new.weight - new.target), strict=True):
                np.add.at(totals, (cells.of_site[new.site], self.band_of(new)), weight)
            seen = targets.between(None, origin)
            cell, age = cells.of_site[seen.site], origin - seen.day
            moving = [np.bincount(cell, seen.target * (age <= days), count) for days in WINDOWS]
            fading = np.bincount(
                cell, seen.target * np.exp(-0.5 * (age / TIME_BANDWIDTH) ** 2), count
            )
            rasters = np.array(
                [np.bincount(pixel, each, grid.size) for each in (moving[-1], fading)], np.float32
            )
            densities = blur(
                rasters.reshape(2, *grid.shape), self.signals.scale / grid.cell
            ).reshape(2, -1)[:, pixel]
            own = [
                *densities,
                *moving,
                np.bincount(zone, moving[1])[zone],
                *(each[first_site] for each in self.covariates.values()),
            ]
            # Shares of the city are tiny; per thousand keeps them clear of rounding.
            table = np.vstack(
                [1000 * signals, *own, cells.x % 1e6 / 1000, cells.y % 1e6 / 1000], dtype=np.float32
            ).T
            types = signals[self._type_rows].T
            known = np.flatnonzero(in_bands.sum(axis=(0, 2)))
            yield CellSnapshot(
                origin,
                known,
                table,
                in_bands[:, :, :-1].transpose(1, 2, 0).copy(),
                types / (types.sum(axis=1, keepdims=True) + 1e-12),
                (signals[0] + densities[0] / max(densities[0].sum(), 1e-9)) / 2,
            )

    def describe(self, snapshot: CellSnapshot, cell: Ints, day: Ints, band: Ints) -> Floats:
        """A row of features for each unit. `day` is a day number."""
        angle = 2 * np.pi * (band[:, None] + 0.5) / self.bands
        sine, cosine, types = np.sin(angle), np.cos(angle), snapshot.place_types[cell]
        own, other = snapshot.bands[cell, band].T
        share = (own + 1) / (snapshot.bands[cell, :, 0].sum(axis=1) + self.bands)
        weekday = np.eye(7)[(day + 3) % 7]
        parts = [
            snapshot.cells[cell],
            band,
            weekday,
            sine,
            cosine,
            share,
            np.log1p(other),
            types,
            types * sine,
            types * cosine,
        ]
        return np.column_stack(parts).astype(np.float32)
