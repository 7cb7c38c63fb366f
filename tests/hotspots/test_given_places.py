from datetime import date

import geopandas
import polars as pl
import pytest
import shapely

import crimescape
from crimescape import CrimescapeError
from crimescape.sources.simulated import CRS


@pytest.fixture
def districts(city):
    return geopandas.GeoDataFrame(geometry=list(city.truth.districts.values()), crs=4326)


def test_a_backtests_own_file_scores_as_it_did_in_the_backtest(city, tmp_path):
    options = {"workspace": city.workspace, "category": "burglary"}
    tested = crimescape.backtest_hotspots(**options, model="kde", box=150, periods=5, out=tmp_path)
    scored = crimescape.score_hotspots(**options, places=tmp_path / "boxes.geojson")
    for name in ("hits", "pai", "pei", "pai_gain_low", "pai_gain_high"):
        expected = tested["scores"][name].drop_nulls().to_list()
        assert scored["scores"][name].drop_nulls().to_list() == pytest.approx(expected, rel=1e-3)
    assert "Your places" in scored.to_html()


def test_overlapping_places_with_no_dates_match_a_plain_count(city, districts):
    period = {"start": date(2025, 3, 3), "end": date(2025, 4, 2)}
    places = districts.iloc[[0, 0, 1]].to_crs(CRS)
    result = crimescape.score_hotspots(city.workspace, category="burglary", places=places, **period)
    rows = city.truth.incidents.filter(
        pl.col("occurred").is_between(*period.values(), closed="left"), offence="Burglary"
    )
    inside = shapely.contains_xy(
        districts[:2].union_all(), *rows["longitude", "latitude"].to_numpy().T
    )
    share = places.union_all().area / districts.to_crs(CRS).area.sum()
    given = result["scores"].row(0, named=True)
    assert (given["periods"], given["incidents"], given["hits"]) == (5, len(rows), inside.sum())
    assert given["pai"] == pytest.approx(inside.mean() / share, rel=1e-3)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {}, "Give start="),
        ({}, {"start": "2030-01-01"}, "must be before"),
        ({"start": "2025-03-03", "end": "2025-03-03"}, {}, "end after it starts"),
        ({"start": "2025-03-03", "end": None}, {}, "not a date"),
        ({"start": "2025-03-03", "end": "2025-03-10"}, {"horizon": "1w"}, "its own dates"),
        ({"start": "2030-03-03", "end": "2030-03-10"}, {}, "no period of places="),
    ],
)
def test_mistakes_name_their_fix(columns, options, message, city, districts):
    with pytest.raises(CrimescapeError, match=message):
        crimescape.score_hotspots(city.workspace, places=districts.assign(**columns), **options)
