"""Distances as users write them: `500ft`, `0.5mi`, `2km` or plain metres."""

import re
from typing import Literal, TypeAlias

Units: TypeAlias = Literal["metric", "imperial"]
Paper: TypeAlias = Literal["a4", "letter"]
FOOT, MILE = 0.3048, 1609.344
_METRES_IN = {
    "|m|metres?|meters?": 1.0,
    "km|kilomet(re|er)s?": 1000.0,
    "ft|foot|feet": FOOT,
    "yds?|yards?": 3 * FOOT,
    "mi|miles?": MILE,
}
HOW_TO_WRITE = "metres, or a distance such as 500ft, 0.5mi or 2km"


def metres_in(text: str) -> float | None:
    """None if the text is not a distance."""
    found = re.fullmatch(r"\s*(-?(?:\d+\.?\d*|\.\d+)(?:e\d)?)\s*([a-z]*)\s*", text.lower())
    for unit, size in _METRES_IN.items():
        if found and re.fullmatch(unit, found[2]):
            return round(float(found[1]) * size, 6)
    return None
