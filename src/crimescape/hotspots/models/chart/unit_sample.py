"""A sample of past units with their labels. Nearly all are empty, so few of those are kept."""

from dataclasses import dataclass

import numpy as np

from crimescape.arrays import Bools, Floats, Ints
from crimescape.features.signals import SiteGroups
from crimescape.features.units import Units
from crimescape.hotspots.task import Past


@dataclass(frozen=True)
class UnitSample:
    """`label` is "any incident", and `weight` is how many units a row stands for."""

    features: Floats
    label: Bools
    weight: Floats
    day: Ints
    band: Ints

    def __len__(self) -> int:
        return len(self.label)

    def take(self, rows: Ints | Bools) -> "UnitSample":
        return UnitSample(*(each[rows] for each in vars(self).values()))

    def thinned(self, positives: int, negatives: int, seed: int) -> "UnitSample":
        """At most so many of each class, weighted to stand for the same units."""
        random, keep, scale = np.random.default_rng(seed), [], np.ones(len(self))
        for rows, most in (
            (np.flatnonzero(self.label), positives),
            (np.flatnonzero(~self.label), negatives),
        ):
            keep.append(random.permutation(rows)[:most])
            scale[rows] = len(rows) / max(len(keep[-1]), 1)
        return UnitSample(self.features, self.label, self.weight * scale, self.day, self.band).take(
            np.sort(np.concatenate(keep))
        )


def sample_units(
    units: Units,
    past: Past,
    origins: list[int],
    days: int,
    *,
    positives: int,
    negatives: int,
    seed: int,
    contenders: int | None = None,
) -> UnitSample:
    """The units of the `days` after each origin, described as they were known at that origin.

    Only cells with an incident before the origin count: a later one would give its label away.
    """
    history, random = past.history, np.random.default_rng(seed)
    cells, targets = SiteGroups.cells(history, units.signals.scale), history.targets()
    slots = days * units.bands
    # Contenders hold only a part of the incidents, so theirs are thinned afterwards.
    keep = min(
        1.0,
        positives
        * (4 if contenders else 1)
        / max(len(targets.between(origins[0], past.origin)), 1),
    )
    parts = []
    for snapshot in units.snapshots(history, cells, origins):
        known = snapshot.contenders(contenders)
        outcome = targets.happened(snapshot.origin, snapshot.origin + days)
        band, cell = units.band_of(outcome), cells.of_site[outcome.site]
        unit = cell * slots + (outcome.shift_day - snapshot.origin) * units.bands + band
        # A window that is partly in the shift counts as often as its share says.
        counts = (band >= 0) & np.isin(cell, known) & (random.random(len(band)) < outcome.target)
        busy = np.unique(unit[counts])
        total = len(known) * slots
        drawn = random.choice(total, min(negatives // len(origins) + 1, total), replace=False)
        empty = np.setdiff1d(known[drawn // slots] * slots + drawn % slots, busy)
        chosen = np.concatenate([busy[random.random(len(busy)) < keep], empty])
        label = np.arange(len(chosen)) < len(chosen) - len(empty)
        day, band = np.divmod(chosen % slots, units.bands)
        weight = np.where(label, 1 / keep, (total - len(busy)) / max(len(empty), 1))
        features = units.describe(snapshot, chosen // slots, snapshot.origin + day, band)
        parts.append((features, label, weight, snapshot.origin + day, band))
    sample = UnitSample(*map(np.concatenate, zip(*parts, strict=True)))
    return sample.thinned(positives, len(sample), seed) if contenders else sample
