from datetime import datetime
from itertools import count

import numpy as np
import polars as pl
import pytest

import crimescape

WEST, SOUTH, SIZE = -3.22, 55.93, 0.04


def make_town(days=730, rate=8, seed=0):
    """Even records from 2023 in four quarters, with a third of them at 30 busy addresses."""
    random = np.random.default_rng(seed)
    rows = random.poisson(rate * days)
    minutes = np.sort(random.integers(0, days * 1440, rows))
    places = random.random((rows, 2))
    repeats = random.random(rows) < 1 / 3
    places[repeats] = random.random((30, 2))[random.integers(0, 30, repeats.sum())]
    east, north = places.T > 0.5
    return pl.DataFrame(
        {
            "id": [f"T{seed}-{number}" for number in random.permutation(rows)],
            "date": (np.datetime64(datetime(2023, 1, 1)) + minutes.astype("m8[m]")),
            "category": random.choice(["Theft", "Burglary", "Assault"], rows),
            "district": np.array(["SW", "SE", "NW", "NE"])[east + 2 * north],
            "lon": (WEST + SIZE * places[:, 0]).round(6),
            "lat": (SOUTH + SIZE * places[:, 1]).round(6),
        }
    )


@pytest.fixture(scope="session")
def town():
    return make_town


@pytest.fixture
def load(tmp_path):
    """Import rows into a new workspace, and give its folder."""
    numbers = count()

    def load(rows, **options):
        crimescape.ingest(rows, workspace=(folder := tmp_path / f"w{next(numbers)}"), **options)
        return folder

    return load
