"""How well and how quickly addresses are placed. Run: python benchmarks/geocoding.py DATA_FOLDER"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import crimescape
from crimescape.geo.projection import LON_LAT, project


def score(name: str, truth: pl.DataFrame, workspace: Path) -> None:
    """`truth` has each `address`, with the publisher's `lon` and `lat`."""
    found = crimescape.geocode(truth.drop("lon", "lat"), workspace=workspace).table
    north = (found["lat"] - truth["lat"]) * 111_200
    east = (found["lon"] - truth["lon"]) * 111_200 * np.cos(np.radians(truth["lat"][0]))
    off = (north**2 + east**2).sqrt()
    print(
        f"{name}: {len(truth):,} rows, {off.count() / len(truth):.1%} matched, "
        f"{(off <= 150).sum() / len(truth):.1%} within 150 m, median {off.median():.0f} m, "
        f"{(off > 500).mean():.2%} of matches over 500 m off"
    )


def chicago(data: Path, scratch: Path) -> None:
    rows = pl.read_parquet(data / "chicago/incidents_2014_2017.parquet")
    is_last = pl.col("Date").dt.year() == 2017
    crimescape.ingest(rows.filter(~is_last), workspace=scratch / "chicago")
    truth = rows.filter(is_last).select(address="Block", lon="Longitude", lat="Latitude")
    score("Chicago 2017, from 2014-2016", truth.drop_nulls(), scratch / "chicago")


def vancouver(data: Path, scratch: Path) -> None:
    *earlier, last = sorted(data.glob("vancouver/crimedata*"))
    rows = pl.read_csv(last).filter(pl.col("X") > 0)
    lon, lat = project(rows["X"].to_numpy(), rows["Y"].to_numpy(), "EPSG:26910", LON_LAT)
    truth = pl.DataFrame({"address": rows["HUNDRED_BLOCK"], "lon": lon, "lat": lat})
    crimescape.ingest(earlier, crs="EPSG:26910", workspace=scratch / "vancouver")
    score("Vancouver 2025, from 2020-2024", truth, scratch / "vancouver")
    crimescape.add_streets(data / "vancouver/public_streets.parquet", workspace=scratch / "lines")
    score("Vancouver 2025, from street lines", truth, scratch / "lines")
    points = pl.read_parquet(data / "vancouver/address_points.parquet")
    doors = points.select("address", lon="longitude", lat="latitude")
    score("Vancouver's address points, from incidents", doors, scratch / "vancouver")


def philadelphia(data: Path, scratch: Path) -> None:
    crimescape.add_streets(data / "philadelphia/centerlines.parquet", workspace=scratch / "ranges")
    rows = pl.read_csv(data / "philadelphia/shootings.csv.gz", infer_schema_length=None)
    truth = rows.select(address="location", lon="point_x", lat="point_y").drop_nulls()
    score("Philadelphia's shootings, from ranges", truth, scratch / "ranges")
    is_late = pl.col("year") >= 2022
    crimescape.ingest(rows.filter(~is_late), workspace=scratch / "shootings")
    truth = rows.filter(is_late).select(address="location", lon="point_x", lat="point_y")
    score(
        "Philadelphia's shootings from 2022, from earlier",
        truth.drop_nulls(),
        scratch / "shootings",
    )


def gloucestershire(data: Path, scratch: Path) -> None:
    """Many towns, and streets without numbers."""
    *earlier, last = sorted(data.glob("gloucestershire/**/*street.csv*"))
    crimescape.ingest(earlier, workspace=scratch / "county")
    rows = pl.read_csv(last).select(
        "LSOA name", address="Location", lon="Longitude", lat="Latitude"
    )
    score("Gloucestershire's last month, from earlier", rows.drop_nulls(), scratch / "county")
    score("The same, without areas", rows.drop_nulls().drop("LSOA name"), scratch / "county")


def a_million(data: Path, scratch: Path) -> None:
    """House numbers drawn from Philadelphia's ranges, so that most of the texts differ."""
    lines = pl.read_parquet(data / "philadelphia/centerlines.parquet").filter(pl.col("L_F_ADD") > 0)
    rows = lines.drop("geometry").sample(1_000_000, with_replacement=True, seed=0)
    number = pl.col("L_F_ADD") + np.random.default_rng(0).integers(0, 60, len(rows))
    parts = number.cast(pl.Int64), "PRE_DIR", "ST_NAME", "ST_TYPE"
    texts = rows.select(address=pl.concat_str(*parts, separator=" ", ignore_nulls=True))
    texts.with_row_index("id").write_csv(scratch / "million.csv")
    command = ["geocode", "million.csv", "--out", "placed.csv", "-w", "ranges"]
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "crimescape", *command], cwd=scratch, check=True, capture_output=True
    )
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"A million addresses, {texts.n_unique():,} distinct: {time.perf_counter() - start:.1f} s, "
        f"{used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss / 1e6:.2f} GB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for measure in (vancouver, philadelphia, chicago, gloucestershire, a_million):
            measure(Path(sys.argv[1]), Path(folder))
