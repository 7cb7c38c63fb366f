"""The experiments of Butt et al. (2024): Tables 3 to 6 and Figure 10."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from crimescape.trends.models import learner
from crimescape.trends.panel import Panel
from crimescape.trends.rolling_origin import Trial, run_trial
from crimescape.trends.scores import measures
from crimescape.trends.task import NEURAL, OPTIMISERS, Settings, Weights

COMPARED = ("naive", "sma", "wma", "ema", *NEURAL, "auto")
TRAINING_SHARE = 0.7
SHORT = {"week": 26, "month": 12}
FEWEST_PERIODS = 12
NO_SOURCE = "none"


@dataclass(frozen=True)
class Case:
    """One city by week or by month, with the area that teaches and the one that learns."""

    city: str
    panel: Panel
    pair: tuple[str, str] | None

    @property
    def cut(self) -> int:
        recorded = np.flatnonzero(np.isfinite(self.panel.counts).any(axis=1))
        return int(recorded[int(TRAINING_SHARE * len(recorded))])

    @property
    def labels(self) -> dict[str, Any]:
        return {"city": self.city, "every": self.panel.every}


def _forecasts(panel: Panel, cut: int, trial: Trial, **labels: Any) -> pl.DataFrame:
    """A row for each tested period and area."""
    naive = run_trial(panel, Settings("naive"), None, cut).forecasts[:-1, 0]
    forecast, actual = trial.forecasts[:-1, 0], panel.counts[cut:]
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
    return rows.select(*named, pl.all(), seconds=trial.seconds)


def summarised(forecasts: pl.DataFrame, *keys: str) -> pl.DataFrame:
    grouped = forecasts.group_by(*keys, maintain_order=True)
    return grouped.agg(*measures(), pl.col("seconds").first())


def compare_models(case: Case, settings: Settings) -> Iterator[pl.DataFrame]:
    for model in COMPARED:
        own = replace(settings, model=model, window=settings.window if model != "auto" else None)
        trial = run_trial(case.panel, own, None, case.cut)
        yield _forecasts(case.panel, case.cut, trial, **case.labels, model=model)


def _pretrained(
    case: Case, sources: Sequence[Panel], settings: Settings
) -> tuple[Weights | None, float]:
    """What the sources teach from before the test, and the seconds that this took."""
    day, began = case.panel.start_of(case.cut), time.perf_counter()
    pasts = [source.head(source.ended_by(day)) for source in sources]
    if not any(np.isfinite(past.counts).sum(axis=0).max() >= FEWEST_PERIODS for past in pasts):
        return None, 0.0
    taught = learner(settings.model).pretrain([past for past in pasts if len(past)], settings, None)
    return taught, time.perf_counter() - began


def _transferred(
    case: Case, settings: Settings, taught: Weights | None, history: int, **labels: Any
) -> pl.DataFrame:
    """The errors in the area that learns, given only `history` periods of it before the test."""
    assert case.pair
    target = case.panel.only([case.pair[1]]).since(case.cut - history)
    trial = run_trial(target, settings, (lambda _: taught) if taught else None, history)
    labels = {**case.labels, "target": case.pair[1], "history": history, **labels}
    scores = summarised(_forecasts(target, history, trial, **labels), *labels)
    return scores.with_columns(fell_back=bool(trial.facts.fell_back))


def compare_optimisers(case: Case, settings: Settings) -> Iterator[pl.DataFrame]:
    """Each optimiser trains a BiLSTM on one area and fine-tunes all of it on another."""
    if case.pair is None:
        return
    for optimiser in OPTIMISERS:
        own = replace(settings, model="bilstm", optimiser=optimiser, freeze=False, guard=False)
        taught, seconds = _pretrained(case, [case.panel.only([case.pair[0]])], own)
        if taught:
            found = _transferred(
                case, own, taught, case.cut, source=case.pair[0], optimiser=optimiser
            )
            yield found.drop("fell_back").with_columns(source_seconds=seconds)


def compare_transfer(
    case: Case, cities: Mapping[str, Panel], settings: Settings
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
    for model in ("bilstm", "auto"):
        own = replace(settings, model=model)
        for source, panels in sources.items():
            taught, seconds = _pretrained(case, panels, own)
            if panels and not taught:
                continue
            for history in histories:
                for frozen in (False, True) if taught and model == "bilstm" else (False,):
                    labels = {"model": model, "source": source, "frozen": frozen}
                    found = _transferred(
                        case, replace(own, freeze=frozen), taught, history, **labels
                    )
                    yield found.with_columns(source_seconds=seconds)
