"""UperNet's own scores, from about three fifths of its arithmetic.

Two thirds of its work is one 3 x 3 convolution over coarse maps that have been enlarged. Both steps
are linear, so the channels can be mixed first, while the maps are still small.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from crimescape.streetview.vision.head import resized


def _enlarging(small: int, large: int, like: Tensor) -> Tensor:
    """The matrix that enlarges an axis, once for each of a kernel's three offsets along it."""
    units = torch.eye(small, device=like.device)[None]
    padded = functional.pad(functional.interpolate(units, large, mode="linear")[0], (1, 1))
    return torch.cat([padded[:, offset : offset + large] for offset in range(3)])


def enlarged_convolution(maps: Tensor, kernel: Tensor, size: tuple[int, int]) -> Tensor:
    """For one image, the same as a padded 3 x 3 convolution of `resized(maps, size)`."""
    rows, columns = map(int, maps.shape[2:])
    mixing = kernel.permute(0, 2, 3, 1).reshape(-1, kernel.shape[1], 1, 1)
    taps = functional.conv2d(maps, mixing).reshape(-1, 3, 3, rows, columns)
    tiled = taps.transpose(2, 3).reshape(1, -1, 3 * rows, 3 * columns)
    return _enlarging(rows, size[0], maps).T @ (tiled @ _enlarging(columns, size[1], maps))


class QuickUperNet(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.backbone, self.head = model.backbone, model.decode_head

    def forward(self, pixels: Tensor) -> Tensor:
        stages, head = self.backbone(pixels).feature_maps, self.head
        above = head.psp_forward(stages)
        levels = [above]
        for number in reversed(range(len(stages) - 1)):
            own = head.lateral_convs[number](stages[number])
            above = own + resized(above, own.shape[2:])
            levels.insert(0, head.fpn_convs[number](above))
        fusing, (rows, columns) = head.fpn_bottleneck, map(int, above.shape[2:])
        finest, *coarser = fusing.conv.weight.chunk(len(levels), dim=1)
        fused = functional.conv2d(levels[0], finest, fusing.conv.bias, padding=1)
        for level, kernel in zip(levels[1:], coarser, strict=True):
            fused = fused + enlarged_convolution(level, kernel, (rows, columns))
        scores = head.classifier(fusing.activation(fusing.batch_norm(fused)))
        # It enlarges its 150 maps fourfold, where every second pixel is enough for shares.
        return resized(scores, (pixels.shape[2] // 2, pixels.shape[3] // 2))
