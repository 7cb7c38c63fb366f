"""How a file stands to the stored rows: a later version, a further part, or other records."""

from collections import Counter
from datetime import date, datetime, timedelta

import polars as pl
import pytest
from helpers import incidents
from histories import Records, held

from crimescape import AmbiguousInputError, InputError
from crimescape.workspace import merge
from crimescape.workspace.view import View

DAY = "2024-03-01"


def fates(imported):
    return (imported.rows_added, imported.rows_updated, imported.rows_known, imported.rows_removed)


def offences(numbers, first=date(2024, 3, 1), **columns):
    """Three a day, each at its own minute and place."""
    n = pl.col("n")
    time = pl.lit(first).cast(pl.Datetime) + pl.duration(
        days=n // 3, hours=n % 3 * 7 + 3, minutes=n % 60
    )
    usual = {
        "id": pl.format("N{}", n + 1),
        "date": time,
        "category": pl.when(n % 2 == 0).then(pl.lit("Theft")).otherwise(pl.lit("Damage")),
        "lon": -3.19 + n / 1e4,
        "lat": pl.lit(55.95),
    }
    return pl.DataFrame({"n": list(numbers)}).select(**usual | columns)


def reclassified(rows, *ids):
    arson = pl.when(pl.col("id").is_in(ids)).then(pl.lit("Arson"))
    return rows.with_columns(category=arson.otherwise("category"))


def test_rows_of_one_file_are_never_merged(ingest):
    assert ingest(incidents(*[("A", DAY, "Theft")] * 2, *[(None, DAY, "Theft")] * 2)).incidents == 4


def test_identical_rows_without_an_id_keep_the_larger_count(ingest):
    for copies, total in ((2, 2), (5, 5), (3, 5)):
        assert ingest(incidents(*[(None, DAY, "Nuisance")] * copies)).incidents == total


def test_a_correction_removes_no_other_row_and_the_old_file_does_not_undo_it(ingest, stored, write):
    first = incidents(("A", DAY, "Theft"), ("A", DAY, "Damage"), ("B", DAY, "Theft"))
    ingest(path := write(first.write_csv()))
    later = incidents(("A", DAY, "Theft"), ("B", DAY, "Robbery"), ("C", DAY, "THEFT"))
    assert fates(ingest(later, treat_as="newer")) == (1, 1, 1, 0)
    assert fates(ingest(path)) == (0, 0, 3, 0)
    assert fates(ingest(path, keep="date")) == (0, 3, 0, 0)
    assert sorted(stored().select("id", "category").rows()) == [
        ("A", "Damage"),
        ("A", "Theft"),
        ("B", "Robbery"),
        ("C", "Theft"),
    ]


@pytest.mark.parametrize(
    "change",
    [{"category": pl.lit("Arson")}, {"lon": -3.3}, {"date": pl.col("date") - timedelta(400)}],
)
def test_a_file_of_one_correction_needs_no_option(ingest, change):
    ingest(offences(range(60)))
    assert fates(ingest(offences([7]).with_columns(**change))) == (0, 1, 0, 0)


def test_a_missing_column_or_clock_erases_nothing(ingest, stored):
    ingest(offences(range(60), district=pl.lit("North")))
    before = stored()
    poorer = reclassified(offences(range(60)), "N5").select(
        "id", pl.col("date").dt.date(), "category"
    )
    assert fates(ingest(poorer)) == (0, 1, 59, 0)
    assert fates(ingest(poorer.drop("id"))) == (0, 0, 60, 0)
    assert stored().equals(reclassified(before, "N5"))


def test_a_position_that_the_publisher_withdraws_is_withdrawn(ingest, stored):
    ingest(offences(range(30)))
    masked = offences(range(30)).with_columns(
        pl.when(pl.col("id") != "N5").then(pl.col("lon", "lat"))
    )
    ingest(masked)
    assert stored().filter(pl.col("lon").is_null())["id"].to_list() == ["N5"]


def test_a_layout_that_gains_or_loses_its_ids_counts_nothing_twice(ingest, stored):
    with_ids = incidents(("A", DAY, "Theft"), ("B", DAY, "Theft"))
    ingest(with_ids.drop("id"))
    assert fates(ingest(with_ids)) == (0, 2, 0, 0)
    assert fates(ingest(with_ids.drop("id")[:1])) == (0, 0, 1, 0)
    assert stored()["id"].to_list() == ["A", "B"]


def test_a_placeholder_gives_way_to_the_real_id(ingest, stored):
    pending = (
        pl.when(pl.col("n") < 25).then(pl.format("N{}", pl.col("n") + 1)).otherwise(pl.lit("TBD"))
    )
    ingest(offences(range(30), id=pending))
    assert fates(ingest(offences(range(20, 40)))) == (10, 5, 5, 0)
    assert stored()["id"].n_unique() == 40


@pytest.mark.parametrize("overlap", [0, 30])
def test_row_numbers_are_not_mistaken_for_ids(ingest, overlap):
    ingest(offences(range(60), id=pl.int_range(1, 61)), columns={"id": "id"})
    later = offences(range(60 - overlap, 120 - overlap), id=pl.int_range(1, 61))
    assert fates(ingest(later)) == (60 - overlap, 0, overlap, 0)


@pytest.mark.parametrize("clock", [True, False])
def test_two_agencies_with_the_same_ids_each_correct_their_own(ingest, stored, clock):
    agencies = [Records(name, "offence", clock) for name in ("city", "county")]
    for week in range(3):
        for agency in agencies:
            ingest(agency.export(agency.since(30 if week else 99)).drop("district"))
            agency.advance(7)
            for row in agency.since(20)[::15]:
                row["offence"] = "Arson"
    assert held(stored()) == agencies[0].truth() + agencies[1].truth()


def test_an_id_that_recurs_in_the_next_months_file_is_another_incident(ingest):
    def month(name, ids):
        return incidents(
            *[(f"{n}f3a", name, "Theft", -3.1 - n / 1e3) for n in ids],
            columns=("id", "month", "category", "lon"),
        )

    ingest(month("2024-01", range(1, 21)))
    imported = ingest(month("2024-02", range(20, 40)))
    assert (imported.incidents, "share an id" in " ".join(imported.notes)) == (40, True)


def test_doubt_is_put_to_the_user_and_nothing_is_stored(ingest, stored, workspace, tmp_path):
    ingest(first := offences(n for n in range(120) if n % 4 < 2))
    changed = reclassified(first[:6], *first["id"][:6])
    further = pl.concat([offences(n for n in range(120) if n % 4 >= 2), changed])
    with pytest.raises(AmbiguousInputError, match=r"6 of its rows.*treat_as='newer'"):
        ingest(further)
    assert len(stored()) == 60
    assert fates(ingest(further, treat_as="separate", dry_run=True)) == (66, 0, 0, 0)
    assert fates(ingest(further, treat_as="older", dry_run=True)) == (60, 0, 6, 0)
    assert fates(ingest(further, treat_as="NEWER")) == (60, 6, 0, 0)


def test_equal_rows_of_one_case_in_two_parts_are_asked_about(ingest):
    victims = offences([*range(0, 120, 2), 0, 4])
    ingest(victims)
    with pytest.raises(AmbiguousInputError, match="equal rows that came before"):
        ingest(offences([*range(1, 120, 2), 8, 40]))


def test_equal_rows_without_ids_in_parts_of_one_import_are_asked_about(ingest):
    parts = [offences(rows).drop("id") for rows in ([*range(0, 120, 2), 0], [*range(1, 120, 2), 8])]
    with pytest.raises(AmbiguousInputError, match="treat_as='separate'"):
        ingest(parts)
    assert ingest(parts, treat_as="separate").incidents == 122


@pytest.mark.parametrize("clock", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        pl.col("lon", "lat").round(4),
        pl.col("date").cast(pl.Datetime).dt.truncate("1h"),
        pl.col("offence").replace("Theft", "Larceny"),
    ],
)
def test_rows_without_ids_are_not_doubled_when_they_are_written_another_way(ingest, change, clock):
    records = Records(0, "none", clock)
    ingest(records.export(records.rows))
    records.advance(7)
    assert ingest(records.export(records.since(30)).with_columns(change)).incidents == 52 * 6


def test_victims_at_one_time_and_place_in_two_files_are_not_corrections(ingest):
    wounded = offences([*range(0, 400, 8), *range(1, 400, 2)]).drop("id", "category")
    ingest(offences(range(0, 400, 4), street=pl.lit("High St")).drop("id", "category"))
    assert ingest(wounded.with_columns(street=pl.lit("Main St"))).incidents == 350


def test_rows_with_no_area_are_not_taken_for_those_of_another_part(ingest):
    rows = offences(range(60), district=pl.lit("North"))
    ingest(rows.drop("id"))
    part = pl.concat([rows[:1], offences(range(100, 103), district=pl.lit("North"))])
    assert ingest(part.drop("id").with_columns(district=None)).incidents == 64


def test_agencies_whose_ids_collide_keep_a_coincidence_of_time_and_offence(ingest):
    ingest(offences(range(60)))
    hour_later = pl.col("date") + pl.duration(hours=(pl.col("id") != "N7").cast(pl.Int8))
    assert ingest(offences(range(60), lat=pl.lit(56.1)).with_columns(hour_later)).incidents == 120


def test_a_year_to_date_that_ends_sooner_is_not_taken_for_the_newer(ingest, stored):
    sooner, later = offences(range(90)), reclassified(offences(range(111)), "N50")
    ingest([later, sooner])
    with pytest.raises(AmbiguousInputError, match="treat_as='older'"):
        ingest(sooner.reverse())
    assert Counter(stored()["category"])["Arson"] == 1


def test_an_older_export_does_not_undo_corrections(ingest, stored):
    ingest(reclassified(offences(range(30, 120)), "N50"))
    assert fates(ingest(offences(range(80)))) == (30, 0, 50, 0)
    without_late_reports = offences(n for n in range(70) if n not in {61, 65, 68})
    with pytest.raises(AmbiguousInputError, match="treat_as='older'"):
        ingest(without_late_reports)
    assert Counter(stored()["category"])["Arson"] == 1


def test_missing_rows_are_reported_and_removed_only_on_request(ingest):
    old = incidents(("old1", "2016-01-01", "Theft"), ("old2", "2020-01-01", "Theft"))
    ingest([old, offences(range(90))])
    later = offences(n for n in range(30, 120) if n != 50)
    imported = ingest(later)
    assert imported.rows_removed == 0
    assert "lacks 1 of" in imported.notes[-1]
    assert "--replace-period 2024-03-11 2024-03-31" in imported.notes[-1]
    replaced = ingest(later, replace_period=("2024-03-11", "2024-03-31"))
    assert (replaced.rows_removed, replaced.incidents) == (1, 121)


def test_the_advice_to_replace_a_period_spares_part_days_and_other_offences(ingest):
    ingest(offences(range(90)))
    from_midday = offences(n for n in range(31, 80) if n != 50)
    assert "--replace-period 2024-03-12 2024-03-27" in ingest(from_midday).notes[-1]
    thefts = from_midday.filter(category="Theft")
    assert not any("--replace-period" in note for note in ingest(thefts).notes)


@pytest.mark.parametrize("ids", [["id"], []])
@pytest.mark.parametrize("wrong", ["EPSG:32630", "EPSG:32612"])
def test_the_right_coordinate_system_corrects_the_wrong_one(
    ingest, stored, write, workspace, ids, wrong
):
    rows = offences(range(40), x=492_000 + pl.col("n") * 10, y=pl.lit(5_458_000))
    path = write(rows.select(*ids, "date", "category", "x", "y").write_csv())
    ingest(path, crs=wrong)
    assert fates(ingest(path, crs="EPSG:32610")) == (0, 40, 0, 0)
    assert stored()["lon"].round(1).unique().to_list() == [-123.1]  # 8 km west of the zone's middle
    assert View(workspace).incidents().collect()["x"].max() == pytest.approx(492_390)
    assert fates(ingest(path, crs=wrong)) == (0, 40, 0, 0)


def test_the_right_date_order_corrects_the_wrong_one(ingest, stored, write):
    path = write("date,category\n01/02/2024,Theft\n03/02/2024,Theft\n")
    ingest(path, date_order="mdy")
    assert fates(ingest(path, date_order="dmy")) == (0, 2, 0, 0)
    assert stored()["time"].dt.month().to_list() == [2, 2]


def test_a_file_with_every_row_twice_is_asked_about(ingest):
    doubled = pl.concat([offences(range(40)), offences(range(39))])
    with pytest.raises(AmbiguousInputError, match=r"2 copies.*repeated_rows="):
        ingest(doubled)
    assert ingest(doubled, repeated_rows="keep", dry_run=True).incidents == 79
    once = ingest(doubled, repeated_rows="once")
    assert (once.incidents, once.rows_filtered) == (40, 39)


def test_counts_that_are_all_zero_are_refused(ingest, workspace):
    with pytest.raises(InputError, match=r"columns=.'count'"):
        ingest(offences(range(9), count=pl.lit(0)))
    assert not workspace.exists()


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
