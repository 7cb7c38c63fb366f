"""pandas with GeoPandas: read an export, parse its times, project it and store it."""

import sys

import geopandas
import pandas as pd

export, target = sys.argv[1:]
rows = pd.read_csv(export)
rows["Date"] = pd.to_datetime(rows["Date"], format="%m/%d/%Y %I:%M:%S %p")
points = geopandas.points_from_xy(rows["Longitude"], rows["Latitude"])
kept = rows[["ID", "Date", "Block", "Primary Type", "Location Description", "District"]]
geopandas.GeoDataFrame(kept, geometry=points, crs=4326).to_crs(32616).to_parquet(target)
