"""Add the ground between past incidents to `auto`, and what the map says of it.

A short record has seen few of the places where incidents happen. Part of the forecast is spread
over the ground around them, evenly or by a map source, as far as later incidents bear that out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import softmax

from crimescape.arrays import Floats
from crimescape.features.covariate_grid import Ground
from crimescape.features.signals import SURROUNDINGS
from crimescape.hotspots.models.auto.mixture import LENT_EVENTS, Mixture, fit_auto, importance_of
from crimescape.hotspots.task import Intensity, Past, Task
from crimescape.learning.log_linear import fit_log_linear
from crimescape.learning.mixture import fit_mixture
from crimescape.places.placement import ANY_ANGLE, Points

THIN = 50  # incidents for each box wanted, below which a record is spread even with no map
NEAR = (0.5, 1.0)  # reaches in boxes
WIDE = 400.0  # metres
DOUBT = 2.0  # incidents
PENALTY = 25.0
SPOTS_PER_BOX = 150
FOR_A_TOWN = 500  # incidents of any kind, at which a town begins to know its own map
CHECKS = 3
LEAST_GAIN = 0.5  # of log-likelihood, for a source to be used
PRIOR_EVENTS = 6.0
SETTING = "setting"


@dataclass(frozen=True)
class Fused:
    """`weights` are for the sites, the ground near them, and each source of `coefficients`.

    `gains` has, for every source tried, how much likelier it made each held-out incident.
    """

    sites: Mixture
    task: Task
    ground: Ground
    coefficients: Mapping[str, Floats]
    weights: Floats
    gains: Mapping[str, float] = field(default_factory=dict)
    angles = ANY_ANGLE

    def spread(self, points: Points, past: Past) -> Floats:
        """Shares by spots, for each weight but the first."""
        ground, side = self.ground, self.task.side
        incidents = np.count_nonzero(past.history.offence)
        counts = points.weight[:, None] * (incidents / points.weight.sum())
        *near, seen = ground.around(points.x, points.y, counts, (*(side * n for n in NEAR), WIDE)).T
        layers = [_shares(np.array(near)).mean(axis=0)]
        for name, each in self.coefficients.items():
            by_map = softmax(ground.sources[name] @ each)
            promised = ground.around(ground.x, ground.y, incidents * by_map[:, None], (WIDE,))[:, 0]
            # The record corrects the map's level, district by district, as far as it has evidence.
            layers.append(by_map * (seen + DOUBT) / (promised + DOUBT))
        return _shares(np.array(layers))

    def predict(self, past: Past) -> Intensity:
        own = self.sites.predict(past)
        points, total = own.points, own.points.weight.sum()
        parts = self.spread(points, past) * self.weights[1:, None] * total
        weight = parts.sum(axis=0)
        wanted = (
            len(weight) if self.task.per_zone else min(SPOTS_PER_BOX * self.task.boxes, len(weight))
        )
        spots = np.flatnonzero(weight >= np.partition(weight, -wanted)[-wanted])
        x, y, zone = self.ground.x[spots], self.ground.y[spots], None
        if self.task.per_zone and points.group is not None:
            nearest = cKDTree(np.column_stack([points.x, points.y])).query(np.column_stack([x, y]))[
                1
            ]
            zone = np.append(points.group, points.group[nearest])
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


def _shares(rows: Floats) -> Floats:
    return np.asarray(rows.clip(min=0) / rows.sum(axis=1, keepdims=True).clip(min=1e-30))


def fit_sources(past: Past, ground: Ground, lent: Mapping[str, Floats]) -> dict[str, Floats]:
    """For each source, how the offence's share of the ground depends on its features."""
    seen = past.history
    spot = ground.nearest(seen.x, seen.y) + 1
    tallies = (
        np.bincount(spot, each, len(ground.spots) + 1)[1:] for each in (seen.weight, seen.offence)
    )
    # One shop's hundreds of thefts are evidence about one shop.
    every, own = (np.minimum(each, 2 * np.sqrt(each)) for each in tallies)
    coefficients = {}
    for name, values in ground.sources.items():
        # A rare offence starts from what holds for all incidents, and in the other town.
        usual = fit_log_linear(values, every, PENALTY)
        trust = FOR_A_TOWN / (FOR_A_TOWN + every.sum())
        centre = usual + (1 + trust) / 2 * (lent.get(name, usual) - usual)
        coefficients[name] = fit_log_linear(values, own, PENALTY, centre)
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
    sites, ground = fit_auto(past, task), task.ground
    is_thin, room = len(past.history.targets()) <= THIN * task.boxes, _room_for_new_spots(past)
    if ground is None or not len(ground.spots) or not room or not (ground.sources or is_thin):
        return sites
    lent = task.lesson.coefficients if task.lesson else {}
    model = Fused(sites, task, ground, fit_sources(past, ground, lent), np.ones(1))
    values, counts, exposure = _held_out(model, past, lent)

    def fit(columns: list[int]) -> tuple[Floats, float]:
        prior = np.append(1, np.full(len(columns) - 1, 1 / (len(columns) - 1))) * PRIOR_EVENTS / 2
        if task.lesson and len(columns) > 2:
            on_map = task.lesson.on_map
            prior += LENT_EVENTS * np.array(
                [(1 - on_map) / 2] * 2 + [on_map / (len(columns) - 2)] * (len(columns) - 2)
            )
        weights = fit_mixture(values[:, columns], counts, exposure[columns], prior)
        rate = (values[:, columns] @ weights).clip(min=1e-12)
        return weights / weights.sum(), float(counts @ np.log(rate) - exposure[columns] @ weights)

    plain = fit([0, 1])[1]
    gains = {name: fit([0, 1, 2 + n])[1] - plain for n, name in enumerate(ground.sources)}
    # What helped in another town is kept unless this town's own records speak against it.
    trusted = lent if task.lesson and task.lesson.on_map else {}
    kept = [name for name in gains if gains[name] > LEAST_GAIN * (-1 if name in trusted else 1)]
    spread = room * fit([0, 1, *(2 + list(gains).index(name) for name in kept)])[0][1:]
    return replace(
        model,
        coefficients={name: model.coefficients[name] for name in kept},
        weights=np.append(1 - spread.sum(), spread),
        gains={name: float(np.expm1(gain / max(counts.sum(), 1))) for name, gain in gains.items()},
    )


def _held_out(
    model: Fused, past: Past, lent: Mapping[str, Floats]
) -> tuple[Floats, Floats, Floats]:
    """What `fit_mixture` needs, from cells as large as a box, forecast at a few earlier days."""
    ground, task, targets = model.ground, model.task, past.history.targets()
    size = min(len(targets) // (2 * CHECKS), 1500)
    cuts = sorted(
        {int(targets.day[-size * n]) for n in range(1, CHECKS + 1)} - {int(targets.day[0])}
    )
    width, boxes = 2 + len(ground.sources), task.boxes_in_all(past.history)
    rows: list[Floats] = [np.empty((0, width))]
    counts, exposure = [np.empty(0)], np.zeros(width)
    coarse = ground.grid.covering(ground.grid.bounds, task.side)
    for start, end in zip(cuts, [*cuts[1:], past.origin], strict=False):
        earlier = past.earlier(start)
        if start == cuts[0]:
            model = replace(model, coefficients=fit_sources(earlier, ground, lent))
        points, outcome = model.sites.predict(earlier).points, targets.happened(start, end)
        layers = [coarse.count(points.x, points.y, points.weight / points.weight.sum())]
        layers += [coarse.count(ground.x, ground.y, each) for each in model.spread(points, earlier)]
        values, count = (
            np.reshape(layers, (width, -1)),
            coarse.count(outcome.x, outcome.y, outcome.target).ravel(),
        )
        importance = importance_of(values[0] + values[1:].mean(axis=0), boxes)
        exposure += values @ importance * count.sum()
        hit = np.flatnonzero(count * importance)
        rows.append(values[:, hit].T)
        counts.append((count * importance)[hit])
    return np.vstack(rows), np.concatenate(counts), exposure
