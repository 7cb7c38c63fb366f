"""Count all past incidents."""

from crimescape.hotspots.baselines import PastCounts
from crimescape.hotspots.task import HotspotModel

MODEL = HotspotModel("counts", lambda past, task: PastCounts())
