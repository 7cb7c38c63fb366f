"""The experiments of Butt et al. (2024): Tables 3 to 6 and Figure 10."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from crimescape.trends.models import pretraining_of
from crimescape.trends.options import OPTIMISERS, ModelSettings
from crimescape.trends.panel import Panel
from crimescape.trends.rolling_origin import TimedFit, fit_and_forecast
from crimescape.trends.scores import measures
from crimescape.trends.task import Weights

COMPARED = ("naive", "sma", "wma", "ema", "lstm", "bilstm", "cnn-lstm", "auto")
FREEZING = {"bilstm": (False, True), "auto": (False,)}  # the transfer experiments of each model
TRAINING_SHARE = 0.7
SHORT = {"week": 26, "month": 12}
FEWEST_PERIODS = 12
NO_SOURCE = "none"
_NAIVE = ModelSettings(model="naive")


@dataclass(frozen=True)
class Case:
    """One city by week or by month, with the source and target areas of its transfer."""

    city: str
    panel: Panel
    pair: tuple[str, str] | None

    @property
    def cut(self) -> int:
        return int(self.panel.recorded_periods[int(TRAINING_SHARE * self.panel.recorded)])

    @property
    def labels(self) -> dict[str, Any]:
        return {"city": self.city, "every": self.panel.every}


def _forecasts(panel: Panel, cut: int, timed: TimedFit, **labels: Any) -> pl.DataFrame:
    """A row for each tested period and area."""
    naive = fit_and_forecast(panel, _NAIVE, None, cut).forecasts[:-1, 0]
    forecast, actual = timed.forecasts[:-1, 0], panel.counts[cut:]
    period, area = known = np.nonzero(np.isfinite(forecast + actual))
    rows = pl.DataFrame(
        {
            "area": pl.Series(panel.areas).gather(area),
            "period": panel.edges()[cut + period],
            "forecast": forecast[known],
            "actual": actual[known],
            "error": (forecast - actual)[known],
            "naive": (naive - actual)[known],
        }
    )
    named = (pl.lit(value).alias(name) for name, value in labels.items())
    return rows.select(*named, pl.all(), seconds=timed.seconds)


def summarised(forecasts: pl.DataFrame, *keys: str) -> pl.DataFrame:
    grouped = forecasts.group_by(*keys, maintain_order=True)
    return grouped.agg(*measures(), pl.col("seconds").first())


def compare_models(case: Case, settings: ModelSettings) -> Iterator[pl.DataFrame]:
    for model in COMPARED:
        timed = fit_and_forecast(case.panel, replace(settings, model=model), None, case.cut)
        yield _forecasts(case.panel, case.cut, timed, **case.labels, model=model)


def _pretrain(
    case: Case, sources: Sequence[Panel], settings: ModelSettings
) -> tuple[Weights | None, float]:
    """The weights from the sources before the test, and the seconds that this took."""
    day, began = case.panel.start_of(case.cut), time.perf_counter()
    pasts = [source.head(source.ended_by(day)) for source in sources]
    if not any(np.isfinite(past.counts).sum(axis=0).max() >= FEWEST_PERIODS for past in pasts):
        return None, 0.0
    pretrained = pretraining_of(settings.model).fit(
        [past for past in pasts if len(past)], settings, None
    )
    return pretrained, time.perf_counter() - began


def _transferred(
    case: Case, settings: ModelSettings, pretrained: Weights | None, history: int, **labels: Any
) -> pl.DataFrame:
    """The errors in the target area, given only `history` periods of it before the test."""
    assert case.pair
    target = case.panel.only([case.pair[1]]).since(case.cut - history)
    pretrainer = (lambda _: pretrained) if pretrained else None
    timed = fit_and_forecast(target, settings, pretrainer, history)
    labels = {**case.labels, "target": case.pair[1], "history": history, **labels}
    scores = summarised(_forecasts(target, history, timed, **labels), *labels)
    return scores.with_columns(fell_back=bool(timed.facts.fell_back))


def compare_optimisers(case: Case, settings: ModelSettings) -> Iterator[pl.DataFrame]:
    """Each optimiser trains a BiLSTM on one area and fine-tunes all of it on another."""
    if case.pair is None:
        return
    for optimiser in OPTIMISERS:
        own = replace(settings, model="bilstm", optimiser=optimiser, freeze=False, guard=False)
        pretrained, seconds = _pretrain(case, [case.panel.only([case.pair[0]])], own)
        if pretrained:
            labels = {"source": case.pair[0], "optimiser": optimiser}
            found = _transferred(case, own, pretrained, case.cut, **labels)
            yield found.drop("fell_back").with_columns(source_seconds=seconds)


def compare_transfer(
    case: Case, cities: Mapping[str, Panel], settings: ModelSettings
) -> Iterator[pl.DataFrame]:
    """With no source, one area, all the others, and each other city; on long and short history."""
    if case.pair is None:
        return
    others = [name for name in case.panel.areas if name != case.pair[1]]
    sources = {
        NO_SOURCE: [],
        f"area {case.pair[0]}": [case.panel.only([case.pair[0]])],
        **({"all other areas": [case.panel.only(others)]} if len(others) > 1 else {}),
        **{city: [panel] for city, panel in cities.items() if city != case.city},
    }
    histories = dict.fromkeys([case.cut, min(SHORT[case.panel.every], case.cut)])
    for model, freezing in FREEZING.items():
        own = replace(settings, model=model)
        for source, panels in sources.items():
            pretrained, seconds = _pretrain(case, panels, own)
            if panels and not pretrained:
                continue
            for history, frozen in product(histories, freezing if pretrained else [False]):
                labels = {"model": model, "source": source, "frozen": frozen}
                tuning = replace(own, freeze=frozen)
                found = _transferred(case, tuning, pretrained, history, **labels)
                yield found.with_columns(source_seconds=seconds)
