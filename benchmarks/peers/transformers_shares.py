"""Class shares the plain way: transformers in fp32. Arguments: MODEL PHOTOS OUT."""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForSemanticSegmentation, SegformerImageProcessorPil

from crimescape.streetview.vision.networks import load_network
from crimescape.streetview.vision.segmenters import find_segmenter


def load(model):
    """A function from a photo's path to its shares. A trained head is loaded by crimescape."""
    segmenter = find_segmenter(str(model), label_map=None, size=None, download=False)
    width, height = segmenter.size
    is_head = segmenter.kind == "head"
    network = (
        load_network(segmenter)
        if is_head
        else AutoModelForSemanticSegmentation.from_pretrained(model)
    )
    prepare = SegformerImageProcessorPil(size={"height": height, "width": width})

    def shares(path):
        pixels = prepare(Image.open(path).convert("RGB"), return_tensors="pt").pixel_values
        with torch.inference_mode():
            scores = network(pixels) if is_head else network(pixels).logits
            labels = scores[0].max(0).indices.numpy()
        counts = np.bincount(np.array(segmenter.classes)[labels].ravel(), minlength=20)[:19]
        return counts / counts.sum()

    return shares


if __name__ == "__main__":
    model, photos, out = sys.argv[1:]
    np.save(out, list(map(load(model), Path(photos).read_text().splitlines())))
