"""From a photo to its classes and their shares. An engine can be sent to another process."""

import io
import tempfile
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
from PIL import Image

from crimescape.arrays import Floats, Ints
from crimescape.errors import InputError
from crimescape.streetview.sources.classes import NO_CLASS
from crimescape.streetview.sources.images import BadImageError
from crimescape.streetview.vision import libraries, runners
from crimescape.streetview.vision.pictures import pictures_of, scaled
from crimescape.streetview.vision.segmenters import Segmenter, read_onnx

MASK_SIZE = (128, 96)  # kept for each image, to draw overlays without the model
NOTHING_KNOWN = "without any of the classes"
Outcome = dict[str, np.ndarray]


@dataclass(frozen=True)
class Engine:
    """`network` is the file that OpenVINO reads, or None where PyTorch runs the model."""

    segmenter: Segmenter
    device: str
    network: Path | None
    threads: int = 1
    contents: tuple[bytes, bytes] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def prepare(cls, segmenter: Segmenter, folder: Path, device: str | None = None) -> "Engine":
        """Convert the model once, into `folder`, so that workers need not load PyTorch."""
        device = device or runners.best_device(has_torch_form=segmenter.kind != "onnx")
        if runners.is_for_torch(device):
            return cls(segmenter, device, None)
        width, height = segmenter.size
        home = folder.resolve() / f"{segmenter.weights}-{width}x{height}-{version('openvino')}"
        if not home.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
                draft = Path(scratch, "network")
                _convert(segmenter, draft / "network.xml")
                draft.replace(home)
        return cls(segmenter, device, home / "network.xml")

    @property
    def on_gpu(self) -> bool:
        return self.device != runners.CPU

    def on_every_core(self) -> "Engine":
        return replace(self, threads=joblib.cpu_count())

    def packed(self) -> "Engine":
        """With the network inside, for a machine that cannot see this one's files."""
        assert self.network is not None
        graph, weights = self.network.read_bytes(), self.network.with_suffix(".bin").read_bytes()
        return replace(self, contents=(graph, weights))

    def classes_in(self, picture: Image.Image) -> Ints:
        """Each pixel's position in `CLASSES`, at the size at which the network answers."""
        found = _runner(self)(scaled(picture, *self.segmenter.scaling))[0]
        labels = found.reshape(found.shape[-2:]) if found.shape[:-2] in {(), (1,)} else _best(found)
        classes = np.array([*self.segmenter.classes, NO_CLASS], np.uint8)
        return np.asarray(classes.take(labels.astype(np.intp), mode="clip"))

    def segment(self, source: Path | bytes, turns: list[float | None]) -> Outcome:
        """`shares` and `mask_N` for the views of one photo, or the `fault` that it has."""
        try:
            pictures = pictures_of(source, turns, self.segmenter.size)
        except BadImageError as error:
            return {"fault": np.array(str(error))}
        found = list(map(self.classes_in, pictures))
        masks = {f"mask_{number}": _small_png(each) for number, each in enumerate(found)}
        return {"shares": np.array(list(map(shares_of, found))), **masks}


def shares_of(classes: Ints) -> Floats:
    """Equation 2 of the paper. Pixels of no class, such as the car's own bonnet, do not count."""
    counts = np.bincount(classes.ravel(), minlength=NO_CLASS + 1)[:NO_CLASS]
    return np.asarray(counts / max(counts.sum(), 1))


def _best(scores: Floats) -> Ints:
    """`argmax` over the first axis, without the transposed copy that makes NumPy's slow."""
    top, labels = scores.max(axis=0), np.zeros(scores.shape[1:], np.int16)
    for label in range(len(scores) - 1, 0, -1):
        np.copyto(labels, label, where=scores[label] == top)
    return labels


def _small_png(classes: Ints) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(classes).resize(MASK_SIZE, Image.Resampling.NEAREST).save(file, "PNG")
    return np.frombuffer(file.getvalue(), np.uint8)


def _convert(segmenter: Segmenter, path: Path) -> None:
    if segmenter.kind == "onnx":
        network = read_onnx(segmenter.path, segmenter.size)
    else:
        from crimescape.streetview.vision.networks import load_network

        module = load_network(segmenter)
        try:
            network = runners.converted(module, segmenter.size)
        except Exception as error:  # OpenVINO's errors share no narrower base
            raise InputError(
                f"{segmenter.name} cannot be run at {segmenter.size[0]}x{segmenter.size[1]} "
                f"({type(error).__name__}). Try another --size, or export it as ONNX."
            ) from error
    libraries.openvino().save_model(network, path, compress_to_fp16=False)


@lru_cache(maxsize=1)
def _runner(engine: Engine) -> runners.Runner:
    if engine.network is None:
        from crimescape.streetview.vision.networks import load_network

        return runners.torch_runner(load_network(engine.segmenter), engine.device, labels_only=True)
    network = engine.network
    if engine.contents is not None:
        network = libraries.openvino().Core().read_model(*engine.contents)
    return runners.openvino_runner(network, engine.device, engine.threads)
