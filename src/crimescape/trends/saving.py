"""A model's pretrained weights, as a file of plain arrays that runs no code when it is read."""

import hashlib
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from crimescape.errors import InputError
from crimescape.trends.panel import Panel
from crimescape.trends.task import Weights

SUFFIX = ".npz"
FORMAT = 1
_LARGEST_BYTES = 1 << 22
_MARKED_PERIODS = 8


@dataclass(frozen=True)
class SavedModel:
    """It was trained on counts before `until`. `marks` recognise those series, by end date."""

    model: str
    every: str
    window: int | None
    until: date
    marks: dict[str, list[str]]
    weights: Weights

    def has_seen(self, panel: Panel) -> bool:
        ends = {end: panel.head(panel.ended_by(date.fromisoformat(end))) for end in self.marks}
        return any(set(_marks(past)) & set(self.marks[end]) for end, past in ends.items())

    def fits(self, blank: Weights) -> bool:
        return self.weights.keys() == blank.keys() and all(
            values.shape == blank[name].shape and np.isfinite(values).all()
            for name, values in self.weights.items()
        )


def _marks(panel: Panel) -> list[str]:
    latest = np.nan_to_num(panel.counts[-_MARKED_PERIODS:]).T
    return [
        hashlib.sha256(str(counts.tolist()).encode()).hexdigest()[:12]
        for counts in latest
        if len(set(counts)) > 2
    ]


def marks_of(panels: Sequence[Panel], earlier: SavedModel | None) -> dict[str, list[str]]:
    marks = dict(earlier.marks) if earlier else {}
    for panel in panels:
        marks[str(panel.end)] = marks.get(str(panel.end), []) + _marks(panel)
    return marks


def write_model(saved: SavedModel, path: Path) -> None:
    about = {name: value for name, value in vars(saved).items() if name != "weights"}
    text = np.array(json.dumps({"format": FORMAT, **about}, default=str))
    with path.open("wb") as stream:
        np.savez(stream, allow_pickle=False, about=text, **saved.weights)


def read_model(path: Path) -> SavedModel:
    if not path.is_file():
        raise InputError(f"--train-on {path}: there is no such file. Make one with --save-model.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _LARGEST_BYTES:
                raise ValueError("too large")
        with np.load(path, allow_pickle=False) as arrays:
            about = json.loads(str(arrays["about"]))
            weights = {name: arrays[name].astype(float) for name in arrays if name != "about"}
        if about["format"] != FORMAT:
            raise InputError(
                f"{path} has model format {about['format']}, and this version reads {FORMAT}. "
                "Save the model again with this version, or update crimescape."
            )
        marks = {str(date.fromisoformat(end)): list(each) for end, each in about["marks"].items()}
        window, until = about["window"] and int(about["window"]), date.fromisoformat(about["until"])
        return SavedModel(about["model"], about["every"], window, until, marks, weights)
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError, AttributeError, EOFError):
        raise InputError(
            f"{path} is damaged, or is not a crimescape model. Make it again with --save-model."
        ) from None
