"""A grid town, in which every address's true position follows from its number."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import shapely

import crimescape

AVENUES = ["Alder Ave", "Buchanan Ave", "Chestnut Ave"]  # run east, 300 m apart
STREETS = ["1st St", "2nd St", "3rd St"]  # run north, 300 m apart
BLOCK = 150  # metres


class Grid:
    @staticmethod
    def degrees(east, north):
        return -75.2 + east / 85_400, 40.0 + north / 111_030

    def at(self, street, number, shift=0):
        along = number / 100 * BLOCK
        if street in AVENUES:
            return self.degrees(along + shift, 300 * (1 + AVENUES.index(street)))
        return self.degrees(300 * (1 + STREETS.index(street)) + shift, along)

    @staticmethod
    def off(row, point):
        return np.hypot((row["lon"] - point[0]) * 85_400, (row["lat"] - point[1]) * 111_030)

    @staticmethod
    def incidents(addresses, points=None, first=0, **columns):
        numbers = range(first, first + len(addresses))
        rows = pl.DataFrame(
            {
                "id": [f"A{1000 + n}" for n in numbers],
                "date": [datetime(2024, 1, 1) + timedelta(minutes=433 * n) for n in numbers],
                "offence": "Theft",
                "address": addresses,
            }
        )
        if points:
            rows = rows.hstack(pl.DataFrame(points, ["lon", "lat"], orient="row"))
        return rows.with_columns(**columns)

    def located(self, first=0, shift=0, **columns):
        """An incident in the middle of every block from 0 to 800, except the 400 blocks."""
        blocks = [(name, n) for name in AVENUES + STREETS for n in range(9) if n != 4]
        addresses = [f"{n}XX {name.upper()}" for name, n in blocks]
        points = [self.at(name, 100 * n + 50, shift) for name, n in blocks]
        return self.incidents(addresses, points, first, **columns)

    def centrelines(self):
        """Two blocks to a line. The avenues are drawn against their numbers."""
        rows = []
        for name in AVENUES + STREETS:
            for low in range(0, 800, 200):
                ends, odd, even = [low, low + 200], [low + 1, low + 199], [low + 2, low + 198]
                way = -1 if name in AVENUES else 1
                line = shapely.LineString([self.at(name, n) for n in ends[::way]])
                rows.append([*name.upper().split(), *odd[::way], *even[::way], line.wkt])
        names = ["ST_NAME", "ST_TYPE", "L_F_ADD", "L_T_ADD", "R_F_ADD", "R_T_ADD", "wkt"]
        return pl.DataFrame(rows, names, orient="row")


@pytest.fixture
def grid():
    return Grid()


@pytest.fixture
def add_centrelines(grid, workspace, tmp_path):
    grid.centrelines().write_csv(tmp_path / "lines.csv")
    return lambda: crimescape.add_streets(tmp_path / "lines.csv", workspace=workspace)


@pytest.fixture
def geocode(workspace):
    def run(*addresses, **columns):
        frame = pl.DataFrame({"address": addresses, **columns})
        return crimescape.geocode(frame, workspace=workspace).table.to_dicts()

    return run


@pytest.fixture
def stored(workspace):
    def rows():
        table = crimescape.export_incidents(workspace=workspace, all_columns=True)
        return {row["id"]: row for row in table.to_dicts()}

    return rows
