"""The model of Ahmad et al. (2024)."""

from crimescape.hotspots.models.chart.forest import fit_chart
from crimescape.hotspots.task import HotspotModel

MODEL = HotspotModel("chart", fit_chart, options=("covariates",), needs_hours=True)
