"""Follow hot spots from one period to the next: new, persistent or fading."""

from dataclasses import dataclass

import numpy as np
import shapely

from crimescape.arrays import Bools
from crimescape.hotspots.forecaster import Forecast, Forecaster, has_enough
from crimescape.hotspots.task import Records
from crimescape.places.kinds import Places

SAME_PLACE = 0.25  # the share of a box that the other period's boxes must cover


@dataclass(frozen=True)
class Tracked:
    """`status` is for each current box, and None with nothing to compare; `fading` were dropped."""

    status: list[str | None]
    fading: Places


def covered_by(boxes: Places, others: Places) -> Bools:
    mine, theirs = boxes.polygons(), others.polygons()
    box, other = shapely.STRtree(theirs).query(mine, "intersects")
    shared = np.bincount(
        box, shapely.area(shapely.intersection(mine[box], theirs[other])), len(boxes)
    )
    return shared >= SAME_PLACE * boxes.side**2


def track(forecaster: Forecaster, records: Records, forecast: Forecast) -> Tracked:
    """Compare a forecast with what the same model would have said one period earlier."""
    task, boxes = forecaster.task, forecast.boxes
    past = records.before(task.horizon.after(forecast.start, -1), task.history)
    if not has_enough(past):
        return Tracked([None] * len(boxes), boxes.take(np.zeros(len(boxes), bool)))
    earlier = forecaster.forecast(past).boxes
    status: list[str | None] = [
        "persistent" if same else "new" for same in covered_by(boxes, earlier)
    ]
    return Tracked(status, earlier.take(~covered_by(earlier, boxes)))
