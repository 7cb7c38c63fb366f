"""What is in and around each place: points of interest and streets. Never where the place is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.spatial import cKDTree

from crimescape.arrays import Floats, Ints
from crimescape.places.cells import Cells
from crimescape.places.streets import MAIN_ROADS, PATHS, Streets

REACHES = (1 / 3, 1.0, 8 / 3)  # of a cell's size: 100, 300 and 800 m for 300 m cells
# Classes that do a like job. A theme is steadier than its classes, and carries between towns.
THEMES = {
    "shops": """supermarket bakery kiosk mall department_store general convenience clothes florist
        chemist bookshop butcher shoe_shop beverages optician jeweller gift_shop sports_shop
        stationery outdoor_shop mobile_phone_shop toy_shop newsagent greengrocer beauty_shop
        video_shop bicycle_shop doityourself furniture_shop computer_shop hairdresser travel_agent
        laundry pharmacy""",
    "daily errands": "supermarket convenience kiosk newsagent post_office pharmacy atm beverages",
    "food and drink": "restaurant fast_food cafe pub bar nightclub biergarten food_court",
    "transport": "bus_stop bus_station railway_station railway_halt tram_stop taxi",
    "post and phone boxes": "post_box telephone",
    "schools and care": """school kindergarten playground community_centre doctors dentist library
        college nursing_home""",
    "open space and sport": "park pitch golf_course sports_centre graveyard track swimming_pool",
    "street furniture": "bench waste_basket tourist_info artwork memorial",
}
STREET_KINDS = ["main roads", "side streets", "paths and service roads", "junctions"]
_EVERYDAY = 6  # the first themes, which are found where people live and work
_CELLS_AT_ONCE = 500


@dataclass(frozen=True)
class Description:
    """Places by features. Each feature is `about` a class or a theme; a `summary` pools many."""

    values: Floats
    about: list[str]
    summary: list[bool]

    def groups(self) -> dict[str, list[int]]:
        return {
            name: [i for i, each in enumerate(self.about) if each == name]
            for name in dict.fromkeys(self.about)
        }


def _coded(pois: pl.DataFrame, classes: Sequence[str]) -> tuple[Floats, Floats, Ints]:
    code = pl.col("class").replace_strict(
        classes, range(len(classes)), default=None, return_dtype=pl.Int64
    )
    rows = pois.select("x", "y", code).drop_nulls()
    return rows["x"].to_numpy(), rows["y"].to_numpy(), rows["class"].to_numpy()


def count_pois(cells: Cells, pois: pl.DataFrame, classes: Sequence[str]) -> Description:
    """The paper's attributes: how many of each class lie in each cell."""
    counts = cells.tally(*_coded(pois, classes), len(classes))
    return Description(counts, list(classes), [False] * len(classes))


def nearby(
    x: Floats,
    y: Floats,
    points: tuple[Floats, Floats, Ints],
    kinds: int,
    reaches: Sequence[float],
    weight: Floats | None = None,
) -> Floats:
    """Reaches by places by kinds: the points around each place, under a Gaussian of each reach."""
    totals = np.zeros((len(reaches), len(x), kinds), np.float32)
    tree = cKDTree(np.column_stack(points[:2]))
    for start in range(0, len(x), _CELLS_AT_ONCE):
        part = slice(start, start + _CELLS_AT_ONCE)
        places = cKDTree(np.column_stack([x[part], y[part]]))
        pairs = places.sparse_distance_matrix(tree, 3.5 * max(reaches), output_type="ndarray")
        index = pairs["i"] * kinds + points[2][pairs["j"]]
        mass = 1 if weight is None else weight[pairs["j"]]
        for total, reach in zip(totals, reaches, strict=True):
            kernel = mass * np.exp(-0.5 * (pairs["v"] / reach) ** 2)
            total[part] = np.bincount(index, kernel, places.n * kinds).reshape(-1, kinds)
    return totals


def theme_matrix(classes: Sequence[str]) -> Floats:
    """Classes by `THEMES`, then one column for every class and one for the everyday themes."""
    member = np.array(
        [[name in names.split() for names in THEMES.values()] for name in classes], np.float32
    ).reshape(len(classes), len(THEMES))
    return np.column_stack(
        [member, np.ones(len(classes), np.float32), member[:, :_EVERYDAY].max(axis=1)]
    )


def describe_surroundings(
    cells: Cells, size: float, pois: pl.DataFrame, classes: Sequence[str], streets: Streets | None
) -> Description:
    """Each class and theme in the cell and at three reaches, their variety, and any streets."""
    reaches = [size * reach for reach in REACHES]
    themes = theme_matrix(classes)
    own = count_pois(cells, pois, classes).values
    pooled = [*THEMES, "all places", "all places"]
    blocks = [(own, list(classes), False), (own @ themes, pooled, True)]
    for near in nearby(cells.x, cells.y, _coded(pois, classes), len(classes), reaches):
        variety = np.hstack([np.sqrt(near) @ themes[:, -2:], (1 - np.exp(-near)) @ themes[:, -2:]])
        blocks += [
            (near, list(classes), False),
            (near @ themes, pooled, True),
            (variety, ["variety of places"] * 4, True),
        ]
    if streets is not None:
        blocks.append(_street_features(cells, size, streets, reaches))
    # Incidents are counted inside the boundary, so a sliver of a cell has few whatever is near.
    blocks.append(
        (np.tile(cells.inside[:, None] / size**2 * 3, 3), ["area inside the boundary"] * 3, True)
    )
    values = np.log1p(3 * np.hstack([values for values, _, _ in blocks])).astype(np.float32)
    about = [name for _, names, _ in blocks for name in names]
    return Description(values, about, [summary for _, names, summary in blocks for _ in names])


def street_points(streets: Streets, longest: float) -> tuple[Floats, Floats, Ints, Floats]:
    """The x, y, kind and metres of short pieces of street. A junction counts as 100 m."""
    main, path = streets.matching(MAIN_ROADS), streets.matching(PATHS)
    parts = [streets.take(rows).pieces(longest) for rows in (main, ~main & ~path, path)]
    corner_x, corner_y = streets.take(~path).junctions()
    parts.append((corner_x, corner_y, np.full(len(corner_x), 100.0)))
    x, y, metres = map(np.concatenate, zip(*parts, strict=True))
    return x, y, np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts]), metres


def _street_features(
    cells: Cells, size: float, streets: Streets, reaches: Sequence[float]
) -> tuple[Floats, list[str], bool]:
    (x, y, kind, metres), kinds = street_points(streets, size / 6), len(STREET_KINDS)
    # Streets are too many points for a wide reach, unless pooled on a coarse grid first.
    pooled = pl.DataFrame({"x": x, "y": y, "kind": kind, "metres": metres})
    pooled = pooled.group_by(
        "kind", across=pl.col("x") // (size / 4), up=pl.col("y") // (size / 4), maintain_order=True
    ).agg(pl.col("x", "y").mean(), pl.col("metres").sum())
    points = (pooled["x"].to_numpy(), pooled["y"].to_numpy(), pooled["kind"].to_numpy())
    near = nearby(cells.x, cells.y, points, kinds, reaches[:2], pooled["metres"].to_numpy())
    values = np.hstack([cells.tally(x, y, kind, kinds, metres), *near]) / 300
    return values, STREET_KINDS * 3, True
