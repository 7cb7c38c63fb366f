"""Fit a pyramid-pooling head on a frozen backbone, whose features are computed only once."""

import tempfile
from collections.abc import Sequence

import joblib
import numpy as np
import torch
from PIL import ImageOps
from torch.nn import functional

from crimescape.arrays import Ints
from crimescape.errors import TooLittleDataError
from crimescape.progress import counted
from crimescape.streetview.options import TrainSegmenterOptions
from crimescape.streetview.sources.classes import CLASSES, NO_CLASS
from crimescape.streetview.vision import runners
from crimescape.streetview.vision.examples import Example
from crimescape.streetview.vision.head import (
    STEPS,
    HeadedBackbone,
    PatchFeatures,
    PyramidHead,
    colours_for,
)
from crimescape.streetview.vision.pictures import scaled
from crimescape.streetview.vision.segmenters import IMAGENET, Size

BATCH, LEARNING_RATE, WEIGHT_DECAY = 4, 0.005, 0.05  # chosen on a part of CamVid's training photos
RARE_CLASS_POWER = 0.3  # more would find more poles, but overstate the rare classes' shares
_IGNORED = 255


def train_head(
    backbone: PatchFeatures,
    examples: Sequence[Example],
    lookup: Ints,
    size: Size,
    gpu: str | None,
    options: TrainSegmenterOptions,
) -> tuple[HeadedBackbone, list[str]]:
    """The network, and the classes that it gives: those that the examples show."""
    grid = (size[1] // backbone.patch, size[0] // backbone.patch)
    fine = (STEPS * grid[0], STEPS * grid[1])
    classes = np.array([each.classes(lookup, fine[::-1]) for each in examples])
    counts = np.sum([np.bincount(each.ravel(), minlength=NO_CLASS + 1) for each in classes], axis=0)
    seen = np.flatnonzero(counts[:NO_CLASS])
    if len(seen) < 2:
        raise TooLittleDataError("The labels show fewer than two classes. Check --label-map.")
    position = np.full(NO_CLASS + 1, _IGNORED, np.uint8)
    position[seen] = range(len(seen))
    targets = np.stack([position[classes], position[classes[..., ::-1]]], axis=1).reshape(-1, *fine)
    kinds = [
        ("features", np.float16, (backbone.channels, *grid)),
        ("colours", np.float16, (3, *fine)),
    ]
    # On disk, since a few thousand photos' features would fill a laptop's memory.
    with tempfile.TemporaryFile() as file, torch.random.fork_rng(devices=[]):
        inputs = np.memmap(file, np.dtype(kinds), "w+", shape=len(targets))
        _describe(backbone, examples, size, inputs, gpu)
        torch.manual_seed(options.seed)
        head = PyramidHead(backbone.channels, len(seen))
        weights = counts[seen] ** -RARE_CLASS_POWER
        steps = max(options.epochs * len(examples) // BATCH, 1)
        _fit(head, inputs, targets, weights, steps, gpu or "cpu")
    return HeadedBackbone(backbone, head).cpu().eval(), [CLASSES[number] for number in seen]


def _describe(
    backbone: PatchFeatures,
    examples: Sequence[Example],
    size: Size,
    inputs: np.ndarray,
    gpu: str | None,
) -> None:
    """Fill `inputs` with each photo and then its mirror image."""
    run = (
        runners.torch_runner(backbone, gpu)
        if gpu
        else runners.openvino_runner(
            runners.converted(backbone, size), runners.CPU, joblib.cpu_count()
        )
    )
    for number, example in enumerate(counted(examples, "Reading features")):
        picture = example.picture(size)
        for row, each in enumerate([picture, ImageOps.mirror(picture)], 2 * number):
            pixels = scaled(each, *IMAGENET)
            features = run(pixels)
            colours = colours_for(torch.from_numpy(features), torch.from_numpy(pixels))
            inputs[row] = features[0], colours[0].numpy()


def _fit(
    head: PyramidHead,
    inputs: np.ndarray,
    targets: Ints,
    weights: np.ndarray,
    steps: int,
    device: str,
) -> None:
    head.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(head.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=max(steps, 20), pct_start=0.1
    )
    weight = torch.tensor(weights, dtype=torch.float32, device=device)
    labelled = np.flatnonzero((targets != _IGNORED).any(axis=(1, 2)))
    for _ in counted(range(steps), "Training"):
        rows = labelled[torch.randint(len(labelled), (BATCH,)).numpy()]
        features, colours = (
            torch.from_numpy(inputs[name][rows]).to(
                device, torch.float32, memory_format=torch.channels_last
            )
            for name in ("features", "colours")
        )
        wanted = torch.from_numpy(targets[rows]).to(device, torch.long)
        loss = functional.cross_entropy(
            head(features, colours), wanted, weight, ignore_index=_IGNORED
        )
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
