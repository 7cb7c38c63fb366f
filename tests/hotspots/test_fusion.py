from datetime import date

import geopandas
import numpy as np
import polars as pl
import pytest
import shapely
from helpers import square
from sklearn.linear_model import PoissonRegressor

import crimescape
from crimescape import InputError, TooLittleDataError
from crimescape.learning.log_linear import fit_log_linear
from crimescape.workspace.store import Store
from crimescape.workspace.street_store import SHARES, StreetStore

CRS, CORNER, SIDE = "EPSG:32631", np.array([600_000, 5_800_000]), 8000
FIRST = date(2024, 1, 1)


def degrees(points):
    placed = geopandas.points_from_xy(*(points + CORNER).T, crs=CRS).to_crs(4326)
    return {"lon": placed.x, "lat": placed.y}


def town(folder, seed, *, days, each_day, signal="pois", useful=True):
    """Six in ten incidents happen near one of 30 rows of pubs. Returns the rows' centres."""
    random = np.random.default_rng(seed)
    centres, others = random.uniform(300, SIDE - 300, (2, 30, 2))
    outline = geopandas.GeoSeries([square(*CORNER, SIDE)], crs=CRS).to_frame()
    crimescape.add_boundary(outline, workspace=folder)
    if size := days * each_day:
        near = random.normal(centres[random.integers(30, size=size)], 40)
        points = np.where(random.random((size, 1)) < 0.6, near, random.uniform(0, SIDE, (size, 2)))
        day = np.datetime64(FIRST) + np.arange(size) // each_day
        crimescape.ingest(
            pl.DataFrame({"date": day, "offence": "Assault", **degrees(points)}), workspace=folder
        )
    mapped = random.normal((centres if useful else others).repeat(6, axis=0), 30)
    elsewhere = random.uniform(0, SIDE, (300, 2))
    places = pl.DataFrame(degrees(np.vstack([mapped, elsewhere])))
    is_mapped = np.arange(len(places)) < len(mapped)
    if signal == "pois":
        crimescape.add_pois(
            places.with_columns(amenity=np.where(is_mapped, "pub", "bench")), workspace=folder
        )
    else:
        with (street := StreetStore(Store(folder))).working():
            street.write(
                SHARES,
                places.with_columns(building=0.1 + 0.7 * is_mapped, sky=0.9 - 0.7 * is_mapped),
            )
    return centres + CORNER


def found(result, centres):
    return int(
        shapely.contains_xy(shapely.union_all(result.layers["boxes"].shapes), *centres.T).sum()
    )


@pytest.mark.parametrize("signal", ["pois", "street view"])
def test_the_map_finds_places_that_a_short_record_has_not_seen(workspace, signal):
    centres = town(workspace, 1, days=60, each_day=1, signal=signal)
    options = {"workspace": workspace, "boxes": 30, "periods": 0}
    fused, alone = (
        crimescape.forecast_hotspots(**options, history_only=each) for each in (False, True)
    )
    assert found(fused, centres) >= found(alone, centres) + 4
    assert "What the map adds" in fused.to_html()
    assert fused["boxes"]["reason"].str.contains("Its setting").any()


def test_a_map_that_says_nothing_is_not_used(workspace):
    town(workspace, 2, days=300, each_day=3, useful=False)
    result = crimescape.forecast_hotspots(workspace=workspace, boxes=30, periods=4)
    assert "points of interest" not in result.run["fitted"]
    assert result["scores"].filter(model="history_only")["ratio"].item() == pytest.approx(
        1, abs=0.05
    )


def test_later_incidents_do_not_change_a_fused_forecast(workspace):
    town(workspace, 3, days=70, each_day=2)
    options = {"workspace": workspace, "as_of": "2024-03-01", "boxes": 10, "periods": 0}
    before = crimescape.forecast_hotspots(**options)["boxes"]
    later = pl.DataFrame(
        {"date": date(2024, 3, 1), "offence": "Assault", **degrees(np.full((50, 2), 4000.0))}
    )
    crimescape.ingest(later, workspace=workspace)
    assert crimescape.forecast_hotspots(**options)["boxes"].equals(before)


def test_a_model_transfers_from_another_town(tmp_path, command):
    town(tmp_path / "old", 4, days=500, each_day=3)
    centres = town(tmp_path / "new", 5, days=0, each_day=0)
    options = {"train_on": tmp_path / "old", "boxes": 30, "category": "assault"}
    transferred = crimescape.forecast_hotspots(workspace=tmp_path / "new", **options)
    assert found(transferred, centres) >= 24
    assert transferred["boxes"]["expected"].sum() == pytest.approx(0.6 * 3 * 7, rel=0.4)
    assert "cannot be tested here" in str(transferred)
    centres = town(tmp_path / "young", 6, days=25, each_day=1)
    helped = crimescape.forecast_hotspots(workspace=tmp_path / "young", **options)
    alone = crimescape.forecast_hotspots(workspace=tmp_path / "young", boxes=30, history_only=True)
    assert found(helped, centres) >= found(alone, centres) + 8
    assert (
        "--train-category"
        in command("hotspots", "-w", "new", "--train-on", "old", "--category", "GBH").err
    )
    with pytest.raises(InputError, match="not this one"):
        crimescape.forecast_hotspots(workspace=tmp_path / "old", **options)
    with pytest.raises(TooLittleDataError, match="no incidents"):
        crimescape.forecast_hotspots(workspace=tmp_path / "new")


def test_log_linear_shares_match_a_poisson_regression():
    random = np.random.default_rng(0)
    features = random.normal(size=(3000, 3))
    counts = random.poisson(np.exp(features @ [0.8, -0.4, 0] - 1)).astype(float)
    theirs = PoissonRegressor(alpha=50 / len(counts), tol=1e-9).fit(features, counts).coef_
    assert fit_log_linear(features, counts, 50) == pytest.approx(theirs, abs=1e-4)
