"""The 19 Cityscapes classes, and maps to them from other sets of labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path

import numpy as np
import polars as pl

from crimescape.arrays import Ints
from crimescape.errors import InputError, listing
from crimescape.options import Data
from crimescape.sources.numbers import read_numbers
from crimescape.sources.vocabulary import words
from crimescape.streetview.sources.rows import Rows, is_path, rows_of

CLASSES = (
    *("road", "sidewalk", "building", "wall", "fence", "pole", "traffic_light", "traffic_sign"),
    *("vegetation", "terrain", "sky", "person", "rider", "car", "truck", "bus", "train"),
    *("motorcycle", "bicycle"),
)
SIX = ("road", "sidewalk", "building", "fence", "vegetation", "sky")
NO_CLASS = len(CLASSES)
LABEL_COUNTS = {"cityscapes": 19, "ade20k": 150, "vistas": 65, "camvid": 11}


def class_key(name: str) -> str:
    """`Traffic Light` becomes `traffic_light`, and `building, edifice` becomes `building`."""
    return words(re.split("[,;]", name)[0]).replace(" ", "_")


@dataclass(frozen=True)
class LabelMap:
    """From a model's labels, by number or by name, to positions in `CLASSES`."""

    name: str
    targets: dict[int | str, int]

    @classmethod
    def read(cls, rows: Rows) -> "LabelMap":
        """A table of `label` and `class`. A label with no class counts for nothing."""
        labels = rows.text("^(label|id|index|number|name)$", needed="label")
        classes = rows.text("^class$", needed="class")
        targets: dict[int | str, int] = {}
        (numbers,) = read_numbers(labels)
        for index, (label, number, name) in enumerate(zip(labels, numbers, classes, strict=True)):
            if name is None:
                continue
            if class_key(name) not in CLASSES:
                raise InputError(f"{rows.where(index)}: {name!r} is not among {listing(CLASSES)}.")
            if label is None or (number is None and numbers.count()):
                raise InputError(f"{rows.where(index)}: give every label a number, or all a name.")
            key = class_key(label) if number is None else int(number)
            targets[key] = CLASSES.index(class_key(name))
        return cls(rows.name, targets)

    def lookup(self, labels: Sequence[str] | int) -> Ints:
        """The class of each label, by its name if any name is known, and else by its number."""
        names = [] if isinstance(labels, int) else list(map(class_key, labels))
        count = labels if isinstance(labels, int) else len(labels)
        keys: Sequence[int | str] = names if self.knows(names) else range(count)
        found = np.array([self.targets.get(key, NO_CLASS) for key in keys], np.uint8)
        if (found == NO_CLASS).all():
            raise InputError(f"The label map {self.name} gives none of these labels a class.")
        return found

    def knows(self, names: Sequence[str]) -> int:
        return sum(class_key(name) in self.targets for name in names)


@cache
def shipped_maps() -> dict[str, LabelMap]:
    maps = {name: LabelMap(name, {}) for name in LABEL_COUNTS}
    table = pl.read_csv((resources.files(__package__) / "label_maps.csv").read_bytes())
    own = [("cityscapes", number, name, name) for number, name in enumerate(CLASSES)]
    for name, number, label, target in [*own, *table.rows()]:
        maps[name].targets.update(dict.fromkeys([number, label], CLASSES.index(target)))
    return maps


def map_for(labels: Sequence[str] | int) -> LabelMap:
    """The shipped map that a model's labels belong to."""
    count = labels if isinstance(labels, int) else len(labels)
    names = [] if isinstance(labels, int) else list(map(class_key, labels))
    if names and set(names) <= set(CLASSES):
        return shipped_maps()["cityscapes"]
    unnamed = all(re.fullmatch(r"label_\d+", name) for name in names)
    for name, known in shipped_maps().items():
        if count == LABEL_COUNTS[name] and (unnamed or known.knows(names) > len(known.targets) / 4):
            return known
    raise InputError(
        f"The model's {count} labels are not those of {listing(LABEL_COUNTS)}. Give --label-map "
        "a table of `label` and `class`."
    )


def label_map_of(source: Data | None) -> LabelMap | None:
    if source is None:
        return None
    if is_path(source) and not Path(source).is_file():
        if str(source).lower() not in shipped_maps():
            raise InputError(
                f"--label-map {source} is neither a file nor one of {listing(shipped_maps())}."
            )
        return shipped_maps()[str(source).lower()]
    return LabelMap.read(rows_of(source))
