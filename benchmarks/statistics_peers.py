"""Gi* and Knox beside PySAL, on the same inputs, with a check that the answers agree."""

import warnings

import numpy as np
import polars as pl
import towns
from timing import call, median, row

from crimescape.geo.projection import LON_LAT, project
from crimescape.patterns.gi_star import find_clusters, neighbours_within
from crimescape.patterns.knox import knox_table


def patterns(data, work):
    import esda
    import libpysal
    import pointpats

    warnings.simplefilter("ignore")
    cells = np.indices((125, 120)).reshape(2, -1) * 200.0
    counts = np.random.default_rng(0).negative_binomial(0.5, 0.2, 15_000).astype(float)

    def our_gi():
        return find_clusters(counts, np.ones(len(counts)), neighbours_within(*cells, 300)).z

    def their_gi():
        weights = libpysal.weights.DistanceBand(cells.T, 300)
        return esda.G_Local(counts, weights, transform="B", star=True, permutations=0).Zs

    np.testing.assert_allclose(our_gi(), their_gi(), atol=1e-9)
    row(
        "Gi*, 15,000 cells, with their neighbours",
        median(lambda: call(our_gi)),
        "esda",
        median(lambda: call(their_gi)),
    )
    rows = pl.read_parquet(data / towns.FILES["chicago"][0]).filter(pl.col("Latitude") > 41)

    def events(offence, number):
        some = rows.filter(pl.col("Primary Type") == offence).sort("Date").tail(number)
        x, y = project(some["Longitude"], some["Latitude"], LON_LAT, "EPSG:32616")
        return x, y, some["Date"].cast(pl.Date).to_physical().to_numpy()

    x, y, day = events("BURGLARY", 10_000)

    def ours():
        return knox_table(x, y, day, [200], [14], permutations=99, seed=0)

    def theirs():
        return pointpats.Knox(np.column_stack([x, y]), day[:, None], 200, 14, permutations=99)

    mine, other = ours(), theirs()
    np.testing.assert_allclose(
        mine["pairs", "expected"].row(0), [other.statistic_, other.expected[0, 0]]
    )
    row(
        "Knox, 10,000 events, 99 permutations",
        median(lambda: call(ours)),
        "pointpats",
        median(lambda: call(theirs)),
    )
    many, bands = events("THEFT", 100_000), ([0, 100, 200, 300, 400], [0, 7, 14, 21, 28])
    row(
        "Knox, 100,000 thefts, 25 bands",
        call(lambda: knox_table(*many, *bands, permutations=999, seed=0)),
    )
