"""Decode a photo at the size that a network needs, cutting flat views out of panoramas."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from crimescape.arrays import Floats
from crimescape.sources.street.images import opened

FIELD_OF_VIEW = 90.0  # degrees across, as Street View gives by default
ASPECT = 4 / 3  # of a view, whatever shape the network squeezes it into
_MESH = 24  # pieces a side; within one, the projection is straight to well under a pixel


def pictures_of(
    source: Path | bytes, turns: Sequence[float | None], size: tuple[int, int]
) -> list[Image.Image]:
    """For each turn from a panorama's centre, that view. None stands for the whole photo."""
    is_panorama = any(turn is not None for turn in turns)
    round_trip = round(size[0] * 360 / FIELD_OF_VIEW)
    with opened(source) as image:
        # A JPEG decodes much faster at a half, a quarter or an eighth of its size.
        # Twice the final size is kept, since any less shifts the shares.
        least = (round_trip, round_trip // 2) if is_panorama else (2 * size[0], 2 * size[1])
        image.draft("RGB", least)
        whole = ImageOps.exif_transpose(image).convert("RGB")
    if is_panorama and whole.width >= 2 * round_trip:
        whole = whole.reduce(whole.width // round_trip)
    return [
        whole.resize(size, Image.Resampling.BILINEAR)
        if turn is None
        else view_of(whole, turn, size)
        for turn in turns
    ]


def view_of(panorama: Image.Image, turn: float, size: tuple[int, int]) -> Image.Image:
    """The level view `turn` degrees to the right of an equirectangular panorama's centre."""
    per_degree = panorama.width / 360
    left = int((turn + 180 - FIELD_OF_VIEW) % 360 * per_degree)
    strip = Image.new("RGB", (int(2 * FIELD_OF_VIEW * per_degree), panorama.height))
    for shift in (0, panorama.width):  # twice, in case the view crosses the seam
        strip.paste(panorama, (shift - left, 0))
    xs, ys = (np.unique(np.linspace(0, side, _MESH + 1).round().astype(int)) for side in size)
    reach = np.tan(np.radians(FIELD_OF_VIEW / 2))
    across, down = np.meshgrid((2 * xs / size[0] - 1) * reach, (2 * ys / size[1] - 1) * reach)
    x = (np.degrees(np.arctan(across)) + FIELD_OF_VIEW) * per_degree
    y = (
        panorama.height / 2
        + np.degrees(np.arctan2(down / ASPECT, np.hypot(across, 1))) * per_degree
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
