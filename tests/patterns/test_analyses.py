from datetime import date, timedelta

import geopandas
import numpy as np
import polars as pl
import pytest
import shapely
from helpers import CITY_END, square

import crimescape
from crimescape import AmbiguousInputError, InputError, TooLittleDataError

CRS, WEST, SOUTH = "EPSG:32631", 600_000, 5_800_000
FIRST, START, END = date(2023, 1, 2), date(2024, 7, 1), date(2024, 10, 1)
CENTRES = np.array([(1000 + 2000 * i, 1000 + 2000 * j) for i in range(3) for j in range(3)])


def shapes(*polygons, **columns):
    placed = geopandas.GeoSeries(list(polygons), crs=CRS).translate(WEST, SOUTH)
    return geopandas.GeoDataFrame(columns, geometry=placed)


def town(seed=0):
    """Nine like hot spots on an even background."""
    random = np.random.default_rng(seed)
    points = np.vstack(
        [random.normal(CENTRES.repeat(1200, axis=0), 90), random.uniform(0, 6000, (4000, 2))]
    )
    day = np.datetime64(FIRST) + random.integers(0, (END - FIRST).days, len(points))
    return pl.DataFrame({"x": points[:, 0], "y": points[:, 1], "date": day})


@pytest.fixture
def load(ingest, workspace):
    def load(rows):
        ingest(rows.with_columns(pl.col("x") + WEST, pl.col("y") + SOUTH), crs=CRS)
        crimescape.add_boundary(shapes(square(0, 0, 6000)), workspace=workspace)
        return workspace

    return load


def test_clusters_and_new_hot_spots_are_ranked_and_named(load):
    spots = {"Elm St": (1100, 300, 600), "Oak St": (3100, 200, 600), "Ash St": (5100, 180, 30)}
    rows = pl.concat(
        pl.DataFrame({"back": np.linspace(1, days, count).astype(int)}).select(
            x=pl.lit(float(x)),
            y=1100.0,
            date=pl.lit(END) - pl.duration(days="back"),
            address=pl.lit(f"742 {street}"),
        )
        for street, (x, count, days) in spots.items()
    )
    found = crimescape.find_patterns(workspace=load(rows), permutations=0)
    assert [
        (name.partition(",")[0], n) for name, n in found["clusters"]["name", "count"].rows()
    ] == [(f"700 block of {street}", count) for street, (_, count, _) in spots.items()]
    assert found["new_hot_spots"]["name"].to_list() == found["clusters"]["name"].to_list()[2:]
    assert found["cells"]["name"].is_unique().all()
    assert found["cells"].filter(cluster=2)["count"].sum() == 200


TREATED = shapes(square(750, 750, 500))
IN_TREATED = pl.all_horizontal(pl.col("x", "y").is_between(750, 1250))
HALF = pl.int_range(pl.len()) % 2 == 0


def effect(workspace, **options):
    return crimescape.measure_effect(
        workspace=workspace, treated=TREATED, start=START, end=END, **options
    )


def test_a_real_cut_is_found_against_matched_hot_spots(load):
    rows, prevented = town(), IN_TREATED & (pl.col("date") >= START) & HALF
    result = effect(load(rows.filter(~prevented)))
    net = result["effect"].row(0, named=True)
    assert net["low"] < -len(rows.filter(prevented)) < net["high"] < 0
    assert "Crime fell" in str(result)
    controls = result.to_geopandas().to_crs(CRS).set_index("role").geometry["control"]
    held = shapely.contains_xy(controls, *(CENTRES + np.array([WEST, SOUTH])).T)
    assert held.sum() >= 2
    assert not held[0]


def test_displacement_shows_in_the_buffer(load):
    moved = IN_TREATED & (pl.col("date") >= START) & HALF
    result = effect(load(town().with_columns(x=pl.when(moved).then(1350).otherwise("x"))))
    assert "No clear effect" in str(result)
    assert "moved next door" in str(result)


def test_a_passing_spell_is_not_taken_for_an_effect(load):
    rows = town()
    spell = (
        rows.filter(IN_TREATED)
        .head(150)
        .with_columns(date=pl.lit(START - timedelta(80)) + pl.duration(days=pl.int_range(150) // 2))
    )
    result = effect(load(pl.concat([rows, spell])))
    assert result["effect"]["high"][0] < 0
    assert "No clear effect" in str(result)
    assert "unusually bad there, and" in str(result)


def test_given_controls_give_the_textbook_figure(load):
    rows = town()
    workspace = load(rows)
    in_control = pl.all_horizontal(pl.col("x", "y").is_between(2750, 3250))
    periods = pl.col("date").is_between(date(2024, 4, 1), START, "left"), pl.col("date") >= START
    (a, b), (c, d) = (
        [len(rows.filter(area, period)) for period in periods] for area in (IN_TREATED, in_control)
    )
    net = effect(workspace, control=shapes(square(2750, 2750, 500)), buffer=0)["effect"].row(
        0, named=True
    )
    assert (net["change"], net["se"]) == pytest.approx((b - a - (d - c), (a + b + c + d) ** 0.5))
    with pytest.raises(InputError, match="overlaps"):
        effect(workspace, control=shapes(square(1300, 750, 500)))
    with pytest.raises(TooLittleDataError, match="complete records"):
        effect(workspace, before="5y")


def test_patterns_find_a_new_cluster_and_planted_repeats(load, command, tmp_path):
    rows = town()
    fresh = rows.tail(150).with_columns(
        x=2100 + pl.col("x") / 100,
        y=2100 + pl.col("y") / 100,
        date=pl.lit(END) - pl.duration(days=pl.int_range(150) // 3 + 1),
    )
    repeats = rows[-900:-200].with_columns(pl.col("date") + timedelta(2))
    workspace = load(pl.concat([rows, fresh, repeats]))
    assert (
        command(
            "patterns", "-w", workspace, "--as-of", END, "--history", "80w", "--permutations", 0
        ).status
        == 0
    )
    cells = geopandas.read_file(tmp_path / "out/cells.geojson").to_crs(CRS)
    at = lambda x, y: cells[cells.contains(shapely.Point(WEST + x, SOUTH + y))].iloc[0]  # noqa: E731
    assert at(2130, 2130)["course"] == "new"
    assert at(1010, 1010)["hot"]
    assert not at(4010, 2010)["hot"]
    table = pl.read_csv(tmp_path / "out/knox.csv")
    assert table.filter(metres=0, days=7)["ratio"].item() > 20
    assert table.filter(metres=400, days=28)["ratio"].item() == pytest.approx(1, abs=0.1)


def test_identical_points_give_a_result(ingest, workspace):
    ingest(
        pl.DataFrame({"date": [FIRST + timedelta(n) for n in range(20)], "lon": 4.9, "lat": 52.4})
    )
    assert crimescape.find_patterns(workspace=workspace)["knox"][
        "ratio"
    ].drop_nulls().to_list() == pytest.approx([1] * 3)


def test_the_audit_weighs_groups_by_where_boxes_and_incidents_fall(load):
    rows = town().filter((pl.col("x") < 2000) | (pl.int_range(pl.len()) % 10 == 0))
    workspace = load(rows)
    tracts = shapes(
        shapely.box(0, 0, 2000, 6000),
        shapely.box(2000, 0, 6000, 6000),
        total_pop=[1000, 3000],
        renters_pct=[80.0, 20.0],
        students=[100, 900],
        median_age=[31, 44],
    )
    assert "renters 35%, students 25%." in crimescape.add_population(tracts, workspace=workspace)
    result = crimescape.audit_exposure(workspace=workspace, as_of="2024-09-30", boxes=3, periods=4)
    renters = result["exposure"].row(0, named=True)
    west = (
        rows.filter(pl.col("date").is_between(date(2024, 9, 2), date(2024, 9, 29)))["x"] < 2000
    ).mean()
    assert (renters["flagged_area"], renters["residents"]) == pytest.approx((0.8, 0.35), abs=1e-3)
    assert renters["incident_areas"] == pytest.approx(0.8 * west + 0.2 * (1 - west), abs=1e-3)
    assert result["boxes"]["in_a_row"].max() == 5


def test_population_from_a_table_by_zone(load, write):
    workspace = load(town())
    halves = shapes(
        shapely.box(0, 0, 3000, 6000), shapely.box(3000, 0, 6000, 6000), name=["West", "East"]
    )
    crimescape.add_zones(halves, name="wards", workspace=workspace)
    table = write(
        "Census\n\nWard;Residents;Over 65 (%)\nEAST;1.200;12,5\nwest;2.800;25\nTotal;4.000;21\n"
    )
    assert "4,000 residents, from 'Residents'. Groups: Over 65 21%" in crimescape.add_population(
        table, workspace=workspace
    )
    with pytest.raises(AmbiguousInputError, match="residents_column="):
        crimescape.add_population(write("ward,a,b\nEast,1,2\nWest,3,4\n"), workspace=workspace)


@pytest.mark.parametrize("model", ["auto", "kde"])
def test_rotation_caps_runs_across_separate_forecasts(city, model):
    options = {
        "workspace": city.workspace,
        "category": "Theft from vehicle",
        "boxes": 8,
        "model": model,
    }

    def always_flagged(**more):
        days = [CITY_END - timedelta(weeks=back) for back in range(3)]
        results = [
            crimescape.forecast_hotspots(**options, **more, as_of=day, periods=0) for day in days
        ]
        assert [len(each["boxes"]) for each in results] == [8] * 3
        return shapely.intersection_all(
            [shapely.union_all(each.layers["boxes"].shapes) for each in results]
        ).area

    assert always_flagged(rotate=2) < 1 < always_flagged()


def test_the_cost_of_rotation_is_against_the_unrotated_model(city):
    options = {"workspace": city.workspace, "category": "Theft from vehicle", "periods": 6}
    free, rotated = (
        crimescape.backtest_hotspots(**options),
        crimescape.backtest_hotspots(**options, rotate=2),
    )
    assert (
        rotated["scores"].filter(model="without_rotation")["hits"].item()
        == free["scores"]["hits"][0]
    )
    assert "without it" in str(rotated)


def test_a_new_hot_spot_has_incidents_of_its_own(load):
    # Fresh incidents at the edge of an old hot spot heat the empty cells beyond it.
    def spot(x, y, count, days):
        back = pl.Series(np.linspace(1, days, count).astype(int))
        return pl.select(date=pl.lit(END) - pl.duration(days=back), x=float(x), y=float(y))

    rows = pl.concat([spot(1100, 1100, 400, 600), spot(1300, 1100, 60, 30)])
    found = crimescape.find_patterns(workspace=load(rows), permutations=0)
    assert found["cells"]["course"].drop_nulls().to_list() == ["persistent"] * 9
    assert found["new_hot_spots"].is_empty()
