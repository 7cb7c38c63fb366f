"""Every feature through each interface, at three sizes of one city."""

import json
import sys

import numpy as np
import polars as pl
import serving
import towns
from timing import HERE, Cost, call, process, product

SIZES = (10_000, 1_000_000, 10_000_000)
ROBBERY = {"category": "robbery"}
# The command, its function, and their options.
FEATURES = [
    ("hotspots", "forecast_hotspots", ROBBERY),
    ("backtest", "backtest_hotspots", ROBBERY | {"periods": 13}),
    ("density", "map_density", ROBBERY),
    ("bulletin", "write_bulletin", {}),
    ("count", "count_incidents", {"by": "area", "start": "2017-03-01", "end": "2017-07-01"}),
    ("patterns", "find_patterns", ROBBERY),
    ("effect", "measure_effect", {"treated": "-87.72,41.88,400", "start": "2017-03-01"}),
    ("audit", "audit_exposure", ROBBERY),
    ("explore", "explore", {}),
    ("trends", "forecast_trends", {}),
    ("export", "export_incidents", {}),
    ("forget", "forget_incidents", {}),
]
FLAGS = {"start": "from", "end": "to", "ids": "id"}


def chicago_at(data, path, rows):
    """Chicago's four years, thinned or repeated. Each row moves about 30 m, so no two coincide."""
    real, random = pl.read_parquet(data / towns.FILES["chicago"][0]), np.random.default_rng(0)
    size = min(rows, 10**6)
    copies = (
        real.sample(size, seed=copy)
        .with_columns(
            pl.col("ID") + copy * 10**8,
            (pl.col("Latitude") + random.normal(0, 3e-4, size)).round(6),
            (pl.col("Longitude") + random.normal(0, 4e-4, size)).round(6),
        )
        .lazy()
        for copy in range(rows // size)
    )
    pl.concat(copies).sink_csv(path, datetime_format="%m/%d/%Y %I:%M:%S %p")
    return path


def in_python(function, work, *arguments, **options):
    """The call alone, in a fresh process that has already imported the function."""
    asked = json.dumps([function, arguments, options], default=str)
    process(sys.executable, HERE / "one_call.py", asked, work / "seconds")
    return Cost(float((work / "seconds").read_text()))


def _one_size(data, work, rows):
    export, workspace = chicago_at(data, work / "export.csv", rows), work / f"{rows}"
    costs = {
        ("run", "command"): product("run", export, "--category", "robbery", "--out", work),
        ("ingest", "command"): product("ingest", export, "-w", workspace),
        ("ingest", "Python"): in_python("ingest", work, export, workspace=work / f"python-{rows}"),
    }
    with serving.server(work / f"http-{rows}") as (client, _), export.open("rb") as file:
        send = {"params": {"name": export.name}, "content": file}
        if export.stat().st_size < 2**30:
            costs["ingest", "HTTP"] = call(
                lambda: client.post("/api/upload", **send).raise_for_status()
            )
    for layer, name in {
        "boundary": "boundary.geojson",
        "zones": "districts.geojson",
        "population": "census_tracts.gpkg",
    }.items():
        product("add", layer, data / "chicago" / name, "-w", workspace)
    ids = iter(pl.read_csv(export, n_rows=2)["ID"])
    for command, function, given in FEATURES:
        for interface in ("command", "Python"):
            options = {"workspace": workspace, "out": work / "out", **given}
            if command == "export":
                options["out"] = work / "out.csv"
            elif command == "forget":
                options = {"workspace": workspace, "ids": next(ids)}
            flags = [f"--{FLAGS.get(name, name)}={value}" for name, value in options.items()]
            by_command = interface == "command"
            costs[command, interface] = (
                product(command, *flags) if by_command else in_python(function, work, **options)
            )
    with serving.server(workspace) as (client, _):
        for command, path, query in (
            ("hotspots", "forecast", ROBBERY),
            ("bulletin", "compstat", {}),
        ):
            costs[command, "HTTP"] = call(lambda p=path, q=query: serving.when_ready(client, p, q))
        costs["count", "HTTP"] = call(lambda: client.get("/api/summary").raise_for_status())
        costs["export", "HTTP"] = call(
            lambda: client.get("/api/incidents.csv?from=2000-01-01").raise_for_status()
        )
    return costs


def scale(data, work):
    sizes = [_one_size(data, work, rows) for rows in SIZES]
    print(
        "\n| Job | Interface | "
        + " | ".join(f"{rows:,} rows" for rows in SIZES)
        + " |\n"
        + "|---" * 5
        + "|"
    )
    jobs = list(dict.fromkeys(job for job, _ in sizes[0]))
    for job, interface in sorted(sizes[0], key=lambda key: jobs.index(key[0])):
        cells = " | ".join(str(costs.get((job, interface), "over the limit")) for costs in sizes)
        print(f"| `{job}` | {interface} | {cells} |", flush=True)
