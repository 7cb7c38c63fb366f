"""A prior from one town's records, for the model of a town with few records or none."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from crimescape.arrays import Floats
from crimescape.errors import TooLittleDataError
from crimescape.features.covariate_grid import STREET_VIEW, CovariateGrid
from crimescape.hotspots.forecaster import has_enough
from crimescape.hotspots.level import expected_total
from crimescape.hotspots.models.auto.fusion import Fused, fit_fused, fit_sources
from crimescape.hotspots.task import Records, Task, TransferPrior
from crimescape.places.kinds import Points
from crimescape.workspace.spans import Span

SHORT_FITS = 8  # stretches of the other town, each as short as this town's record
SHORTEST_HISTORY = 28  # days
RECENT = Span(2, "y")


def fit_transfer_prior(records: Records, task: Task, as_of: date, days: int) -> TransferPrior:
    """Weights that suit a record `days` long, and how the offence follows the map."""
    assert task.grid is not None
    past = records.before(as_of, RECENT)
    if not has_enough(past):
        raise TooLittleDataError(
            "--train-on: that workspace has too few such incidents to learn from."
        )
    if past.coverage.resolution.has_weeks:
        span, step = Span(max(days, SHORTEST_HISTORY), "d"), Span(max(days, 56), "d")
    else:
        span, step = Span(max(round(days / 30), 2), "m"), Span(2, "m")
    dates = [step.after(as_of, -n) for n in range(SHORT_FITS if span.days < 365 else 1)]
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
    grid = replace(
        task.grid,
        sources={name: each for name, each in task.grid.sources.items() if name != STREET_VIEW},
    )
    coefficients = fit_sources(past, grid, {})
    daily = expected_total(past, 28, task.shift) / 28
    scores = {name: grid.sources[name] @ each for name, each in coefficients.items()}
    rates = {
        name: (daily / np.exp(score).sum() / grid.raster.cell**2, float(score.max()))
        for name, score in scores.items()
    }
    return TransferPrior(dict(weights), coefficients, rates, float(on_map / max(len(fitted), 1)))


def pooled(priors: Sequence[TransferPrior]) -> TransferPrior:
    """Each town counts the same."""
    names = dict.fromkeys(name for each in priors for name in each.weights)
    weights = {
        name: sum(each.weights.get(name, 0) for each in priors) / len(priors) for name in names
    }
    coefficients: dict[str, Floats] = {}
    rates = {}
    for source in dict.fromkeys(name for each in priors for name in each.coefficients):
        having = [each for each in priors if source in each.coefficients]
        coefficients[source] = np.mean([each.coefficients[source] for each in having], axis=0)
        scale, highest = np.array([each.rates[source] for each in having]).T
        rates[source] = float(np.exp(np.log(scale).mean())), float(highest.mean())
    return TransferPrior(
        weights, coefficients, rates, sum(each.on_map for each in priors) / len(priors)
    )


def rates_from_the_map(prior: TransferPrior, grid: CovariateGrid) -> Points | None:
    """Incidents a day on each spot, were this town like the other; None if they share no source."""
    logs = [
        np.log(scale * grid.raster.cell**2)
        + (grid.sources[name] @ prior.coefficients[name]).clip(max=highest)
        for name, (scale, highest) in prior.rates.items()
        if name in grid.sources
    ]
    return Points(grid.x, grid.y, np.exp(np.mean(logs, axis=0))) if logs else None
