"""Open image files that anyone may have made, within limits."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pi_heif import register_heif_opener
from PIL import Image

MOST_PIXELS = 150_000_000
MOST_BYTES = 100 * 2**20
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".heic", ".heif"}
UNREADABLE, OVERSIZED, MISSING = "unreadable", "oversized", "missing"
# Damaged tags make Pillow and its HEIC decoder fail in all of these ways.
_DAMAGE = (
    OSError,
    SyntaxError,
    ValueError,
    EOFError,
    LookupError,
    TypeError,
    RuntimeError,
    struct.error,
)

register_heif_opener()
# Pillow remarks on odd tags and on large images, which are skipped and counted here instead.
warnings.filterwarnings("ignore", module=r"PIL\.")


class BadImageError(Exception):
    """An image to skip and count. Its text is the reason."""


@contextmanager
def opened(source: Path | bytes) -> Iterator[Image.Image]:
    """An image whose pixels are not yet read. Failing to read them is a `BadImageError` too."""
    try:
        if (len(source) if isinstance(source, bytes) else source.stat().st_size) > MOST_BYTES:
            raise BadImageError(OVERSIZED)
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        with Image.open(file, formats=["JPEG", "PNG", "WEBP", "TIFF", "HEIF"]) as image:
            if image.width * image.height > MOST_PIXELS:
                raise BadImageError(OVERSIZED)
            yield image
    except Image.DecompressionBombError:
        raise BadImageError(OVERSIZED) from None
    except (FileNotFoundError, PermissionError):
        raise BadImageError(MISSING) from None
    except _DAMAGE:
        raise BadImageError(UNREADABLE) from None
