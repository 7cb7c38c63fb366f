"""Last year's kernel density."""

from crimescape.hotspots.baselines import Density, bandwidth_for
from crimescape.hotspots.task import HotspotModel

MODEL = HotspotModel(
    "kde", lambda past, task: Density(task, bandwidth_for(past, task)), options=("bandwidth",)
)
