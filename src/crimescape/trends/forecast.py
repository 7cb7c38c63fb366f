"""Forecast counts by area, and test the forecast on the past."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl
import xxhash

from crimescape import defaults, phrases
from crimescape.checks import one_of, require_between
from crimescape.errors import InputError, TooLittleDataError
from crimescape.learning.pool import repeatable
from crimescape.options import PathLike, as_list
from crimescape.reporting.result import Result, check_folder, run_record
from crimescape.sources.times import parse_date
from crimescape.trends.counting import FEWEST_PERIODS, Asked, Counted, count, with_covariates
from crimescape.trends.models import learner
from crimescape.trends.panel import Panel
from crimescape.trends.report.forecast import TrendReport, gap_notes
from crimescape.trends.rolling_origin import Course, run_course
from crimescape.trends.scores import Outcome, differences
from crimescape.trends.tabulate import require_size
from crimescape.trends.task import EPOCHS, MODELS, NEURAL, OPTIMISERS, PLAIN, Settings
from crimescape.trends.transfer import Sources, gather_sources, model_path, split_areas
from crimescape.workspace.spans import Span

_HORIZON = {"week": 4, "month": 3}
_LONGEST_YEARS = 10
_MOST_FORECASTS = 20_000_000
_TESTED_YEARS = 2
_SHORTEST_DEFAULT_FIT = 8


def forecast_trends(
    counts: Any = None,
    *,
    workspace: PathLike = defaults.WORKSPACE,
    every: str | None = None,
    horizon: int | None = None,
    test_from: str | date | None = None,
    model: str = defaults.MODEL,
    category: str | Sequence[str] = (),
    by_category: bool = False,
    where: str | Sequence[str] = (),
    area: str | Sequence[str] = (),
    zones: str | None = None,
    as_of: str | date | None = None,
    history: str | None = None,
    covariates: Any = None,
    train_on: Any = None,
    source_area: str | Sequence[str] = (),
    freeze: bool | None = None,
    guard: bool = True,
    save_model: PathLike | None = None,
    window: int | None = None,
    optimiser: str = OPTIMISERS[0],
    epochs: int = EPOCHS,
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
    seed: int = defaults.SEED,
    out: PathLike | None = None,
) -> Result:
    """Weekly or monthly counts by area, following Butt et al. (2024).

    `counts` is a file or a data frame; without it the workspace is counted. `train_on` takes
    workspaces, tables of counts and one saved model. Tables: `forecast`, `backtest`, `scores`,
    `area_scores` and `differences`.
    """
    settings = checked_settings(Settings(model, 1, window, optimiser, epochs, freeze, guard, seed))
    _check_uses(settings, covariates, train_on, source_area, save_model)
    saving = None if save_model is None else model_path(save_model)
    if out is not None:
        check_folder(out)
    asked = Asked(every, category, where, as_of, zones, columns or {}, date_order)
    counted = count(workspace if counts is None else counts, asked, workspace=counts is None)
    whole = counted.panel
    require_between("--horizon", horizon, 1, _LONGEST_YEARS * whole.per_year)
    settings = replace(settings, horizon=horizon or _HORIZON[whole.every])
    targets, teaching = split_areas(whole, area, source_area)
    sources = gather_sources(whole, teaching, train_on, asked, settings)
    panel, tested, warnings = _split(whole.only(targets), test_from, history, sources)
    panel, covariate_notes = with_covariates(panel, covariates, settings.horizon, date_order)
    panels = _by_category(counted, panel) if by_category else {}
    _require_room(panel, len(panels) or 1, tested, settings.horizon)
    with repeatable():
        outcomes, courses = _run(panel, panels, tested, sources)
        if saving:
            sources.save(panel, saving)
    tables = _tables(outcomes, seed)
    report = TrendReport(next(iter(outcomes.values())), tables, courses, sources.names, panels)
    page = report.page(
        counted.title,
        [*counted.notes, *gap_notes(panel), *covariate_notes],
        [*counted.warnings, *warnings],
    )
    used = {
        **counted.settings,
        **asdict(sources.settings),
        "every": panel.every,
        "test_from": panel.start_of(tested) if tested < len(panel) else None,
        "history": history,
        "area": targets if len(targets) < len(whole.areas) else "all",
        "by_category": by_category,
        "covariates": list(panel.covariates),
        "sources": sources.names,
    }
    facts: dict[str, Any] = {"fitted": [asdict(course.final.facts) for course in courses]}
    if counted.view is None:
        facts["data_version"] = xxhash.xxh3_64_hexdigest(np.nan_to_num(whole.counts).tobytes())
    return Result(page, run_record("trends", counted.view, used, seed, **facts), tables).save(out)


def checked_settings(settings: Settings) -> Settings:
    require_between("--window", settings.window, 1, 104)
    require_between("--epochs", settings.epochs, 1, 10_000)
    model = one_of("--model", settings.model, MODELS)
    if model in NEURAL:
        learner(model)  # says at once if PyTorch is missing
    optimiser = one_of("--optimiser", settings.optimiser, OPTIMISERS)
    return replace(settings, model=model, optimiser=optimiser)


def _check_uses(
    settings: Settings, covariates: Any, train_on: Any, source_area: Any, save_model: Any
) -> None:
    """An option that the model would ignore is a mistake."""
    model, transfers = settings.model, as_list(train_on) + as_list(source_area)
    learning = {
        "--covariates": as_list(covariates),
        "--train-on": as_list(train_on),
        "--source-area": as_list(source_area),
        "--save-model": as_list(save_model),
    }
    for option, values in learning.items():
        if values and model in PLAIN:
            raise InputError(f"--model {model} cannot use {option}. Use auto or a neural model.")
    if settings.freeze and not transfers:
        raise InputError("--freeze needs a source. Give --train-on or --source-area.")
    if settings.window and model in {"auto", "naive", "seasonal"}:
        raise InputError(f"--model {model} has no --window. It is for averages and networks.")
    if model not in NEURAL and (settings.optimiser, settings.epochs) != (OPTIMISERS[0], EPOCHS):
        raise InputError("--optimiser and --epochs are for networks. Add --model bilstm.")


def _split(
    panel: Panel, test_from: str | date | None, history: str | None, sources: Sources
) -> tuple[Panel, int, list[str]]:
    """The periods to use, how many of them come before the test, and warnings."""
    panel = panel.trimmed()
    day = None if test_from is None else parse_date(test_from, "--test-from")
    if day is not None and not (len(panel) and panel.first < day <= panel.edges()[-2].item()):
        raise InputError(
            f"--test-from {day} leaves nothing to fit on or to test: the whole {panel.every}s run "
            f"from {panel.first} up to {panel.end}. Give a date between those."
        )
    tested = len(panel) if day is None else panel.ended_by(day - timedelta(1)) + 1
    if history:
        start = Span.parse(history, "--history").after(panel.start_of(tested), -1)
        dropped = int(np.searchsorted(panel.edges(), np.datetime64(start)))
        panel, tested = panel.since(dropped), tested - dropped
    model = sources.settings.model
    fewest = panel.per_year if model == "seasonal" else FEWEST_PERIODS
    if (recorded := panel.head(tested).recorded) < fewest:
        raise TooLittleDataError(
            f"--model {model} needs {fewest} {panel.every}s of records before "
            f"{panel.start_of(tested)}, and there are {recorded}. Give more history, or a later "
            "--test-from."
        )
    if day is None:
        tested = _default_test(panel, max(fewest, _SHORTEST_DEFAULT_FIT))
    return panel, *_after_saved_model(panel, tested, sources, asked=day is not None)


def _default_test(panel: Panel, fewest: int) -> int:
    """The last 30% of the periods with records, as in the paper, but at most two years."""
    recorded = np.flatnonzero(np.isfinite(panel.counts).any(axis=1))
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


def _by_category(counted: Counted, panel: Panel) -> dict[str, Panel]:
    """Each category's counts, for the areas and periods of `panel`."""
    if len(counted.categories) < 2:
        raise InputError("--by-category needs two or more categories. Leave it out.")
    require_size(len(counted.categories) * len(panel.areas), len(panel))
    start = counted.panel.ended_by(panel.first)
    return {
        name: replace(
            panel,
            counts=counted.tallies.panel([name]).only(panel.areas).counts[start:][: len(panel)],
        )
        for name in counted.categories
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
) -> tuple[dict[str, Outcome], list[Course]]:
    """The chosen model's outcome and then the baselines', and the chosen model's courses."""

    def courses_of(settings: Settings, teacher: Sources | None) -> list[Course]:
        panels = list(categories.values()) or [panel]
        return [run_course(each, settings, teacher, tested) for each in panels]

    settings = sources.settings
    chosen = courses_of(settings, sources or None)
    outcomes = {settings.model: Outcome.of(settings.model, panel, chosen, list(categories))}
    seasonal = ["seasonal"] if panel.head(tested).recorded >= panel.per_year else []
    for name in ("naive", *seasonal, "ema"):
        if name not in outcomes:
            courses = courses_of(Settings(name, settings.horizon), None)
            outcomes[name] = Outcome.of(name, panel, courses, list(categories))
    return outcomes, chosen


def _tables(outcomes: Mapping[str, Outcome], seed: int) -> dict[str, pl.DataFrame]:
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
