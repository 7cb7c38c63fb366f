"""A grid town whose every position is known, drawn without any analysis."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import shapely

from crimescape.geo.area import StudyArea
from crimescape.geo.contours import Contour
from crimescape.places.streets import Streets
from crimescape.reporting import maps
from crimescape.reporting.maps.streets import MapStreets

WEST, SOUTH = 500_000, 5_000_000  # on UTM's central meridian, where grid north is north
HOSTILE = "</script><img src=x onerror=window.ran=1>&\x01"
LONG = "Boulevard of the " + "Very " * 40 + "Long Name"


@pytest.fixture(scope="session")
def town():
    """8 km square, with a street every 100 m, cut at each junction. Boxes are 200 m wide."""
    across = [f"Row {n} Rd" for n in range(81)]
    up = [f"Column {n} Ave" for n in range(81)]
    across[39:42], up[40] = [HOSTILE, "Émile St", LONG], "Market Ave"
    line, block = (each.ravel() * 100 for each in np.mgrid[:81, :80])
    ends = np.stack([np.c_[block, line], np.c_[block + 100, line]], axis=1)
    lines = shapely.linestrings(np.vstack([ends, ends[:, :, ::-1]]) + np.array([WEST, SOUTH]))
    facts = pl.DataFrame(
        {"name": np.repeat(across + up, 80).tolist(), "class": None, "osm_id": None},
        schema_overrides={"class": pl.String},
    )

    def square(x, y, side):
        return shapely.Point(WEST + x, SOUTH + y).buffer(side / 2, cap_style="square")

    area = square(4000, 4000, 8000)
    zones = [(name, WEST + 2000, SOUTH + 2000 + n) for n, name in enumerate("ABCDEF")]
    streets = MapStreets(Streets(lines, facts), area)
    middles = [(4000, 4000), (4200, 4000), (4000, 4200), (6500, 1500)]
    boxes = np.array([square(x, y, 200) for x, y in middles])
    labels = ["Market Ave & Émile St", HOSTILE, LONG, "The far box"]
    heat = [Contour(0.9 - n / 5, n, square(4000, 4000, 5000 - 500 * n)) for n in range(5)]
    return SimpleNamespace(
        base=maps.BaseMap("EPSG:32631", StudyArea(area, False), None, zones, streets),
        layers=[*maps.heat(heat, "incidents"), maps.places(boxes, labels, name="Boxes")],
        boxes=boxes,
        labels=labels,
        hostile=HOSTILE,
    )


@pytest.fixture(scope="session")
def village(town):
    """The town's base map, with streets that are known only as points."""
    spots = [("Mill Road", 4000, 4000), ("Mill Road", 500, 500), ("Far Lane", 6500, 1500)]
    rows = [(name, float(WEST + x), float(SOUTH + y)) for name, x, y in spots]
    points = pl.DataFrame(rows, ["name", "x", "y"], orient="row")
    return replace(town.base, streets=MapStreets(points=points))
