"""Rows that have only an address, through imports, corrections, undo and erasure."""

import polars as pl
import pytest

import crimescape
from crimescape.workspace.store import Store
from crimescape.workspace.upkeep import changing


def test_an_import_places_rows_from_its_own_located_ones(grid, ingest, stored):
    blank = grid.incidents(["2XX ALDER AVE", "2XX NOWHERE RD"], first=100)
    imported = ingest(pl.concat([grid.located(), blank], how="diagonal"))
    assert (imported.rows_placed, imported.rows_unlocated) == (1, 1)
    rows = stored()
    assert grid.off(rows["A1100"], grid.at("Alder Ave", 250)) < 1
    assert [row["match"] for row in rows.values() if row["match"]] == ["block (incidents)"]


def test_earlier_rows_are_placed_by_later_sources(grid, ingest, stored, add_centrelines, workspace):
    assert "add streets" in str(ingest(grid.incidents(["2XX ALDER AVE", "1 2ND ST"], first=100)))
    assert "Earlier rows that are now placed from their addresses: 2" in str(ingest(grid.located()))
    crimescape.undo_import(workspace=workspace)
    assert [row["lon"] for row in stored().values()] == [None, None]
    assert "now placed from their addresses: 2" in add_centrelines()
    assert grid.off(stored()["A1100"], grid.at("Alder Ave", 250)) < 3
    assert ingest(grid.incidents(["321 Alder Ave"], first=200)).rows_placed == 1
    assert grid.off(stored()["A1200"], grid.at("Alder Ave", 321)) < 3


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_a_geocoded_position_is_no_correction_and_teaches_nothing(dropped, grid, ingest, geocode):
    ingest(grid.located().drop(dropped))
    week = grid.incidents(["9XX ALDER AVE", "2XX 1ST ST", "3XX 1ST ST"], first=100).drop(dropped)
    assert ingest(week.head(2)).rows_placed == 2
    again = ingest(week)
    assert (again.rows_added, again.rows_updated, again.rows_placed) == (1, 0, 3)
    assert ingest(week).rows_unlocated == 0
    assert geocode("10XX ALDER AVE")[0]["match"] is None


def test_corrections_move_a_placed_row_only_if_its_place_changed(
    grid, ingest, stored, add_centrelines, workspace
):
    add_centrelines()
    first = grid.incidents(["221 Alder Ave", "105 1st St", "105 2nd St"])
    ingest(first)
    before = stored()
    later = grid.incidents(
        ["221 Alder Ave", "1st St / Alder Ave", "105 2nd St"],
        [(None, None), (None, None), grid.degrees(610, 160)],
        offence=pl.lit("Robbery"),
    )
    assert ingest(later, treat_as="newer").rows_updated == 3
    same, moved, given = stored().values()
    assert (same["lon"], same["category"]) == (before["A1000"]["lon"], "Robbery")
    assert (moved["block"], grid.off(moved, grid.degrees(300, 300)) < 1) == (None, True)
    assert (given["match"], grid.off(given, grid.degrees(610, 160)) < 1) == (None, True)
    crimescape.undo_import(workspace=workspace)
    assert stored() == before


def test_withheld_positions_are_never_filled_in(grid, ingest, stored, add_centrelines, workspace):
    offences = pl.Series(["Rape", "Homicide", "Homicide", "Homicide", "Theft"])
    blank = grid.incidents(["221 Alder Ave"] * 5, first=100, offence=offences)
    export = pl.concat([grid.located(), blank], how="diagonal")
    assert "may have withheld it: 4" in str(ingest(export))
    add_centrelines()
    assert [row["lon"] is None for row in stored().values()][-5:] == [True] * 4 + [False]
    table = crimescape.geocode(export, workspace=workspace).table
    assert table["lon"].is_null().to_list()[-5:] == [True] * 4 + [False]
    # A force's own export, with no positions at all, hides nothing.
    assert ingest(grid.incidents(["221 Alder Ave"], None, 200, offence=pl.lit("Rape"))).rows_placed


def test_no_row_is_placed_more_finely_than_its_publishers_own(
    grid, ingest, stored, add_centrelines
):
    add_centrelines()
    ingest(
        pl.concat([grid.located(), grid.incidents(["205 Alder Ave"], first=100)], how="diagonal")
    )
    assert grid.off(stored()["A1100"], grid.at("Alder Ave", 250)) < 3


def test_erasure_reaches_positions_that_were_learnt_from_a_row(grid, ingest, stored, workspace):
    lone = grid.incidents(["1XX LONE RD"], [grid.degrees(2000, 2000)], first=100)
    ingest(pl.concat([grid.located(), lone]))
    week = grid.incidents(["1XX LONE RD", "2XX ALDER AVE"], first=200)
    ingest(week)
    ingest(week.with_columns(offence=pl.lit("Fraud")), treat_as="newer")
    crimescape.forget_incidents(workspace=workspace, ids=["A1100", "A1002"])
    assert (stored()["A1200"]["lon"], stored()["A1201"]["match"]) == (
        None,
        "between blocks (incidents)",
    )
    north = [pl.scan_parquet(path).collect() for path in workspace.rglob("*.parquet")]
    assert pl.concat(north, how="diagonal")["lat"].max() < grid.degrees(0, 1900)[1]


def test_a_corrected_coordinate_system_moves_what_was_learnt(grid, ingest, stored):
    metres = grid.incidents(["1XX ALDER AVE"], x=pl.lit(490_000.5), y=pl.lit(4_430_000.5))
    ingest(metres, crs="EPSG:32617")
    ingest(grid.incidents(["1XX ALDER AVE"], first=100))
    ingest(metres, crs="EPSG:32618")
    own, placed = stored().values()
    assert grid.off(placed, (own["lon"], own["lat"])) < 1


def test_house_numbers_are_stored_only_on_request(grid, ingest, stored, workspace):
    parts = {"street_number": 1234, "direction": "N", "street_type": "AV", "apt": "77"}
    parts = {name: pl.lit(value) for name, value in parts.items()}

    def row(first):
        rows = grid.incidents(["ALDER"], first=first, cross_street=pl.lit("1ST ST"), **parts)
        return rows.rename({"address": "street_name"})

    ingest(row(0))
    ingest(row(1), house_numbers=True)
    ingest(row(2))
    names = ("street", "block", "cross_street", "house_number")
    assert [[each[name] for name in names] for each in stored().values()] == [
        ["N Alder Ave", 1200, "1st St", number] for number in (None, 1234, 1234)
    ]
    with pytest.raises(crimescape.InputError, match="house numbers"):
        crimescape.count_incidents(workspace=workspace, where="house_number=1234")


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_rows_from_an_earlier_release_are_filled_in(dropped, grid, ingest, workspace):
    junction = grid.incidents(["1ST ST / ALDER AVE"], [grid.degrees(300, 300)], first=48)
    export = pl.concat([grid.located(), junction]).drop(dropped)
    ingest(export.drop("address"))
    with changing(store := Store(workspace)):
        old = export["address"].str.replace(r"^\dXX ", "")
        store.commit(store.scan().collect().with_columns(street=old), store.files(), {})
    assert ingest(export).rows_added == 0
    rows = crimescape.export_incidents(workspace=workspace, all_columns=True)
    assert rows["street", "block", "cross_street"][[2, -1]].rows() == [
        ("Alder Ave", 200, None),
        ("1st St", None, "Alder Ave"),
    ]


def test_an_export_of_every_column_reads_back(grid, ingest, workspace, tmp_path):
    ingest(grid.located())
    rows = crimescape.export_incidents(workspace=workspace, all_columns=True)
    crimescape.ingest(rows, workspace=tmp_path / "copy")
    copy = crimescape.export_incidents(workspace=tmp_path / "copy", all_columns=True)
    assert copy["time", "street", "block"].equals(rows["time", "street", "block"])


def test_a_ledger_is_not_doubled_by_a_street_that_was_read_differently(grid, ingest, workspace):
    ledger = grid.incidents(["I 44 / 1ST ST"] * 3, count=pl.Series([1, 1, -1]))
    ingest(ledger, columns={"street": "none"})
    with changing(store := Store(workspace)):
        old = store.scan().collect().with_columns(street=pl.lit("I / 1ST ST"))
        store.commit(old, store.files(), {})
    assert ingest(ledger).rows_added == 0


@pytest.mark.parametrize("flag", ["Domestic", "Code 7"])
def test_offences_and_flags_that_stand_out_by_their_blanks_are_not_placed(
    flag, grid, ingest, stored, add_centrelines, workspace
):
    offences = pl.Series(["ASSAULT-FV", "Statute 261", *["Theft"] * 6])
    blank = grid.incidents(["221 Alder Ave"] * 8, first=100, offence=offences)
    export = pl.concat([grid.located(), blank], how="diagonal")
    export = export.with_columns(pl.Series(flag, ["N"] * 50 + ["Y"] * 5 + ["N"]))
    ingest(export)
    add_centrelines()
    expected = [True] * 7 + [False]
    assert [stored()[f"A{1100 + n}"]["lon"] is None for n in range(8)] == expected
    table = crimescape.geocode(export, workspace=workspace).table
    assert table["lon"].is_null().to_list()[-8:] == expected
