"""A made-up city whose true rates are known, for the demo and for tests."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Floats
from crimescape.geo.projection import LON_LAT, project, project_shapes
from crimescape.places.boxes import rotate

CRS = "EPSG:32626"
ORIGIN = (500_000.0, 4_980_000.0)  # in the open Atlantic, so that no real place is labelled
BLOCK = 130.0
TILT = np.radians(18)
DISTRICTS = ("Harbour", "Old Town", "Northfield", "Westgate", "Southbank", "Eastwood", "Hillcrest")
_TREES = "Alder Ash Aspen Beech Birch Cedar Cherry Elm Fir Hazel Holly Larch Lime Maple Oak Pine"
# Incidents a week, how closely they follow the busy streets, and their peak hour.
OFFENCES = {
    "Theft from vehicle": (60, 0.9, 21),
    "Burglary": (35, 0.3, 13),
    "Robbery": (14, 1.2, 23),
    "Shoplifting": (70, 1.6, 15),
    "Criminal damage": (50, 0.7, 20),
    "Drug possession": (15, 1.3, 22),
}


@dataclass(frozen=True)
class SimulatedCity:
    """Addresses in `CRS`, and each offence's mean weekly rate at each of them."""

    x: Floats
    y: Floats
    rates: dict[str, Floats]
    districts: dict[str, shapely.Geometry]  # in longitude and latitude
    incidents: pl.DataFrame


def simulate_city(
    end: date, *, weeks: int = 130, seed: int = 0, scale: float = 1.0
) -> SimulatedCity:
    """Poisson incidents at fixed addresses, with a yearly season, up to the day before `end`."""
    random = np.random.default_rng(seed)
    angle = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    radius = 4300 * (1 + 0.12 * np.sin(2 * angle + 1) + 0.07 * np.sin(5 * angle))
    outline = shapely.Polygon(
        np.column_stack([1.25 * radius * np.cos(angle), 0.85 * radius * np.sin(angle)]) + ORIGIN
    )
    x, y, streets = _addresses(random, outline)
    centres = (
        np.array(
            [
                (-300, -300),
                (1500, 900),
                (-600, 2300),
                (-3300, 100),
                (-1500, -2200),
                (3400, 300),
                (2000, -1900),
            ]
        )
        + ORIGIN
    )
    distance = np.hypot(x[:, None] - centres[:, 0], y[:, None] - centres[:, 1])
    busy = 0.05 + np.exp(-0.5 * (distance / [750, 500, 450, 400, 450, 350, 300]) ** 2) @ [
        1,
        0.8,
        0.4,
        0.5,
        0.4,
        0.3,
        0.3,
    ]
    busy *= random.lognormal(0, 0.9, len(x))
    rates = {}
    for name, (weekly, pull, _) in OFFENCES.items():
        rate = busy**pull * random.lognormal(0, 0.6, len(x))
        rates[name] = scale * weekly * rate / rate.sum()
    lon, lat = project(x, y, CRS, LON_LAT)
    addresses = pl.DataFrame(
        {
            "street": streets,
            "district": np.array(DISTRICTS)[distance.argmin(axis=1)],
            "longitude": lon.round(6),
            "latitude": lat.round(6),
        }
    )
    drawn = [_draw(random, name, rates[name], addresses, end, weeks) for name in OFFENCES]
    incidents = pl.concat(drawn).sort("occurred").with_row_index("id", 1)
    cells = shapely.voronoi_polygons(shapely.multipoints(centres), extend_to=outline, ordered=True)
    districts = project_shapes(
        shapely.intersection(shapely.get_parts(cells), outline), CRS, LON_LAT
    )
    return SimulatedCity(x, y, rates, dict(zip(DISTRICTS, districts, strict=True)), incidents)


def _addresses(
    random: np.random.Generator, outline: shapely.Polygon
) -> tuple[Floats, Floats, list[str]]:
    count = 30_000
    line, along = random.integers(-48, 48, count), random.uniform(-6200, 6200, count)
    is_avenue = random.random(count) < 0.5
    x, y = rotate(
        np.where(is_avenue, line * BLOCK, along), np.where(is_avenue, along, line * BLOCK), TILT
    )
    x, y = x + ORIGIN[0], y + ORIGIN[1]
    inside = shapely.contains_xy(outline, x, y)
    trees, endings = (
        _TREES.split(),
        (
            ("Street", "Road", "Lane", "Row", "Way", "Walk"),
            ("Avenue", "Drive", "Parade", "Rise", "Grove", "Hill"),
        ),
    )
    streets = [
        f"{trees[number % 16]} {endings[avenue][number // 16]}"
        for number, avenue in zip(
            (line[inside] + 48).tolist(), is_avenue[inside].tolist(), strict=True
        )
    ]
    return x[inside], y[inside], streets


def _draw(
    random: np.random.Generator,
    name: str,
    rate: Floats,
    addresses: pl.DataFrame,
    end: date,
    weeks: int,
) -> pl.DataFrame:
    back = np.arange(1, 7 * weeks + 1)
    season = 1 + 0.15 * np.sin(2 * np.pi * back / 365.25)
    days = np.repeat(np.datetime64(end) - back, random.poisson(rate.sum() / 7 * season))
    minutes = (random.normal(OFFENCES[name][2], 3.5, len(days)) % 24 * 60).astype("m8[m]")
    where = addresses[random.choice(len(rate), len(days), p=rate / rate.sum())]
    return where.select(
        pl.Series("occurred", (days + minutes).astype("M8[us]")),
        pl.lit(name).alias("offence"),
        pl.all(),
    )
