"""Real labels with simulated shares, since no city's real shares can be had offline."""

import numpy as np
import polars as pl
import shapely
import towns
from scipy import ndimage
from scipy.spatial import cKDTree
from scipy.special import softmax

from crimescape.streetview.sampling import in_degrees, spaced_out
from crimescape.streetview.sources.classes import CLASSES
from crimescape.workspace.surroundings import stored_pois
from crimescape.workspace.view import View

# The offences that make a place high. Vancouver does not publish where violence happens.
OFFENCES = {
    "chicago": ["BATTERY", "ASSAULT", "ROBBERY"],
    "vancouver": ["Break and Enter Commercial", "Break and Enter Residential/Other"],
    "cheltenham": ["Violence and sexual offences", "Robbery"],
}
USUAL = [250, 40, 170, 6, 15, 8, 1, 2, 200, 40, 200, 1, 1, 50, 3, 1, 1, 1, 1]  # per 1,000 pixels
THEMES = 15


def land_use(view, incidents, spots):
    """How much of each kind of premises lies within 90 m of each spot, in standard units."""
    pois = stored_pois(view.store, view.crs)
    premises = pois
    if pois is None:  # Chicago's thefts record their premises; only the mix is used
        thefts = incidents.filter(category="THEFT").select(
            "x", "y", pl.col("location_type").alias("class")
        )
        premises = thefts.drop_nulls().unique()
    common = (
        premises["class"].value_counts().sort("count", "class", descending=True)["class"][:THEMES]
    )
    counts = np.column_stack(
        [
            cKDTree(premises.filter(pl.col("class") == name)["x", "y"].to_numpy()).query_ball_point(
                spots, 90, return_length=True
            )
            for name in common
        ]
    )
    amount = (
        np.sqrt((counts + 0.1) / (counts + 0.1).sum(1, keepdims=True))
        if pois is None
        else np.log1p(counts)
    )
    return 2 * np.tanh((amount - amount.mean(0)) / amount.std(0) / 2)


def stand_in(data, work, name, places, seed):
    """Places, of which the 30% with most offences within 200 m are high, and images.

    Images lie on an even lattice, so their number says nothing. Their shares mix land use with
    noise of each image's own and with noise that neighbours share.
    """
    view, random = View(towns.build(data, work, name)), np.random.default_rng(seed)
    incidents = view.incidents().drop_nulls("x").collect()
    west, south, east, north = view.boundary.bounds
    spots = np.mgrid[west:east:80, south:north:80].reshape(2, -1).T
    spots = spots[shapely.contains_xy(view.boundary, spots)]
    cell = ((spots - (west, south)) // 100).astype(int)

    def shared_noise(cells):
        field = ndimage.gaussian_filter(
            random.normal(size=(*cell.max(0) + 1, 19)), (cells, cells, 0)
        )
        return field[cell[:, 0], cell[:, 1]] / field.std()

    look = land_use(view, incidents, spots) @ random.normal(0, 0.15, (THEMES, 19))
    look = np.repeat(look + 0.15 * shared_noise(1.5) + 0.1 * shared_noise(8), 2, axis=0)
    shares = softmax(np.log(USUAL) + look + random.normal(size=look.shape), axis=1)
    images = np.hstack([in_degrees(np.repeat(spots, 2, axis=0), view.crs), shares.round(5)])

    chosen = random.permutation(spots)
    chosen = chosen[spaced_out(chosen, 120, places)]
    offences = incidents.filter(pl.col("category").is_in(OFFENCES[name]))["x", "y"].to_numpy()
    counts = cKDTree(offences).query_ball_point(chosen, 200, return_length=True)
    labels = np.where(counts > np.quantile(counts, 0.7), "high", "lower")
    return (
        pl.DataFrame(in_degrees(chosen, view.crs), ["lon", "lat"], orient="row").with_columns(
            label=labels
        ),
        pl.DataFrame(images, ["lon", "lat", *CLASSES], orient="row"),
    )
