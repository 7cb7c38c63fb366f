"""The gaps of areas, and whether their ground went on reporting under another name."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from crimescape.arrays import Bools, Floats
from crimescape.workspace.coverage.dates import Dates
from crimescape.workspace.coverage.gaps import Gap, find_gaps, with_shared_renaming
from crimescape.workspace.coverage.positions import Positions, cells_of

_CODE = r"\s+\S*\d\S*$"  # what sets `Stroud 001A` apart from the rest of Stroud


def find_area_gaps(totals: pl.DataFrame, dates: Dates, positions: Positions) -> list[Gap]:
    names = totals["area"].drop_nulls().unique().sort()
    if len(names) < 2 or not len(dates.covered):
        return []
    everywhere = dates.summed(totals["day"], totals["incidents"])
    is_renamed = partial(_is_renamed, dates=dates, everywhere=everywhere, positions=positions)
    # A small area's silence shows only together with that of its town's other areas.
    area, towns, gaps = pl.col("area"), names.str.replace(_CODE, ""), []
    if 1 < towns.n_unique() < len(names):
        gaps = find_gaps(totals, "area", area.replace_strict(names, towns), dates, is_renamed)
    shared = {gap.name: gap for gap in gaps}
    gaps += [
        gap
        for gap in find_gaps(totals, "area", area, dates, is_renamed)
        if not ((town := shared.get(gap.name)) and gap.overlaps(town.start, town.end))
    ]
    return with_shared_renaming(gaps)


def _is_renamed(
    areas: list[str],
    rate: float,
    during: Bools,
    otherwise: Bools,
    dates: Dates,
    everywhere: Floats,
    positions: Positions,
) -> bool:
    """Whether the areas' ground went on reporting. The masks are for `dates.days`."""
    daily = (everywhere / np.bincount(dates.units))[dates.units]
    rows = positions.without_fallback_points(positions.sample).drop_nulls("x")
    days = rows["day"].to_physical().to_numpy()
    inside, outside = (replace(dates, covered=mask).on(days) for mask in (during, otherwise))
    own = rows["area"].is_in(areas).fill_null(False).to_numpy() & outside
    if own.sum() < 10 or inside.sum() < 10 or positions.centres:
        # With no ground to look at, the total must hold up.
        return bool(daily[otherwise].mean() - daily[during].mean() < 0.5 * rate)
    x, y = rows["x"].to_numpy(), rows["y"].to_numpy()
    spread = np.hypot(*(np.subtract(*np.quantile(axis[own], [0.75, 0.25])) for axis in (x, y)))
    cell = cells_of(x, y, max(100, spread * np.sqrt(20 / own.sum())))
    mine, usual, now = (np.bincount(cell, each) for each in (own, outside, inside))
    weight = mine / usual.clip(min=1)
    by_others = inside.sum() / max((outside & ~own).sum(), 1)
    scale = min(during.sum() / otherwise.sum(), by_others)
    return bool(weight @ (scale * usual - now) < 0.6 * scale * (weight @ mine))
