"""A made-up city whose true rates are known, for the demo and for tests."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
import shapely

from crimescape.arrays import Floats
from crimescape.geo.projection import LON_LAT, project, project_shapes
from crimescape.sources.simulated_streets import draw_addresses

CRS = "EPSG:32626"
ORIGIN = (500_000.0, 4_980_000.0)  # in the open Atlantic, so that no real place is labelled
DISTRICTS = ("Harbour", "Old Town", "Northfield", "Westgate", "Southbank", "Eastwood", "Hillcrest")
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
    drawn_addresses = draw_addresses(random)
    x, y = (drawn_addresses["x", "y"].to_numpy() + ORIGIN).T
    inside = shapely.contains_xy(outline, x, y)
    x, y = x[inside], y[inside]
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
            "address": drawn_addresses["address"].filter(inside),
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
