from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def table():
    """Periods by areas as a table of counts. NaN leaves a row out."""

    def table(counts, first=date(2016, 1, 4), every="1w", areas="ABCDEFGH"):
        counts = np.asarray(counts, float).reshape(len(counts), -1)
        periods = pl.date_range(first, first + timedelta(32 * len(counts)), every, eager=True)
        period, area = np.nonzero(np.isfinite(counts))
        return pl.DataFrame(
            {
                "area": [areas[number] for number in area],
                "period": periods.gather(period),
                "count": counts[period, area].astype(int),
            }
        )

    return table


@pytest.fixture(scope="session")
def seasonal():
    """Weekly Poisson counts from January 2016, and their true means."""

    def seasonal(weeks, sizes=(400, 150, 40), swing=0.3, seed=0):
        means = np.outer(np.exp(swing * np.sin(2 * np.pi * np.arange(weeks) / 52.1775)), sizes)
        return np.random.default_rng(seed).poisson(means).astype(float), means

    return seasonal
