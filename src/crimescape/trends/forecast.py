"""Forecast counts by area, and test the forecast on the past."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
import xxhash

from crimescape import phrases
from crimescape.errors import InputError, TooLittleDataError
from crimescape.learning.pool import repeatable
from crimescape.options import definitions, takes
from crimescape.reporting.result import Result, check_folder, run_record
from crimescape.sources.times import parse_date
from crimescape.trends.counting import FEWEST_PERIODS, CountedTown, count, with_covariates
from crimescape.trends.models import model_named
from crimescape.trends.options import CountingOptions, ModelSettings, TrendOptions
from crimescape.trends.panel import Panel
from crimescape.trends.report.forecast import TrendReport, gap_notes
from crimescape.trends.rolling_origin import RollingForecast, rolling_forecast
from crimescape.trends.scores import ModelForecasts, differences
from crimescape.trends.tabulate import require_size
from crimescape.trends.task import LEARNING_OPTIONS
from crimescape.trends.transfer import Sources, gather_sources, model_path, split_areas
from crimescape.workspace.spans import Span

_HORIZON = {"week": 4, "month": 3}
_LONGEST_YEARS = 10
_MOST_FORECASTS = 20_000_000
_TESTED_YEARS = 2
_SHORTEST_DEFAULT_FIT = 8
_BASELINES = ("naive", "seasonal", "ema")
# The options that some models would ignore, and the models that they are for.
_MEANT_FOR = {
    **dict.fromkeys(LEARNING_OPTIONS, "auto and networks"),
    "window": "averages and networks",
    **dict.fromkeys(("optimiser", "epochs"), "networks, such as --model bilstm"),
}


@takes(TrendOptions)
def forecast_trends(options: TrendOptions) -> Result:
    """Weekly or monthly counts by area, following Butt et al. (2024).

    The first argument, and each of `train_on`, may also be a table of counts: a file or a frame.
    Tables: `forecast`, `backtest`, `scores`, `area_scores` and `differences`.
    """
    _check_uses(options)
    saving = None if options.save_model is None else model_path(options.save_model)
    if options.out is not None:
        check_folder(options.out)
    given = options.incidents if options.counts is None else options.counts
    counted = count(options.as_a(CountingOptions, incidents=given))
    whole = counted.panel
    horizon = options.horizon or _HORIZON[whole.every]
    if horizon > (longest := _LONGEST_YEARS * whole.per_year):
        raise InputError(f"--horizon {horizon} must be from 1 to {longest}.")
    targets, source_areas = split_areas(whole, options.area, options.source_area)
    sources = gather_sources(
        whole, source_areas, options, options.as_a(ModelSettings, horizon=horizon)
    )
    panel, tested, warnings = _split(whole.only(targets), options, sources)
    panel, covariate_notes = with_covariates(panel, options.covariates, horizon, options.date_order)
    panels = _by_category(counted, panel) if options.by_category else {}
    _require_room(panel, len(panels) or 1, tested, horizon)
    with repeatable():
        outcomes, runs = _run(panel, panels, tested, sources)
        if saving:
            sources.save(panel, saving)
    tables = _tables(outcomes, options.seed)
    report = TrendReport(next(iter(outcomes.values())), tables, runs, sources.names, panels)
    notes = [*counted.notes, *gap_notes(panel), *covariate_notes]
    page = report.page(counted.title, notes, [*counted.warnings, *warnings])
    used = {
        **counted.settings,
        **asdict(sources.settings),
        "every": panel.every,
        "test_from": panel.start_of(tested) if tested < len(panel) else None,
        "history": options.history,
        "area": targets if len(targets) < len(whole.areas) else "all",
        "by_category": options.by_category,
        "covariates": list(panel.covariates),
        "sources": sources.names,
    }
    facts: dict[str, Any] = {"fitted": [asdict(run.final.facts) for run in runs]}
    if counted.view is None:
        facts["data_version"] = xxhash.xxh3_64_hexdigest(np.nan_to_num(whole.counts).tobytes())
    run = run_record("trends", counted.view, used, options.seed, **facts)
    return Result(page, run, tables).save(options.out)


def _check_uses(options: TrendOptions) -> None:
    """An option that the model would ignore is a mistake."""
    ignored = {*_MEANT_FOR} - {*model_named(options.model).uses}
    for each in definitions(TrendOptions):
        if each.keyword in ignored and getattr(options, each.keyword) != each.default:
            raise InputError(
                f"--model {options.model} cannot use {each.flags[0]}, which is for "
                f"{_MEANT_FOR[each.keyword]}."
            )
    if options.freeze and not (options.train_on or options.source_area):
        raise InputError("--freeze needs a source. Give --train-on or --source-area.")


def _split(panel: Panel, options: TrendOptions, sources: Sources) -> tuple[Panel, int, list[str]]:
    """The periods to use, how many of them come before the test, and warnings."""
    panel, test_from = panel.trimmed(), options.test_from
    day = None if test_from is None else parse_date(test_from, "--test-from")
    if day is not None and not (len(panel) and panel.first < day <= panel.edges()[-2].item()):
        raise InputError(
            f"--test-from {day} leaves nothing to fit on or to test: the whole {panel.every}s run "
            f"from {panel.first} up to {panel.end}. Give a date between those."
        )
    tested = len(panel) if day is None else panel.ended_by(day - timedelta(1)) + 1
    if options.history:
        start = Span.parse(options.history, "--history").after(panel.start_of(tested), -1)
        dropped = int(np.searchsorted(panel.edges(), np.datetime64(start)))
        panel, tested = panel.since(dropped), tested - dropped
    fewest = panel.per_year if model_named(options.model).needs_a_year else FEWEST_PERIODS
    if (recorded := panel.head(tested).recorded) < fewest:
        raise TooLittleDataError(
            f"--model {options.model} needs {fewest} {panel.every}s of records before "
            f"{panel.start_of(tested)}, and there are {recorded}. Give more history, or a later "
            "--test-from."
        )
    if day is None:
        tested = _default_test(panel, max(fewest, _SHORTEST_DEFAULT_FIT))
    return panel, *_after_saved_model(panel, tested, sources, asked=day is not None)


def _default_test(panel: Panel, fewest: int) -> int:
    """The last 30% of the periods with records, as in the paper, but at most two years."""
    recorded = panel.recorded_periods
    held = min(int(0.3 * len(recorded)), _TESTED_YEARS * panel.per_year, len(recorded) - fewest)
    return int(recorded[-held]) if held > 0 else len(panel)


def _after_saved_model(
    panel: Panel, tested: int, sources: Sources, *, asked: bool
) -> tuple[int, list[str]]:
    """A test is no test of a model that was trained on the same counts."""
    saved = sources.saved
    if saved is None or tested == len(panel) or saved.until <= panel.start_of(tested):
        return tested, []
    if not saved.has_seen(panel):
        return tested, [
            f"The saved model learnt from other series up to {saved.until}, which overlaps the "
            "test. For a strict test, save it with an earlier --as-of."
        ]
    if asked:
        raise InputError(
            f"The saved model was trained on these counts up to {saved.until}, so it cannot be "
            f"tested on them. Save it again with --as-of {panel.start_of(tested)}."
        )
    return panel.ended_by(saved.until), []


def _by_category(counted: CountedTown, panel: Panel) -> dict[str, Panel]:
    """Each category's counts, for the areas and periods of `panel`."""
    if len(counted.categories) < 2:
        raise InputError("--by-category needs two or more categories. Leave it out.")
    require_size(len(counted.categories) * len(panel.areas), len(panel))
    start = counted.panel.ended_by(panel.first)
    each = {name: counted.dated.panel([name]).only(panel.areas) for name in counted.categories}
    return {
        name: replace(panel, counts=own.counts[start:][: len(panel)]) for name, own in each.items()
    }


def _require_room(panel: Panel, categories: int, tested: int, horizon: int) -> None:
    origins = len(panel) - tested + min(tested // 3, 3 * panel.per_year) + 1
    if (number := origins * horizon * len(panel.areas) * categories) > _MOST_FORECASTS:
        raise InputError(
            f"That would take {number:,} forecasts, and the limit is {_MOST_FORECASTS:,}. Give a "
            f"shorter --horizon, a later --test-from, or fewer than "
            f"{phrases.counted(len(panel.areas), 'area')}."
        )


def _run(
    panel: Panel, categories: Mapping[str, Panel], tested: int, sources: Sources
) -> tuple[dict[str, ModelForecasts], list[RollingForecast]]:
    """The chosen model's outcome and then the baselines', and the chosen model's own runs."""

    def runs_of(settings: ModelSettings, pretrainer: Sources | None) -> list[RollingForecast]:
        panels = list(categories.values()) or [panel]
        return [rolling_forecast(each, settings, pretrainer, tested) for each in panels]

    settings = sources.settings
    chosen = runs_of(settings, sources or None)
    outcomes = {settings.model: ModelForecasts.of(settings.model, panel, chosen, list(categories))}
    for name in _BASELINES:
        lacks_history = (
            model_named(name).needs_a_year and panel.head(tested).recorded < panel.per_year
        )
        if not (name in outcomes or lacks_history):
            runs = runs_of(ModelSettings(model=name, horizon=settings.horizon), None)
            outcomes[name] = ModelForecasts.of(name, panel, runs, list(categories))
    return outcomes, chosen


def _tables(outcomes: Mapping[str, ModelForecasts], seed: int) -> dict[str, pl.DataFrame]:
    (_, chosen), *baselines = outcomes.items()
    naive = outcomes["naive"]
    return {
        "forecast": chosen.table(future=True),
        "backtest": chosen.table(future=False),
        "scores": pl.concat(
            each.scores(naive).with_columns(seconds=pl.lit(each.seconds))
            for each in outcomes.values()
        ),
        "area_scores": pl.concat(each.scores(naive, by_series=True) for each in outcomes.values()),
        "differences": differences(chosen, dict(baselines), seed),
    }
