import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from crimescape import CrimescapeError, forecast_trends, study_trends
from crimescape.learning.recurrent import Examples, Training, one_thread, predict, restored, train
from crimescape.trends.options import OPTIMISERS

TEST_FROM = date(2016, 1, 4) + timedelta(7 * 208)
SHORT = {"test_from": TEST_FROM, "history": "20w", "horizon": 1}


@pytest.fixture(scope="module")
def cities(table, seasonal):
    """Two cities with one strong season."""
    return {
        name: table(seasonal(260, (2000, 900), 0.6, seed)[0])
        for seed, name in enumerate(["target", "alike"])
    }


def poisson_mae(result):
    """The error that knowing the true means would leave."""
    actual = result["backtest"].filter(pl.col("area") != "all")["actual"]
    return (2 / np.pi * actual).sqrt().mean()


def mae(result):
    return result["scores"]["mae"][0]


@pytest.mark.parametrize("model", ["auto", "bilstm"])
def test_a_like_city_helps_and_its_future_is_not_seen(model, cities):
    later = pl.when(pl.col("period") >= TEST_FROM).then(3).otherwise(1)
    alone, helped, again = (
        forecast_trends(cities["target"], model=model, train_on=source, **SHORT)
        for source in (None, cities["alike"], cities["alike"].with_columns(pl.col("count") * later))
    )
    assert mae(helped) < min(mae(alone), 1.5 * poisson_mae(helped))
    assert_frame_equal(helped["backtest"], again["backtest"], check_exact=True)


@pytest.mark.parametrize("model", ["auto", "bilstm"])
def test_the_guard_refuses_a_source_that_hurts(model, cities, table, seasonal):
    steady = table(seasonal(260, (9000, 5000), swing=0)[0])
    options = {"model": model, "freeze": True, "train_on": cities["alike"], **SHORT}
    guarded, unguarded = (
        forecast_trends(steady, guard=guard, **options) for guard in (True, False)
    )
    assert "hurt in A, B" in str(guarded) and "hurt" not in str(unguarded)
    assert mae(guarded) < mae(unguarded)


def test_other_areas_teach_one(cities):
    alone, helped = (
        forecast_trends(cities["target"], area="b", source_area=source, **SHORT)
        for source in ((), "all")
    )
    assert helped["forecast"]["area"].to_list() == ["all", "B"]
    assert mae(helped) < min(mae(alone), 1.25 * poisson_mae(helped))


@pytest.mark.parametrize("options", [{"model": "auto"}, {"model": "cnn-lstm", "epochs": 3}])
def test_a_saved_model_teaches_as_its_source_does(options, cities, tmp_path):
    path = tmp_path / "model.npz"
    forecast_trends(cities["alike"], as_of=TEST_FROM, save_model=path, **options)
    direct, saved = (
        forecast_trends(cities["target"], train_on=source, **options, **SHORT)["backtest"]
        for source in (cities["alike"], path)
    )
    assert_frame_equal(direct, saved)


def test_a_saved_model_is_not_tested_on_what_it_has_seen(cities, tmp_path):
    path = tmp_path / "model.npz"
    forecast_trends(cities["target"], save_model=path)
    with pytest.raises(CrimescapeError, match="trained on these counts"):
        forecast_trends(cities["target"], train_on=path, **SHORT)
    assert forecast_trends(cities["target"], train_on=path)["backtest"].is_empty()
    assert "overlaps the test" in str(forecast_trends(cities["alike"], train_on=path, **SHORT))


def test_unusable_models_are_refused(cities, tmp_path):
    path = tmp_path / "model.npz"
    forecast_trends(cities["alike"], save_model=path)
    with pytest.raises(CrimescapeError, match="Give model='auto'"):
        forecast_trends(cities["target"], train_on=path, model="lstm")
    arrays = dict(np.load(path))
    newer = json.dumps(json.loads(str(arrays["about"])) | {"format": 2})
    for change, said in (
        ({"about": newer}, "format 2"),
        ({"city": np.zeros(3)}, "damaged weights"),
        ({"city": np.array([print], object)}, "not a crimescape model"),
    ):
        np.savez(path, **arrays | change)
        with pytest.raises(CrimescapeError, match=said):
            forecast_trends(cities["target"], train_on=path)


def last_value_task(rows, seed):
    windows = np.random.default_rng(seed).normal(size=(rows, 4))
    return Examples(windows, np.zeros((rows, 1)), windows[:, -1])


@pytest.mark.parametrize("optimiser", OPTIMISERS)
def test_each_optimiser_learns(optimiser):
    unseen = last_value_task(100, 2)
    trained = train(
        Training("lstm", last_value_task(256, 0), last_value_task(64, 1), optimiser, 30, 0)
    )
    found = predict(restored("lstm", 1, trained.weights), unseen.windows, unseen.extras)
    assert np.abs(found - unseen.targets).mean() < 0.25


def test_freezing_keeps_the_first_layers_and_training_stops_early():
    task = ("bilstm", last_value_task(64, 0), last_value_task(64, 1), "adam")
    start = train(Training(*task, 2, 0)).weights
    for freeze, layers in (
        (True, {"hidden", "output"}),
        (False, {"hidden", "output", "embed", "recur"}),
    ):
        tuned = train(Training(*task, 3, 0, start, freeze)).weights
        assert {n.split(".")[0] for n in start if (tuned[n] != start[n]).any()} == layers
    opposed = Examples(task[2].windows, task[2].extras, -task[2].targets)
    assert train(Training("bilstm", task[1], opposed, "adam", 500, 0)).epochs < 20


def test_the_study_writes_the_papers_tables(table, seasonal):
    counts = seasonal(60, (300, 100))[0]
    daily = table(np.random.default_rng(0).poisson(9, (500, 1)), every="1d")
    result = study_trends([table(counts), daily], epochs=1)
    models, first = result["models"], "data frame (1)"
    assert models.group_by("city", "every").len()["len"].to_list() == [8, 8, 8]
    naive = models.filter(city=first, model="naive")["mae"].item()
    assert naive == pytest.approx(np.abs(np.diff(counts[41:], axis=0)).mean())
    assert result["optimisers"]["optimiser"].to_list() == list(OPTIMISERS)
    transfer = result["transfer"]
    assert set(transfer["source"]) == {"none", "area A", "data frame (2)"}
    assert set(transfer["history"]) == {26, 42}
    alone = transfer.filter(model="bilstm", source="none", history=42)["mae"].item()
    assert alone == result["areas"].filter(city=first, model="bilstm", area="B")["mae"].item()


@pytest.fixture(autouse=True)
def _one_thread():
    with one_thread():
        yield
