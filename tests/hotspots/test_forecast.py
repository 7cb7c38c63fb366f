import re
import shutil
from datetime import date, datetime, timedelta

import geopandas
import numpy as np
import polars as pl
import pytest
import shapely
from helpers import CITY_END, square

import crimescape
from crimescape import InputError, TooLittleDataError
from crimescape.hotspots.models import NAMES
from crimescape.sources.simulated import CRS

AS_OF = date(2025, 3, 3)
FORECAST = ["rank", "start", "end", "expected", "probability"]


class FadingCounts:
    """A user's model."""

    def predict(self, history, start, end):
        age = (pl.lit(start) - pl.col("time").dt.date()).dt.total_days()
        return history.select("x", "y", weight=pl.col("target") * 0.5 ** (age / 365))


MODELS = [*NAMES, FadingCounts()]


def forecast(workspace, **options):
    return crimescape.forecast_hotspots(
        workspace=workspace, **{"category": "robbery", "periods": 0, **options}
    )


def same_boxes(first, second):
    return (
        first[FORECAST].equals(second[FORECAST])
        and first.geom_equals_exact(second.geometry, 1e-9).all()
    )


@pytest.mark.parametrize("model", MODELS)
def test_every_model_gives_whole_separate_squares_on_high_true_risk(model, city):
    offence = "Theft from vehicle"  # common enough for its level to be known within a tenth
    boxes = (
        forecast(city.workspace, category=offence, model=model, coverage=0.02)
        .to_geopandas()
        .to_crs(CRS)
    )
    area = shapely.union_all(list(city.truth.districts.values()))
    area = geopandas.GeoSeries([area], crs=4326).to_crs(CRS).area[0]
    assert len(boxes) == int(area * 0.02 / 200**2)
    assert boxes.union_all().area == pytest.approx(len(boxes) * 200**2)
    assert boxes.length.to_numpy() == pytest.approx(800)
    true_rate = city.truth.rates[offence][
        shapely.contains_xy(boxes.union_all(), city.truth.x, city.truth.y)
    ].sum()
    assert true_rate > 4 * 0.02 * city.truth.rates[offence].sum()
    assert boxes["expected"].sum() == pytest.approx(true_rate, rel=0.2)
    assert boxes["expected"].is_monotonic_decreasing


@pytest.mark.parametrize("model", MODELS)
def test_the_future_changes_no_box(model, city, tmp_path):
    rows = city.truth.incidents
    past = rows.filter(pl.col("occurred") < AS_OF)
    other_future = rows.filter(pl.col("occurred") >= AS_OF).with_columns(
        pl.col("longitude") + 0.03, offence=pl.lit("Arson")
    )
    results = []
    for name, source in {"cut": past, "changed": pl.concat([other_future, past.reverse()])}.items():
        crimescape.ingest(source, workspace=tmp_path / name)
        results.append(forecast(tmp_path / name, as_of=AS_OF, model=model).to_geopandas())
    assert same_boxes(*results)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"history": "12w", "per_zone": 2},
        {"model": "stkde", "horizon": "2w"},
        {"model": FadingCounts(), "per_zone": 1, "rotate": 2},
    ],
)
def test_a_backtest_starts_with_exactly_the_forecast_for_that_date(options, city, workspace):
    crimescape.ingest(city.truth.incidents, workspace=workspace)
    tested = crimescape.backtest_hotspots(
        workspace=workspace, category="robbery", as_of=AS_OF, periods=3, **options
    ).to_geopandas()
    first = tested["start"].min()
    assert tested["end"].max().date() == AS_OF
    assert same_boxes(
        tested[tested["start"] == first], forecast(workspace, as_of=first, **options).to_geopandas()
    )


def test_the_backtest_counts_what_geopandas_counts_and_auto_beats_counting(city):
    result = crimescape.backtest_hotspots(
        workspace=city.workspace, category="Burglary", periods=30, coverage=0.03
    )
    boxes, rows = result.to_geopandas(), city.truth.incidents.filter(offence="Burglary")
    hits = 0
    for (start, end), week in boxes.groupby(["start", "end"]):
        now = rows.filter(pl.col("occurred").is_between(start, end, closed="left"))
        hits += shapely.contains_xy(
            week.union_all(), *now["longitude", "latitude"].to_numpy().T
        ).sum()
    auto, last_year, *_ = result["scores"].rows(named=True)
    assert auto["hits"] == hits > last_year["hits"]
    assert auto["expected"] == pytest.approx(hits, rel=0.2)
    assert auto["boxes_hit"] == pytest.approx(boxes["probability"].mean(), abs=0.03)


def test_a_frame_gives_the_same_tables_as_a_workspace(city, workspace):
    crimescape.ingest(city.truth.incidents, workspace=workspace)
    stored = forecast(workspace, periods=2)
    given = crimescape.forecast_hotspots(
        city.truth.incidents.to_pandas(), category="robbery", periods=2
    )
    assert all(given[name].equals(table) for name, table in stored.tables.items())


def test_each_zone_can_have_its_own_boxes(city):
    boxes = forecast(city.workspace, per_zone=2)["boxes"]
    assert dict(boxes["zone"].value_counts().rows()) == dict.fromkeys(city.truth.districts, 2)


def test_boxes_are_described_from_what_is_in_them(city):
    top = forecast(city.workspace).to_geopandas().iloc[0]
    rows = city.truth.incidents
    inside = rows.filter(
        shapely.contains_xy(top.geometry, *rows["longitude", "latitude"].to_numpy().T)
    )
    robberies = inside.filter(offence="Robbery")["occurred"]
    assert (top["recent"], top["all_history"]) == (
        (robberies.dt.date() >= CITY_END - timedelta(28)).sum(),
        len(robberies),
    )
    streets = pl.col("address").str.replace(r"^\d+ block of | &.*", "")
    assert set(top["streets"].split("; ")) <= set(inside.select(streets).to_series())
    busiest = inside.filter(offence="Robbery").group_by(streets).len().sort("len")["address"][-1]
    assert re.fullmatch(rf"[\d-]+ blocks? of {busiest}( near .*)?, {top['zone']}", top["name"])
    assert top["zone"] in inside["district"]


def test_a_backtest_names_each_periods_boxes(city):
    boxes = crimescape.backtest_hotspots(
        workspace=city.workspace, category="Robbery", model="counts", periods=2
    )["boxes"]
    assert boxes["name"].str.contains(" blocks? of | & ").all()
    assert boxes.select("start", "name").is_unique().all()
    assert boxes["name"].is_duplicated().any()  # a box that stays keeps its name


def test_reports_use_the_workspaces_units(city, tmp_path):
    folder = shutil.copytree(city.workspace, tmp_path / "imperial")
    crimescape.settings(workspace=folder, units="imperial")
    assert "boxes of 500 ft" in forecast(folder, model="counts", box="500ft").page.tiles[0][1]
    metric, imperial = (crimescape.map_density(workspace=w) for w in (city.workspace, folder))
    square_km = metric["contours"].filter(share=0.5)["square_km"].item()
    assert f"{square_km / 2.589988:.2f} sq mi" in imperial.page.lead[0]


def test_expected_counts_grow_with_the_horizon(city):
    day, quarter = (forecast(city.workspace, horizon=h)["boxes"] for h in ("1d", "3m"))
    assert quarter["end"][0] == date(2025, 9, 2)
    assert quarter["expected"].sum() / day["expected"].sum() == pytest.approx(92, rel=0.25)


def test_offences_found_by_looking_are_neither_target_nor_signal_unless_named(city, tmp_path):
    results = []
    for name, rows in {
        "with": city.truth.incidents,
        "without": city.truth.incidents.filter(pl.col("offence") != "Drug possession"),
    }.items():
        crimescape.ingest(rows, workspace=tmp_path / name)
        results.append(forecast(tmp_path / name, category=()))
    assert same_boxes(*(result.to_geopandas() for result in results))
    assert results[0].run["settings"]["left_out"] == ["Drug possession"]
    assert forecast(tmp_path / "with", category="DRUG POSSESSION").run["settings"]["left_out"] == []


def test_monthly_records_with_a_gap(city, workspace):
    rows = city.truth.incidents.filter(
        ~pl.col("occurred").is_between(date(2024, 6, 1), date(2025, 3, 1)),
        pl.col("occurred") < date(2025, 6, 1),
    )
    crimescape.ingest(
        rows.with_columns(pl.col("occurred").dt.strftime("%Y-%m")), workspace=workspace
    )
    with pytest.raises(InputError, match="months only"):
        forecast(workspace, horizon="7d")
    result = forecast(workspace, periods=6)
    assert result["boxes"].select("start", "end").row(0) == (date(2025, 6, 1), date(2025, 7, 1))
    assert result["scores"]["periods"][0] == 3
    daily = forecast(city.workspace, horizon="1m")["boxes"]
    assert result["boxes"]["expected"].mean() == pytest.approx(daily["expected"].mean(), rel=0.3)


def few(count, spread, seed=0):
    random = np.random.default_rng(seed)
    days = [datetime(2024, 1, 1) + timedelta(days=float(d)) for d in random.uniform(0, 420, count)]
    return pl.DataFrame(
        {
            "date": days,
            "category": "Robbery",
            "lon": 10 + random.uniform(0, spread, count),
            "lat": 50 + random.uniform(0, spread, count),
        }
    )


@pytest.mark.parametrize("spread", [0, 0.003])
@pytest.mark.parametrize("model", MODELS)
def test_a_tiny_area_gives_a_clear_message_and_then_a_result(model, spread, workspace):
    crimescape.ingest(few(30, spread), workspace=workspace)
    with pytest.raises(TooLittleDataError, match="boxes=1"):
        forecast(workspace, model=model)
    boxes = forecast(workspace, model=model, boxes=1, periods=8)["boxes"]
    assert 0 < boxes["probability"].item() < boxes["expected"].item() < 1.5


def test_a_stray_in_another_country_is_reported_and_sizes_nothing(workspace):
    rows = pl.concat([few(100, 0.05), few(1, 0).with_columns(lon=-70.0, lat=10.0)])
    assert "strays" in crimescape.ingest(rows, workspace=workspace).notes[0]
    result = forecast(workspace)
    assert result.run["settings"]["study_area"]["square_km"] < 50
    assert result.to_geopandas().within(square(9.9, 49.9, 0.3)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"category": "robery"}, "'robery' matches nothing.*'Robbery'"),
        ({"where": "district=Atlantis"}, "matches nothing.*'Harbour'"),
        ({"where": "colour=red"}, "keep="),
        ({"as_of": "2001-01-01"}, "records run from 2022-12-05"),
        ({"as_of": "03/04/2025"}, "YYYY-MM-DD"),
        ({"horizon": "1y"}, "1d to 3m"),
        ({"box": 0}, "box=0"),
        ({"coverage": 5}, "coverage=5"),
        ({"model": "magic"}, "'auto'"),
        ({"zones": "beats"}, "'districts'"),
        ({"history": "1d"}, "Too little data"),
    ],
)
def test_mistakes_name_their_fix(options, message, city):
    with pytest.raises(crimescape.CrimescapeError, match=message):
        forecast(city.workspace, **options)


def test_boxes_are_named_after_loaded_streets(workspace):
    crimescape.ingest(few(30, 0), workspace=workspace)
    lines = {
        "Long Road": [(9.99, 50), (10.01, 50)],
        "Short Close": [(10, 50), (10, 50.0002)],
        "Far Lane": [(10, 50.1), (10.1, 50.1)],
    }
    streets = geopandas.GeoDataFrame(
        {"name": list(lines)}, geometry=list(map(shapely.LineString, lines.values())), crs=4326
    )
    crimescape.add_streets(streets, workspace=workspace)
    assert forecast(workspace, boxes=1)["boxes"]["streets"].item() == "Long Road; Short Close"
