import json
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import CITY_END, SHARED, incidents, needs_shared_data
from hypothesis import given, settings, strategies as st
from hypothesis.extra.numpy import arrays
from polars.testing import assert_frame_equal
from sklearn import metrics

from crimescape import CrimescapeError, export_incidents, forecast_trends
from crimescape.trends.options import MODELS

FIRST = date(2016, 1, 4)
BOUNDS = ["forecast", "low", "high"]


def week(number):
    return FIRST + timedelta(7 * number)


def quick(model):
    return {"model": model, **({"epochs": 2} if "lstm" in model else {})}


def by_area(rows):
    return (
        rows.filter(pl.col("area") != "all", step=1)
        .pivot("area", index="period", values="forecast")
        .drop("period")
        .to_numpy()
    )


@pytest.mark.parametrize("model", MODELS)
def test_every_model_ignores_the_future_and_adds_up(model, table, seasonal):
    counts, _ = seasonal(130, sizes=(300, 20, 0.5))
    counts[70:73] = np.nan
    changed = np.where(np.arange(130)[:, None] >= 118, counts * 2 + 9, counts)
    first, second = (
        forecast_trends(table(each), test_from=week(110), horizon=3, **quick(model))
        for each in (counts, changed)
    )
    made_before = pl.col("period") - pl.duration(weeks=pl.col("step") - 1) <= week(118)
    earlier = [each["backtest"].filter(made_before).drop("actual") for each in (first, second)]
    assert len(earlier[0]) == 9 * 3 * 4
    assert_frame_equal(*earlier, check_exact=True)
    for rows in (first["backtest"], first["forecast"]):
        assert (
            rows.select((pl.col("low") >= 0) & pl.col("forecast").is_between("low", "high"))
            .to_series()
            .all()
        )
        signed = pl.when(area="all").then(-pl.col("forecast")).otherwise("forecast")
        assert rows.group_by("period", "step").agg(left=signed.sum())["left"].abs().max() < 1e-3


def test_naive_and_seasonal_repeat_the_past(table):
    counts = table(100 + np.arange(30), date(2020, 1, 1), "1mo")
    naive, last_year = (
        forecast_trends(counts, model=model, horizon=14)["forecast"].filter(area="A")
        for model in ("naive", "seasonal")
    )
    assert naive["period"][:2].to_list() == [date(2022, 7, 1), date(2022, 8, 1)]
    assert naive["forecast"].to_list() == [129] * 14
    assert last_year["forecast"].to_list() == [*range(118, 130), 118, 119]


def test_scores_agree_with_scikit_learn(table, seasonal):
    counts, _ = seasonal(80)
    result = forecast_trends(table(counts), test_from=week(60), horizon=2)
    rows = result["backtest"].filter(pl.col("area") != "all", step=2)
    pair, naive = (rows["actual"], rows["forecast"]), np.abs(counts[61:] - counts[59:-2]).mean()
    expected = {
        "mae": metrics.mean_absolute_error(*pair),
        "mad": metrics.median_absolute_error(*pair),
        "mse": metrics.mean_squared_error(*pair),
        "rmse": metrics.root_mean_squared_error(*pair),
        "relative_mae": metrics.mean_absolute_error(*pair) / naive,
        "coverage": rows["actual"].is_between(rows["low"], rows["high"]).mean(),
    }
    found = result["scores"].filter(model="auto", step=2).select(*expected).row(0, named=True)
    assert found == pytest.approx(expected, rel=1e-4)


def test_auto_finds_the_true_means_and_their_spread(table, seasonal):
    counts, means = seasonal(400)
    result = forecast_trends(table(counts), test_from=week(260), horizon=26)
    assert np.abs(by_area(result["backtest"]) / means[260:] - 1).mean() < 0.03
    far = result["scores"].filter(model="auto", step=26).row(0, named=True)
    assert far["mae"] < 1.15 * np.abs(counts - means)[285:].mean()
    assert 0.75 < far["coverage"] < 0.87


def test_auto_learns_a_floating_holiday_and_the_length_of_months(table):
    days = pl.date_range(FIRST, date(2024, 12, 29), eager=True)
    holiday = (days.dt.month() == 11) & (days.dt.weekday() == 4) & days.dt.day().is_between(22, 28)
    counts = np.random.default_rng(0).poisson(np.where(holiday, 100, 500))
    daily = table(counts, every="1d")
    weeks = forecast_trends(daily, test_from="2024-01-01")["backtest"].filter(area="A", step=1)
    assert weeks.filter(period=date(2024, 11, 25))["forecast"].item() < 3300
    months = forecast_trends(daily, every="month", as_of="2023-01-01")["forecast"].filter(area="A")
    assert months["forecast"].to_list() == pytest.approx([15_500, 14_000, 15_500], rel=0.01)


@pytest.mark.parametrize("model", ["auto", "bilstm"])
def test_covariates_are_used_in_their_own_period(model, table):
    random = np.random.default_rng(2)
    heat = random.normal(size=201)
    counts = table(random.poisson(900 * np.exp(0.15 * heat[:200])))
    weather = pl.DataFrame({"date": map(week, range(201)), "heat": heat})
    without, informed = (
        forecast_trends(counts, model=model, covariates=each, horizon=2)["scores"]["mae"][0]
        for each in (None, weather)
    )
    assert informed < 0.5 * without


@pytest.mark.parametrize("model", ["auto", "ema", "lstm"])
@pytest.mark.parametrize("every", ["1w", "1mo"])
def test_constant_and_empty_areas_stay_so(model, every, table):
    counts = np.column_stack([np.zeros(30), np.full(30, 7), 100 + 30 * np.sin(np.arange(30))])
    rows = forecast_trends(table(counts, date(2018, 1, 1), every), **quick(model))["forecast"]
    assert set(rows.filter(area="A")["forecast"]) == {0}
    assert set(rows.filter(area="B")["forecast"]) == {7}


def test_nothing_but_zeros_and_three_periods_both_work(table):
    assert set(forecast_trends(table(np.zeros((20, 2))))["forecast"]["forecast"]) == {0}
    short = forecast_trends(table([20, 24, 22]))
    assert short["backtest"].is_empty()
    assert short["forecast"]["forecast"].is_between(20, 24).all()
    assert "no unseen periods" in str(short)


def test_gaps_and_new_or_closed_areas_do_not_move_the_others(table):
    counts = np.random.default_rng(3).poisson(1000, (120, 3)).astype(float)
    counts[:90, 1] = counts[60:, 2] = counts[100:106] = np.nan
    result = forecast_trends(table(counts), test_from=week(50), horizon=1)
    assert (
        result["backtest"].filter(pl.col("area") != "all")["forecast"].is_between(920, 1080).all()
    )
    assert result["backtest"].filter(pl.col("period").is_between(week(100), week(105))).is_empty()
    assert result["forecast"]["area"].to_list() == ["all", "A", "B"]


@settings(max_examples=12)
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 30), st.integers(1, 3)),
        elements=st.sampled_from([np.nan, 0, 1, 6, 300, 1e6]),
    ),
    st.sampled_from(["1w", "1mo"]),
)
def test_any_counts_give_sound_forecasts_or_a_message(table, counts, every):
    try:
        rows = forecast_trends(table(counts, date(2018, 1, 1), every))["forecast"]
    except CrimescapeError as error:
        assert "Give " in str(error) or "no rows" in str(error)
        return
    low, forecast, high = rows.select("low", "forecast", "high").to_numpy().T
    assert len(rows) and (low >= 0).all() and (low <= forecast).all() and (forecast <= high).all()
    assert forecast.max() <= 2 * np.nanmax(counts, initial=0) * counts.shape[1]


def test_a_renamed_area_does_not_count_twice(table):
    counts = np.random.default_rng(3).poisson(1000, (30, 3)).astype(float)
    counts[-1, 1] = counts[:-1, 2] = np.nan
    result = forecast_trends(table(counts), horizon=1)
    assert result["forecast"]["forecast"].to_list() == pytest.approx([2000, 1000, 1000], rel=0.06)
    assert "No forecast for B" in str(result)


def test_the_report_says_when_a_baseline_wins(table):
    result = forecast_trends(table(np.arange(100, 700, 10)), model="sma", window=8)
    assert "Use --model naive" in str(result)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"model": "arima"}, "Choose from 'auto'"),
        ({"horizon": 0}, "horizon=0 must be from 1 to 520"),
        ({"test_from": "2030-01-07"}, "run from 2016-01-04 up to 2016-05-23"),
        ({"test_from": "2016-01-11"}, "needs 3 weeks"),
        ({"history": "3d"}, "needs 3 weeks"),
        ({"model": "seasonal"}, "needs 52 weeks"),
        ({"model": "lstm", "test_from": "2016-02-01"}, "needs 8 weeks"),
        ({"model": "ema", "source_area": "A"}, "cannot use source_area="),
        ({"window": 4}, "cannot use window="),
        ({"model": "sma", "epochs": 4}, "cannot use epochs="),
        ({"counts": "other.csv"}, "not both"),
        ({"train_on": [None]}, "train_on= takes"),
        ({"area": "Z"}, "'Z' matches nothing. There are 'A', 'B'"),
        ({"area": "A", "source_area": "a"}, "different areas"),
        ({"where": "area=A"}, "need a workspace"),
        ({"by_category": True}, "two or more categories"),
        ({"covariates": pl.DataFrame({"date": ["2001-01-01"]})}, "outside the counts"),
    ],
)
def test_mistakes_name_their_cause(options, said, table, seasonal):
    with pytest.raises(CrimescapeError, match=said):
        forecast_trends(table(seasonal(20)[0]), **options)


def test_a_workspace_is_counted_in_whole_weeks_by_category(city):
    as_of = CITY_END - timedelta(3)
    result = forecast_trends(workspace=city.workspace, by_category=True, as_of=as_of, horizon=1)
    last, rows = CITY_END - timedelta(14), export_incidents(workspace=city.workspace)
    assert set(result["forecast"]["period"]) == {last + timedelta(7)}
    expected = rows.filter(pl.col("time").dt.truncate("1w") == last).group_by("category").len()
    tested = result["backtest"].filter(period=last, area="all").select("category", "actual").rows()
    (_, total), *parts = tested
    assert len(parts) > 2 and set(parts) <= set(expected.rows())
    assert total == sum(actual for _, actual in parts)


def test_months_without_positions_or_areas(ingest, workspace):
    months = [f"2023-{month:02d}" for month in (1, 2, 3, 4, 8, 9) for _ in range(60)]
    ingest(incidents(*[(month,) for month in months], columns=["month"]).drop("lon", "lat"))
    rows = forecast_trends(workspace=workspace, horizon=1)["forecast"]
    assert rows.select("area", "period", "forecast").rows() == [("all", date(2023, 10, 1), 60)]
    with pytest.raises(CrimescapeError, match="every='month'"):
        forecast_trends(workspace=workspace, every="week")


def test_the_command_writes_the_contracts_files(command, table, seasonal, tmp_path, page):
    hostile = ["=1+1", "<img src=x onerror=alert(1)>", "C"]
    table(seasonal(70)[0], areas=hostile).write_csv(tmp_path / "counts.csv")
    options = ["--every", "week", "--horizon", 2, "--test-from", week(60), "--out", "result"]
    assert command("trends", "--counts", "counts.csv", "--count-column", 3, *options).status == 0
    forecast, tested = (pl.read_csv(f"result/{name}.csv") for name in ("forecast", "backtest"))
    assert forecast.columns == ["area", "period", "step", "model", *BOUNDS]
    assert tested.columns == [*forecast.columns, "actual"]
    assert "'=1+1" in forecast["area"]
    run = json.loads((tmp_path / "result/run.json").read_text())
    assert (run["settings"]["test_from"], run["seed"]) == (str(week(60)), 0)
    page.goto((tmp_path / "result/report.html").as_uri())
    page.wait_for_function("document.querySelectorAll('.js-plotly-plot').length == 5")
    assert not page.errors and len(page.requests) == 1 and not page.locator("img").count()


def test_only_the_networks_need_pytorch(table, tmp_path):
    table([5, 7, 6, 8]).write_csv(tmp_path / "counts.csv")
    script = (
        "import sys, crimescape; sys.modules['torch'] = None\n"
        "crimescape.forecast_trends('counts.csv'); print('auto ran')\n"
        "from crimescape.cli.main import main; main(['trends', '--model', 'bilstm'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, done.returncode) == ("auto ran\n", 2)
    assert 'pip install ".[neural]"' in done.stderr


@needs_shared_data
@pytest.mark.parametrize(
    ("name", "test_from", "chronos_mae"),
    [
        ("chicago_weekly", "2014-12-29", 19.16),
        ("new_york_weekly", "2015-10-12", 74.06),
        ("chicago_monthly", "2013-06-01", 57.56),
    ],
)
def test_auto_beats_chronos_on_real_counts(name, test_from, chronos_mae):
    result = forecast_trends(SHARED / "counts" / f"{name}.csv", test_from=test_from, horizon=1)
    assert result["scores"]["mae"][0] < 0.95 * chronos_mae
    assert 0.75 <= result["scores"]["coverage"][0] <= 0.85
