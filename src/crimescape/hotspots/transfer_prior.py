"""What one town's records can teach the model of a town with few records, or none."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from crimescape.arrays import Floats
from crimescape.errors import TooLittleDataError
from crimescape.features.covariate_grid import STREET_VIEW, Ground
from crimescape.hotspots.forecaster import has_enough
from crimescape.hotspots.level import expected_total
from crimescape.hotspots.models.auto.fusion import Fused, fit_fused, fit_sources
from crimescape.hotspots.task import Lesson, Records, Task
from crimescape.places.placement import Points
from crimescape.workspace.spans import Span

REHEARSALS = 8
SHORTEST_HISTORY = 28  # days
RECENT = Span(2, "y")


def teach(records: Records, task: Task, as_of: date, days: int) -> Lesson:
    """Weights that suit a record `days` long, and how the offence follows the map."""
    assert task.ground is not None
    past = records.before(as_of, RECENT)
    if not has_enough(past):
        raise TooLittleDataError(
            "--train-on: that workspace has too few such incidents to learn from."
        )
    monthly = past.coverage.resolution == "month"
    span = (
        Span(max(round(days / 30), 2), "m") if monthly else Span(max(days, SHORTEST_HISTORY), "d")
    )
    step = Span(2, "m") if monthly else Span(max(span.days, 56), "d")
    dates = [step.after(as_of, -n) for n in range(REHEARSALS if span.days < 365 else 1)]
    pasts = [
        records.before(day, span)
        for day in dates
        if day - timedelta(span.days // 2) > past.coverage.start
    ]
    fitted = [fit_fused(each, task) for each in filter(has_enough, pasts)]
    models = [each.sites if isinstance(each, Fused) else each for each in fitted]
    on_map = sum(each.weights[2:].sum() for each in fitted if isinstance(each, Fused))
    weights: dict[str, float] = defaultdict(float)
    for model in models:
        for name, share in zip(
            model.signals.names, model.weights / model.weights.sum(), strict=True
        ):
            weights[name.casefold()] += float(share) / len(models)
    # Another town's segmentation model may have other classes.
    ground = replace(
        task.ground,
        sources={name: each for name, each in task.ground.sources.items() if name != STREET_VIEW},
    )
    coefficients = fit_sources(past, ground, {})
    daily = expected_total(past, 28, task.shift) / 28
    scores = {name: ground.sources[name] @ each for name, each in coefficients.items()}
    rates = {
        name: (daily / np.exp(score).sum() / ground.grid.cell**2, float(score.max()))
        for name, score in scores.items()
    }
    return Lesson(dict(weights), coefficients, rates, float(on_map / max(len(fitted), 1)))


def pooled(lessons: Sequence[Lesson]) -> Lesson:
    """Each town counts the same."""
    names = dict.fromkeys(name for each in lessons for name in each.weights)
    weights = {
        name: sum(each.weights.get(name, 0) for each in lessons) / len(lessons) for name in names
    }
    coefficients: dict[str, Floats] = {}
    rates = {}
    for source in dict.fromkeys(name for each in lessons for name in each.coefficients):
        having = [each for each in lessons if source in each.coefficients]
        coefficients[source] = np.mean([each.coefficients[source] for each in having], axis=0)
        scale, highest = np.array([each.rates[source] for each in having]).T
        rates[source] = float(np.exp(np.log(scale).mean())), float(highest.mean())
    return Lesson(weights, coefficients, rates, sum(each.on_map for each in lessons) / len(lessons))


def rates_from_the_map(lesson: Lesson, ground: Ground) -> Points | None:
    """Incidents a day on each spot, were this town like the other; None if they share no source."""
    logs = [
        np.log(scale * ground.grid.cell**2)
        + (ground.sources[name] @ lesson.coefficients[name]).clip(max=highest)
        for name, (scale, highest) in lesson.rates.items()
        if name in ground.sources
    ]
    return Points(ground.x, ground.y, np.exp(np.mean(logs, axis=0))) if logs else None
