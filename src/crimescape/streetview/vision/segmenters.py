"""Describe a segmentation model without loading it: a preset, a hub model, ONNX or our own."""

import glob
import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import xxhash

from crimescape.errors import InputError
from crimescape.streetview.sources.classes import LabelMap, map_for
from crimescape.streetview.vision import libraries
from crimescape.streetview.vision.hub import model_folder, weight_files

Size = tuple[int, int]  # width and height
IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
PRESETS = {
    "upernet": "openmmlab/upernet-convnext-tiny",
    "segformer": "nvidia/segformer-b0-finetuned-cityscapes-1024-1024",
    "mask2former": "facebook/mask2former-swin-tiny-cityscapes-semantic",
}
RESEARCH_ONLY = {
    PRESETS["segformer"]: "NVIDIA's licence, for research and evaluation only",
    PRESETS["mask2former"]: "CC BY-NC 4.0, for non-commercial use only",
}
HEAD_KEY, HEAD_FORMAT = "crimescape", 1
SMALLEST_SIDE, LARGEST_SIDE = 32, 2048
_USUAL_SIZE = (512, 512)


@dataclass(frozen=True)
class Segmenter:
    """`classes` has the position in `CLASSES` of each label that the network can give."""

    name: str
    kind: Literal["hub", "head", "onnx"]
    path: Path
    weights: str  # a digest
    size: Size
    classes: tuple[int, ...]
    scaling: tuple[Sequence[float], Sequence[float]] = IMAGENET  # means and deviations

    @property
    def key(self) -> str:
        """The same only for segmenters that give the same shares."""
        facts = [self.weights, self.size, self.classes, self.scaling]
        return xxhash.xxh3_64_hexdigest(json.dumps(facts).encode())


def parse_size(text: str | None) -> Size | None:
    if text is None:
        return None
    found = re.fullmatch(r"\s*(\d+)\s*(?:[xX\u00d7]\s*(\d+))?\s*", text)
    size = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not SMALLEST_SIDE <= min(size) <= max(size) <= LARGEST_SIDE:
        raise InputError(
            f"--size {text!r} must be like 640x480, with sides from {SMALLEST_SIDE} to "
            f"{LARGEST_SIDE}."
        )
    return size


def licence_note(name: str) -> str | None:
    name = PRESETS.get(name.lower(), name)
    return f"{name} is under {RESEARCH_ONLY[name]}." if name in RESEARCH_ONLY else None


def find_segmenter(
    name: str, *, label_map: LabelMap | None, size: Size | None, download: bool
) -> Segmenter:
    libraries.require_extra()
    path = Path(name)
    if path.suffix.lower() not in {".onnx", ".safetensors"}:
        return _hub(PRESETS.get(name.lower(), name), label_map, size, download)
    if not path.is_file():
        raise InputError(f"--segmenter {name} does not exist. Check the path.")
    return (_onnx if path.suffix.lower() == ".onnx" else _head)(path.resolve(), label_map, size)


def _digest(*paths: Path) -> str:
    whole = xxhash.xxh3_64()
    for path in paths:
        with path.open("rb") as stream:
            whole.update(hashlib.file_digest(stream, xxhash.xxh3_128).digest())
    return whole.hexdigest()


def _classes(labels: Sequence[str] | int, label_map: LabelMap | None) -> tuple[int, ...]:
    return tuple((label_map or map_for(labels)).lookup(labels).tolist())


def _hub(name: str, label_map: LabelMap | None, size: Size | None, download: bool) -> Segmenter:
    folder = model_folder(name, download=download)
    config, preparation = folder / "config.json", folder / "preprocessor_config.json"
    try:
        names = json.loads(config.read_bytes())["id2label"]
        labels = [names[str(number)] for number in range(len(names))]
        wanted = json.loads(preparation.read_bytes()) if preparation.is_file() else {}
    except (ValueError, KeyError):
        raise InputError(
            f"{name} is not a segmentation model: its config.json lists no labels. A backbone "
            "needs a head, which `crimescape streetview train-segmenter` makes."
        ) from None
    mean, deviation = wanted.get("image_mean", IMAGENET[0]), wanted.get("image_std", IMAGENET[1])
    return Segmenter(
        folder.name if Path(name).is_dir() else name,
        "hub",
        folder,
        _digest(config, *weight_files(folder)),
        size or _size_from(wanted.get("size")),
        _classes(labels, label_map),
        (tuple(mean), tuple(deviation))
        if wanted.get("do_normalize", True)
        else ((0, 0, 0), (1, 1, 1)),
    )


def _size_from(size: Any) -> Size:
    if isinstance(size, dict) and "width" in size:
        return size["width"], size["height"]
    side = size.get("shortest_edge") if isinstance(size, dict) else size
    return (side, side) if isinstance(side, int) else _USUAL_SIZE


def head_facts(path: Path) -> dict[str, Any]:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "np") as file:
            facts = dict(json.loads(file.metadata()[HEAD_KEY]))
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path.name} is damaged, or not from `crimescape streetview train-segmenter`. For a "
            "Hugging Face model, name its folder."
        ) from None
    if facts["format"] > HEAD_FORMAT:
        raise InputError(f"{path.name} is from a newer crimescape. Upgrade crimescape.")
    return facts


def _head(path: Path, label_map: LabelMap | None, size: Size | None) -> Segmenter:
    facts = head_facts(path)
    width, height = size or facts["size"]
    classes = _classes(facts["classes"], label_map)
    return Segmenter(path.name, "head", path, _digest(path), (width, height), classes)


def read_onnx(path: Path, size: Size | None) -> Any:
    """The network with its input fixed at one image: of `size`, or else of the size it has."""
    try:
        network = libraries.openvino().Core().read_model(path)
        _, _, height, width = network.input().get_partial_shape()
        if size is None:
            fixed = height.is_static and width.is_static
            size = (width.get_length(), height.get_length()) if fixed else _USUAL_SIZE
        network.reshape([1, 3, size[1], size[0]])
    except (RuntimeError, ValueError):
        raise InputError(
            f"{path.name} is not an ONNX model that takes one image as [batch, 3, height, width]"
            f"{' at this --size' if size else ''}. Export it again."
        ) from None
    return network


def _onnx(path: Path, label_map: LabelMap | None, size: Size | None) -> Segmenter:
    network = read_onnx(path, size)
    *_, height, width = network.input().shape
    shape = network.output(0).get_partial_shape()
    if len(shape) not in {3, 4}:
        raise InputError(f"{path.name} does not label pixels: its first output is {shape}.")
    gives_scores = len(shape) == 4 and shape[1].is_static and shape[1].get_length() > 1
    if not gives_scores and label_map is None:
        raise InputError(f"{path.name} gives labels as numbers. Name their set with --label-map.")
    classes = _classes(shape[1].get_length() if gives_scores else 256, label_map)
    weights = _digest(path, *path.parent.glob(f"{glob.escape(path.name)}?data"))
    return Segmenter(path.name, "onnx", path, weights, (width, height), classes)
