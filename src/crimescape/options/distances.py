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


UNIT = "|".join(_METRES_IN).lstrip("|")


def metres_in(text: str) -> float | None:
    """None if the text is not a distance, or could be read as two different ones."""
    found = re.fullmatch(r"\s*(-?[\d.][\d.,/ ]*?(?:e\d)?)\s*([a-z]*)\s*", text.lower())
    for unit, size in _METRES_IN.items():
        if found and re.fullmatch(unit, found[2]):
            number = _number(found[1], has_unit=bool(found[2]), is_long=size >= 1000)
            return None if number is None else round(number * size, 6)
    return None


def _number(text: str, *, has_unit: bool, is_long: bool) -> float | None:
    """`1,500km` and `1.500m` are refused, since their marks may stand for thousands or decimals."""
    if re.fullmatch(r"-?(\d+\.?\d*|\.\d+)(e\d)?", text):
        return float(text) if is_long or not re.fullmatch(r"[1-9]\d?\.\d\d0", text) else None
    if not has_unit:
        return None
    if fraction := re.fullmatch(r"(?:(\d{1,3}) +)?(\d{1,2})/([1-9]\d?)", text):
        return int(fraction[1] or 0) + int(fraction[2]) / int(fraction[3])
    if re.fullmatch(r"0,\d+|\d+,\d\d?", text):
        return float(text.replace(",", "."))
    if not is_long and re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
        return float(text.replace(",", ""))
    return None


def may_be_one_number(listed: str) -> bool:
    """Whether a comma in a list of distances could be part of one, as in `1,500ft` or `0,5km`."""
    return re.search(r"(?i)(^|,)\s*(\d\d?,\d+ ?[a-z]|\d+,0\d)", listed) is not None
