import json
import os
import shutil
import signal
import subprocess
import sys

import polars as pl
import pytest
from helpers import CLEAN
from histories import Records

import crimescape
from crimescape import InputError, WorkspaceError
from crimescape.workspace import disk, upkeep
from crimescape.workspace.view import View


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
        "from crimescape.workspace.delta_log import DeltaLog\nDeltaLog.commit = lambda *_: "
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


def run_with(setup, *arguments, before=()):
    code = f"import resource, signal\nfrom crimescape.cli.main import main\n{setup}\nmain()"
    command = [*before, sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_a_full_disk_is_explained_and_loses_nothing(ingest, stored, write, workspace, tmp_path):
    ingest(CLEAN)
    many = CLEAN.sample(20_000, with_replacement=True, seed=0).with_columns(id=pl.int_range(20_000))
    full = "resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))"
    old = write("last week's", "incidents.gpkg")
    for command in (["ingest", write(many.write_csv())], ["export", "--out", old]):
        done = run_with(full, *command, "-w", workspace)
        assert (done.returncode, "disk has room" in done.stderr) == (2, True)
    assert old.read_text() == "last week's"
    assert len(stored()) == 4
    assert len(list(workspace.glob("incidents/*.parquet"))) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_read_only_workspace_can_be_read_but_not_changed(ingest, write, workspace):
    ingest(CLEAN)
    for path in [workspace, *workspace.rglob("*")]:
        path.chmod(0o555)
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert "4 incidents" in run_with("", "count", "-w", workspace, before=as_a_user).stdout
    refused = run_with("", "undo", "-w", workspace, before=as_a_user)
    assert (refused.returncode, "Permission denied" in refused.stderr) == (2, True)


def test_ctrl_c_is_acknowledged_and_stores_nothing(
    ingest, stored, write, workspace, command, monkeypatch
):
    ingest(CLEAN[:1])
    monkeypatch.setattr("os.fsync", lambda _: signal.raise_signal(signal.SIGINT))
    stopped = command("ingest", write(CLEAN.write_csv()), "-w", workspace)
    assert (stopped.status, "Stopped" in stopped.err) == (130, True)
    assert len(stored()) == 1


def size_of(workspace):
    return sum(path.stat().st_size for path in workspace.rglob("*") if path.is_file())


def test_it_grows_with_the_change_and_every_correction_can_be_undone(ingest, stored, workspace):
    records = Records(0, "offence", days=3000)
    ingest(rows := records.export(records.rows))
    size, before = size_of(workspace), stored()
    for number in range(6):
        ingest(rows[number].with_columns(offence=pl.lit("Arson")))
    assert size_of(workspace) < 1.1 * size
    for _ in range(6):
        crimescape.undo_import(workspace=workspace)
    assert stored().equals(before)


def test_a_reader_keeps_its_version_until_it_lets_go(ingest, workspace):
    ingest(CLEAN)
    reader = View(workspace)
    for category in ("Arson", "Fraud"):
        ingest(CLEAN[:1].with_columns(category=pl.lit(category)))
    assert reader.incidents().collect()["category"].equals(CLEAN["category"])
    assert len(list(workspace.glob("incidents/*.parquet"))) == 2
    del reader
    ingest(CLEAN[:1].with_columns(category=pl.lit("Damage")))
    assert len(list(workspace.glob("incidents/*.parquet"))) == 1


def test_only_old_imports_stop_being_undoable(ingest, stored, workspace, monkeypatch):
    monkeypatch.setattr(upkeep, "UNDOABLE_IMPORTS", 2)
    for category in ("Theft", "Arson", "Fraud", "Damage", "Robbery"):
        for path in workspace.glob("undo/*") if category == "Fraud" else ():
            os.utime(path, (0, 0))
        ingest(CLEAN.with_columns(category=pl.lit(category)))
    for _ in range(3):
        crimescape.undo_import(workspace=workspace)
    with pytest.raises(WorkspaceError, match="too old"):
        crimescape.undo_import(workspace=workspace)
    assert set(stored()["category"]) == {"Arson"}


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and cc")
def test_a_share_without_hard_links(stored, write, workspace, tmp_path, monkeypatch):
    refusals = (f"int {name}() {{ errno = EOPNOTSUPP; return -1; }}" for name in ("link", "linkat"))
    source = write("\n".join(["#include <errno.h>", *refusals]), "share.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", tmp_path / "share.so", source], check=True)
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "share.so"))
    first = (
        "import polars\ncrimescape.ingest(polars.read_csv(sys.argv[1])[:1], workspace=sys.argv[2])"
    )
    assert ingest_in_a_process(write(CLEAN.write_csv()), workspace, first).wait() == 0
    assert len(stored()) == 4


def test_a_file_that_is_briefly_open_elsewhere_is_still_replaced(tmp_path, monkeypatch):
    replace, refusals = type(tmp_path).replace, [PermissionError(), PermissionError()]

    def as_on_windows(draft, path):
        if refusals:
            raise refusals.pop()
        return replace(draft, path)

    monkeypatch.setattr(type(tmp_path), "replace", as_on_windows)
    disk.write_atomically(tmp_path / "groups.json", b"new")
    assert (tmp_path / "groups.json").read_bytes() == b"new"
