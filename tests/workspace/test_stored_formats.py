"""Workspaces that were written by earlier releases. Never make these files again."""

import shutil
from pathlib import Path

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
