"""Workspaces of the real places that the benchmarks use."""

import polars as pl

import crimescape
from crimescape.features.surroundings import count_pois
from crimescape.learning.splits import block_folds, fold_numbers
from crimescape.risk.loading import load_town
from crimescape.risk.options import RiskOptions

SIX = [
    "Anti-social behaviour",
    "Violence and sexual offences",
    "Burglary",
    "Shoplifting",
    "Other theft",
    "Robbery",
]
CHICAGO = ["BURGLARY", "ROBBERY", "MOTOR VEHICLE THEFT", "ASSAULT"]
VANCOUVER = [
    "Break and Enter Residential/Other",
    "Break and Enter Commercial",
    "Theft from Vehicle",
    "Theft of Vehicle",
]
# Incidents, boundary and points of interest.
FILES = {
    "chicago": ("chicago/incidents_2014_2017.parquet", "chicago/boundary.geojson", None),
    "vancouver": (
        "vancouver/crimedata*",
        "vancouver/neighbourhoods.geojson",
        "vancouver/osm_amenities.csv",
    ),
    "gloucester": (
        "gloucestershire/crime",
        "gloucestershire/gloucester.geojson",
        "gloucestershire/osm",
    ),
    "cheltenham": (
        "gloucestershire/crime",
        "gloucestershire/cheltenham.geojson",
        "gloucestershire/osm",
    ),
    "newport": ("newport/crime", "newport/boundary.geojson", "newport/newport.osm.pbf"),
}


def build(data, work, name):
    workspace = work / name
    if not workspace.exists():
        incidents, boundary, pois = FILES[name]
        crimescape.ingest(
            data / incidents, workspace=workspace, crs="EPSG:26910" if name == "vancouver" else None
        )
        crimescape.add_boundary(data / boundary, workspace=workspace)
        if pois:
            crimescape.add_pois(data / pois, workspace=workspace)
        if name == "newport":
            crimescape.add_streets(data / pois, workspace=workspace)
    return workspace


def for_r(workspace, path):
    """The cells, labels and folds of `risk`, as a CSV file."""
    town = load_town(RiskOptions(workspace)).town
    counts = count_pois(town.cells, town.pois, list(town.classes))
    folds = block_folds(town.cells.x, town.cells.y, block=1500, seed=0)
    table = pl.DataFrame(counts.values, [f"poi_{name}" for name in counts.about], orient="row")
    labels = {offence: town.hot(offence.lower()).astype(int) for offence in SIX}
    table.with_columns(fold=fold_numbers(folds, len(table)), **labels).write_csv(path)
    return path
