"""A mixture of signals at the sites of past incidents, fitted where the boxes are decided."""

from dataclasses import dataclass, replace

import numpy as np

from crimescape.arrays import Floats
from crimescape.features.signals import FadingTotals, Signals, SiteGroups
from crimescape.hotspots.models.auto.shift_chance import ShiftChance, fit_shift_chance
from crimescape.hotspots.task import FittedModel, Intensity, Past, Task, training_origins
from crimescape.learning.mixture import fit_mixture
from crimescape.places.kinds import Points
from crimescape.reporting.page import Section, Text

CONTENDERS_PER_BOX = 10  # cells fitted on, for each box wanted
FEWEST_CONTENDERS = 100  # so that a budget of one box still has enough to fit on
TRANSFER_EVENTS = 8.0  # incidents' worth of belief in another town's weights
PRIOR_EVENTS = 8.0  # imagined incidents in favour of plain all-history counts


@dataclass(frozen=True)
class Mixture(FittedModel):
    signals: Signals
    weights: Floats
    shift: ShiftChance | None
    older: (
        FadingTotals | None
    )  # of the incidents before any likely forecast, so they are counted once
    alignment = "any angle"

    def predict(self, past: Past) -> Intensity:
        history = past.history
        older = self.older if self.older and self.older.origin <= past.origin else None
        values = next(self.signals.at(history, SiteGroups.sites(history), [past.origin], older))
        families = np.array(self.signals.families)
        names = list(dict.fromkeys(self.signals.families))
        mixing = np.array([self.weights * (families == name) for name in names], np.float32)
        parts = mixing @ values
        if self.shift:
            parts *= self.shift.at_sites(history)
            parts *= self.weights.sum() / parts.sum()
        points = Points(history.site_x, history.site_y, parts.sum(axis=0), history.site_zone.codes)
        return Intensity(points, dict(zip(names, parts, strict=True)))

    def describe(self) -> dict[str, float]:
        shares = zip(self.signals.names, self.weights / self.weights.sum(), strict=True)
        return {name: round(float(share), 3) for name, share in shares if share >= 0.005}

    def sections(self, task: Task) -> list[Section]:
        why = "Nothing: most of these incidents happen at spots that the record already has."
        return [Section("What the map adds", [Text(why)])] if task.has_map else []


def fit_sites(past: Past, task: Task) -> Mixture:
    shift = None if task.shift.is_everything else fit_shift_chance(past.history, task.scale)
    past = replace(past, history=past.history.all_hours())
    history = past.history
    signals = Signals.choose(history, task.scale)
    cells = SiteGroups.cells(history, task.scale)
    targets = history.targets()
    origins, window = training_origins(past, task.horizon.days)
    boxes = task.total_budget(history)
    pilot = _pilot_weights(signals)
    rows, counts = [np.empty((0, len(pilot)), np.float32)], [np.empty(0)]
    exposure = np.zeros(len(pilot))
    for origin, values in zip(origins, signals.at(history, cells, origins), strict=True):
        outcome = targets.happened(origin, origin + window)
        count = np.bincount(cells.of_site[outcome.site], outcome.target, len(cells.x))
        # Overlapping windows would otherwise count each incident several times over.
        importance = importance_of(pilot @ values, boxes) * min(1, _spacing(origins) / window)
        exposure += values @ importance * count.sum()
        hit = np.flatnonzero(count * importance)
        rows.append(values[:, hit].T)
        counts.append((count * importance)[hit])
    prior = np.zeros(len(pilot))
    prior[0] = PRIOR_EVENTS
    # A little of the surroundings settles which of many equal counts is chosen.
    prior += 0.2 * PRIOR_EVENTS * pilot
    if task.transfer and task.transfer.weights:
        prior += TRANSFER_EVENTS * _transferred_weights(signals, task.transfer.weights)
    weights = fit_mixture(np.vstack(rows), np.concatenate(counts), exposure, prior)
    older = None
    if past.start is None:
        day = int(targets.day[-min(len(targets) // 2, 5000) or 0]) - 4 * window
        if len(before := history.between(None, day)):
            older = signals.totals(before, SiteGroups.sites(before), day)
    return Mixture(signals, weights, shift, older)


def _transferred_weights(signals: Signals, transferred: dict[str, float]) -> Floats:
    """By name. The weight of the other town's own categories goes evenly to this town's."""
    names = [name.casefold() for name in signals.names]
    weights, is_new = (
        np.array([transferred.get(name, 0) for name in names]),
        ~np.isin(names, list(transferred)),
    )
    weights[is_new] = (1 - weights.sum()) / max(is_new.sum(), 1)
    return np.asarray(weights.clip(min=1e-4) / weights.clip(min=1e-4).sum())


def _spacing(origins: list[int]) -> float:
    return float(np.diff(origins).min()) if len(origins) > 1 else np.inf


def _pilot_weights(signals: Signals) -> Floats:
    """An even mixture of the families, good enough to tell which cells are in the running."""
    families = np.array(signals.families)
    weights = np.array([1 / np.sum(families == family) for family in families])
    weights[0] += 1
    return np.asarray(weights / weights.sum(), np.float32)


def importance_of(score: Floats, boxes: int) -> Floats:
    """How much each cell counts in the fit.

    Cells far from being chosen count for nothing, and those certain to be chosen for less: the
    weights should be right at the margin, where they change the boxes.
    """
    ranked = np.sort(score[score > 0])[::-1]
    if not len(ranked):
        return np.zeros(len(score), np.float32)
    contenders = max(CONTENDERS_PER_BOX * boxes, FEWEST_CONTENDERS)
    weakest, certain = ranked[np.minimum([contenders, contenders // 16], len(ranked) - 1)]
    return np.asarray((score >= weakest) * (certain / np.maximum(score, certain)), np.float32)
