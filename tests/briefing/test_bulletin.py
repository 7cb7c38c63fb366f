import re
import zipfile
from collections import Counter
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import CITY_END, SHARED, needs_shared_data

import crimescape
from crimescape import InputError

END = datetime(2025, 6, 2)


def steady(weeks=60, each_week=300, seed=0):
    """Incidents without positions, a third of which are reported days late."""
    random, size = np.random.default_rng(seed), weeks * each_week
    times = np.datetime64(END) - random.integers(1, weeks * 7 * 1440, size).astype("m8[m]")
    delay = (random.random(size) < 1 / 3) * random.exponential(12 * 1440, size)
    columns = {
        "id": np.arange(size),
        "occurred": times,
        "reported": times + delay.astype("m8[m]"),
        "offence": random.choice(
            ["Theft", "Drugs", "=SUM(A1)", "Arson"], size, p=[0.6, 0.2, 0.19, 0.01]
        ),
        "district": random.choice(["North", "South", "East"], size),
    }
    return pl.DataFrame(columns)


def total(result, window="7d"):
    return result["compstat"].filter(area="all", category="all", window=window).row(0, named=True)


def between(rows, weeks_back):
    end = END - timedelta(weeks=weeks_back)
    return rows.filter(pl.col("occurred").is_between(end - timedelta(7), end, "left"))


def test_report_times_compare_weeks_at_equal_age(ingest, workspace):
    rows = steady().filter(pl.col("reported") < END)
    ingest(rows)
    result = crimescape.write_bulletin(workspace=workspace, as_of=END.date())
    week, before = total(result), between(rows, 1)
    assert (week["count"], week["previous"]) == (len(between(rows, 0)), len(before))
    assert week["previous_same_age"] == (before["reported"] < END - timedelta(7)).sum()
    # A week that is 0 to 7 days old lacks this share of its late third.
    assert week["expected"] == pytest.approx(
        300 * (1 - 12 / 7 * (1 - np.exp(-7 / 12)) / 3), rel=0.05
    )
    assert week["status"] is None
    assert not len(result["alerts"])


def test_weekly_exports_show_lateness_without_report_times(ingest, workspace):
    rows = steady(seed=1)
    for back in range(8, -1, -1):
        ingest(rows.filter(pl.col("reported") < END - timedelta(weeks=back)).drop("reported"))
    week = total(crimescape.write_bulletin(workspace=workspace, as_of=END.date()))
    assert week["previous_same_age"] == (between(rows, 1)["reported"] < END - timedelta(7)).sum()
    assert week["expected"] == pytest.approx(225, rel=0.08)


def test_with_nothing_to_measure_by_the_newest_week_is_provisional(ingest, workspace):
    ingest(steady(each_week=1500).filter(pl.col("reported") < END).drop("reported"))
    result = crimescape.write_bulletin(workspace=workspace, as_of=END.date())
    assert total(result)["status"] == "provisional"
    assert total(result)["count"] < 0.82 * total(result)["expected"]
    assert not len(result["alerts"])
    assert (
        total(crimescape.write_bulletin(workspace=workspace, as_of="2025-03-03"))["status"] is None
    )


def test_a_gap_is_neither_a_fall_nor_a_baseline(ingest, workspace):
    ingest(
        steady()
        .drop("reported")
        .filter(~pl.col("occurred").is_between(date(2025, 3, 1), date(2025, 4, 1)))
    )
    inside, after = (
        crimescape.write_bulletin(workspace=workspace, as_of=day)
        for day in ("2025-03-17", "2025-04-09")
    )
    assert total(inside)["status"] == "incomplete"
    assert not len(inside["alerts"]) + len(after["alerts"])
    assert total(after)["expected"] == pytest.approx(300, rel=0.06)
    assert total(after)["previous"] is None


def test_groups_spikes_and_formulas(ingest, workspace, command, tmp_path):
    rows = steady().drop("reported")
    spike = (
        between(rows, 0)
        .head(12)
        .with_columns(id=-pl.col("id") - 1, offence=pl.lit("Arson"), district=pl.lit("East"))
    )
    ingest(rows := pl.concat([rows, spike]))
    assert (
        "Property: Arson, Theft"
        in command("group", "Property", "theft", "ARSON", "-w", workspace).out
    )
    assert command("group", "theft", "arson", "-w", workspace).status == 2
    assert command("bulletin", "-w", workspace, "--as-of", END.date()).status == 0
    table = pl.read_csv(tmp_path / "out/compstat.csv").filter(window="7d")
    assert table.columns[:6] == ["area", "category", "window", "count", "expected", "flag"]
    assert table.filter(area="East", category="Arson")["flag"].item() == "up"
    wanted = between(rows, 0)["offence"].is_in(["Theft", "Arson"]).sum()
    assert table.filter(area="all", category="Property")["count"].item() == wanted
    assert "'=SUM(A1)" in table["category"]
    with zipfile.ZipFile(tmp_path / "out/bulletin.xlsx") as book:
        assert b"=SUM(A1)" in book.read("xl/sharedStrings.xml")
        assert not any(b"<f>" in book.read(name) for name in book.namelist() if "sheet" in name)
    week = {"start": "2025-05-26", "end": "2025-06-02", "workspace": workspace}
    assert (
        crimescape.count_incidents(category="property", **week)["counts"]["count"].item() == wanted
    )
    assert command("group", "PROPERTY", "--remove", "-w", workspace).out == "No groups.\n"


def test_a_public_bulletin_has_no_small_count_in_any_table(ingest, workspace):
    ingest(steady())
    private, public = (
        crimescape.write_bulletin(workspace=workspace, public=each) for each in (False, True)
    )
    for name in ("count", "previous", "last_year"):
        assert private["compstat"][name].min() < 5 <= public["compstat"][name].min()
    assert (public["compstat"]["count"] == private["compstat"]["count"]).all()
    assert public["compstat"]["count"].count() > len(public["compstat"]) / 2
    assert all(
        sheet["count"].drop_nulls().ge(5).all()
        for sheet in public.workbook.values()
        if "count" in sheet
    )
    with pytest.raises(InputError, match="public"):
        crimescape.write_bulletin(workspace=workspace, public=True, sheets=True)


def test_monthly_records_get_monthly_windows(ingest, workspace):
    rows = steady().filter(
        pl.col("occurred").is_between(date(2024, 5, 1), date(2025, 6, 1), "left")
    )
    ingest(rows.select("offence", month=pl.col("occurred").dt.strftime("%Y-%m")))
    result = crimescape.write_bulletin(workspace=workspace)
    assert result["compstat"]["window"].unique(maintain_order=True).to_list() == ["1m", "3m", "ytd"]
    assert total(result, "1m")["count"] == (rows["occurred"] >= datetime(2025, 5, 1)).sum()
    assert total(result, "1m")["expected"] == pytest.approx(300 * 31 / 7, rel=0.05)


def test_it_prints_on_two_pages_and_each_sheet_on_one(city, page, tmp_path):
    crimescape.write_bulletin(
        workspace=city.workspace, as_of=CITY_END, shifts="22-06", out=tmp_path
    )
    for name, pages in (("report", 2), ("sheets-2200-0600", len(city.truth.districts))):
        page.goto((tmp_path / f"{name}.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == pages
    assert not page.errors


@needs_shared_data
def test_chicago_counts_equal_a_plain_count(ingest, workspace):
    rows = pl.read_parquet(SHARED / "chicago/incidents_2014_2017.parquet").filter(
        pl.col("Date") >= date(2016, 12, 1)
    )
    ingest(rows)
    crimescape.add_zones(SHARED / "chicago/districts.geojson", workspace=workspace)
    table = crimescape.write_bulletin(
        workspace=workspace, as_of="2017-03-06", category="all", boxes=5
    )["compstat"]
    starts = {"7d": datetime(2017, 2, 27), "28d": datetime(2017, 2, 6), "ytd": datetime(2017, 1, 1)}
    counted = Counter(
        (area, category, window)
        for time, district, offence in rows["Date", "District", "Primary Type"].rows()
        for window, start in starts.items()
        if start <= time < datetime(2017, 3, 6)
        for area in (str(int(district)), "all")
        for category in (offence, "all")
    )
    assert {row[:3]: row[3] for row in table.rows() if row[3]} == counted
