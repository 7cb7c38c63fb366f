import threading
from datetime import date

import numpy as np
import polars as pl
import pytest

import crimescape
from crimescape import InputError


class Counting:
    def predict(self, history, start, end):
        return history.select("x", "y", weight="target").to_pandas()


class Returning:
    def __init__(self, answer):
        self.answer = answer

    def predict(self, history, start, end):
        return self.answer(history.select("x", "y", weight="target"))


def backtest(city, model, **options):
    options = {"category": "robbery", "periods": 1, **options}
    return crimescape.backtest_hotspots(city.workspace, model=model, **options)


def test_a_users_counting_scores_like_the_built_in_one(city):
    own, ours = (backtest(city, each, periods=8)["scores"] for each in (Counting(), "counts"))
    assert own["model"].to_list() == ["Counting", *ours["model"][1:]]
    assert own["hits"][0] == pytest.approx(ours["hits"][0], rel=0.1)
    assert own["expected"][0] == pytest.approx(ours["expected"][0], rel=0.1)


def test_a_model_that_remembers_everything_never_sees_its_period(city):
    calls = []

    class Remembering(Counting):
        name = "counts_last_year"

        def __init__(self):
            self.latest = []

        def fit(self, history):
            self.latest.append(history["time"].max().date())

        def predict(self, history, start, end):
            assert history.columns == ["time", "x", "y", "category", "target"]
            assert set(history.filter(pl.col("target") > 0)["category"]) == {"Robbery"}
            self.fit(history)
            calls.append((len(self.latest), max(self.latest) < start < end, threading.get_ident()))
            return super().predict(history, start, end)

    model = Remembering()
    scores = backtest(city, model, periods=3, horizon="2m")["scores"]
    assert set(calls) == {(2, True, threading.get_ident())}
    assert model.latest == []
    assert scores["model"][:2].to_list() == ["own counts_last_year", "counts_last_year"]


def test_run_takes_a_model_and_records_its_name(city):
    result = crimescape.run(city.truth.incidents, model=Counting(), periods=0)
    assert result.run["settings"]["model"] == "Counting"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (object(), "model= takes .*predict"),
        (Counting, "not its class"),
        (Returning(threading.Lock()), "own copy"),
        (Returning(lambda rows: None), "NoneType"),
        (Returning(lambda rows: rows.lazy()), "LazyFrame"),
        (Returning(lambda rows: rows.drop("weight")), "no column 'weight'"),
        (Returning(lambda rows: rows.clear()), "no rows"),
        (Returning(lambda rows: rows.with_columns(x=np.nan)), "missing .* 'x'"),
        (Returning(lambda rows: rows.with_columns(weight=None)), "missing .* 'weight'"),
        (Returning(lambda rows: rows.with_columns(y=pl.lit("north"))), "not all numbers"),
        (Returning(lambda rows: rows.with_columns(weight=pl.int_range(pl.len()) - 1)), "negative"),
        (Returning(lambda rows: rows.with_columns(weight=0)), "all zero"),
        (Returning(lambda rows: rows.with_columns(x=4.5, y=52.1)), "not in degrees"),
    ],
)
def test_nonsense_is_refused_in_words(model, message, city):
    with pytest.raises(InputError, match=message):
        crimescape.forecast_hotspots(city.workspace, model=model, as_of=date(2023, 3, 6))
