"""High and lower places from incidents, from zones' crime scores, and at random."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import shapely
from scipy.spatial import cKDTree

from crimescape.arrays import Floats, Ints
from crimescape.errors import TooLittleDataError
from crimescape.sources.free_text import WordList
from crimescape.streetview.options import IncidentLabelOptions
from crimescape.streetview.sampling import in_degrees, in_metres, spaced_out
from crimescape.streetview.sources.places import HIGH, LOWER

VIOLENT_WEIGHT, PROPERTY_WEIGHT = 0.75, 0.25
SITE = 50.0  # metres; incidents in one such square are one site
SAME_PLACE = 20.0
FEWEST_RESIDENTS = 100  # a rate from fewer says more about visitors than about the zone
_TRIES = 200  # random spots drawn for each one that is wanted
# In speech these mean other things, such as a car's battery.
_LEGAL_NAMES = [
    ["", "violent", "battery against_a_person against_the_person sexual_offen* sex_offen*"],
    ["", "property", "mischief damage"],
]


def kinds_of_offence(categories: Sequence[str], words: WordList) -> dict[str, str]:
    """`violent` or `property`, for each category that is one of them."""
    names = pl.Series(categories, dtype=pl.String)
    # Rows that name an offence go first, so that the theft of a firearm stays a theft.
    rows = sorted([*words.rows, *_LEGAL_NAMES], key=lambda row: not row[0])
    kinds = WordList(rows).kinds(names)
    return {
        n: kind for n, kind in zip(names, kinds, strict=True) if kind in {"violent", "property"}
    }


def labelled(points: Floats, label: str, crs: str) -> pl.DataFrame:
    lon, lat = in_degrees(points, crs).T
    return pl.DataFrame({"lon": lon, "lat": lat}).with_columns(label=pl.lit(label))


def incident_places(
    incidents: pl.DataFrame, crs: str, radius: float, options: IncidentLabelOptions
) -> pl.DataFrame:
    """From rows of `x`, `y` and counts of `violent` and `property`, up to `count` of each label.

    High places have the most violence within `radius`, and more than three sites in four. Lower
    places have property crime, no more violence than the median site, and lie `away` from those.
    """
    sites = (
        incidents.group_by(column=pl.col("x") // SITE, row=pl.col("y") // SITE)
        .agg(pl.col("violent", "property").sum())
        # A site's centre, since the position of a lone incident must not outlast its erasure.
        .with_columns(x=(pl.col("column") + 0.5) * SITE, y=(pl.col("row") + 0.5) * SITE)
        .sort("column", "row")
        .sample(fraction=1, shuffle=True, seed=options.seed)
    )
    points, own = sites["x", "y"].to_numpy(), sites["violent"].to_numpy()
    tree = cKDTree(points)
    pairs = tree.sparse_distance_matrix(tree, radius, output_type="ndarray")
    around = np.bincount(pairs["i"], own[pairs["j"]], len(points))
    worst = np.lexsort((-own, -around))
    worst = worst[(around[worst] > np.quantile(around, 0.75)) & (own[worst] > 0)]
    if not len(worst):
        raise TooLittleDataError(
            "No site has more violent incidents around it than most. Check --violent, and that "
            "those incidents have positions."
        )
    high = points[worst[spaced_out(points[worst], radius, options.count)]]
    calm = points[(around <= np.median(around)) & (own == 0)]
    calm = calm[cKDTree(high).query(calm)[0] >= options.away]
    lower = calm[spaced_out(calm, radius, options.count)]
    return pl.concat([labelled(high, HIGH, crs), labelled(lower, LOWER, crs)])


def crime_score(
    violent: Floats, property_crimes: Floats, residents: Floats, years: float
) -> Floats:
    """Equation 5 of the paper, with its weight of 0.25: a year's crimes per 100 residents."""
    weighted = VIOLENT_WEIGHT * violent + PROPERTY_WEIGHT * property_crimes
    return np.asarray(100 * weighted / years / np.where(residents > 0, residents, np.nan))


def score_zones(
    zones: pl.DataFrame, shapes: Any, years: float, reference: float | None
) -> pl.DataFrame:
    """Add `score`, `neighbours`, `reference` and `label` to `violent`, `property`, `residents`.

    A zone is high when it is above both its neighbours and the reference, which defaults to the
    score of all the zones together, and lower when it is below both.
    """
    counts = zones["violent", "property", "residents"].to_numpy().astype(float)
    peopled = counts[:, 2] >= FEWEST_RESIDENTS
    if not peopled.any():
        raise TooLittleDataError(
            f"No zone has {FEWEST_RESIDENTS} residents. Check that the census areas cover them."
        )
    counts[~peopled] = 0
    zone, other = shapely.STRtree(shapes).query(shapes, "dwithin", SAME_PLACE)
    around = np.zeros_like(counts)
    np.add.at(around, zone[zone != other], counts[other[zone != other]])
    own, neighbours, (whole,) = (
        crime_score(each[:, 0], each[:, 1], each[:, 2], years)
        for each in (counts, around, counts.sum(axis=0, keepdims=True))
    )
    reference = float(whole) if reference is None else reference
    label = np.select(
        [own > np.fmax(neighbours, reference), own < np.fmin(neighbours, reference)],
        [HIGH, LOWER],
        "",
    )
    return zones.with_columns(
        score=own,
        neighbours=neighbours,
        reference=reference,
        label=pl.Series(label).replace("", None),
    ).fill_nan(None)


def random_spots(
    area: shapely.Geometry,
    roads: np.ndarray | None,
    count: int,
    seed: int,
    *,
    apart: float,
    avoid: Floats | None = None,
    away: float = 0,
) -> Floats:
    """Up to `count` spots in the area, `apart` from one another, and on any roads."""
    random, tries = np.random.default_rng(seed), _TRIES * count
    if roads is not None and len(roads := roads[shapely.intersects(area, roads)]):
        road = roads[_weighted(shapely.length(roads), tries, random)]
        spots = shapely.get_coordinates(
            shapely.line_interpolate_point(road, random.random(tries), normalized=True)
        )
    else:
        boxes = shapely.bounds(shapely.get_parts(area))
        boxes = boxes[_weighted(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1), tries, random)]
        spots = random.uniform(boxes[:, :2], boxes[:, 2:])
    spots = spots[shapely.contains_xy(area, *spots.T)]
    if avoid is not None:
        spots = spots[cKDTree(avoid).query(spots)[0] >= away]
    return np.asarray(spots[spaced_out(spots, apart, count)])


def _weighted(weights: Floats, count: int, random: np.random.Generator) -> Ints:
    return random.choice(len(weights), count, p=weights / weights.sum())


def merged(places: pl.DataFrame, crs: str) -> pl.DataFrame:
    """One place for labels that coincide, where high beats lower and lower beats none.

    A place with an `away` was drawn at random, and goes if a high place is now nearer than that.
    """
    rank = pl.col("label").replace_strict({HIGH: 0, LOWER: 1}, default=2)
    places = places.sort(rank, maintain_order=True)
    points = np.nan_to_num(in_metres(places, crs), nan=1e12)
    nearest, _ = cKDTree(points[(places["label"] == HIGH).fill_null(False)]).query(points)
    clear = np.flatnonzero(nearest >= places["away"].fill_null(0).to_numpy() - 0.01)
    return places[clear[spaced_out(points[clear], SAME_PLACE)]].drop("away")
