"""Run a network on one image: with PyTorch on a GPU, and with OpenVINO on anything else."""

import threading
import warnings
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numpy as np

from crimescape.arrays import Floats
from crimescape.streetview.vision import libraries
from crimescape.streetview.vision.segmenters import Size

Runner = Callable[[Floats], Any]
CPU, INTEL_GPU = "CPU", "GPU"  # OpenVINO's names; PyTorch's are in lower case


def torch_gpu() -> str | None:
    if version("torch").endswith("+cpu"):  # which saves seconds of importing
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else None


def best_device(*, has_torch_form: bool) -> str:
    if has_torch_form and (gpu := torch_gpu()):
        return gpu
    core = libraries.openvino().Core()
    # OpenVINO also lists other makers' cards, which it cannot use well.
    cards = [name for name in core.available_devices if name.startswith(INTEL_GPU)]
    intel = (name for name in cards if "Intel" in core.get_property(name, "FULL_DEVICE_NAME"))
    return str(next(intel, CPU))


def is_for_torch(device: str) -> bool:
    return device.islower()


def converted(module: Any, size: Size) -> Any:
    """A PyTorch module as an OpenVINO network for one image of that size."""
    import torch

    example = torch.zeros(1, 3, size[1], size[0])
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        traced = torch.jit.trace(module, example, check_trace=False)  # type: ignore[no-untyped-call]
        return libraries.openvino().convert_model(
            traced, example_input=example, input=list(example.shape)
        )


def openvino_runner(network: Any, device: str, threads: int) -> Runner:
    """OpenVINO chooses bfloat16 where the processor has it. An answer lasts until the next."""
    settings = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
    core = libraries.openvino().Core()
    compiled = core.compile_model(network, device, settings if device == CPU else {})
    own = threading.local()  # a cluster's worker may run several threads

    def run(pixels: Floats) -> Any:
        if not hasattr(own, "request"):
            own.request = compiled.create_infer_request()
        return own.request.infer([pixels], share_outputs=True)[0]

    return run


def torch_runner(module: Any, device: str, *, labels_only: bool = False) -> Runner:
    """`labels_only` picks each pixel's best label on the device, so that less comes back."""
    import torch

    module = module.to(device)

    def run(pixels: Floats) -> Any:
        with torch.inference_mode():
            found = module(torch.from_numpy(np.ascontiguousarray(pixels)).to(device))
            return (found.argmax(1) if labels_only else found).cpu().numpy()

    return run
