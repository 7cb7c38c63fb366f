"""A pyramid-pooling head (Zhao et al. 2017) on the patch features of a frozen DINOv2."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

BINS = (1, 2, 3, 6)
WIDTH, DETAIL = 128, 16
STEPS = 4  # each patch is labelled as a square of this many pixels a side, and then enlarged


def resized(maps: Tensor, size: Any) -> Tensor:
    return functional.interpolate(maps, size, mode="bilinear")


def _block(inputs: int, outputs: int, kernel: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


class PatchFeatures(nn.Module):
    """A middle layer, which knows edges and texture, beside the last, which knows objects."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone
        self.channels: int = 2 * backbone.config.hidden_size
        self.patch: int = backbone.config.patch_size

    def forward(self, pixels: Tensor) -> Tensor:
        layers = self.backbone(pixel_values=pixels, output_hidden_states=True).hidden_states
        chosen = (layers[2 * len(layers) // 3], layers[-1])
        tokens = torch.cat([self.backbone.layernorm(layer) for layer in chosen], dim=2)
        rows, columns = pixels.shape[2] // self.patch, pixels.shape[3] // self.patch
        return tokens[:, 1:].transpose(1, 2).reshape(-1, self.channels, rows, columns)


class PyramidHead(nn.Module):
    """Pooled context names each patch, and the photo's own colours sharpen the edges."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.reduce = nn.Sequential(nn.Dropout2d(0.2), _block(channels, WIDTH))
        self.pools = nn.ModuleList(
            nn.Sequential(nn.AdaptiveAvgPool2d(bins), nn.Conv2d(WIDTH, WIDTH // 8, 1), nn.ReLU())
            for bins in BINS
        )
        self.fuse = nn.Sequential(
            nn.Dropout2d(0.1), _block(WIDTH + len(BINS) * (WIDTH // 8), WIDTH)
        )
        self.coarse = nn.Conv2d(WIDTH, classes + DETAIL, 1)
        self.within = nn.Sequential(nn.Conv2d(WIDTH, DETAIL * STEPS**2, 1), nn.PixelShuffle(STEPS))
        self.colours = _block(3, DETAIL, 3)
        self.fine = nn.Sequential(
            _block(2 * DETAIL, DETAIL, 3), _block(DETAIL, DETAIL, 3), nn.Conv2d(DETAIL, classes, 1)
        )

    def forward(self, features: Tensor, colours: Tensor) -> Tensor:
        """`colours` is the photo at `STEPS` times the size of `features`."""
        patches = self.reduce(features)
        context = [resized(pool(patches), patches.shape[2:]) for pool in self.pools]
        patches = self.fuse(torch.cat([patches, *context], dim=1))
        smooth = resized(self.coarse(patches), colours.shape[2:])
        detail = [smooth[:, :DETAIL] + self.within(patches), self.colours(colours)]
        scores: Tensor = smooth[:, DETAIL:] + self.fine(torch.cat(detail, dim=1))
        return scores


def colours_for(features: Tensor, pixels: Tensor) -> Tensor:
    return resized(pixels, (STEPS * features.shape[2], STEPS * features.shape[3]))


class HeadedBackbone(nn.Module):
    def __init__(self, features: PatchFeatures, head: PyramidHead) -> None:
        super().__init__()
        self.features, self.head = features, head

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.features(pixels)
        return resized(self.head(features, colours_for(features, pixels)), pixels.shape[2:])
