"""Add the ground between past incidents to `auto`, and what the map says of it.

A short record has seen few of the places where incidents happen. Part of the forecast is spread
over the ground around them, evenly or by a map source, as far as later incidents bear that out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from crimescape.arrays import Floats
from crimescape.features.covariate_grid import CovariateGrid
from crimescape.features.signals import SETTING, SURROUNDINGS
from crimescape.hotspots.models.auto.mixture import (
    TRANSFER_EVENTS,
    Mixture,
    fit_sites,
    importance_of,
)
from crimescape.hotspots.task import FittedModel, Intensity, Past, Task
from crimescape.learning.log_linear import fit_log_linear
from crimescape.learning.mixture import fit_mixture
from crimescape.places.kinds import Points
from crimescape.reporting.page import Section, TableBlock, Text

SHORT_RECORD = 50  # incidents for each box wanted, below which a record is spread even with no map
NEAR = (0.5, 1.0)  # scales: how far from past incidents the next ones are looked for
DISTRICT = 400.0  # metres, over which the record corrects the map's level
LEVEL_PRIOR = 2.0  # incidents' worth of belief that the map's level in a district is right
RIDGE_PENALTY = 25.0  # strong, as a source has many features and a short record few incidents
SPOTS_PER_BOX = 150  # only the heaviest can matter, and placing costs time for each
TRANSFER_FADE = 500  # incidents of any kind, at which a town begins to know its own map
HELD_OUT_ORIGINS = 3  # earlier days from which the sources are tried
LEAST_GAIN = 0.5  # of log-likelihood, for a source to be used
PRIOR_EVENTS = 6.0  # imagined incidents, half at known sites and half between them


@dataclass(frozen=True)
class Fused(FittedModel):
    """`weights` are for the sites, the ground near them, and each source of `coefficients`.

    `gains` has, for every source tried, how much likelier it made each held-out incident.
    """

    sites: Mixture
    task: Task
    grid: CovariateGrid
    coefficients: Mapping[str, Floats]
    weights: Floats
    gains: Mapping[str, float] = field(default_factory=dict)
    alignment = "any angle"

    @property
    def uses_map(self) -> bool:
        return bool(self.coefficients)

    def spread(self, points: Points, past: Past) -> Floats:
        """Shares by spots, for each weight but the first."""
        grid, side = self.grid, self.task.scale
        incidents = np.count_nonzero(past.history.offence)
        counts = points.weight[:, None] * (incidents / points.weight.sum())
        *near, seen = grid.around(
            points.x, points.y, counts, (*(side * n for n in NEAR), DISTRICT)
        ).T
        layers = [_shares(np.array(near)).mean(axis=0)]
        for name, each in self.coefficients.items():
            by_map = softmax(grid.sources[name] @ each)
            promised = grid.around(grid.x, grid.y, incidents * by_map[:, None], (DISTRICT,))[:, 0]
            # The record corrects the map's level, district by district, as far as it has evidence.
            layers.append(by_map * (seen + LEVEL_PRIOR) / (promised + LEVEL_PRIOR))
        return _shares(np.array(layers))

    def predict(self, past: Past) -> Intensity:
        own = self.sites.predict(past)
        points, total = own.points, own.points.weight.sum()
        parts = self.spread(points, past) * self.weights[1:, None] * total
        weight = parts.sum(axis=0)
        wanted = (
            len(weight)
            if self.task.per_zone
            else min(SPOTS_PER_BOX * self.task.budget, len(weight))
        )
        spots = np.flatnonzero(weight >= np.partition(weight, -wanted)[-wanted])
        x, y, zone = self.grid.x[spots], self.grid.y[spots], None
        if self.task.per_zone and points.group is not None:
            zone = np.append(points.group, past.history.zone_near(x, y))
        reasons = {
            name: np.pad(part * self.weights[0], (0, len(spots)))
            for name, part in own.reasons.items()
        }
        reasons[SURROUNDINGS][len(points.x) :] = parts[0, spots]
        reasons[SETTING] = np.pad(parts[1:, spots].sum(axis=0), (len(points.x), 0))
        both = np.append(points.weight * self.weights[0], weight[spots])
        return Intensity(
            Points(np.append(points.x, x), np.append(points.y, y), both, zone), reasons
        )

    def describe(self) -> dict[str, float]:
        own = {name: share * self.weights[0] for name, share in self.sites.describe().items()}
        shares = own | dict(
            zip(["ground near past incidents", *self.coefficients], self.weights[1:], strict=True)
        )
        return {name: round(float(share), 3) for name, share in shares.items()}

    def sections(self, task: Task) -> list[Section]:
        shares = {name: f"{share:.0%}" for name, share in self.describe().items()}
        rows = [
            [name.capitalize(), f"{gain:+.1%}", shares.get(name, "not used")]
            for name, gain in self.gains.items()
        ]
        headings = ["Source", "Gain on held-out incidents", "Share of the forecast"]
        method = (
            "Each source was fitted on earlier incidents and tried on the latest ones. Its gain is "
            "how much likelier it made each of those, in the places that were in the running for a "
            "box."
        )
        table = TableBlock(headings, rows, [False, True, True])
        return [Section("What the map adds", [table, Text(method, quiet=True)])] if rows else []


def _shares(rows: Floats) -> Floats:
    return np.asarray(rows.clip(min=0) / rows.sum(axis=1, keepdims=True).clip(min=1e-30))


def fit_sources(
    past: Past, grid: CovariateGrid, transferred: Mapping[str, Floats]
) -> dict[str, Floats]:
    """For each source, how the offence's share of the ground depends on its features."""
    seen = past.history
    spot = grid.nearest(seen.x, seen.y) + 1
    tallies = (
        np.bincount(spot, each, len(grid.spots) + 1)[1:] for each in (seen.weight, seen.offence)
    )
    # One shop's hundreds of thefts are evidence about one shop.
    every, own = (np.minimum(each, 2 * np.sqrt(each)) for each in tallies)
    coefficients = {}
    for name, values in grid.sources.items():
        # A rare offence starts from what holds for all incidents, and in the other town.
        usual = fit_log_linear(values, every, RIDGE_PENALTY)
        trust = TRANSFER_FADE / (TRANSFER_FADE + every.sum())
        centre = usual + (1 + trust) / 2 * (transferred.get(name, usual) - usual)
        coefficients[name] = fit_log_linear(values, own, RIDGE_PENALTY, centre)
    return coefficients


def _room_for_new_spots(past: Past) -> float:
    """From 0, when incidents keep to spots already on record, to 1 when nearly all are at new ones.

    Those that are alone at their site tell how often the next will be (Good and Turing). Where a
    publisher snaps positions to a few points, weight between those points only misplaces boxes.
    """
    history = past.history
    alone = np.mean(np.bincount(history.site)[history.targets().site] == 1)
    return float(np.interp(alone, (0.25, 0.85), (0, 1)))


def fit_fused(past: Past, task: Task) -> Fused | Mixture:
    sites, grid = fit_sites(past, task), task.grid
    is_short = len(past.history.targets()) <= SHORT_RECORD * task.budget
    room = _room_for_new_spots(past)
    if grid is None or not len(grid.spots) or not room or not (grid.sources or is_short):
        return sites
    transferred = task.transfer.coefficients if task.transfer else {}
    model = Fused(sites, task, grid, fit_sources(past, grid, transferred), np.ones(1))
    values, counts, exposure = _held_out(model, past, transferred)

    def fit(columns: list[int]) -> tuple[Floats, float]:
        prior = np.append(1, np.full(len(columns) - 1, 1 / (len(columns) - 1))) * PRIOR_EVENTS / 2
        if task.transfer and len(columns) > 2:
            on_map = task.transfer.on_map
            prior += TRANSFER_EVENTS * np.array(
                [(1 - on_map) / 2] * 2 + [on_map / (len(columns) - 2)] * (len(columns) - 2)
            )
        weights = fit_mixture(values[:, columns], counts, exposure[columns], prior)
        rate = (values[:, columns] @ weights).clip(min=1e-12)
        return weights / weights.sum(), float(counts @ np.log(rate) - exposure[columns] @ weights)

    plain = fit([0, 1])[1]
    gains = {name: fit([0, 1, 2 + n])[1] - plain for n, name in enumerate(grid.sources)}
    # What helped in another town is kept unless this town's own records speak against it.
    trusted = transferred if task.transfer and task.transfer.on_map else {}
    kept = [name for name in gains if gains[name] > LEAST_GAIN * (-1 if name in trusted else 1)]
    spread = room * fit([0, 1, *(2 + list(gains).index(name) for name in kept)])[0][1:]
    return replace(
        model,
        coefficients={name: model.coefficients[name] for name in kept},
        weights=np.append(1 - spread.sum(), spread),
        gains={name: float(np.expm1(gain / max(counts.sum(), 1))) for name, gain in gains.items()},
    )


def _held_out(
    model: Fused, past: Past, transferred: Mapping[str, Floats]
) -> tuple[Floats, Floats, Floats]:
    """What `fit_mixture` needs, from cells as large as a box, forecast at a few earlier days."""
    grid, task, targets = model.grid, model.task, past.history.targets()
    size = min(len(targets) // (2 * HELD_OUT_ORIGINS), 1500)
    cuts = sorted(
        {int(targets.day[-size * n]) for n in range(1, HELD_OUT_ORIGINS + 1)}
        - {int(targets.day[0])}
    )
    width, boxes = 2 + len(grid.sources), task.total_budget(past.history)
    rows: list[Floats] = [np.empty((0, width))]
    counts, exposure = [np.empty(0)], np.zeros(width)
    coarse = grid.raster.covering(grid.raster.bounds, task.scale)
    for start, end in zip(cuts, [*cuts[1:], past.origin], strict=False):
        earlier = past.earlier(start)
        if start == cuts[0]:
            model = replace(model, coefficients=fit_sources(earlier, grid, transferred))
        points, outcome = model.sites.predict(earlier).points, targets.happened(start, end)
        layers = [coarse.count(points.x, points.y, points.weight / points.weight.sum())]
        layers += [coarse.count(grid.x, grid.y, each) for each in model.spread(points, earlier)]
        values = np.reshape(layers, (width, -1))
        count = coarse.count(outcome.x, outcome.y, outcome.target).ravel()
        importance = importance_of(values[0] + values[1:].mean(axis=0), boxes)
        exposure += values @ importance * count.sum()
        hit = np.flatnonzero(count * importance)
        rows.append(values[:, hit].T)
        counts.append((count * importance)[hit])
    return np.vstack(rows), np.concatenate(counts), exposure
