"""How much of each recent day is on record yet."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from crimescape.arrays import Floats, Ints

LONGEST_DELAY = 90  # days; later reports are too few to matter to a week
SETTLED = 28  # days after which a stocktaking shows nearly all that it had missed
PRIOR_INCIDENTS = 30
# With nothing to measure by, a fall must be beyond what these shares, week by week, explain.
UNMEASURED = np.repeat([0.7, 0.88, 0.94, 0.97, 1.0], 7)


@dataclass(frozen=True)
class Lateness:
    """`cuts` are the days up to which the records were once known; the last is today's state.

    `shares` is categories by ages in days: the share of a day's incidents known at that age. Its
    last row is for all categories. `basis` is None when lateness cannot be measured.
    """

    basis: str | None
    cuts: Ints
    shares: Floats

    def known_by_now(self, days: Ints) -> Floats:
        return self.shares[:, (self.cuts[-1] - days).clip(0, self.shares.shape[1] - 1)]

    def allowance(self, days: Ints) -> Floats:
        age = (self.cuts[-1] - days).clip(0, len(UNMEASURED) - 1)
        return np.ones(len(days)) if self.basis else UNMEASURED[age]


def measure_lateness(
    rows: pl.DataFrame, categories: int, last_day: int, today: int
) -> tuple[Lateness, pl.Series]:
    """From `day`, `kind`, `count`, `reported` and `first_seen`; with the day each row was known."""
    recent = rows.filter(pl.col("day").is_between(last_day - 365, last_day))
    reported = pl.col("reported").cast(pl.Date).to_physical()
    filed = np.sort(recent.select(reported.filter(reported <= today))["reported"].to_numpy())
    if len(filed) > max(len(recent) / 2, 10):
        # A lone date far ahead is a typing error.
        steady = filed[2:][filed[2:] - filed[:-2] <= 14]
        now = max(int(steady.max(initial=0)), last_day)
        basis, cuts, known = "report times", np.arange(now - 500, now + 1), reported
    else:
        newest = pl.col("day").filter(pl.col("day") <= last_day).max().alias("cut")
        imports = rows.group_by("first_seen").agg(newest).sort("first_seen")
        imports = imports.with_columns(pl.col("cut").fill_null(0).cum_max())
        basis, cuts = "the dates of imports", np.unique([*imports["cut"], last_day])
        known = pl.col("first_seen").replace_strict(imports["first_seen"], imports["cut"])
    days = rows.select(known=pl.max_horizontal(known, "day").cast(pl.Int32))["known"]
    shares = _shares(rows.with_columns(days), categories, cuts, last_day)
    # Files split by date and imported in turn show no late row, and so nothing about lateness.
    if shares is None or (basis != "report times" and shares[-1].min() == 1):
        return Lateness(None, np.array([last_day]), np.ones((categories + 1, 1))), days
    return Lateness(basis, cuts, shares), days


def _shares(rows: pl.DataFrame, categories: int, cuts: Ints, last_day: int) -> Floats | None:
    earlier = cuts[(cuts < last_day - 3) & (cuts > last_day - 500)]
    for wait in (LONGEST_DELAY, SETTLED):
        settled = earlier[
            (earlier <= cuts[-1] - wait) & (earlier >= rows["day"].to_numpy().min() + wait)
        ]
        if len(settled):
            earlier = settled
            break
    if not len(earlier):
        return None
    near = rows.filter(pl.col("day").is_between(earlier[0] - LONGEST_DELAY, earlier[-1]))
    delay = (pl.col("known") - pl.col("day")).alias("delay")
    day, kind, late, count = (
        near.group_by("day", "kind", delay).agg(pl.col("count").sum()).to_numpy().T.astype(int)
    )
    is_cut = np.isin(
        np.arange(earlier[0] - LONGEST_DELAY, earlier[-1] + LONGEST_DELAY + 1), earlier
    )
    day -= earlier[0] - LONGEST_DELAY
    seen, every = np.zeros((2, categories + 1, LONGEST_DELAY + 1))
    for age in range(LONGEST_DELAY):
        at_age = count * is_cut[day + age]
        every[:-1, age] = np.bincount(kind, at_age, categories)
        seen[:-1, age] = np.bincount(kind, at_age * (late <= age), categories)
    overall = (seen.sum(axis=0) + 1) / (every.sum(axis=0) + 1)
    return np.asarray((seen + PRIOR_INCIDENTS * overall) / (every + PRIOR_INCIDENTS))
