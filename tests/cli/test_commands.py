import json
import subprocess
import sys

import geopandas
import polars as pl
import pytest
from helpers import CLEAN


def test_help_imports_no_heavy_library():
    code = "import sys, crimescape.cli.main; print({'numpy', 'polars', 'scipy'} & set(sys.modules))"
    assert (
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout
        == "set()\n"
    )


def test_the_demo_says_that_it_is_simulated(command, tmp_path):
    done = command("demo", "--out", "shown")
    assert done.status == 0
    assert "Simulated data" in (tmp_path / "shown/report.html").read_text(encoding="utf-8")
    assert [path.name for path in tmp_path.iterdir()] == ["shown"]


def test_the_demo_never_mixes_with_real_incidents(command, write):
    command("ingest", write(CLEAN.write_csv()), "-w", "mine")
    assert command("demo", "-w", "mine").status == 2


def test_run_writes_the_contract_and_two_runs_can_be_told_apart(command, city, tmp_path):
    city.truth.incidents.rename({"offence": "what"}).write_csv(tmp_path / "a.csv")
    geopandas.GeoSeries(list(city.truth.districts.values()), crs=4326).to_file(
        tmp_path / "area.gpkg"
    )
    options = [
        "--boundary",
        "area.gpkg",
        "--category-column",
        "what",
        "--category",
        "robbery",
        "--periods",
        4,
    ]
    assert command("run", "a.csv", *options, "--boxes", 5, "-w", "kept").status == 0
    assert (
        command("backtest", "-w", "kept", "--periods", 4, "--box", 300, "--out", "tested").status
        == 0
    )
    boxes = geopandas.read_file(tmp_path / "out/boxes.geojson")
    assert list(boxes.columns[:5]) == ["rank", "start", "end", "expected", "probability"]
    assert boxes["rank"].tolist() == [1, 2, 3, 4, 5]
    assert pl.read_csv(tmp_path / "tested/scores.csv")["model"].to_list() == [
        "auto",
        "counts_last_year",
        "kde_last_year",
        "counts_all_history",
    ]
    first, second = (
        json.loads((tmp_path / out / "run.json").read_text()) for out in ("out", "tested")
    )
    assert [
        (run["settings"]["box"], run["seed"], run["data_version"]) for run in (first, second)
    ] == [(200, 0, 0), (300, 0, 0)]
    assert first["settings"]["study_area"]["derived"] is False


def test_density_weighs_by_a_kept_column(command, city, tmp_path):
    harm = (pl.col("district") == "Westgate").cast(pl.Int8)
    city.truth.incidents.with_columns(harm=harm).write_csv(tmp_path / "a.csv")
    command("ingest", "a.csv", "--keep", "harm")
    assert command("density", "--weight", "harm", "--history", "1y").status == 0
    core = geopandas.read_file(tmp_path / "out/contours.geojson").set_index("share").geometry[0.25]
    assert core.within(city.truth.districts["Westgate"].buffer(0.001))


def test_the_life_of_a_workspace(command, write):
    path = write(CLEAN.write_csv())
    assert json.loads(command("ingest", path, "--json").out)["rows_added"] == 4
    assert "4 already known" in command("ingest", path).out
    assert command("imports").out.count("export.csv") == 1
    assert "Wrote 2 rows" in command("export", "--out", "a.csv", "--from", "2024-03-15").out
    assert command("undo").status == 0
    assert command("imports").out == "No imports.\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["hotspots"], "crimescape ingest"),
        (["ingest", "nowhere.csv"], "does not exist"),
        (["ingest", "export.csv", "--timezone", "Mars"], "--timezone"),
        (["ingest", "export.csv", "--x-column", "nope", "--y-column", "latitude"], "'longitude'"),
        (["ingest", "export.csv", "-w", "export.csv"], "is a file"),
        (["add", "boundary", "export.csv"], "GeoJSON"),
        (["export", "--out", "a.doc"], ".csv"),
        (["run", "export.csv"], "Too little data"),
    ],
)
def test_mistakes_exit_2_with_a_message(arguments, message, command, write):
    write(CLEAN.write_csv())
    done = command(*arguments)
    assert (done.status, message in done.err, "Traceback" in done.err) == (2, True, False)
