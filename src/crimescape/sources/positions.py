"""Find a table's coordinates, and read them as longitude and latitude."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from crimescape.arrays import Bools, Floats
from crimescape.errors import AmbiguousInputError, InputError
from crimescape.geo.projection import LON_LAT, is_meant_for, parse_crs, project
from crimescape.sources import vocabulary as v
from crimescape.sources.gazetteer import is_near_a_town
from crimescape.sources.numbers import read_numbers
from crimescape.sources.tables import SHAPE_X, SHAPE_Y, Table, as_text

_PAIR = r"(-?\d+\.\d+)[\s,;]+(-?\d+\.\d+)\s*[)\]]?\s*$"
SWAP_HINT = "Longitude and latitude look swapped: name them with --x-column and --y-column."


@dataclass(frozen=True)
class PositionColumns:
    """Two columns, or one that holds `(lat, lon)` or `POINT (x y)`, named twice."""

    x: str
    y: str

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([self.x, self.y]))

    def __str__(self) -> str:
        return "geometry" if self.x == SHAPE_X else ", ".join(self.names)


def choose_position(table: Table) -> PositionColumns | None:
    """Geometry first, then degrees, then projected coordinates; but never a mostly empty pair."""
    sample = table.sample
    names = [name for name in table.columns if not v.matches(name, v.PERSONAL)]
    pairs = [PositionColumns(SHAPE_X, SHAPE_Y)] if SHAPE_X in sample.columns else []
    for across, up in ((v.LONGITUDE, v.LATITUDE), (v.EASTING, v.NORTHING)):
        xs = [name for name in names if v.matches(name, across) and not v.matches(name, up)]
        ys = [name for name in names if v.matches(name, up) and not v.matches(name, across)]
        pairs += [PositionColumns(x, y) for x, y in zip(xs, ys, strict=False)]
    paired = {name for pair in pairs for name in pair.names}
    pairs += [
        PositionColumns(name, name)
        for name in names
        if name not in paired
        and v.matches(name, v.POINT)
        and as_text(sample[name]).str.contains(_PAIR).any()
    ]
    if not pairs:
        _refuse_half_a_position(table, names)
        return _by_values(table, names)
    filled = {pair: _coordinates(sample, pair)[0] for pair in pairs}
    counts = {pair: np.count_nonzero(np.isfinite(x)) for pair, x in filled.items()}
    usable = [pair for pair in pairs if counts[pair] >= 0.5 * max(counts.values())]
    known = [
        p
        for p in usable
        if (p.x == SHAPE_X and table.crs) or _fits_degrees(*_coordinates(sample, p))
    ]
    return (known or usable)[0]


def _refuse_half_a_position(table: Table, names: list[str]) -> None:
    for name in names:
        if v.matches(name, "^(latitude?|longitude?|lat|lon|lng|x|y|easting|northing)$"):
            raise InputError(
                f"{table.name} has {name!r} but not the other coordinate. Name both with "
                "--x-column and --y-column, or give --x-column none to import without positions."
            )


def _by_values(table: Table, names: list[str]) -> PositionColumns | None:
    """Two columns of fine decimals are degrees, if only one way round puts them near a town."""
    sample = table.sample
    fine = [
        name
        for name in names
        if as_text(sample[name]).str.contains(r"^-?\d{1,3}[.,]\d{3,}$").sum() > len(sample) / 2
    ]
    if len(fine) != 2:
        return None
    numbers = [column.to_numpy() for column in read_numbers(*sample[fine], small=True)]
    spread = max(_middle(np.abs(axis - _middle(axis))) for axis in numbers)
    if table.has_header and spread > 0.3:  # wider than a city, so more likely rates or scores
        return None
    first, second = map(_middle, numbers)
    readings = {
        PositionColumns(*fine): (first, second),
        PositionColumns(*fine[::-1]): (second, first),
    }
    possible = [columns for columns, (_, lat) in readings.items() if abs(lat) <= 90]
    if table.has_header or len(possible) > 1:
        possible = [columns for columns in possible if is_near_a_town(*readings[columns])]
    if len(possible) != 1 and not table.has_header:
        raise AmbiguousInputError(
            f"{table.name} has no header, and either column {fine[0]} or {fine[1]} could be the "
            "longitude. Give their numbers with --x-column and --y-column."
        )
    return possible[0] if len(possible) == 1 else None


def _coordinates(rows: pl.DataFrame, columns: PositionColumns) -> tuple[Floats, Floats]:
    across, up = rows[columns.x], rows[columns.y]
    if columns.x == columns.y:
        text = as_text(across)
        first, second = text.str.extract(_PAIR, 1), text.str.extract(_PAIR, 2)
        x_first = text.str.contains(r"(?i)point") | v.matches(columns.x, r"lo?ng?\w* lat|\bx ?y\b")
        across, up = first.zip_with(x_first, second), second.zip_with(x_first, first)
    numbers = read_numbers(
        across, up, small=v.matches(columns.x, v.LONGITUDE) and columns.x != columns.y
    )
    x, y = (column.to_numpy(writable=True) for column in numbers)
    missing = np.isnan(x) | np.isnan(y) | _is_placeholder(x, y)
    for axis in (x, y):
        # A zero is a real coordinate only beside the equator or the prime meridian.
        if not abs(_middle(axis[~missing & (axis != 0)])) < 1:
            missing |= axis == 0
    x[missing] = y[missing] = np.nan
    return x, y


def has_position(rows: pl.DataFrame, columns: PositionColumns) -> Bools:
    return np.isfinite(_coordinates(rows, columns)[0])


def _is_placeholder(x: Floats, y: Floats) -> Bools:
    """One whole number written twice, as (0, 0), (1, 1), (-1, -1) and (99999, 99999) are."""
    twice: Bools = np.abs(x) == np.abs(y)
    twice[twice] = x[twice] % 1 == 0
    return twice


def _middle(values: Floats) -> float:
    values = values[:: len(values) // 20_000 + 1]
    values = values[np.isfinite(values)]
    return float(np.quantile(values, 0.5, method="lower")) if len(values) else np.nan


def middle_of(x: Floats, y: Floats) -> tuple[float, float]:
    """A typical point, unmoved by strays; NaN where there are no points."""
    return _middle(x), _middle(y)


def _fits_degrees(x: Floats, y: Floats) -> bool:
    return not np.any(np.abs(middle_of(x, y)) > 180)


def read_positions(
    rows: pl.DataFrame,
    columns: PositionColumns,
    table: Table,
    *,
    crs: str | None,
    remembered_crs: str | None = None,
) -> tuple[Floats, Floats, str]:
    """Longitude and latitude, NaN where a row has none, and the system they were read in."""
    x, y = _coordinates(rows, columns)
    if np.isnan(x).all() and columns.x != columns.y:
        unread = table.sample[columns.x].filter(read_numbers(table.sample[columns.x])[0].is_null())
        written = as_text(unread).str.contains("[1-9]").sum()
        if written > len(table.sample) / 2 and table.sample[columns.y].count():
            raise InputError(
                f"{table.name}: {columns} do not hold decimal numbers. Name other columns with "
                "--x-column and --y-column, or give --x-column none to import without positions."
            )
    declared = table.crs if columns.x == SHAPE_X else None
    if _fits_degrees(x, y):
        system = next((c for c in (crs, declared) if c and parse_crs(c).is_geographic), LON_LAT)
        if abs(_middle(y)) > 90:
            raise InputError(f"{table.name}: {columns.y!r} is beyond 90 degrees. {SWAP_HINT}")
    else:
        options = (crs, declared, remembered_crs)
        system = next((c for c in options if c and not parse_crs(c).is_geographic), "")
        _check_projected(table.name, columns, system, middle_of(x, y))
    lon, lat = project(x, y, system, LON_LAT)
    impossible = ~((np.abs(lon) <= 180) & (np.abs(lat) < 90))
    lon[impossible] = lat[impossible] = np.nan
    return lon, lat, system


def _check_projected(
    source: str, columns: PositionColumns, crs: str, middle: tuple[float, float]
) -> None:
    example = f"{columns} hold values such as ({middle[0]:,.0f}; {middle[1]:,.0f})"
    if not crs:
        raise AmbiguousInputError(
            f"{source}: {example}, which are not degrees, and the file does not name their "
            "coordinate system. Give it with --crs, as in --crs EPSG:26910."
        )
    lon, lat = project(np.array(middle), np.array(middle[::-1]), crs, LON_LAT)
    if not is_meant_for(crs, lon[0], lat[0]):
        fix = "Check --crs."
        if is_meant_for(crs, lon[1], lat[1]):
            fix = "They would fit if swapped: name them with --x-column and --y-column."
        raise InputError(
            f"{source}: {example}, which lie outside the region of {parse_crs(crs).name}. {fix}"
        )
