"""On a real Dask scheduler with two worker processes, on loopback."""

import os
import time

import numpy as np
import pytest
from distributed import LocalCluster

import crimescape
from crimescape.learning import cluster
from crimescape.learning.pool import resumably


@pytest.fixture(scope="module")
def address():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running.scheduler_address


def test_a_backtest_is_the_same_there(address, city, command, tmp_path, monkeypatch):
    arguments = [
        "backtest",
        "-w",
        city.workspace,
        "--category",
        "Theft from vehicle",
        "--periods",
        4,
    ]
    assert command(*arguments, "--out", "here").status == 0
    monkeypatch.setattr("joblib.Parallel", None)
    assert command(*arguments, "--out", "there", "--cluster", address).status == 0
    for name in ("boxes.geojson", "scores.csv", "run.json"):
        assert (tmp_path / "here" / name).read_bytes() == (tmp_path / "there" / name).read_bytes()


def test_a_killed_worker_loses_nothing(address, tmp_path):
    def square(number):
        time.sleep(0.1)
        if number == 7 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), 9)
        return {"square": np.array(number**2), "process": np.array(os.getpid())}

    with crimescape.use_cluster(address):
        done = resumably(square, range(16), "Squaring", tmp_path / "progress", "1")
    assert (tmp_path / "killed").exists()
    assert [int(each["square"]) for each in done] == [number**2 for number in range(16)]
    assert os.getpid() not in {int(each["process"]) for each in done}


def test_a_scheduler_that_has_stopped_is_explained(command, monkeypatch):
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as empty:
        monkeypatch.setattr(cluster, "PATIENCE", 1)
        address = empty.scheduler_address
        assert "no worker" in command("backtest", "--cluster", address).err
    assert "No Dask scheduler" in command("backtest", "--cluster", address).err


@pytest.mark.parametrize("wrong", [None, "", ["tcp://127.0.0.1:8786"]])
def test_a_wrong_address_is_refused_before_any_connection(wrong):
    with pytest.raises(crimescape.InputError, match="address"):
        crimescape.use_cluster(wrong)
