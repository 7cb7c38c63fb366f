"""From a user's hot-spot options to the records and the task that the models work on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date, timedelta
from typing import Any

import polars as pl

from crimescape import defaults
from crimescape.checks import one_of, require_between
from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.features.covariate_grid import Ground
from crimescape.features.history import History
from crimescape.geo.area import StudyArea
from crimescape.geo.projection import LON_LAT, project
from crimescape.hotspots.covariates import read_covariates
from crimescape.hotspots.forecaster import MODELS
from crimescape.hotspots.task import Records, Task
from crimescape.options import PathLike
from crimescape.reporting.page import Bullets, Section
from crimescape.selection.incidents import Selection
from crimescape.selection.shifts import Shift, masked_categories, without_masked_times
from crimescape.workspace.spans import Span
from crimescape.workspace.street_shares import stored_shares
from crimescape.workspace.surroundings import stored_pois
from crimescape.workspace.view import View
from crimescape.workspace.zones import UNKNOWN

BOX_LIMITS = (20, 5000)  # metres
MOST_BOXES = 5000
MOST_PERIODS = 1000
LONGEST_HORIZON = 93  # days
KINDS = ["category", "location_type"]


@dataclass(frozen=True)
class BoxOptions:
    model: str = defaults.MODEL
    horizon: str | None = None
    box: float = defaults.BOX
    coverage: float = defaults.COVERAGE
    boxes: int | None = None
    per_zone: int | None = None
    history: str | None = None
    hours: str | None = None
    weekdays: str | None = None
    bandwidth: float | str | None = None
    covariates: Any = None
    periods: int = defaults.CHECK_PERIODS
    seed: int = defaults.SEED
    rotate: int | None = None
    history_only: bool = False
    train_on: PathLike | Sequence[PathLike] = ()
    train_category: str | Sequence[str] = ()

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "BoxOptions":
        """From a function's own arguments, of which some are these."""
        return cls(**{each.name: arguments[each.name] for each in fields(cls)})

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", one_of("--model", self.model, MODELS))
        require_between("--rotate", self.rotate, 1, 52)
        if self.boxes is not None and self.per_zone is not None:
            raise InputError("Give --boxes or --per-zone, not both.")
        if self.bandwidth is not None and self.model not in {"kde", "stkde"}:
            raise InputError("--bandwidth applies to --model kde and --model stkde only.")
        if self.covariates is not None and self.model != "chart":
            raise InputError("--covariates applies to --model chart only.")
        if self.train_on and (self.model != "auto" or self.history_only):
            raise InputError("--train-on applies to --model auto only, without --history-only.")
        require_between("--box", self.box, *BOX_LIMITS)
        require_between("--coverage", self.coverage, 0.000001, 0.5)
        require_between("--boxes", self.boxes, 1, MOST_BOXES)
        require_between("--per-zone", self.per_zone, 1, MOST_BOXES)
        require_between("--periods", self.periods, 0, MOST_PERIODS)
        require_between("--seed", self.seed, 0, 2**32 - 1)

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "seed"}

    def horizon_for(self, resolution: str = "day") -> Span:
        monthly = resolution == "month"
        horizon = Span.parse(self.horizon or ("1m" if monthly else "7d"), "--horizon")
        if horizon.days > LONGEST_HORIZON:
            raise InputError(f"--horizon {horizon} is too long. It can be from 1d to 3m.")
        if monthly and not horizon.months:
            raise InputError(
                f"The records have months only, which cannot give a {horizon} forecast. "
                "Give --horizon 1m, 2m or 3m."
            )
        if resolution == "week" and (horizon.months or horizon.days % 7):
            raise InputError(
                f"The records have weeks only, which cannot give a {horizon} forecast. Give "
                "--horizon in whole weeks."
            )
        return horizon


@dataclass(frozen=True)
class Job:
    selection: Selection
    options: BoxOptions
    area: StudyArea
    incidents: pl.DataFrame
    records: Records
    task: Task

    @classmethod
    def of(cls, selection: Selection, options: BoxOptions, area_before: date) -> "Job":
        """Only incidents before `area_before` decide a derived study area, or what is masked."""
        horizon = options.horizon_for(selection.coverage.resolution)
        area = selection.study_area(area_before)
        incidents = selection.inside(area)
        masked = masked_categories(incidents.filter(pl.col("time") < area_before))
        incidents = without_masked_times(incidents, masked)
        shift = _shift(options, selection, incidents)
        history = History.of(incidents, kinds=KINDS, box=options.box, shift=shift)
        incidents = incidents.with_columns(offence="target", target=pl.Series(history.target))
        task = Task(
            side=options.box,
            boxes=_per_zone(options.per_zone, incidents)
            if options.per_zone
            else box_count(options, area),
            ground=ground_of(selection.view, area, options) if options.model == "auto" else None,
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
        return cls(selection, options, area, incidents, records, task)

    @property
    def box_share(self) -> float:
        return self.task.side**2 / self.area.square_metres

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.selection.title, str(self.task.shift)]))

    def data_section(self) -> Section:
        notes = self.selection.data_notes(self.area, self.incidents.with_columns(target="offence"))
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
        area = {"square_km": round(self.area.square_metres / 1e6, 3), "derived": self.area.derived}
        chosen = {
            "horizon": str(self.task.horizon),
            "boxes": None if self.task.per_zone else self.task.boxes,
        }
        extra = {"covariates": list(self.task.covariates), "study_area": area}
        return {**self.selection.settings(), **self.options.settings(), **chosen, **extra}


def _shift(options: BoxOptions, selection: Selection, incidents: pl.DataFrame) -> Shift:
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


def ground_of(view: View, area: StudyArea, options: BoxOptions) -> Ground:
    ground = Ground.over(area, options.box)
    if options.history_only or not len(ground.spots):
        return ground
    if (shares := stored_shares(view.store)) is not None:
        x, y = project(shares["lon"].to_numpy(), shares["lat"].to_numpy(), LON_LAT, view.crs)
        shares = shares.drop("lon", "lat").with_columns(x=x, y=y)
    return ground.described(stored_pois(view.store, view.crs), view.streets, shares)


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


def box_count(options: BoxOptions, area: StudyArea) -> int:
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
