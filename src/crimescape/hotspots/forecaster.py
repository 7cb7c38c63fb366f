"""From any model's intensity to boxes with calibrated expected counts."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from crimescape.arrays import Floats, Ints
from crimescape.errors import TooLittleDataError
from crimescape.hotspots.level import expected_total
from crimescape.hotspots.rotation import RotationMask
from crimescape.hotspots.task import FittedModel, HotspotModel, Intensity, Past, Task
from crimescape.places.kinds import Alignment, Places
from crimescape.workspace.coverage import day_date, day_number
from crimescape.workspace.zones import UNKNOWN

FEWEST_INCIDENTS = 10
CALIBRATION_ORIGINS = 3  # earlier days at which a model's places are checked against what happened
PRIOR_HITS = 4.0  # incidents' worth of belief that its shares need no correction


@dataclass(frozen=True)
class Forecast:
    """The boxes are in order of expected count. `zone` is set when each zone has a quota."""

    start: date
    end: date
    boxes: Places
    expected: Floats
    probability: Floats
    expected_everywhere: float
    zone: Ints
    reasons: dict[str, Floats]


@dataclass(frozen=True)
class Forecaster:
    """`correction` scales the shares in chosen boxes; `dispersion` is variance beyond Poisson."""

    model: FittedModel
    task: Task
    correction: float
    dispersion: float

    def forecast(self, past: Past, *, explain: bool = False) -> Forecast:
        start = day_date(past.origin)
        end = self.task.horizon.after(start)
        intensity = self.model.predict(past)
        boxes, zone = _place(intensity, self.model.alignment, past, self.task)
        share = intensity.share_in(boxes) * self.correction
        share /= max(share.sum(), 1)
        order = np.argsort(-share, kind="stable")
        boxes = boxes.take(order)
        total = expected_total(past, day_number(end) - past.origin, self.task.shift)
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


def choose_places(model: FittedModel, past: Past, task: Task) -> Places:
    return _place(model.predict(past), model.alignment, past, task)[0]


def _place(
    intensity: Intensity, alignment: Alignment, past: Past, task: Task
) -> tuple[Places, Ints]:
    points = intensity.points
    if not task.per_zone:
        points = replace(points, group=None)
    elif UNKNOWN in past.history.site_zone.names and points.group is not None:
        points = points.take(points.group != past.history.site_zone.names.index(UNKNOWN))
    allowed = None
    if task.rotate:
        mask = RotationMask.during(day_date(past.origin), task.horizon, task.scale, task.rotate)
        points, allowed = points.take(~mask.holds(points.x, points.y)), mask.spares
    return task.kind.place(points, task.budget, alignment, task.seed, allowed)


def has_enough(past: Past) -> bool:
    return bool(np.count_nonzero(past.history.target) >= FEWEST_INCIDENTS)


def fit_forecaster(model: HotspotModel, past: Past, task: Task) -> Forecaster:
    if not has_enough(past):
        raise TooLittleDataError(
            f"Too little data: {np.count_nonzero(past.history.target)} such incidents with a "
            f"position in the study area before {day_date(past.origin)}, and a forecast needs "
            f"{FEWEST_INCIDENTS}. Widen --category, --where or --history, or move --as-of later."
        )
    fitted = model.fit(past, task)
    return Forecaster(fitted, task, *_calibrate(fitted, past, replace(task, rotate=None)))


def _calibrate(model: FittedModel, past: Past, task: Task) -> tuple[float, float]:
    """Choose boxes at earlier dates and see what they caught.

    Boxes are picked where the past was luckiest, so their shares run high until corrected.
    """
    targets = past.history.targets()
    step = task.horizon.days if past.coverage.resolution.has_weeks else 31 * task.horizon.months
    # Long enough to see a few hundred incidents, and all within the last third of them.
    sample = min(max(len(targets) // (3 * CALIBRATION_ORIGINS), 1), 600)
    caught, promised = [np.empty(0)], [np.empty(0)]
    end = past.origin
    for _ in range(CALIBRATION_ORIGINS):
        seen = targets.between(None, end)
        periods = -(-(end - int(seen.day[-min(sample, len(seen))])) // step)
        earlier = past.earlier(end - periods * step)
        if not has_enough(earlier):
            break
        intensity = model.predict(earlier)
        boxes, _ = _place(intensity, model.alignment, earlier, task)
        outcome = targets.happened(earlier.origin, end)
        period = (outcome.shift_day - earlier.origin) // step
        counts = np.zeros((periods, len(boxes) + 1))
        np.add.at(counts, (period, boxes.locate(outcome.x, outcome.y)), outcome.target)
        caught.append(counts[:, :-1].ravel())
        promised.append(np.outer(counts.sum(axis=1), intensity.share_in(boxes)).ravel())
        end = earlier.origin
    actual, expected = np.concatenate(caught), np.concatenate(promised)
    correction = (actual.sum() + PRIOR_HITS) / (expected.sum() + PRIOR_HITS)
    return float(correction), _dispersion(actual, expected * correction)


def _dispersion(actual: Floats, expected: Floats) -> float:
    """The value that best explains which boxes stayed empty, leaning to a mild one."""
    options = np.geomspace(0.01, 2, 24)
    none = chance_of_none(expected, options[:, None])
    likelihood = np.log(np.where(actual > 0, 1 - none, none).clip(min=1e-9)).sum(axis=1)
    return float(options[np.argmax(likelihood - 0.5 * np.log(options / 0.15) ** 2)])
