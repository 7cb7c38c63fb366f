"""From a user's hot-spot options to the records and the task that the models work on."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from importlib import import_module
from typing import Any, cast

import polars as pl

from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.features.covariate_grid import CovariateGrid
from crimescape.features.history import History
from crimescape.geo.area import StudyArea
from crimescape.geo.projection import LON_LAT, project
from crimescape.hotspots.covariates import read_covariates
from crimescape.hotspots.models import NAMES
from crimescape.hotspots.options import MODEL_OPTIONS, MOST_BOXES, Modelling
from crimescape.hotspots.own_model import adapted
from crimescape.hotspots.rolling_origin import testable_starts
from crimescape.hotspots.task import HotspotModel, Past, Records, Task
from crimescape.options import Frame, as_list
from crimescape.places.placement import Squares
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.page import Bullets, Section
from crimescape.selection.incidents import Selection
from crimescape.selection.shifts import Shift, masked_categories, without_masked_times
from crimescape.workspace.coverage import Resolution
from crimescape.workspace.spans import Span
from crimescape.workspace.street_shares import stored_shares
from crimescape.workspace.surroundings import stored_pois
from crimescape.workspace.view import View
from crimescape.workspace.zones import UNKNOWN

LONGEST_HORIZON = 93  # days
KINDS = ["category", "location_type"]


def model_of(options: Modelling) -> HotspotModel:
    model = _built_in(options.model) if isinstance(options.model, str) else adapted(options.model)
    for option in MODEL_OPTIONS:
        if as_list(getattr(options, option)) and option not in model.options:
            users = [f"--model {name}" for name in NAMES if option in _built_in(name).options]
            raise InputError(f"--{option.replace('_', '-')} applies to {' and '.join(users)} only.")
    return model


def _built_in(name: str) -> HotspotModel:
    return cast(HotspotModel, import_module(f"crimescape.hotspots.models.{name}").MODEL)


def settings_of(options: Modelling, model: HotspotModel) -> dict[str, Any]:
    """For `run.json`, which has the seed elsewhere."""
    settings = {name: each for name, each in options.keywords(Modelling).items() if name != "seed"}
    towns = [
        "a data frame" if isinstance(each, Frame) else each for each in as_list(options.train_on)
    ]
    return settings | {"model": model.name, "train_on": towns}


def horizon_of(text: str | None, resolution: Resolution) -> Span:
    horizon = Span.parse(text, "--horizon") if text else resolution.horizon
    if horizon.days > LONGEST_HORIZON:
        raise InputError(f"--horizon {horizon} is too long. It can be from 1d to 3m.")
    if not resolution.fits(horizon):
        raise InputError(
            f"The records have {resolution}s only, which cannot give a {horizon} forecast. Give "
            f"--horizon in whole {resolution}s, such as {resolution.unit}."
        )
    return horizon


@dataclass(frozen=True)
class HotspotJob:
    selection: Selection
    options: Modelling
    model: HotspotModel
    incidents: pl.DataFrame
    records: Records
    task: Task

    @classmethod
    def of(
        cls, selection: Selection, options: Modelling, area_before: date | None = None
    ) -> "HotspotJob":
        """Only incidents before `area_before` decide a derived study area, or what is masked."""
        model, area_before = model_of(options), area_before or selection.as_of
        horizon = horizon_of(options.horizon, selection.coverage.resolution)
        area = selection.study_area(area_before)
        incidents = selection.inside(area)
        masked = masked_categories(incidents.filter(pl.col("time") < area_before))
        incidents = without_masked_times(incidents, masked)
        shift = _shift(options, selection, incidents)
        history = History.of(incidents, kinds=KINDS, scale=options.box, shift=shift)
        incidents = incidents.with_columns(offence="target", target=pl.Series(history.target))
        task = Task(
            area=area,
            kind=Squares(options.box),
            budget=_per_zone(options.per_zone, incidents)
            if options.per_zone
            else box_count(options, area),
            scale=options.box,
            grid=covariate_grid(selection.view, area, options) if model.needs_map else None,
            horizon=horizon,
            per_zone=options.per_zone is not None,
            history=Span.parse(options.history, "--history") if options.history else None,
            bandwidth=options.bandwidth,
            seed=options.seed,
            rotate=options.rotate,
            shift=shift,
            covariates={}
            if options.covariates is None
            else read_covariates(options.covariates, history, selection.view.crs),
        )
        usable = selection.dates
        if shift.has_hours:
            usable = usable.without(~selection.coverage.dates_with(hours=True).on(usable.days))
        records = Records(history, selection.coverage, usable)
        return cls(selection, options, model, incidents, records, task)

    @cached_property
    def past(self) -> Past:
        return self.records.before(self.selection.as_of, self.task.history)

    def testable_starts(self) -> list[date]:
        return testable_starts(self.records, self.task, self.selection.as_of, self.options.periods)

    def base_map(self) -> BaseMap:
        return BaseMap.of(self.selection.view, self.task.area, self.selection.zones, self.incidents)

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.selection.title, str(self.task.shift)]))

    def data_section(self) -> Section:
        notes = self.selection.data_notes(
            self.task.area, self.incidents.with_columns(target="offence")
        )
        if self.task.history:
            notes.append(f"Every method saw only the {self.task.history} before each forecast.")
        if self.task.shift.has_hours:
            untimed = self.incidents.filter(~pl.col("timed"))["offence"].sum()
            notes.append(
                f"An incident with a start and an end is spread over that window. {untimed:,} have "
                "only a date or a placeholder midnight, and count in no shift."
            )
        if self.task.covariates:
            notes.append(f"The model also saw your covariates {listing(self.task.covariates)}.")
        return Section("What was done to the data", [Bullets(notes)])

    def settings(self) -> dict[str, Any]:
        area, asked = self.task.area, settings_of(self.options, self.model)
        size = {"square_km": round(area.square_metres / 1e6, 3), "derived": area.derived}
        chosen = {
            "horizon": str(self.task.horizon),
            "boxes": None if self.task.per_zone else self.task.budget,
        }
        extra = {"covariates": list(self.task.covariates), "study_area": size}
        return {**self.selection.settings(), **asked, **chosen, **extra}


def _shift(options: Modelling, selection: Selection, incidents: pl.DataFrame) -> Shift:
    shift = Shift.parse(options.hours, options.weekdays)
    if not shift.is_everything:
        year = selection.as_of - timedelta(364)
        selection.coverage.require_shift(hours=shift.has_hours, period=(year, selection.as_of))
    timed = incidents.filter(pl.col("target") > 0)["timed"]
    if shift.has_hours and timed.sum() < len(timed) / 4:
        raise InputError(
            f"--hours needs a time of day, and {len(timed) - timed.sum():,} of these "
            f"{len(timed):,} incidents have only a date or a placeholder midnight. Leave it out, "
            "or import the time with --time-column DATE+TIME."
        )
    if shift.has_hours:
        selection.coverage.require_current(hours=True)
    return shift


def covariate_grid(view: View, area: StudyArea, options: Modelling) -> CovariateGrid:
    grid = CovariateGrid.over(area, options.box)
    if options.history_only or not len(grid.spots):
        return grid
    if (shares := stored_shares(view.store)) is not None:
        x, y = project(shares["lon"].to_numpy(), shares["lat"].to_numpy(), LON_LAT, view.crs)
        shares = shares.drop("lon", "lat").with_columns(x=x, y=y)
    return grid.described(stored_pois(view.store, view.crs), view.loaded_streets, shares)


def _per_zone(boxes: int, incidents: pl.DataFrame) -> int:
    zones = incidents["zone"].filter(incidents["zone"] != UNKNOWN).n_unique()
    if not zones:
        raise InputError(
            "--per-zone needs zones. Add them with `crimescape add zones FILE`, or import with "
            "--area-column."
        )
    if zones * boxes > MOST_BOXES:
        raise InputError(
            f"--per-zone {boxes} in {zones} zones is over the limit of {MOST_BOXES} boxes."
        )
    return boxes


def box_count(options: Modelling, area: StudyArea) -> int:
    count = options.boxes or int(area.square_metres * options.coverage / options.box**2 + 1e-9)
    size = f"--coverage {options.coverage:g} of {area.square_metres / 1e6:,.2f} km²"
    if count < 1:
        raise TooLittleDataError(
            f"Too little data or area: {size} is less than one {options.box:g} m box. Give "
            "--boxes 1, a smaller --box or a larger --coverage."
        )
    if count > MOST_BOXES:
        raise InputError(
            f"{size} is {count:,} boxes, over the limit of {MOST_BOXES:,}. Give --boxes N, a "
            "larger --box, or a tighter boundary."
        )
    return count
