"""Made-up towns where assaults gather at pubs and thefts at shops; benches mean nothing."""

import shutil

import geopandas
import numpy as np
import polars as pl
import pytest
import shapely
from sklearn.metrics import roc_auc_score

import crimescape
from crimescape import InputError, TooLittleDataError
from crimescape.learning import forest
from crimescape.risk import experiments as study
from crimescape.risk.options import MODELS
from crimescape.workspace.surroundings import stored_pois
from crimescape.workspace.view import View

CRS = "EPSG:32632"


def build(folder, seed, *, incidents=True, extra="bench", radius=2600):
    random, centre = np.random.default_rng(seed), np.array([500_000 + 20_000 * seed, 5_500_000])
    places = {
        name: centre + random.uniform(-radius, radius, (60, 2))
        for name in ("pub", "supermarket", extra)
    }
    outline = geopandas.GeoSeries([shapely.Point(centre).buffer(radius)], crs=CRS)
    crimescape.add_boundary(outline.to_frame(), workspace=folder)
    pois = pl.concat(
        pl.DataFrame(points, ["x", "y"]).with_columns(category=pl.lit(name))
        for name, points in places.items()
    )
    crimescape.add_pois(pois, workspace=folder, crs=CRS)
    near = {"Assault": places["pub"], "Theft": places["supermarket"]}
    rows = pl.concat(
        pl.DataFrame(
            at.repeat(25, axis=0) + random.normal(0, 90, (1500, 2)), ["x", "y"]
        ).with_columns(category=pl.lit(name))
        for name, at in near.items()
    )
    if incidents:
        crimescape.ingest(rows.with_columns(date=pl.lit("2024-03-05")), workspace=folder, crs=CRS)
    return outline[0], rows


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    folder = tmp_path_factory.mktemp("towns")
    facts = build(folder / "north", 0)
    build(folder / "south", 1, extra="fountain")
    build(folder / "new", 1, extra="fountain", incidents=False)
    return folder, *facts


@pytest.mark.parametrize("model", MODELS)
def test_every_model_finds_the_pubs(model, towns):
    result = crimescape.score_risk(workspace=towns[0] / "north", category="ASSAULT", model=model)
    cells = result["cells"]
    assert result["scores"]["auc"].item() == pytest.approx(
        roc_auc_score(cells["hot"], cells["score"])
    )
    assert result["scores"]["auc"].item() > (0.93 if model == "auto" else 0.68)
    importance = dict(result["importance"].rows())
    assert importance["pub"] > max(importance["bench"], importance["supermarket"])


def test_every_offence_has_its_list_of_named_places(towns):
    result = crimescape.score_risk(workspace=towns[0] / "north", model="tree")
    listed = {section.title: section.blocks[-1] for section in result.page.sections}
    for (offence,), cells in result["cells"].group_by("category"):
        assert cells["name"].is_unique().all()
        assert listed[f"Risk: {offence}"].rows[0][:2] == [
            "1",
            cells["name"][cells["score"].arg_max()],
        ]


def test_cells_counts_and_folds_follow_the_contract(towns, command, tmp_path):
    folder, outline, rows = towns
    assert (
        command("risk", "-w", folder / "north", "--model", "tree", "--split", "random").status == 0
    )
    assert "blocks_auc" in pl.read_csv(tmp_path / "out/scores.csv").columns
    cells = geopandas.read_file(tmp_path / "out/cells.geojson").to_crs(CRS)
    assert list(cells.columns[:5]) == ["category", "count", "hot", "fold", "score"]
    theft = cells[cells["category"] == "Theft"]
    assert theft.area.to_numpy() == pytest.approx(300**2, rel=1e-4)
    assert theft.intersects(outline).all()
    assert theft.union_all().buffer(0.1).contains(outline)
    points = shapely.points(rows.filter(category="Theft")["x", "y"].to_numpy())
    points = points[shapely.contains(outline, points)]
    assert theft["count"].tolist() == [
        shapely.contains(cell, points).sum() for cell in theft.geometry
    ]
    assert theft["hot"].tolist() == (theft["count"] > theft["count"].quantile(0.75)).tolist()
    assert sorted(set(theft["fold"])) == list(range(1, 11))


def test_a_cell_is_scored_without_its_own_records(towns, tmp_path):
    folder = shutil.copytree(towns[0] / "north", tmp_path / "copy")
    before = crimescape.score_risk(workspace=folder, category="assault").to_geopandas().to_crs(CRS)
    busiest = before.loc[before["count"].idxmax()]
    middle = busiest.geometry.intersection(towns[1]).centroid
    more = pl.DataFrame(
        {"x": [middle.x] * 40, "y": middle.y, "category": "Assault", "date": "2024-03-05"}
    )
    crimescape.ingest(more, workspace=folder)
    after = crimescape.score_risk(workspace=folder, category="assault").to_geopandas()
    same_fold = before["fold"] == busiest["fold"]
    assert after["count"].max() == busiest["count"] + 40
    assert after["score"][same_fold].tolist() == before["score"][same_fold].tolist()
    assert after["score"][~same_fold].tolist() != before["score"][~same_fold].tolist()


def test_a_town_with_no_records_is_scored_from_another(towns):
    blind, checked = (
        crimescape.score_risk(workspace=towns[0] / name, train_on=towns[0] / "north")
        for name in ("new", "south")
    )
    assert blind["cells"]["score"].equals(checked["cells"]["score"])
    assert blind["cells"].select(pl.col("count", "hot", "fold").count()).row(0) == (0, 0, 0)
    assert checked["scores"]["auc"].min() > 0.9
    assert "&#39;fountain&#39;" in blind.to_html()
    with pytest.raises(TooLittleDataError, match="train_on="):
        crimescape.score_risk(workspace=towns[0] / "new")
    with pytest.raises(InputError, match="named twice"):
        crimescape.score_risk(workspace=towns[0] / "north", train_on=towns[0] / "north")


def test_new_pubs_raise_the_score_where_they_open_and_nowhere_far(towns):
    options = {
        "workspace": towns[0] / "south",
        "train_on": towns[0] / "north",
        "category": "assault",
    }
    cells = crimescape.score_risk(**options).to_geopandas().to_crs(CRS)
    quiet = cells[cells.area > 0].sort_values("score").iloc[40].geometry.centroid
    pubs = geopandas.GeoDataFrame({"amenity": ["pub", "pub"]}, geometry=[quiet, quiet], crs=CRS)
    result = crimescape.score_risk(**options, add_pois=pubs)
    change = result["cells"]["change"].to_numpy()
    assert cells.geometry[change.argmax()].contains(quiet)
    assert change.max() > 0.2 > 0.05 > np.abs(change[cells.distance(quiet) > 2000]).max()
    assert "not what the change would cause" in str(result)
    with pytest.raises(InputError, match="no stored pub"):
        crimescape.score_risk(**options, remove_pois=pubs)


@pytest.mark.parametrize("shape", ["hexagons", "zones"])
def test_other_cells_tile_the_area(shape, towns, tmp_path):
    folder, outline, rows = towns
    folder = shutil.copytree(folder / "north", tmp_path / "copy")
    seeds = shapely.multipoints(
        np.random.default_rng(0).uniform(-3000, 3000, (80, 2)) + outline.centroid.coords[0]
    )
    zones = geopandas.GeoSeries(shapely.get_parts(shapely.voronoi_polygons(seeds)), crs=CRS)
    crimescape.add_zones(zones.to_frame(), workspace=folder)
    cells = (
        crimescape.score_risk(workspace=folder, category="all", shape=shape, model="logistic")
        .to_geopandas()
        .to_crs(CRS)
    )
    assert cells.intersection(outline).area.sum() == pytest.approx(outline.area, rel=1e-3)
    assert cells["count"].sum() == shapely.contains_xy(outline, *rows["x", "y"].to_numpy().T).sum()


def test_no_hot_cells_and_no_places_are_said_plainly(towns, tmp_path):
    folder = shutil.copytree(towns[0] / "north", tmp_path / "copy")
    centres = (
        crimescape.score_risk(workspace=folder, model="tree", category="theft")
        .to_geopandas()
        .to_crs(CRS)
        .intersection(towns[1])
        .centroid
    )
    even = pl.DataFrame(
        {
            "x": centres.x.to_numpy(),
            "y": centres.y.to_numpy(),
            "category": "Litter",
            "date": "2024-03-05",
        }
    )
    crimescape.ingest(even, workspace=folder)
    assert "No cell is hot for 'Litter'" in str(
        crimescape.score_risk(workspace=folder, model="tree")
    )
    with pytest.raises(TooLittleDataError, match="No cell is hot"):
        crimescape.score_risk(workspace=folder, category="litter")
    crimescape.add_pois(
        pl.DataFrame({"x": [520_000], "y": [5_500_000]}),
        category="pub",
        crs=CRS,
        replace=True,
        workspace=folder,
    )
    with pytest.raises(TooLittleDataError, match="no points of interest inside"):
        crimescape.score_risk(workspace=folder)


def test_the_study_has_the_papers_tables_and_resumes(towns, tmp_path, monkeypatch, page):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)  # in this process, where the patches hold
    monkeypatch.setitem(forest.fit_forest.__kwdefaults__, "trees", 10)
    monkeypatch.setattr("crimescape.risk.auto.TREES", 10)
    done, run = [], study._run

    def stop_once(trial):
        done.append(trial)
        if len(done) == 9:
            raise KeyboardInterrupt
        return run(trial)

    monkeypatch.setattr(study, "_run", stop_once)
    arguments = {
        "workspaces": [towns[0] / "north", towns[0] / "south"],
        "category": "assault",
        "repeats": 2,
        "out": tmp_path,
    }
    with pytest.raises(KeyboardInterrupt):
        crimescape.study_risk(**arguments)
    result = crimescape.study_risk(**arguments)
    assert len(done) == 1 + 2 * (1 + 5 * 3) + 2 * 2
    assert {name: len(table) for name, table in result.tables.items()} == {
        "auc": 20,
        "delong": 80,
        "reduction": 64,
        "sizes": 2,
        "attributes": 4,
        "transfer": 8,
    }
    assert result["attributes"]["class"][0] == "pub"
    assert result["delong"].filter(model="auto", against="tree")["p"].max() < 0.01
    page.goto((tmp_path / "report.html").as_uri())
    page.wait_for_selector("body[data-ready]")
    assert (page.errors, page.locator(".gallery .plot").count()) == ([], 4)


def as_frames(folder, towns):
    """A town's incidents and points of interest, as GeoPandas frames."""
    view = View(towns[0] / folder)
    rows, pois = view.store.scan().collect(), stored_pois(view.store, view.crs)
    return [
        geopandas.GeoDataFrame(
            table.select(columns).to_pandas(),
            geometry=shapely.points(table["x", "y"].to_numpy()),
            crs=view.crs,
        )
        for table, columns in (
            (rows, ["time", "category"]),
            (pois, pl.col("class").alias("category")),
        )
    ]


def test_frames_give_what_their_workspaces_do(towns):
    rows, pois = as_frames("north", towns)
    boundary = geopandas.GeoSeries([towns[1]], crs=CRS).to_frame()
    stored = crimescape.score_risk(towns[0] / "north", model="tree")
    given = crimescape.score_risk(rows, pois=pois, boundary=boundary, model="tree")
    assert all(given[name].equals(table) for name, table in stored.tables.items())
    lent = crimescape.score_risk(towns[0] / "south", train_on=rows, pois=pois, model="logistic")
    assert lent["scores"]["auc"].min() > 0.68
    with pytest.raises(TooLittleDataError, match="pois="):
        crimescape.score_risk(rows)
    with pytest.raises(InputError, match="named twice"):
        crimescape.score_risk(rows, train_on=rows, pois=pois)
    with pytest.raises(InputError, match="boundary= is for one town"):
        crimescape.study_risk([rows, rows.copy()], pois=pois, boundary=boundary)
