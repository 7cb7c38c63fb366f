"""Space-time kernel density."""

from itertools import product

import numpy as np

from crimescape.hotspots.baselines import Density, bandwidth_for
from crimescape.hotspots.task import HotspotModel, Past, Task

TIME_BANDWIDTHS = (14, 56, 182, 728)  # days: from a passing run to a settled pattern
SPACE_BANDWIDTHS = (0.25, 0.5, 1.0, 2.0)  # scales


def fit_stkde(past: Past, task: Task) -> Density:
    """Both bandwidths by the likelihood of the latest incidents, given those before them."""
    targets = past.history.targets()
    cut = int(targets.day[-max(min(len(targets) // 5, 1000), 1)])
    training, held_out = past.earlier(cut), targets.between(cut, past.origin)
    if not training.history.target.any():
        return Density(task, bandwidth_for(past, task), TIME_BANDWIDTHS[-1])
    spaces = (
        [bandwidth_for(past, task)]
        if task.bandwidth
        else [task.scale * s for s in SPACE_BANDWIDTHS]
    )
    floor = 0.01 / ((np.ptp(targets.x) + task.scale) * (np.ptp(targets.y) + task.scale))

    def likelihood(model: Density) -> float:
        surface = model.surface(training, model.bandwidth / 2)
        return float(held_out.target @ np.log(surface.at(held_out.x, held_out.y) + floor))

    models = (Density(task, space, time) for space, time in product(spaces, TIME_BANDWIDTHS))
    return max(models, key=likelihood)


MODEL = HotspotModel("stkde", fit_stkde, options=("bandwidth",))
