"""How often alerts and clusters are raised on simulated data whose truth is known."""

from datetime import date

import numpy as np
import polars as pl

from crimescape.compstat.lateness import Lateness
from crimescape.compstat.series import Series
from crimescape.compstat.table import CompStat
from crimescape.patterns.gi_star import find_clusters, neighbours_within
from crimescape.workspace.coverage import day_number

RUNS, MONDAY, SHAPE = 1000, date(2025, 6, 2), (10, 10, 104)


def _flags(counts):
    place, kind, week = np.indices(SHAPE).reshape(3, -1)
    day = (day_number(MONDAY) - 7 * (SHAPE[2] - week)).astype(np.int32)
    rows = pl.DataFrame(
        {"day": day, "known": day, "place": place, "kind": kind, "count": counts.ravel()}
    )
    names = list("abcdefghij")
    on_time = Lateness("report times", np.array([day_number(MONDAY)]), np.ones((11, 1)))
    table = CompStat(
        Series.of(rows, names, names, {}),
        on_time,
        lambda days: days >= day[0],
        MONDAY,
    )
    return table.table(table.windows[:1])["flag"]


def shares():
    """Pairs of a case and the share of runs in which something was flagged."""
    random, flat = np.random.default_rng(2024), np.full(SHAPE, 30.0)
    sizes = np.exp(random.uniform(-2, 4, (*SHAPE[:2], 1)))
    steady = {
        "Poisson, 30 a week": lambda: flat,
        "Negative binomial, variance 4 times the mean": lambda: random.gamma(10, 3, SHAPE),
        "Poisson with a log-normal rate": lambda: flat * random.lognormal(0, 0.25, SHAPE),
        "Negative binomial, means from 0.1 to 55": lambda: sizes * random.gamma(10, 0.1, SHAPE),
    }
    for name, rates in steady.items():
        yield (
            f"Any false 7-day flag: {name}",
            np.mean([_flags(random.poisson(rates())).count() > 0 for _ in range(RUNS)]),
        )
    flat[0, 0, -1] = 60
    yield (
        "A doubling from 30 is caught",
        np.mean([_flags(random.poisson(flat))[0] == "up" for _ in range(RUNS)]),
    )
    neighbours, even = (
        neighbours_within(*np.indices((100, 100)).reshape(2, -1), 1.5),
        np.ones(10_000),
    )
    for points in (100, 3000, 100_000):
        maps = random.multinomial(points, even / len(even), RUNS).astype(float)
        yield (
            f"Any Gi* cluster: {points:,} uniform points on 10,000 cells",
            np.mean([find_clusters(each, even, neighbours).hot.any() for each in maps]),
        )
