from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from crimescape import InputError, explore, forecast_trends, study_risk, study_trends

WHEN = pl.col("date")


def incidents(seed=0, number=3000):
    random = np.random.default_rng(seed)
    minutes = random.integers(0, 140 * 1440, number).tolist()
    return pl.DataFrame(
        {
            "id": random.permutation(number),
            "date": [datetime(2022, 1, 3) + timedelta(minutes=each) for each in minutes],
            "category": random.choice(["Theft", "Arson"], number),
            "district": random.choice([1, 2], number),
            "lon": random.uniform(-3.22, -3.18, number),
            "lat": random.uniform(55.94, 55.96, number),
        }
    )


@pytest.mark.parametrize(
    "rows",
    [
        incidents().to_pandas(),
        incidents().drop("lon", "lat").with_columns(victims=2),
        incidents().with_columns(WHEN.dt.date(), count=2),
        incidents().drop("lon", "lat").with_columns(WHEN.dt.date()),
    ],
)
def test_a_frame_of_incidents_gives_what_its_workspace_does(rows, ingest, workspace):
    ingest(rows)
    assert_frame_equal(forecast_trends(rows)["backtest"], forecast_trends(workspace)["backtest"])
    assert_frame_equal(*(explore(each)["by_area"].drop("workspace") for each in (rows, workspace)))


def test_frames_of_incidents_are_sources_and_towns(ingest, workspace):
    ingest(other := incidents(1))
    lent = (forecast_trends(incidents(), train_on=each)["backtest"] for each in (other, workspace))
    assert_frame_equal(*lent)
    models = study_trends([other, workspace], epochs=1)["models"].drop("seconds")
    assert_frame_equal(*models.partition_by("city", include_key=False))
    summary = explore([incidents(number=2000), other, workspace])["summary"]
    assert summary["incidents"].to_list() == [2000, 3000, 3000]


def test_counts_are_never_taken_for_one_incident_a_row(table):
    counts = table(np.full((10, 2), 50)).rename({"count": "thefts"})
    centred = counts.with_columns(lon=-3.2, lat=55 + (pl.col("area") == "A") / 10)
    for unclear in (centred, counts.with_columns(arsons=3)):
        with pytest.raises(InputError, match="'count'"):
            forecast_trends(unclear)
        named = forecast_trends(unclear, columns={"count": "thefts"})["forecast"]
        assert set(named["forecast"]) == {50, 100}


@pytest.mark.parametrize("function", [explore, study_risk, study_trends])
@pytest.mark.parametrize(("towns", "said"), [([], "No town"), ([None], "incidents= takes")])
def test_wrong_towns_are_named(function, towns, said):
    with pytest.raises(InputError, match=said):
        function(towns)
