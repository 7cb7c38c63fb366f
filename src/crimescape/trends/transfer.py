"""The sources that a model is pretrained on: areas, cities and saved models."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from crimescape import phrases
from crimescape.errors import InputError, TooLittleDataError
from crimescape.options import Data, Frame, PathLike, as_list
from crimescape.reporting.files import replacing
from crimescape.sources.where import keys_of
from crimescape.trends.counting import count, pick
from crimescape.trends.models import pretraining_of
from crimescape.trends.options import ByPeriod, CountingOptions, ModelSettings, TrendOptions
from crimescape.trends.panel import Panel
from crimescape.trends.saving import SUFFIX, SavedModel, marks_of, read_model, write_model
from crimescape.trends.task import Weights

_FEWEST_SOURCE_PERIODS = 8


@dataclass(frozen=True)
class Sources:
    """Called with a date, gives the weights learnt from the sources' counts before it."""

    settings: ModelSettings
    panels: Sequence[Panel]
    names: Sequence[str] = ()
    saved: SavedModel | None = None
    _weights: dict[date, Weights] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.panels or self.saved)

    def __call__(self, day: date) -> Weights:
        if day not in self._weights:
            self._weights[day] = self._pretrain(day)
        return self._weights[day]

    def _pretrain(self, day: date) -> Weights:
        start = self.saved.weights if self.saved else None
        pasts = [panel.head(panel.ended_by(day)) for panel in self.panels]
        if usable := [past for past in pasts if past.recorded >= _FEWEST_SOURCE_PERIODS]:
            return pretraining_of(self.settings.model).fit(usable, self.settings, start)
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
        settings = self.settings
        until = max(target.end, self.saved.until) if self.saved else target.end
        weights = Sources(settings, panels, saved=self.saved)(target.end)
        marks = marks_of(panels, self.saved)
        saved = SavedModel(settings.model, target.every, settings.window, until, marks, weights)
        with replacing(path) as draft:
            write_model(saved, draft)


def model_path(path: PathLike) -> Path:
    if Path(path).suffix.lower() != SUFFIX or Path(path).is_dir():
        raise InputError(f"--save-model {path} must name a file that ends in {SUFFIX}.")
    return Path(path)


def split_areas(
    panel: Panel, area: Sequence[str], source_area: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The areas to forecast and those to learn from. Either defaults to all the rest."""
    targets = pick("--area", area, panel.areas)
    if not source_area:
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
    whole: Panel, own_areas: Sequence[str], options: TrendOptions, settings: ModelSettings
) -> Sources:
    panels = [whole.only(own_areas)] if own_areas else []
    names = [f"the areas {phrases.some(own_areas)}"] if own_areas else []
    saved = None
    for source in as_list(options.train_on):
        if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == SUFFIX:
            if saved is not None:
                raise InputError("--train-on takes one saved model, and any number of sources.")
            saved = _usable_model(Path(source), whole, settings)
            settings = replace(settings, window=settings.window or saved.window)
            names.append(Path(source).name)
        else:
            panel, name = _other_city(source, whole.every, options)
            panels.append(panel)
            names.append(name)
    return Sources(settings, panels, names, saved)


def _other_city(source: Data, every: str, options: TrendOptions) -> tuple[Panel, str]:
    """Cities name their offences differently. One without these names gives all its offences."""
    plain = options.as_a(ByPeriod, every=every, columns=None).as_a(
        CountingOptions, incidents=source
    )
    if isinstance(source, Frame):
        plain = replace(plain, crs=options.crs, timezone=options.timezone)
    counted = count(plain)
    wanted, stored = keys_of(list(options.category)), counted.categories
    shared = [name for name, key in zip(stored, keys_of(stored), strict=True) if key in wanted]
    name = f"{counted.name} ({phrases.some(shared)})" if shared else counted.name
    return counted.dated.panel(shared or None), name


def _usable_model(path: Path, target: Panel, settings: ModelSettings) -> SavedModel:
    saved = read_model(path)
    if (saved.model, saved.every) != (settings.model, target.every):
        raise InputError(
            f"{path} holds the {saved.model} model by {saved.every}. Give --model {saved.model} "
            f"and --every {saved.every}, or save another."
        )
    if not saved.fits(pretraining_of(settings.model).initial(target, settings)):
        raise InputError(f"{path} has damaged weights. Make it again with --save-model.")
    return saved
