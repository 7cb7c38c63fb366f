import io

import polars as pl
import pytest
from helpers import CLEAN

import crimescape
from crimescape import InputError
from crimescape.workspace import erasure
from crimescape.workspace.view import View

ID, OFFENCE = "Zq8-EXPUNGED-41x", "Kx7 rare offence"
ROWS = CLEAN.with_columns(
    id=pl.Series([ID, "A2", "A3", "A4"]), category=pl.Series([OFFENCE, *["Theft"] * 3])
)


def traces(workspace, *texts):
    """The files that hold any of the texts, as bytes or once decompressed."""
    found = []
    for path in filter(lambda path: path.is_file(), workspace.rglob("*")):
        content = path.read_bytes()
        if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
            content += repr(pl.read_parquet(io.BytesIO(content)).rows()).encode()
        found += [path.name] * any(text.encode() in content for text in texts)
    return found


def test_an_id_leaves_every_version_and_cache_and_stays_out(ingest, stored, workspace, command):
    ingest(ROWS[:1])
    ingest(ROWS.with_columns(district=pl.lit("Amended")))
    for day in range(1, 14):  # enough small imports to be compacted
        ingest(
            CLEAN[:1].with_columns(id=pl.lit(f"B{day}"), date=pl.lit(f"2024-05-{day:02d} 10:00"))
        )
    (workspace / "cache/feed-1").mkdir(parents=True)
    ROWS.write_parquet(workspace / "cache/feed-1/rows-0.parquet")
    (workspace / "incidents/v00000001-0000-killed.parquet").write_text(ID)
    assert len(traces(workspace, ID)) >= 4
    assert "Erased 1 stored rows, and 1 more" in command("forget", "--id", ID, "-w", workspace).out
    assert not traces(workspace, ID, OFFENCE)
    assert len(stored()) == len(pl.read_delta(str(workspace / "incidents"))) == 16
    again = ingest(ROWS.with_columns(district=pl.lit("Next week")))
    assert (again.rows_filtered, again.rows_updated) == (1, 3)
    for _ in range(15):
        crimescape.undo_import(workspace=workspace)
        assert ID not in stored()["id"]
    assert stored().is_empty()
    assert ingest(CLEAN[1:]).incidents == 3
    assert not traces(workspace, ID, OFFENCE)


def test_dates_need_a_yes_and_take_a_rows_earlier_versions_too(ingest, stored, workspace, command):
    ingest(ROWS.with_columns(date=pl.lit("2024-06-01 12:00")))
    ingest(ROWS)
    arguments = "forget", "--to", "2024-03-02", "-w", workspace
    assert command(*arguments).status == 2
    assert len(stored()) == 4
    assert command(*arguments, "--yes").status == 0
    assert stored()["id"].to_list() == ["A2", "A3", "A4"]
    assert not traces(workspace, ID, OFFENCE)
    assert ingest(ROWS[:2]).rows_filtered == 1
    crimescape.allow_forgotten(workspace=workspace)
    assert ingest(ROWS[:1]).rows_added == 1


@pytest.mark.parametrize(
    "text", [f"{ID}\nA3\n", f"Case number\r\n {ID}\r\n\r\nA3", f"ref;why\n{ID};sealed\nA3;order\n"]
)
def test_ids_from_a_file(ingest, stored, workspace, write, text):
    ingest(ROWS)
    erased = crimescape.forget_incidents(ids_from=write(text, "ids.csv"), workspace=workspace)
    assert (erased.rows, erased.unknown_ids) == (2, [])
    assert stored()["id"].to_list() == ["A2", "A4"]


def test_a_mistyped_id_is_named(ingest, workspace):
    ingest(ROWS)
    with pytest.raises(InputError, match="'a2'"):
        crimescape.forget_incidents(ids="a2", workspace=workspace)
    assert crimescape.forget_incidents(ids=["A2", "A9"], workspace=workspace).unknown_ids == ["A9"]


def test_a_stopped_erasure_is_finished_by_running_it_again(ingest, stored, workspace, monkeypatch):
    ingest(ROWS.drop("id"))
    ingest(ROWS)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(erasure, "write_atomically", lambda *_: 1 / 0)
        crimescape.forget_incidents(ids=ID, workspace=workspace)
    assert crimescape.forget_incidents(ids=ID, workspace=workspace).copies == 1
    assert len(stored()) == 3
    assert not traces(workspace, ID, OFFENCE)


def test_undo_brings_back_no_version_of_an_incident_and_no_name_tells_of_it(
    ingest, stored, workspace, write
):
    ingest(ROWS.drop("id"))
    ingest(write(ROWS.write_csv(), f"case {ID.lower()}.csv"))
    reader = View(workspace)
    crimescape.forget_incidents(ids=ID, workspace=workspace)
    assert not traces(workspace, ID, ID.lower(), OFFENCE)
    assert reader.incidents().collect().height == 3
    crimescape.undo_import(workspace=workspace)
    assert stored()["category"].to_list() == ["Theft"] * 3


def test_a_case_number_erases_each_of_its_offences(ingest, stored, workspace):
    rows = ROWS.rename({"id": "offense_id"}).with_columns(
        case_number=pl.Series(["K1", "K1", "K2", "K3"])
    )
    ingest(rows)
    assert crimescape.forget_incidents(ids="K1", workspace=workspace).rows == 2
    assert ingest(rows.reverse()).rows_filtered == 2
    assert stored()["id"].to_list() == ["A3", "A4"]


@pytest.mark.parametrize(("typed", "dropped"), [("K2", "case_number"), ("A3", "offense_id")])
def test_an_export_with_only_the_other_id_does_not_bring_it_back(ingest, workspace, typed, dropped):
    cases = pl.Series(["K1", "K1", "K2", "K3"])
    ingest(rows := ROWS.rename({"id": "offense_id"}).with_columns(case_number=cases))
    crimescape.forget_incidents(ids=typed, workspace=workspace)
    assert ingest(rows.drop(dropped)).incidents == 3
