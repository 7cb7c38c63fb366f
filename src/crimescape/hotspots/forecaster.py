"""From any model's intensity to boxes with calibrated expected counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from crimescape.arrays import Floats, Ints
from crimescape.errors import TooLittleDataError
from crimescape.hotspots.baselines import fit_counts, fit_kde, fit_stkde
from crimescape.hotspots.level import expected_total
from crimescape.hotspots.models.auto.fusion import fit_fused
from crimescape.hotspots.rotation import Rest
from crimescape.hotspots.task import Fitted, Intensity, Past, Task
from crimescape.places.boxes import Boxes
from crimescape.places.placement import fill_grid, place_boxes
from crimescape.workspace.coverage import day_date, day_number
from crimescape.workspace.zones import UNKNOWN


def _fit_chart(past: Past, task: Task) -> Fitted:
    from crimescape.hotspots.models.chart.forest import fit_chart  # scikit-learn is slow to import

    return fit_chart(past, task)


MODELS: dict[str, Callable[[Past, Task], Fitted]] = {
    "auto": fit_fused,
    "counts": fit_counts,
    "kde": fit_kde,
    "stkde": fit_stkde,
    "chart": _fit_chart,
}
FEWEST_INCIDENTS = 10
REHEARSALS = 3
_PRIOR_HITS = 4.0


@dataclass(frozen=True)
class Forecast:
    """The boxes are in order of expected count. `zone` is set when each zone has a quota."""

    start: date
    end: date
    boxes: Boxes
    expected: Floats
    probability: Floats
    expected_everywhere: float
    zone: Ints
    reasons: dict[str, Floats]


@dataclass(frozen=True)
class Forecaster:
    """`scale` corrects the shares in chosen boxes; `dispersion` is variance beyond Poisson."""

    model: Fitted
    task: Task
    scale: float
    dispersion: float

    def forecast(self, past: Past, *, explain: bool = False) -> Forecast:
        start = day_date(past.origin)
        end = self.task.horizon.after(start)
        intensity = self.model.predict(past)
        boxes, zone = choose_boxes(self.model, intensity, past, self.task)
        share = intensity.share_in(boxes) * self.scale
        share /= max(share.sum(), 1)
        order = np.argsort(-share, kind="stable")
        boxes, total = (
            boxes.take(order),
            expected_total(past, day_number(end) - past.origin, self.task.shift),
        )
        expected = share[order] * total
        none = chance_of_none(expected, self.dispersion)
        x, y = intensity.points.x, intensity.points.y
        reasons = {
            name: boxes.totals(x, y, part) for name, part in intensity.reasons.items() if explain
        }
        return Forecast(start, end, boxes, expected, 1 - none, total, zone[order], reasons)


def chance_of_none(expected: Floats, dispersion: float | Floats) -> Floats:
    """Under a negative binomial."""
    return np.asarray((1 + dispersion * expected) ** (-1 / dispersion))


def choose_boxes(model: Fitted, intensity: Intensity, past: Past, task: Task) -> tuple[Boxes, Ints]:
    points = intensity.points
    if not task.per_zone:
        points = replace(points, group=None)
    elif UNKNOWN in past.history.site_zone.names and points.group is not None:
        points = points.take(points.group != past.history.site_zone.names.index(UNKNOWN))
    allowed = None
    if task.rotate:
        rest = Rest.during(day_date(past.origin), task.horizon, task.side, task.rotate)
        points, allowed = points.take(~rest.holds(points.x, points.y)), rest.spares
    if model.angles is None:
        return fill_grid(points, side=task.side, count=task.boxes, seed=task.seed)
    return place_boxes(
        points,
        side=task.side,
        count=task.boxes,
        angles=model.angles,
        seed=task.seed,
        allowed=allowed,
    )


def has_enough(past: Past) -> bool:
    return bool(np.count_nonzero(past.history.target) >= FEWEST_INCIDENTS)


def fit_forecaster(name: str, past: Past, task: Task) -> Forecaster:
    if not has_enough(past):
        raise TooLittleDataError(
            f"Too little data: {np.count_nonzero(past.history.target)} such incidents with a "
            f"position in the study area before {day_date(past.origin)}, and a forecast needs "
            f"{FEWEST_INCIDENTS}. Widen --category, --where or --history, or move --as-of later."
        )
    model = MODELS[name](past, task)
    return Forecaster(model, task, *_rehearse(model, past, replace(task, rotate=None)))


def _rehearse(model: Fitted, past: Past, task: Task) -> tuple[float, float]:
    """Choose boxes at earlier dates and see what they caught.

    Boxes are picked where the past was luckiest, so their shares run high until corrected.
    """
    targets = past.history.targets()
    step = (
        31 * max(task.horizon.months, 1)
        if past.coverage.resolution == "month"
        else task.horizon.days
    )
    # Long enough to see a few hundred incidents, and all within the last third of them.
    sample = min(max(len(targets) // (3 * REHEARSALS), 1), 600)
    caught, promised = [np.empty(0)], [np.empty(0)]
    end = past.origin
    for _ in range(REHEARSALS):
        seen = targets.between(None, end)
        periods = -(-(end - int(seen.day[-min(sample, len(seen))])) // step)
        earlier = past.earlier(end - periods * step)
        if not has_enough(earlier):
            break
        intensity = model.predict(earlier)
        boxes, _ = choose_boxes(model, intensity, earlier, task)
        outcome = targets.happened(earlier.origin, end)
        period, box = (
            (outcome.shift_day - earlier.origin) // step,
            boxes.locate(outcome.x, outcome.y),
        )
        counts = np.zeros((periods, len(boxes) + 1))
        np.add.at(counts, (period, box), outcome.target)
        caught.append(counts[:, :-1].ravel())
        promised.append(np.outer(counts.sum(axis=1), intensity.share_in(boxes)).ravel())
        end = earlier.origin
    actual, expected = np.concatenate(caught), np.concatenate(promised)
    scale = (actual.sum() + _PRIOR_HITS) / (expected.sum() + _PRIOR_HITS)
    return float(scale), _dispersion(actual, expected * scale)


def _dispersion(actual: Floats, expected: Floats) -> float:
    """The value that best explains which boxes stayed empty, leaning to a mild one."""
    options = np.geomspace(0.01, 2, 24)
    none = chance_of_none(expected, options[:, None])
    likelihood = np.log(np.where(actual > 0, 1 - none, none).clip(min=1e-9)).sum(axis=1)
    return float(options[np.argmax(likelihood - 0.5 * np.log(options / 0.15) ** 2)])
