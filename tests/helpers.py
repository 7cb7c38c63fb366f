"""Small inputs that several test files share."""

from datetime import date
from pathlib import Path

import polars as pl
import pytest
import shapely

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_shared_data = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the real data folder ../shared/data is absent"
)
CITY_END = date(2025, 6, 2)

CLEAN = pl.DataFrame(
    {
        "id": ["A1", "A2", "A3", "A4"],
        "date": ["2024-03-01 14:33", "2024-03-02 09:05", "2024-03-15 23:59", "2024-04-20 00:10"],
        "category": ["Theft", "Vol à l'étalage", "Theft", "Robbery"],
        "district": ["North", "North", "South", "South"],
        "longitude": [-3.1901, -3.2012, -3.1823, -3.2134],
        "latitude": [55.9511, 55.9422, 55.9633, 55.9544],
    }
)


def incidents(*rows, columns=("id", "date", "category")):
    """Rows at one place, with only the columns that a test is about."""
    frame = pl.DataFrame(rows, list(columns), orient="row")
    place = {"lon": -3.19, "lat": 55.95}
    return frame.with_columns(**{axis: at for axis, at in place.items() if axis not in columns})


def square(west, south, size):
    return shapely.box(west, south, west + size, south + size)
