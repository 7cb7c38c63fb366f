"""Workspaces that were written by earlier releases. Never make these files again."""

import shutil
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from helpers import CLEAN

import crimescape
from crimescape.workspace.population import read_population
from crimescape.workspace.street_shares import stored_shares
from crimescape.workspace.surroundings import stored_pois
from crimescape.workspace.view import View


def test_format_1_opens_whole(workspace, stored, ingest):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), workspace)
    rows = stored(category="property", all_columns=True, zones="wards")
    assert rows["id", "category", "area", "flag"].rows() == [
        ("A1", "Arson", "North", "b"),
        ("A3", "Theft", "South", "a"),
    ]
    view = View(workspace)
    assert read_population(view.store, view.crs).residents_in([view.boundary]) == pytest.approx(400)
    assert stored_pois(view.store, view.crs)["class"].to_list() == ["pub"] * 4
    assert stored_shares(view.store)["sky"].to_list() == [0.75] * 4
    crimescape.undo_import(workspace=workspace)
    assert stored()["category"].to_list() == CLEAN["category"][:3].to_list()
    assert ingest(CLEAN[2:]).rows_filtered == 1  # A4 was erased


def offence(case, number, category, day):
    return {
        "case_number": f"C{case}",
        "offense_id": f"C{case}-{number}",
        "date": f"{date(2024, 1, 1) + timedelta(day)} 12:{case % 60:02d}",
        "category": category,
        "lon": round(-3.19 + case / 1000, 5),
        "lat": 55.95,
    }


THEFTS = [offence(case, 1, "Theft", case // 2) for case in range(1, 41)]
HOMICIDES = [offence(case, 2, "Homicide", case // 2) for case in range(1, 41, 4)]
WEEK_1 = [offence(case, 1, "Damage", case // 2) for case in range(50, 70)]
WEEK_2 = [*WEEK_1[:-1], offence(69, 1, "Arson", 34), offence(70, 1, "Damage", 35)]


def write_files(folder):
    """Format 1 imported these in order, undid the last, and then erased case C7.

    It took the case number for the id, so the second part's thefts replaced ten homicides.
    """
    tables = {"1": [*HOMICIDES, *THEFTS[1::2]], "2": THEFTS[::2], "week1": WEEK_1, "week2": WEEK_2}
    tables["mistake"] = [offence(2, 1, "Fraud", 1)]
    for name, rows in tables.items():
        (folder / f"{name}.csv").write_bytes(pl.DataFrame(rows).write_csv().encode())
    files = {name: folder / f"{name}.csv" for name in tables}
    return files | {"parts": [files["1"], files["2"]]}


@pytest.fixture
def files(workspace, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1-lost-rows.zip"), workspace)
    return write_files(tmp_path)


def tally(stored):
    return Counter(stored()["category"])


def test_format_1_is_read_without_a_change_and_undone_step_by_step(
    files, workspace, stored, ingest
):
    assert tally(stored) == {"Theft": 39, "Damage": 20, "Arson": 1}
    assert ingest(files["parts"], dry_run=True).rows_added == 10
    assert (workspace / "workspace.json").read_text() == '{"format_version": 1}'
    for before in ({"Theft": 39, "Damage": 20}, {"Theft": 39}, {}):
        crimescape.undo_import(workspace=workspace)
        assert tally(stored) == before
    assert (workspace / "workspace.json").read_text() == '{"format_version": 2}'
    assert not list(workspace.glob("*/*.parquet"))


def test_importing_the_same_files_again_mends_lost_rows_and_keeps_corrections(
    files, stored, ingest
):
    for name in ("1", "2", "week1"):
        ingest(files[name])
    assert tally(stored) == {"Theft": 39, "Homicide": 10, "Damage": 20, "Arson": 1}
    assert ingest(files["parts"]).rows_added == 0


def test_a_later_export_corrects_rows_that_were_stored_under_case_numbers(files, stored, ingest):
    ingest(pl.DataFrame([offence(50, 1, "Robbery", 25), *WEEK_2[1:]]))
    assert tally(stored) == {"Theft": 39, "Damage": 19, "Arson": 1, "Robbery": 1}


def test_a_stopped_migration_is_started_again(files, workspace, stored, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("crimescape.workspace.delta_log.DeltaLog.commit", lambda *_: 1 / 0)
        crimescape.undo_import(workspace=workspace)
    assert len(stored()) == 60
    crimescape.undo_import(workspace=workspace)
    assert tally(stored) == {"Theft": 39, "Damage": 20}


def test_format_2_opens_whole(workspace, tmp_path, stored, ingest):
    """It imported the same parts and weeks, and then erased case C7."""
    shutil.unpack_archive(Path(__file__).with_name("format-2.zip"), workspace)
    assert tally(stored) == {"Theft": 39, "Homicide": 10, "Damage": 20, "Arson": 1}
    again = ingest(write_files(tmp_path)["parts"], dry_run=True)
    assert (again.rows_added, again.rows_filtered) == (0, 1)
    crimescape.undo_import(workspace=workspace)
    assert tally(stored) == {"Theft": 39, "Homicide": 10, "Damage": 20}
