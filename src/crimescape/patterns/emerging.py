"""How each hot spot has run its course over equal steps of time."""

import numpy as np
from scipy.special import ndtr

from crimescape.arrays import Bools, Floats

MOSTLY = 0.75
COURSES = {
    "new": "Hot in the last step, and never before",
    "consecutive": "Hot in an unbroken run up to now, and never before it",
    "intensifying": "Hot in most steps, and more so over time",
    "persistent": "Hot in most steps, with no trend",
    "diminishing": "Hot in most steps, but less so over time",
    "sporadic": "Hot now, and on and off before",
    "historical": "Hot in most steps, but not in the last",
}


def mann_kendall(series: Floats) -> Floats:
    """For each column, the z-score of a steady rise down the rows (Mann 1945), with no ties."""
    steps = len(series)
    score = sum(np.sign(series[lag:] - series[:-lag]).sum(axis=0) for lag in range(1, steps))
    return np.asarray(
        (score - np.sign(score)) / np.sqrt(steps * (steps - 1) * (2 * steps + 5) / 18)
    )


def courses(hot: Bools, z: Floats) -> list[str | None]:
    """From steps by places, oldest first: one of `COURSES` for each place, or None."""
    trend = mann_kendall(z)
    is_trending = 2 * ndtr(-np.abs(trend)) < 0.05
    times, now = hot.sum(axis=0), hot[-1]
    run = np.logical_and.accumulate(hot[::-1]).sum(axis=0)
    mostly = times >= MOSTLY * len(hot)
    rules = {
        "historical": mostly & ~now,
        "intensifying": mostly & is_trending & (trend > 0),
        "diminishing": mostly & is_trending,
        "persistent": mostly,
        "new": now & (times == 1),
        "consecutive": now & (run == times),
        "sporadic": now,
    }
    return [name or None for name in np.select(list(rules.values()), list(rules), "").tolist()]
