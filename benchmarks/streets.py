"""Inferred streets against a city's own centrelines, and how many forecast boxes get a name.

python benchmarks/streets.py DATA WORK
"""

import re
import sys
import time
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
from scipy.spatial import cKDTree

import crimescape
from crimescape.workspace.view import View

WITHIN, STEP = 20.0, 2.0  # metres
# Incidents, their system, the real streets, and the offence to forecast.
CITIES = {
    "vancouver": (
        "vancouver/crimedata*",
        "EPSG:26910",
        "vancouver/public_streets.parquet",
        "Theft from Vehicle",
    ),
    "philadelphia": ("philadelphia/shootings.csv.gz", None, "philadelphia/centerlines.parquet", ()),
    "chicago": ("chicago/incidents_2014_2017.parquet", None, None, "BURGLARY"),
}


def _samples(lines):
    points, line = shapely.get_coordinates(shapely.segmentize(lines, STEP), return_index=True)
    joined = line[1:] == line[:-1]
    return (points[1:] + points[:-1])[joined] / 2, np.hypot(*np.diff(points, axis=0).T)[joined]


def share_near(lines, others):
    """Of the length of `lines`."""
    (points, metres), tree = _samples(lines), cKDTree(_samples(others)[0], balanced_tree=False)
    return (
        metres[np.isfinite(tree.query(points, distance_upper_bound=WITHIN)[0])].sum() / metres.sum()
    )


def measure(data, work, city):
    files, crs, real, category = CITIES[city]
    if not (work / city).exists():
        crimescape.ingest(sorted(data.glob(files)), workspace=work / city, crs=crs)
    view = View(work / city)
    view.incidents()  # every analysis pays for this, with or without streets
    start, cpu = time.perf_counter(), time.process_time()
    lines = view.streets.lines
    print(
        f"{city}: {shapely.length(lines).sum() / 1000:,.0f} km in {len(lines):,} lines, "
        f"{time.perf_counter() - start:.2f} s, {time.process_time() - cpu:.2f} s of CPU"
    )
    if real:
        truth = shapely.get_parts(gpd.read_parquet(data / real).to_crs(view.crs).geometry.values)
        right, drawn = share_near(lines, truth), share_near(truth, lines)
        print(f"  {right:.1%} on a real street, {drawn:.1%} drawn")
    names = crimescape.forecast_hotspots(workspace=work / city, category=category, periods=0)
    names = names["boxes"]["name"]
    # A name that needs coordinates to tell it apart is not the box's own.
    own = sum(
        bool(re.match(r"[\d-]+ blocks? of |[^,]+ & ", n)) and not re.search(r"\d\.\d{4}", n)
        for n in names
    )
    print(f"  {own} of {len(names)} boxes have a block or junction name of their own")


if __name__ == "__main__":
    for name in CITIES:
        measure(Path(sys.argv[1]), Path(sys.argv[2]), name)
