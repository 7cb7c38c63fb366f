"""Decode a photo at the size that a network needs, cutting flat views out of panoramas."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from crimescape.arrays import Floats
from crimescape.streetview.sources.images import BadImageError, opened
from crimescape.streetview.sources.xmp import Crop, xmp_of

FIELD_OF_VIEW = 90.0  # degrees across, as Street View gives by default
ASPECT = 4 / 3  # of a view, whatever shape the network squeezes it into
NARROWEST_VIEW = 45.0  # degrees across, from a panorama that is cropped
CROPPED = "cropped too far for a level view"
_WHOLE = Crop()
_MESH = 24  # pieces a side; within one, the projection is straight to well under a pixel


def pictures_of(
    source: Path | bytes, turns: Sequence[float | None], size: tuple[int, int]
) -> list[Image.Image]:
    """For each turn from a panorama's centre, that view. None stands for the whole photo,
    or for the view at the centre of a part of a panorama."""
    with opened(source) as image:
        crop = Crop.of(xmp_of(image))
        if crop.is_partial:
            turns = [turn or 0 for turn in turns]
        is_panorama = any(turn is not None for turn in turns)
        across = max(round(size[0] * crop.width / FIELD_OF_VIEW), 2)
        # A JPEG decodes much faster at a half, a quarter or an eighth of its size.
        # Twice the final size is kept, since any less shifts the shares.
        least = (across, across // 2) if is_panorama else (2 * size[0], 2 * size[1])
        image.draft("RGB", least)
        whole = ImageOps.exif_transpose(image).convert("RGB")
    if is_panorama and whole.width >= 2 * across:
        whole = whole.reduce(whole.width // across)
    return [
        whole.resize(size, Image.Resampling.BILINEAR)
        if turn is None
        else view_of(whole, turn, size, crop)
        for turn in turns
    ]


def _half_angle(panorama: Image.Image, turn: float, crop: Crop) -> float:
    """Half the width, in degrees, of the widest view that stays inside the picture."""
    upright = min(panorama.height / panorama.width * crop.width / 2 - abs(crop.rise), 89)
    limits = [
        FIELD_OF_VIEW / 2,
        np.degrees(np.arctan(np.tan(np.radians(max(upright, 0))) * ASPECT)),
    ]
    if crop.is_partial:
        limits.append(crop.width / 2 - abs((turn + 180) % 360 - 180))
    if min(limits) < NARROWEST_VIEW / 2:
        raise BadImageError(CROPPED)
    return float(min(limits))


def view_of(
    panorama: Image.Image, turn: float, size: tuple[int, int], crop: Crop = _WHOLE
) -> Image.Image:
    """The level view `turn` degrees to the right of an equirectangular panorama's centre."""
    reach = np.tan(np.radians(_half_angle(panorama, turn, crop)))
    per_degree = panorama.width / crop.width
    left = int((turn + crop.width / 2 - FIELD_OF_VIEW) % 360 * per_degree)
    strip = Image.new("RGB", (int(2 * FIELD_OF_VIEW * per_degree), panorama.height))
    for shift in (0, round(360 * per_degree)):  # twice, in case the view crosses the seam
        strip.paste(panorama, (shift - left, 0))
    xs, ys = (np.unique(np.linspace(0, side, _MESH + 1).round().astype(int)) for side in size)
    across, down = np.meshgrid((2 * xs / size[0] - 1) * reach, (2 * ys / size[1] - 1) * reach)
    x = (np.degrees(np.arctan(across)) + FIELD_OF_VIEW) * per_degree
    y = (
        panorama.height / 2
        + (crop.rise + np.degrees(np.arctan2(down / ASPECT, np.hypot(across, 1)))) * per_degree
    )
    corners = np.dstack([x, y])
    boxes = np.dstack([*np.meshgrid(xs[:-1], ys[:-1]), *np.meshgrid(xs[1:], ys[1:])])
    quads = np.dstack([corners[:-1, :-1], corners[1:, :-1], corners[1:, 1:], corners[:-1, 1:]])
    mesh = list(zip(boxes.reshape(-1, 4).tolist(), quads.reshape(-1, 8).tolist(), strict=True))
    return strip.transform(size, Image.Transform.MESH, mesh, Image.Resampling.BILINEAR)


def scaled(picture: Image.Image, mean: Sequence[float], deviation: Sequence[float]) -> Floats:
    """A batch of one, with colours first."""
    pixels = np.asarray(picture).transpose(2, 0, 1).astype(np.float32, order="C")
    middle, spread = (255 * np.array(each, np.float32)[:, None, None] for each in (mean, deviation))
    return np.asarray((pixels - middle) / spread)[None]
