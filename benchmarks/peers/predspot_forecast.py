"""predspot's default pipeline: one weekly forecast on a 200 m grid, from a Vancouver export."""

import sys
import warnings

import geopandas
import pandas as pd
from predspot.pipeline import run_prediction_pipeline

warnings.simplefilter("ignore")
export, boundary, category = sys.argv[1:]
rows = pd.read_csv(export).query("TYPE == @category and X > 0")
points = geopandas.GeoSeries.from_xy(rows["X"], rows["Y"], crs=26910).to_crs(4326)
time = pd.to_datetime(rows[["YEAR", "MONTH", "DAY", "HOUR", "MINUTE"]])
crimes = pd.DataFrame({"tag": category, "t": time, "lon": points.x, "lat": points.y})
area = geopandas.read_file(boundary)[["geometry"]].dissolve()
run_prediction_pipeline(crimes, area, tfreq="W", grid_resolution=0.2, random_state=0)
