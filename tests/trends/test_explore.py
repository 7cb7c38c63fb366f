from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from crimescape import explore


def ordinary(number=6000, seed=0):
    random = np.random.default_rng(seed)
    minutes = random.integers(0, 730 * 1440, number).tolist()
    return pl.DataFrame(
        {
            "date": [datetime(2022, 1, 1) + timedelta(minutes=each) for each in minutes],
            "category": random.choice(["Theft", "Narcotics", "Arson"], number, p=[0.6, 0.3, 0.1]),
            "district": random.choice(["North", "South"], number),
            "lon": random.uniform(-3.22, -3.18, number),
            "lat": random.uniform(55.94, 55.96, number),
        }
    )


def test_counts_agree_with_pandas_and_clean_records_have_no_findings(ingest, workspace):
    ingest(rows := ordinary())
    result, frame = explore(workspace, as_of="2024-01-01"), rows.to_pandas()
    when = frame["date"].dt
    for by, values in {
        "year": when.strftime("%Y"),
        "month": when.strftime("%b"),
        "weekday": when.strftime("%a"),
        "hour": when.strftime("%H"),
        "area": frame["district"],
        "category": frame["category"],
    }.items():
        assert dict(result[f"by_{by}"].select(by, "incidents").rows()) == dict(
            values.value_counts()
        )
    assert result["by_month"].filter(month="Feb")["days"].item() == 56
    assert result["summary"]["top_categories"].item() == "Theft; Narcotics; Arson"
    assert result["findings"].is_empty()


def test_planted_faults_are_found(ingest, workspace):
    when, extra = pl.col("date"), ordinary(600, 1).filter(pl.col("date").dt.month() != 6)
    rows = pl.concat(
        [
            ordinary(),
            extra[:200].with_columns(when.dt.truncate("1d"), category=pl.lit("Arson")),
            extra[200:400].with_columns(when.dt.month_start()),
            extra[400:480].with_columns(lon=-3.2, lat=55.95, district=pl.lit("South")),
        ]
    )
    ingest(rows.filter(when.dt.strftime("%Y-%m") != "2022-06"))
    result = explore(workspace)
    found = {kind: rest for _, kind, *rest in result["findings"].rows()}
    assert found.keys() - {"first of the year"} == {
        "gap",
        "midnight",
        "first of the month",
        "one address",
    }
    assert found["gap"][0] == "2022-06-01 up to 2022-07-01"
    assert found["midnight"][:2] == ["Arson", pytest.approx(200, abs=3)]
    assert found["one address"][:2] == ["area South", 80]
    assert result["by_month"].filter(month="Jun")["days"].item() == 30
    assert result["by_hour"]["share"][0] < 0.05


def test_workspaces_stand_side_by_side(command, city, ingest, workspace, tmp_path, page):
    ingest(ordinary().select("category", month=pl.col("date").dt.strftime("%Y-%m")))
    assert command("explore", city.workspace, "-w", workspace).status == 0
    assert pl.read_csv("out/summary.csv")["workspace"].to_list() == [
        "workspace (1)",
        "workspace (2)",
    ]
    assert set(pl.read_csv("out/by_weekday.csv")["workspace"]) == {"workspace (1)"}
    page.goto((tmp_path / "out/report.html").as_uri())
    page.wait_for_function("document.querySelectorAll('.js-plotly-plot').length == 8")
    assert not page.errors
