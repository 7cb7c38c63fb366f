"""Photos with a label for each pixel, to train and to test a segmenter."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from crimescape.arrays import Ints
from crimescape.errors import InputError
from crimescape.streetview.sources.images import SUFFIXES, BadImageError, opened
from crimescape.streetview.vision.pictures import pictures_of
from crimescape.streetview.vision.segmenters import Size

MOST_EXAMPLES = 5000
_LABEL_ENDING = r"(?i)[_.-](labels?|masks?|gtFine_labelTrainIds)$"
_LABEL_FOLDER = r"(?i)labels?|masks?|annotations?"


@dataclass(frozen=True)
class Example:
    photo: Path
    labels: Path

    def picture(self, size: Size) -> Image.Image:
        return pictures_of(self.photo, [None], size)[0]

    def classes(self, lookup: Ints, size: Size | None = None) -> Ints:
        """Each pixel's class, through a `lookup` of 256 labels."""
        with opened(self.labels) as image:
            if image.mode not in {"L", "P"}:
                raise InputError(
                    f"{self.labels.name} is in colour or has over 8 bits. Save labels as a grey "
                    "or palette PNG, with one number for each label."
                )
            labels = image.resize(size or image.size, Image.Resampling.NEAREST)
            return np.asarray(lookup[np.asarray(labels)])


def find_examples(folder: Path, lookup: Ints) -> tuple[list[Example], Counter[str]]:
    """The usable pairs, in order of name, and how many photos were skipped for each reason."""
    photos: dict[str, Path] = {}
    labels: dict[str, Path] = {}
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() not in SUFFIXES or path.name.startswith("."):
            continue
        is_label = re.search(_LABEL_ENDING, path.stem) or re.fullmatch(
            _LABEL_FOLDER, path.parent.name
        )
        name = re.sub(f"{_LABEL_ENDING}|_leftImg8bit$", "", path.stem).lower()
        if (found := labels if is_label else photos).setdefault(name, path) != path:
            raise InputError(f"{path} and {found[name]} have the same name. Rename one.")
    if len(photos) > MOST_EXAMPLES:
        raise InputError(f"{folder} has over {MOST_EXAMPLES:,} photos. Give a sample of them.")
    examples, skipped = [], Counter[str]()
    for name, photo in photos.items():
        try:
            if name not in labels:
                raise BadImageError("without labels")
            example = Example(photo, labels[name])
            example.picture((8, 8))
            example.classes(lookup, (8, 8))
            examples.append(example)
        except BadImageError as error:
            skipped[str(error)] += 1
    if not examples:
        raise InputError(
            f"{folder} holds no labelled photos. Beside each NAME.jpg, put NAME_label.png with "
            "one number for each pixel."
        )
    return examples, skipped
