"""Incidents that are posted, or dropped in a watched folder."""

import pytest
from helpers import CLEAN

import crimescape
from crimescape.app import watched_folder
from crimescape.app.dashboard import Dashboard


def test_a_post_can_restore_an_earlier_state_and_erases_no_field_that_it_omits(live):
    def post(incident):
        return live.writer.post("/api/incidents", json=[incident]).json()

    for category in ("First guess", "Second guess", "First guess"):
        assert post(live.incident("to-and-fro", category))["rows_known"] == 0
    assert post({"id": "to-and-fro", "time": "2025-06-02T09:30:00"})["rows_known"] == 1
    rows = crimescape.export_incidents(workspace=live.workspace, where="id=to-and-fro")
    assert rows.drop_nulls("lon")["category"].to_list() == ["First guess"]


@pytest.mark.parametrize(
    ("second", "named"),
    [
        ({"offence": "Theft"}, "offence: there is no such field"),
        ({"id": "refused-1"}, "the id of an earlier row"),
        ({"time": "2152-01-01T10:00"}, "in the future"),
    ],
)
def test_a_doubtful_post_is_refused_whole(live, second, named):
    rows = [live.incident("refused-1", "Refused"), live.incident("refused-2", "Refused") | second]
    answer = live.writer.post("/api/incidents", json=rows)
    assert answer.status_code == 422
    assert answer.json()["detail"].startswith("Row 2")
    assert named in answer.json()["detail"]
    assert "Refused" not in crimescape.export_incidents(workspace=live.workspace)["category"]


@pytest.fixture
def watch(tmp_path, workspace, ingest):
    """Start a watcher, as a new server would. Each call of it looks three times."""
    ingest(CLEAN[:1])
    (tmp_path / "inbox").mkdir()

    def watch():
        notices = {}
        watcher = watched_folder.FolderWatcher(tmp_path / "inbox", workspace, notices.__setitem__)
        return lambda: [watcher() for _ in range(3)] and list(filter(None, notices.values()))

    return watch


def test_a_copy_that_pauses_in_a_row_is_not_stored_cut(watch, write, stored):
    look, text = watch(), CLEAN.write_csv()
    write(text[:-6], "inbox/new.csv")
    assert "still being copied" in look()[0]
    assert len(stored()) == 1
    write(text, "inbox/new.csv")
    assert look() == []
    assert stored()["lat"].equals(CLEAN["latitude"])


def test_a_file_with_no_last_line_end_is_imported_in_the_end(watch, write, stored, monkeypatch):
    monkeypatch.setattr(watched_folder, "UNENDED_SECONDS", 0)
    write(CLEAN.write_csv().strip(), "inbox/new.csv")
    watch()()
    assert len(stored()) == 4


def test_an_undone_file_does_not_return_after_a_restart(watch, write, stored, workspace):
    write(CLEAN.write_csv(), "inbox/new.csv")
    watch()()
    assert crimescape.undo_import(workspace=workspace)["rows_added"] == 3
    watch()()
    assert len(stored()) == 1


def test_an_erasure_has_the_dashboard_draw_its_base_map_again(ingest, workspace):
    ingest(CLEAN[:3])
    ingest(CLEAN[3:])
    dashboard = Dashboard(workspace)
    before = dashboard.refresh().binning
    crimescape.forget_incidents(ids="A4", workspace=workspace)
    assert dashboard.refresh().binning is not before
    dashboard.close()
