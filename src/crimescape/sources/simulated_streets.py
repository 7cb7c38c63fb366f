"""The streets and addresses of the made-up city."""

import numpy as np
import polars as pl

from crimescape.arrays import Floats
from crimescape.places.boxes import rotate

BLOCK = 130.0
TILT = np.radians(18)
_LINES = 48  # on each side of the centre, in each direction
_EDGE = _LINES * BLOCK
_ON_A_LINE = 156  # addresses
_SETBACK, _AT_A_JUNCTION = 5.0, 6.0  # metres
_WORDS = (
    "Acorn Anchor Barley Beacon Bramble Bridge Canal Cedar Chapel Clover Copper Dock Elm Ferry "
    "Fir Foundry Garden Granite Harvest Heron Juniper Kiln Lantern Larch Linden Maple Market "
    "Meadow Mill Oak Orchard Otter Pebble Pine Poplar Quarry Saddle Schooner Slate Spruce "
    "Sycamore Tannery Thistle Timber Walnut Wharf Willow Windmill"
)
# Roads across the grid, by three points on each: its start, its middle and its end.
_THROUGH_ROADS = {
    "Harbour Road": (-5200 - 3500j, -400 - 150j, 4400 + 3200j),
    "Northfield Road": (-2300 + 3900j, -150 + 800j, 3100 - 3900j),
    "Riverside Drive": (-5600 + 400j, -900 - 1500j, 5400 - 900j),
}
_ROAD_SPACING = 40.0  # metres between addresses, on average


def draw_addresses(random: np.random.Generator) -> pl.DataFrame:
    """`x` and `y` in metres from the centre, and the block or junction as `address`."""
    roads = [_through_road(random, name, *points) for name, points in _THROUGH_ROADS.items()]
    addresses = pl.concat([_grid(random), *roads])
    x, y = rotate(addresses["x"].to_numpy(), addresses["y"].to_numpy(), TILT)
    return addresses.with_columns(x=x, y=y)


def _grid(random: np.random.Generator) -> pl.DataFrame:
    """Numbered avenues one way, and named streets the other."""
    is_avenue, line, plot = np.mgrid[:2, -_LINES:_LINES, :_ON_A_LINE].reshape(3, -1)
    along = (plot + random.random(len(plot))) / _ON_A_LINE * (2 * _EDGE - BLOCK) - _EDGE
    crossing = np.round(along / BLOCK).astype(int)
    at_junction = np.abs(along - crossing * BLOCK) < _AT_A_JUNCTION
    across = line * BLOCK + random.choice([-_SETBACK, _SETBACK], len(plot))
    x, y = _bent(np.where(is_avenue, across, along), np.where(is_avenue, along, across))
    names = pl.Series([*map(_street, range(2 * _LINES)), *map(_avenue, range(1, 2 * _LINES + 1))])
    own = names.gather(line + _LINES + 2 * _LINES * is_avenue)
    other = names.gather(crossing + _LINES + 2 * _LINES * (1 - is_avenue))
    address = (own + " & " + other).zip_with(pl.Series(at_junction), _block(along + _EDGE) + own)
    return pl.DataFrame({"x": x, "y": y, "address": address})


def _street(number: int) -> str:
    words = _WORDS.split()
    # A stride through the words keeps neighbours from sounding alike.
    return f"{words[7 * number % len(words)]} {'St' if abs(number - _LINES + 0.5) < 24 else 'Rd'}"


def _avenue(number: int) -> str:
    ending = "th" if number // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending} Ave"


def _block(metres: Floats) -> pl.Series:
    return pl.Series(100 * (metres // BLOCK + 1).astype(int)).cast(pl.String) + " block of "


def _bent(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The grid is straight in the centre, and winds in the suburbs."""
    sway = 90 * np.clip((np.hypot(x, y) - 1500) / 1500, 0, 1)
    return x + sway * np.sin(y / 420), y + sway * np.sin(x / 520)


def _through_road(
    random: np.random.Generator, name: str, start: complex, middle: complex, end: complex
) -> pl.DataFrame:
    length = abs(middle - start) + abs(end - middle)
    share = random.random(int(length / _ROAD_SPACING))
    at = np.polyval(np.polyfit([0, 0.5, 1], [start, middle, end], 2), share)
    return pl.DataFrame({"x": at.real, "y": at.imag, "address": _block(share * length) + name})
