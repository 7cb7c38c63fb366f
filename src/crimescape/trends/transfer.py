"""The sources that teach a model before it meets its target: areas, cities and saved models."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from crimescape import phrases
from crimescape.errors import InputError, TooLittleDataError
from crimescape.options import PathLike, as_list
from crimescape.reporting.files import replacing
from crimescape.sources.where import keys_of
from crimescape.trends.counting import Asked, count, is_workspace, pick
from crimescape.trends.models import learner
from crimescape.trends.panel import Panel
from crimescape.trends.saving import SUFFIX, SavedModel, marks_of, read_model, write_model
from crimescape.trends.task import Settings, Weights

_FEWEST_SOURCE_PERIODS = 8


@dataclass(frozen=True)
class Sources:
    """Called with a date, gives what the sources teach from their counts before it."""

    settings: Settings
    panels: Sequence[Panel]
    names: Sequence[str] = ()
    saved: SavedModel | None = None
    _taught: dict[date, Weights] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.panels or self.saved)

    def __call__(self, day: date) -> Weights:
        if day not in self._taught:
            self._taught[day] = self._teach(day)
        return self._taught[day]

    def _teach(self, day: date) -> Weights:
        start = self.saved.weights if self.saved else None
        pasts = [panel.head(panel.ended_by(day)) for panel in self.panels]
        if usable := [past for past in pasts if past.recorded >= _FEWEST_SOURCE_PERIODS]:
            return learner(self.settings.model).pretrain(usable, self.settings, start)
        if start is None:
            raise TooLittleDataError(
                f"No source has {_FEWEST_SOURCE_PERIODS} {pasts[0].every}s of records before "
                f"{day}, and later ones would show the model the future. Give an older source, or "
                "a later --test-from."
            )
        return start

    def save(self, target: Panel, path: Path) -> None:
        """One model of the sources and the target together."""
        panels = [target, *(panel.head(panel.ended_by(target.end)) for panel in self.panels)]
        saved = SavedModel(
            self.settings.model,
            target.every,
            self.settings.window,
            max(target.end, self.saved.until) if self.saved else target.end,
            marks_of(panels, self.saved),
            Sources(self.settings, panels, saved=self.saved)(target.end),
        )
        with replacing(path) as draft:
            write_model(saved, draft)


def model_path(path: PathLike) -> Path:
    if Path(path).suffix.lower() != SUFFIX or Path(path).is_dir():
        raise InputError(f"--save-model {path} must name a file that ends in {SUFFIX}.")
    return Path(path)


def split_areas(
    panel: Panel, area: str | Sequence[str], source_area: str | Sequence[str]
) -> tuple[list[str], list[str]]:
    """The areas to forecast and those that teach. Either defaults to all the rest."""
    targets = pick("--area", area, panel.areas)
    if not as_list(source_area):
        return targets or list(panel.areas), []
    sources = pick("--source-area", source_area, panel.areas)
    sources = sources or [name for name in panel.areas if name not in targets]
    targets = targets or [name for name in panel.areas if name not in sources]
    if not (targets and sources) or {*targets} & {*sources}:
        raise InputError(
            "--source-area and --area must name different areas. Name the one to forecast with "
            "--area; `--source-area all` then stands for the rest."
        )
    return targets, sources


def gather_sources(
    whole: Panel, own_areas: Sequence[str], train_on: Any, asked: Asked, settings: Settings
) -> Sources:
    panels = [whole.only(own_areas)] if own_areas else []
    names = [f"the areas {phrases.some(own_areas)}"] if own_areas else []
    saved = None
    for source in as_list(train_on):
        if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == SUFFIX:
            if saved is not None:
                raise InputError("--train-on takes one saved model, and any number of sources.")
            saved = _usable_model(Path(source), whole, settings)
            settings = replace(settings, window=settings.window or saved.window)
            names.append(Path(source).name)
        else:
            panel, name = _other_city(source, whole.every, asked)
            panels.append(panel)
            names.append(name)
    return Sources(settings, panels, names, saved)


def _other_city(source: Any, every: str, asked: Asked) -> tuple[Panel, str]:
    """Cities name their offences differently. One without these names teaches with all of its."""
    plain = Asked(every, date_order=asked.date_order)
    counted = count(source, plain, workspace=is_workspace(source))
    wanted, stored = keys_of(as_list(asked.category)), counted.categories
    shared = [name for name, key in zip(stored, keys_of(stored), strict=True) if key in wanted]
    name = f"{counted.name} ({phrases.some(shared)})" if shared else counted.name
    return counted.tallies.panel(shared or None), name


def _usable_model(path: Path, target: Panel, settings: Settings) -> SavedModel:
    saved = read_model(path)
    if (saved.model, saved.every) != (settings.model, target.every):
        raise InputError(
            f"{path} holds the {saved.model} model by {saved.every}. Give --model {saved.model} "
            f"and --every {saved.every}, or save another."
        )
    if not saved.fits(learner(settings.model).untaught(target, settings)):
        raise InputError(f"{path} has damaged weights. Make it again with --save-model.")
    return saved
