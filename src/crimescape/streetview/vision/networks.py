"""Segmenters as PyTorch modules from scaled pixels to a score for each label and pixel."""

import json
import re
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from crimescape.errors import InputError
from crimescape.streetview.vision import libraries
from crimescape.streetview.vision.head import HeadedBackbone, PatchFeatures, PyramidHead
from crimescape.streetview.vision.segmenters import (
    HEAD_FORMAT,
    HEAD_KEY,
    Segmenter,
    Size,
    head_facts,
)
from crimescape.streetview.vision.upernet import QuickUperNet

_PREDICT_MASKS = ("mask2former", "maskformer")
# A Swin backbone never uses its last norm, and transformers 4 did not save one.
_UNUSED = re.compile(r"\.swin\.layernorm\.(weight|bias)$")


class _HubScores(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> Any:
        found = self.model(pixel_values=pixels)
        if self.model.config.model_type not in _PREDICT_MASKS:
            return found.logits
        # Each query proposes a mask and a label, the last of which means "nothing".
        labels = found.class_queries_logits.softmax(-1)[..., :-1]
        return torch.einsum("bqc,bqhw->bchw", labels, found.masks_queries_logits.sigmoid())


def _pretrained(loader: Any, folder: Path, name: str, kind: str) -> Any:
    try:
        model, report = loader.from_pretrained(
            folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
    except (ValueError, OSError, RuntimeError, SafetensorError):
        raise InputError(f"{name} is damaged, or is not {kind}. Name another.") from None
    # transformers fills missing weights at random, which would give confident nonsense.
    if any(not _UNUSED.search(key) for key in report["missing_keys"]):
        raise InputError(f"{name} lacks some of the weights of {kind}. Name another.")
    return model


def load_network(segmenter: Segmenter) -> nn.Module:
    hub = libraries.transformers()
    if segmenter.kind == "head":
        facts = head_facts(segmenter.path)
        features = PatchFeatures(hub.Dinov2Model(hub.Dinov2Config.from_dict(facts["backbone"])))
        network = HeadedBackbone(features, PyramidHead(features.channels, len(facts["classes"])))
        network.load_state_dict(load_file(segmenter.path))
        return network.eval()
    config = json.loads((segmenter.path / "config.json").read_bytes())
    loader = (
        hub.AutoModelForUniversalSegmentation
        if config.get("model_type") in _PREDICT_MASKS
        else hub.AutoModelForSemanticSegmentation
    )
    kind = "a semantic segmentation model"
    model = _pretrained(loader, segmenter.path, segmenter.name, kind)
    return (QuickUperNet if model.config.model_type == "upernet" else _HubScores)(model).eval()


def load_backbone(folder: Path, name: str) -> PatchFeatures:
    model = _pretrained(libraries.transformers().Dinov2Model, folder, name, "a DINOv2 model")
    return PatchFeatures(model).eval()


def head_file(network: HeadedBackbone, classes: list[str], size: Size) -> bytes:
    """With the backbone inside, so that one file works on a machine with no internet."""
    backbone = network.features.backbone.config.to_dict() | {"_name_or_path": ""}
    facts = {"format": HEAD_FORMAT, "backbone": backbone, "classes": classes, "size": size}
    weights = {name: values.cpu().contiguous() for name, values in network.state_dict().items()}
    return save(weights, {HEAD_KEY: json.dumps(facts)})
