"""The default model: the city's total from its calendar and level, shared out among the areas.

Weather and holidays move all areas together, and a total shows them with little noise. An area's
share moves slowly, so it can be averaged over longer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from crimescape.arrays import Floats
from crimescape.features.seasons import calendar_groups, yearly_waves
from crimescape.learning.fading import faded_means, faded_sums, ratio
from crimescape.learning.shrinkage import shrunk_weights
from crimescape.trends.options import ModelSettings
from crimescape.trends.panel import Panel, ahead_of
from crimescape.trends.rates import CITY, SHARES, STEPS, Blend, Rates
from crimescape.trends.task import (
    LEARNING_OPTIONS,
    CountModel,
    FitFacts,
    Pretraining,
    Weights,
    is_worse,
    validation_start,
)

# Prior standard deviations of log effects: without evidence, these move a count by a few per cent.
_COVARIATE_SPREAD = 0.03
_OWN_SEASON_SPREAD = 0.02
# Half-lives, in periods.
_LEVEL_HALF_LIFE = {"week": 3, "month": 1.5}  # short, so that a trend is not taken for a season
_CALENDAR_HALF_LIFE = {"week": np.inf, "month": 72}  # single dates need every year they can get
_SHARE_HALF_LIFE = {"week": 12, "month": 3}  # a quarter, since shares move slowly


@dataclass(frozen=True)
class City:
    """The total of the areas that have a count, and the part of the city that they make up.

    A missing or a new area then moves neither the city's level nor the other areas' shares.
    `whole` is the sum of all shares at each origin, which exceeds one once areas have been added.
    """

    total: Floats
    part: Floats
    whole: Floats

    @classmethod
    def of(cls, panel: Panel) -> "City":
        total, part = np.full((2, len(panel)), np.nan)
        whole, known = np.ones(len(panel) + 1), np.isfinite(panel.counts)
        counted, exposed, share = np.zeros((3, len(panel.areas)))
        keep = 0.5 ** (1 / _SHARE_HALF_LIFE[panel.every])
        for period, (counts, has) in enumerate(zip(panel.counts, known, strict=True)):
            if has.any():
                old = has & (exposed > 0)
                used = old if (size := share[old].sum()) else has
                total[period], part[period] = counts[used].sum(), size or 1
                counted = np.where(has, keep * counted + counts, counted)
                exposed = np.where(has, keep * exposed + total[period] / part[period], exposed)
                share = counted / np.maximum(exposed, 1e-300) * (exposed > 0)
            whole[period + 1] = share.sum()
        return cls(total[:, None], part[:, None], whole)

    @property
    def index(self) -> Floats:
        return np.asarray(self.total / self.part)


@dataclass(frozen=True)
class Auto:
    """`calendar` ends with the covariates' weights; `own_seasons` is waves by areas."""

    horizon: int
    periods: int
    calendar: Floats
    own_seasons: Floats
    city: Blend
    shares: Blend
    facts: FitFacts = field(default_factory=FitFacts)

    def forecast(self, panel: Panel, start: int) -> Floats:
        city, origins = City.of(panel), len(panel) + 1 - start
        season = _season(panel, self.calendar, self.periods, self.horizon)
        own = np.exp(yearly_waves(panel.edges(self.horizon), 1, 2) @ self.own_seasons)
        totals = _city_rates(panel, city, season).forecast(self.city, start, self.horizon)
        shares = _share_rates(panel, city, own).forecast(self.shares, start, self.horizon)
        totals *= ahead_of(season, start, origins, self.horizon) * city.whole[start:, None, None]
        shares *= ahead_of(own, start, origins, self.horizon)
        return totals * ratio(shares, shares.sum(axis=2, keepdims=True), otherwise=0)


def fit_auto(panel: Panel, settings: ModelSettings, pretrained: Weights | None = None) -> Auto:
    """`pretrained` weights are the starting point, unless the guard finds that they hurt."""
    if pretrained is not None and settings.guard and _hurts(panel, settings, pretrained):
        return replace(_fit(panel, settings, None), facts=FitFacts(fell_back=tuple(panel.areas)))
    return _fit(panel, settings, pretrained)


def pretrain_auto(
    sources: Sequence[Panel], settings: ModelSettings, start: Weights | None
) -> Weights:
    """The mean of the sources' weights."""
    settings = replace(settings, horizon=STEPS[-1], freeze=False)
    fits = [_fit(replace(source, covariates={}), settings, start) for source in sources]
    sizes = [source.recorded for source in sources]
    return {
        "calendar": np.average([fit.calendar for fit in fits], 0, sizes),
        "city": np.average([fit.city.weights for fit in fits], 0, sizes),
        "shares": np.average([fit.shares.weights for fit in fits], 0, sizes),
    }


def initial_weights(panel: Panel, _settings: ModelSettings) -> Weights:
    groups = calendar_groups(panel.head(0).edges(1), monthly=panel.monthly)
    return {
        "calendar": np.zeros(sum(columns.shape[1] for columns, _ in groups)),
        "city": CITY[panel.every].weights(panel.monthly),
        "shares": SHARES.weights(panel.monthly),
    }


def _hurts(panel: Panel, settings: ModelSettings, pretrained: Weights) -> bool:
    cut, one_step = validation_start(panel), replace(settings, horizon=1)
    forecasts = (
        _fit(panel.head(cut), one_step, each).forecast(panel, cut)[:-1, 0]
        for each in (pretrained, None)
    )
    return is_worse(*(np.nansum(np.abs(each - panel.counts[cut:]), axis=1) for each in forecasts))


def _fit(panel: Panel, settings: ModelSettings, pretrained: Weights | None) -> Auto:
    start, city = pretrained or initial_weights(panel, settings), City.of(panel)
    calendar = _fit_calendar(panel, city, start["calendar"], bool(pretrained and settings.freeze))
    own_seasons = _fit_own_seasons(panel, city)
    season = _season(panel, calendar, len(panel), 0)
    own = np.exp(yearly_waves(panel.edges(), 1, 2) @ own_seasons)
    totals = _city_rates(panel, city, season).fit(start["city"], settings.horizon)
    shares = _share_rates(panel, city, own).fit(start["shares"], settings.horizon)
    return Auto(settings.horizon, len(panel), calendar, own_seasons, totals, shares)


def _city_rates(panel: Panel, city: City, season: Floats) -> Rates:
    return Rates(city.total, city.part * season[: len(panel)], panel.monthly, CITY[panel.every])


def _share_rates(panel: Panel, city: City, own: Floats) -> Rates:
    return Rates(panel.counts, city.index * own[: len(panel)], panel.monthly, SHARES)


def _groups(panel: Panel, fitted: int, ahead: int) -> list[tuple[Floats, float]]:
    covariates = panel.scaled_covariates(fitted, ahead)
    return calendar_groups(panel.edges(ahead), monthly=panel.monthly) + [
        (column[:, None], _COVARIATE_SPREAD) for column in covariates.T
    ]


def _season(panel: Panel, calendar: Floats, fitted: int, ahead: int) -> Floats:
    """The factor by which each period's length, calendar and covariates multiply the level."""
    columns = np.hstack([columns for columns, _ in _groups(panel, fitted, ahead)])
    days = np.diff(panel.edges(ahead)).astype(int)
    return np.asarray(days * np.exp(columns @ calendar))[:, None]


def _deviations(values: Floats, half_life: float) -> Floats:
    """Values less their recent mean. Regressing these on one another leaves the level out."""
    return values - faded_means(values, half_life)[:-1]


def _fit_calendar(panel: Panel, city: City, start: Floats, frozen: bool) -> Floats:
    groups = _groups(panel, len(panel), 0)
    weights = np.pad(start, (0, len(panel.covariates)))
    fixed = len(groups) - len(panel.covariates) if frozen else 0
    known = np.isfinite(city.total[:, 0])
    if known.sum() < 3 or fixed == len(groups):
        return weights
    columns = np.hstack([columns for columns, _ in groups[fixed:]])
    logs = np.log((city.total + 0.5) / city.part / _season(panel, weights, len(panel), 0))
    rows = _deviations(np.hstack([logs, columns])[known], _LEVEL_HALF_LIFE[panel.every])
    # A level from before a gap says little about the period after it.
    rows = rows[1:][np.diff(np.flatnonzero(known)) <= 2]
    if len(rows):
        recency = 0.5 ** (np.arange(len(rows))[::-1, None] / _CALENDAR_HALF_LIFE[panel.every])
        rows *= np.sqrt(recency / recency.mean())
        weights[-columns.shape[1] :] += shrunk_weights(
            rows[:, 1:],
            rows[:, 0],
            np.repeat(np.arange(len(groups) - fixed), [g.shape[1] for g, _ in groups[fixed:]]),
            np.array([spread for _, spread in groups[fixed:]]),
            least_noise=0.5 / (float(np.nanmean(city.total)) + 1),
        )
    return weights


def _fit_own_seasons(panel: Panel, city: City) -> Floats:
    """How each area's share moves through the year: a beach fills in summer, a campus empties."""
    half_life, known = _SHARE_HALF_LIFE[panel.every], np.isfinite(panel.counts)
    counted, exposed = (
        faded_sums(np.where(known, each, 0), half_life)[:-1] for each in (panel.counts, city.index)
    )
    expected = ratio(counted, exposed) * city.index
    errors = (panel.counts - expected) / (expected + 0.5)
    usable = np.isfinite(errors) & (expected > 0)
    errors = np.where(usable, errors, 0).clip(-3, 3)
    waves = np.where(known[..., None], yearly_waves(panel.edges(), 1, 2)[:, None], np.nan)
    waves = np.where(usable[..., None], _deviations(waves, half_life), 0).transpose(1, 2, 0)
    rows = np.maximum(usable.sum(axis=0), 1)
    noise = (errors**2).sum(axis=0) / rows + 0.5 / (np.nansum(panel.counts, axis=0) / rows + 0.5)
    # Errors of neighbouring periods are alike, which about doubles the noise.
    penalty = 2 * noise[:, None, None] * np.diag([1, 4, 1, 4]) / _OWN_SEASON_SPREAD**2
    gram, moments = waves @ waves.transpose(0, 2, 1), waves @ errors.T[..., None]
    return np.asarray(np.linalg.solve(gram + penalty, moments)[..., 0].T)


AUTO = CountModel(fit_auto, LEARNING_OPTIONS, Pretraining(pretrain_auto, initial_weights))
