"""The default model: a fitted mixture of signals, fused with what the map says."""

from crimescape.hotspots.models.auto.fusion import fit_fused
from crimescape.hotspots.task import HotspotModel

MODEL = HotspotModel("auto", fit_fused, options=("train_on",), needs_map=True)
