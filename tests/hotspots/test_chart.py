import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st
from sklearn import metrics

import crimescape
from crimescape import InputError
from crimescape.hotspots import experiments as study
from crimescape.learning.balancing import adasyn, recalibration
from crimescape.learning.confusion import classification_scores


def test_adasyn_balances_even_when_the_classes_never_touch():
    random = np.random.default_rng(0)
    features, labels = (
        np.vstack([random.normal(0, 1, (200, 2)), random.normal(90, 1, (20, 2))]),
        np.arange(220) >= 200,
    )
    grown, grown_labels = adasyn(features, labels, 0)
    assert np.array_equal(grown[:220], features)
    assert grown_labels.sum() == pytest.approx(200, abs=10)
    assert grown[220:].min() > 80


def test_recalibration_undoes_oversampling():
    random = np.random.default_rng(0)
    truth = random.uniform(0.001, 0.05, 100_000)
    inflated = 40 * truth / (40 * truth + 1 - truth)
    calibrated = recalibration(inflated, random.random(len(truth)) < truth, np.ones(len(truth)))
    assert calibrated(inflated) == pytest.approx(truth, rel=0.25)


@given(st.integers(0, 999))
def test_weighted_scores_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    scores, weight = random.random(200), random.uniform(1, 9, 200)
    labels = random.random(200) < scores
    ours = classification_scores(labels, scores, weight, threshold=0.5, top_share=0.1)
    for name in ("accuracy", "precision", "recall", "f1"):
        assert ours[name] == pytest.approx(
            getattr(metrics, f"{name}_score")(labels, scores >= 0.5, sample_weight=weight)
        )


def test_no_synthetic_or_future_row_reaches_a_test_fold(city, monkeypatch, tmp_path, page):
    monkeypatch.setattr(study, "NEGATIVES", 12_000)
    monkeypatch.setattr(study, "POSITIVES", 1500)
    samples, trained, tested = [], [], []
    sample_units, train = study.sample_units, study._train
    monkeypatch.setattr(
        study, "sample_units", lambda *a, **k: samples.append(sample_units(*a, **k)) or samples[0]
    )

    def spy(method, units, training, seed):
        score = train(method, units, training, seed)
        return lambda rows: (trained.append(training), tested.append(rows), score(rows))[2]

    monkeypatch.setattr(study, "_train", spy)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    result = crimescape.study_hotspots(
        workspace=city.workspace, category="shoplifting", out=tmp_path
    )

    def identities(rows):
        return {row.tobytes() for row in rows.features}

    real, half = identities(samples[0]), len(tested) // 2
    for number in (0, 1, half, half + 1):
        assert identities(tested[number]) <= real - identities(trained[number])
    assert all(
        a.day.max() < b.day.min() for a, b in zip(trained[half:], tested[half:], strict=True)
    )
    by_time = {
        row["method"]: row for row in result["methods"].filter(split="time").rows(named=True)
    }
    assert len(by_time) == 14
    assert by_time["CHART"]["pai"] > 10
    assert (by_time["Always no"]["pai"], by_time["Always no"]["recall"]) == pytest.approx((1, 0))
    page.goto((tmp_path / "report.html").as_uri())
    page.wait_for_selector("body[data-ready]")
    assert (page.errors, len(result["features"])) == ([], 10)


def test_covariates_are_used_only_when_given(city):
    table = pl.DataFrame(
        {"District": [name.upper() for name in city.truth.districts], "lamps": range(7)}
    )
    options = {
        "workspace": city.workspace,
        "category": "robbery",
        "periods": 0,
        "covariates": table,
    }
    assert crimescape.forecast_hotspots(model="chart", **options).run["settings"]["covariates"] == [
        "lamps"
    ]
    with pytest.raises(InputError, match="model='chart' only"):
        crimescape.forecast_hotspots(**options)
