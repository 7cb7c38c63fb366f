"""A photo's XMP tags, and the part of the sphere that a panorama's GPano tags say it shows."""

import math
import re
from dataclasses import dataclass
from typing import Any

from PIL import Image

_WHOLE_CIRCLE = 359.0  # degrees; stitchers lose a few pixels at the seam


def xmp_of(image: Image.Image) -> dict[str, str]:
    packet = image.info.get("xmp", b"")
    text = packet.decode(errors="replace") if isinstance(packet, bytes) else str(packet)
    return dict(re.findall(r"(?:exif|GPano):(\w+)(?:=[\"']|>)([^\"'<]*[^\s\"'<])", text))


def number(value: Any) -> float:
    """A number, an EXIF fraction or a written one; NaN for anything else."""
    try:
        above, _, below = value.partition("/") if isinstance(value, str) else (value, "", "")
        return float(above) / float(below or 1)
    except (TypeError, ValueError, ZeroDivisionError):
        return math.nan


@dataclass(frozen=True)
class Crop:
    """An equirectangular picture that is `width` degrees across.

    Its centre is `turn` degrees right of the whole panorama's, and `rise` degrees above the
    horizon. These stay true when the picture is resized.
    """

    width: float = 360
    turn: float = 0
    rise: float = 0

    @property
    def is_partial(self) -> bool:
        return self.width < _WHOLE_CIRCLE

    @classmethod
    def of(cls, xmp: dict[str, str]) -> "Crop":
        width, height, left, top = (
            number(xmp.get(f"CroppedArea{name}Pixels"))
            for name in ("ImageWidth", "ImageHeight", "Left", "Top")
        )
        full_width, full_height = (
            number(xmp.get(f"FullPano{name}Pixels")) for name in ("Width", "Height")
        )
        if xmp.get("ProjectionType") != "equirectangular" or not 0 < width <= full_width < math.inf:
            return cls()
        per_pixel = 360 / full_width
        turn, rise = left + (width - full_width) / 2, (full_height - height) / 2 - top
        return cls(
            width * per_pixel,
            *(pixels * per_pixel if math.isfinite(pixels) else 0 for pixels in (turn, rise)),
        )
