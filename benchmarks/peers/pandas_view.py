"""The dashboard's view as it is usually written, with the data already in memory."""

import numpy as np
import pandas as pd
from sklearn.neighbors import KernelDensity


def load(path):
    frame = pd.read_parquet(path)
    return frame.assign(
        hour=frame["Date"].dt.hour,
        weekday=frame["Date"].dt.weekday,
        District=pd.to_numeric(frame["District"]),
    )


def view(frame, query):
    if query["category"]:
        frame = frame[frame["Primary Type"] == query["category"]]
    if query["hours"]:
        frame = frame[(frame["hour"] >= 22) | (frame["hour"] < 6)]
    if query["zone"]:
        frame = frame[frame["District"] == int(query["zone"])]
    start, end = pd.Timestamp(query["from"]), pd.Timestamp(query["to"])
    rows = frame[frame["Date"].between(start, end, inclusive="left")]
    points = rows[["Longitude", "Latitude"]].dropna().to_numpy()
    # A coarser heat map than the product's, with a tolerance that speeds it up.
    grid = np.stack(
        np.meshgrid(np.linspace(-87.94, -87.52, 100), np.linspace(41.64, 42.03, 100)), -1
    )
    density = KernelDensity(bandwidth=0.003, atol=1e-3, rtol=1e-2)
    return (
        frame["Date"].between(start - (end - start), start, inclusive="left").sum(),
        rows.resample("W", on="Date").size(),
        rows.groupby(["weekday", "hour"]).size(),
        rows["Primary Type"].value_counts(),
        rows["District"].value_counts(),
        rows.nlargest(200, "Date"),
        density.fit(points).score_samples(grid.reshape(-1, 2)) if len(points) else None,
    )
