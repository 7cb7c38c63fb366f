import json
import subprocess
import sys

import polars as pl
import pytest
from helpers import CLEAN

import crimescape
from crimescape import InputError, WorkspaceError


def test_undo_goes_back_one_import_at_a_time(ingest, stored, workspace):
    ingest(CLEAN[:2])
    before = stored()
    ingest(CLEAN.with_columns(category=pl.lit("Arson"), flag=1), keep="flag")
    assert crimescape.list_imports(workspace=workspace)["rows_updated"].to_list() == [0, 2]
    assert crimescape.undo_import(workspace=workspace)["number"] == 2
    assert stored().equals(before)
    crimescape.undo_import(workspace=workspace)
    assert stored().is_empty()
    with pytest.raises(WorkspaceError, match="no import"):
        crimescape.undo_import(workspace=workspace)
    assert ingest(CLEAN[:2]).rows_added == 2


def test_a_dry_run_and_a_failed_import_change_nothing(ingest, stored, write, workspace):
    assert ingest(CLEAN, dry_run=True).incidents == 4
    assert not workspace.exists()
    ingest(CLEAN[:1])
    with pytest.raises(InputError):
        ingest([CLEAN, write("a,b\n1,2\n")])
    assert len(stored()) == 1


def ingest_in_a_process(path, workspace, first=""):
    code = (
        f"import crimescape, os, sys\n{first}\ncrimescape.ingest(sys.argv[1], "
        "workspace=sys.argv[2])"
    )
    return subprocess.Popen([sys.executable, "-c", code, path, workspace])


def test_an_import_killed_before_its_commit_leaves_no_trace(ingest, stored, write, workspace):
    ingest(CLEAN[:1])
    die = (
        "from crimescape.workspace.store import Store\nStore._commit_actions = lambda *_: "
        "os._exit(9)"
    )
    assert ingest_in_a_process(write(CLEAN.write_csv()), workspace, die).wait() == 9
    assert len(stored()) == 1
    assert ingest(CLEAN[1:2]).incidents == 2
    assert len(list(workspace.glob("incidents/*.parquet"))) == 2


def test_writers_at_once_count_nothing_twice(stored, write, workspace):
    paths = [write(CLEAN[n:].write_csv(), f"{n}.csv") for n in range(3)]
    assert [process.wait() for process in [ingest_in_a_process(p, workspace) for p in paths]] == [
        0
    ] * 3
    assert stored()["id"].to_list() == ["A1", "A2", "A3", "A4"]


def test_other_delta_readers_see_the_same_rows(ingest, workspace):
    ingest(CLEAN)
    ingest(CLEAN[:1].with_columns(category=pl.lit("Arson"), flag=1), keep="flag")
    rows = pl.read_delta(str(workspace / "incidents")).sort("id")
    assert rows.select("category", "kept_flag").rows()[:2] == [
        ("Arson", "1"),
        ("Vol à l'étalage", None),
    ]


def test_a_folder_with_an_awkward_name(tmp_path):
    folder = tmp_path / "my [city] 100% é #1"
    crimescape.ingest(CLEAN[:2], workspace=folder)
    assert crimescape.ingest(CLEAN, workspace=folder).incidents == 4


def test_a_newer_format_is_refused(ingest, workspace):
    ingest(CLEAN)
    (workspace / "workspace.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(WorkspaceError, match="Upgrade"):
        ingest(CLEAN)
