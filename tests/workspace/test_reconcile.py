"""Weekly re-exports, with late, amended and deleted records."""

import tempfile
from collections import Counter
from datetime import date, datetime, timedelta

import polars as pl
import pytest
from helpers import incidents
from hypothesis import given, settings, strategies as st

import crimescape
from crimescape import AmbiguousInputError
from crimescape.workspace import merge
from crimescape.workspace.view import View

DAY = "2024-03-01"


def fates(imported):
    return (imported.rows_added, imported.rows_updated, imported.rows_known, imported.rows_removed)


def test_rows_of_one_file_are_never_merged(ingest):
    assert ingest(incidents(*[("A", DAY, "Theft")] * 2, *[(None, DAY, "Theft")] * 2)).incidents == 4


def test_a_later_file_replaces_an_id_and_the_old_file_does_not_undo_that(ingest, stored, write):
    first = write(
        incidents(("A", DAY, "Theft"), ("A", DAY, "Damage"), ("B", DAY, "Theft")).write_csv()
    )
    ingest(first)
    assert fates(
        ingest(incidents(("A", "2023-01-01", "Robbery"), ("B", DAY, "THEFT"), ("C", DAY, "Theft")))
    ) == (1, 1, 1, 1)
    assert fates(ingest(first)) == (0, 0, 3, 0)
    assert stored().select("id", "category").rows() == [
        ("A", "Robbery"),
        ("B", "Theft"),
        ("C", "Theft"),
    ]


rows = st.tuples(st.sampled_from([None, None, "A", "B"]), st.sampled_from([DAY, "2024-03-02"]))


@settings(max_examples=25)
@given(st.lists(st.lists(rows, min_size=1, max_size=6), min_size=2, max_size=3, unique_by=tuple))
def test_any_run_of_files_follows_the_rules(files):
    expected = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            labelled = [(id_, day, "Theft" if id_ else "Nuisance") for id_, day in file]
            before = expected.total()
            imported = crimescape.ingest(incidents(*labelled), workspace=folder)
            ids = {id_ for id_, _ in file} - {None}
            expected = Counter(
                {row: n for row, n in expected.items() if row[0] not in ids}
            ) | Counter(file)
            assert imported.rows_added + imported.rows_updated + imported.rows_known == len(file)
            assert (
                imported.incidents
                == expected.total()
                == before + imported.rows_added - imported.rows_removed
            )
        kept = crimescape.export_incidents(workspace=folder)
        assert Counter(kept.select("id", pl.col("time").dt.strftime("%F")).rows()) == expected


def test_a_layout_that_gains_or_loses_its_ids_counts_nothing_twice(ingest, stored):
    with_ids = incidents(("A", DAY, "Theft"), ("B", DAY, "Theft"))
    ingest(with_ids.drop("id"))
    assert fates(ingest(with_ids)) == (0, 2, 0, 0)
    assert fates(ingest(with_ids.drop("id")[:1])) == (0, 0, 1, 0)
    assert stored()["id"].to_list() == ["A", "B"]


def month(ids, first=date(2024, 3, 1)):
    return incidents(*[(f"N{n}", str(first + timedelta(n // 3)), "Theft") for n in ids])


def test_missing_rows_are_reported_and_removed_only_on_request(ingest):
    old = incidents(("old1", "2016-01-01", "Theft"), ("old2", "2020-01-01", "Theft"))
    ingest(pl.concat([old, month(range(90))]))
    later = pl.concat([old[:1], month(n for n in range(30, 120) if n != 50)])
    imported = ingest(later)
    assert imported.rows_removed == 0
    assert "lacks 1 of" in imported.notes[0]
    assert "--replace-period 2024-03-11 2024-03-31" in imported.notes[0]
    replaced = ingest(later, replace_period=("2024-03-11", "2024-03-31"))
    assert (replaced.rows_removed, replaced.incidents) == (1, 121)


def test_row_numbers_are_not_mistaken_for_ids(ingest):
    def numbered(first, lon):
        return month(range(30), first).with_columns(id=pl.int_range(30), lon=lon)

    ingest(numbered(date(2024, 3, 1), -3.19))
    with pytest.raises(AmbiguousInputError, match="--id-column none"):
        ingest(numbered(date(2024, 4, 1), -3.2))
    assert ingest(numbered(date(2024, 4, 1), -3.2), columns={"id": "none"}).incidents == 60


def test_a_signed_count_is_a_ledger(ingest, workspace):
    def ledger(*entries):
        return incidents(
            *[(id_, DAY, "Theft", n) for id_, n in entries],
            columns=("id", "date", "category", "count"),
        )

    assert ingest(ledger(("A", 1), ("B", 1))).incidents == 2
    assert fates(retracted := ingest(ledger(("A", -1), ("C", 1)))) == (2, 0, 0, 0)
    assert retracted.incidents == 2
    assert sorted(View(workspace).incidents().collect()["id"]) == ["B", "C"]
    assert ingest(ledger(("A", 1), ("A", -1), ("C", 1), ("D", 1))).incidents == 3
    assert ingest(ledger(("A", 1))).incidents == 4


def test_an_amended_row_keeps_when_it_was_first_seen(ingest, stored, monkeypatch):
    class LastYear(datetime):
        now = classmethod(lambda cls: datetime(2024, 3, 2))

    with monkeypatch.context() as patch:
        patch.setattr(merge, "datetime", LastYear)
        ingest(incidents(("A", DAY, "Theft")))
    ingest(incidents(("A", DAY, "Robbery")))
    assert stored(all_columns=True).select("category", "first_seen").rows() == [
        ("Robbery", datetime(2024, 3, 2))
    ]
