import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st
from pyproj import Geod
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.metrics import confusion_matrix, roc_auc_score

import crimescape
from crimescape.streetview import experiments as study, representatives, scoring
from crimescape.streetview.auto import context_features, covers_beyond_places
from crimescape.streetview.options import PAPER_MODELS, HoldingOut
from crimescape.streetview.regions import Region


def region_of(town):
    return Region.of("town", town.places, town.shares, 200)


@given(st.integers(0, 999))
def test_representatives_match_their_definitions(seed):
    shares = np.random.default_rng(seed).dirichlet(np.ones(6), 15)
    spot = shares[:2].mean(axis=0)
    for name, metric in (("median", "euclidean"), ("median-cosine", "cosine")):
        distance = cdist([spot], shares, metric)[0]
        found = representatives.REPRESENTATIVES[name](shares, 2, 1)
        assert found.tolist() in shares[np.isclose(distance, np.median(distance))].tolist()
    nearest = np.linalg.norm(PCA(2).fit_transform(shares), axis=1).argmin()
    assert representatives.pca(shares, 2, 2).tolist() == shares[nearest].tolist()
    left, values, _ = np.linalg.svd(shares.T)
    found = representatives.svd(shares, 2, 3).reshape(3, 6)
    assert np.abs(found) == pytest.approx(np.abs(left[:, :3] * values[:3]).T / np.sqrt(15))
    assert found.ravel() == pytest.approx(representatives.svd(np.tile(shares[::-1], (2, 1)), 2, 3))


def test_the_exact_spot_and_the_mean_use_the_right_images(located):
    images = located([150, 10, 10, 201], 0, road=[0.6, 0.1, 0.2, 1.0])
    region = Region.of("", located([0], [0], label=["high"]), images, 200)
    assert representatives.represent(region, ["road"], "exact", 1).item() == pytest.approx(0.15)
    assert representatives.represent(region, ["road"], "mean", 1).item() == pytest.approx(0.3)


def test_the_riskiest_places_are_listed_by_their_streets(town, workspace):
    import geopandas
    import shapely

    town = town()
    lon, lat = town.places["lon", "lat"].to_numpy().T
    lines = shapely.linestrings(np.stack([lon - 2e-4, lon + 2e-4], 1), np.stack([lat, lat], 1))
    names = [f"{number}th St" for number in range(104, 104 + len(lines))]
    streets = geopandas.GeoDataFrame({"name": names}, geometry=lines, crs="EPSG:4326")
    crimescape.add_streets(streets, workspace=workspace)
    crimescape.add_places(town.places, workspace=workspace)
    result = crimescape.classify_places(workspace=workspace, shares=town.shares, model="logistic")
    top = result["places"].sort("score", descending=True, nulls_last=True).row(0, named=True)
    assert result["places"]["name"].is_unique().all()
    assert top["name"].startswith(names[np.hypot(lon - top["lon"], lat - top["lat"]).argmin()])
    assert result.page.sections[0].blocks[-1].rows[0][:2] == ["1", top["name"]]


@given(st.integers(0, 999))
def test_rates_are_scikit_learn_s(seed):
    high, scores = np.arange(30) % 3 == 0, np.random.default_rng(seed).random(30).round(1)
    (ll, lh), (hl, hh) = confusion_matrix(high, scores >= 0.5, normalize="true")
    expected = {
        "hh": hh,
        "hl": hl,
        "lh": lh,
        "ll": ll,
        "accuracy": (hh + 2 * ll) / 3,
        "auc": roc_auc_score(high, scores),
    }
    assert scoring.rates(high, scores) == pytest.approx(expected)


def test_no_image_is_shared_between_a_fold_and_its_training(town):
    region = region_of(town())
    folds = scoring.spatial_folds(region, HoldingOut()).folds
    for fold in folds:
        train, test = (
            {i for place in rows for i in region.images_of(region.covered[place])}
            for rows in (fold.train, fold.test)
        )
        assert train.isdisjoint(test)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(120))


def test_imagery_fetched_only_around_places_does_not_reveal_how_they_cluster(located):
    east = np.array([0, 450, 900, 20_000])
    places = located(east, 0, label=["high", "high", "high", "lower"])
    region = Region.of(
        "", places, located(np.add.outer(east, [-50, 50]).ravel(), 0, road=0.5, sky=0.5), 200
    )
    features = context_features(region, region.classes, wide_counts=covers_beyond_places(region))
    assert np.ptp(features, axis=0).max() < 1e-6


def test_auto_beats_the_paper_s_forest_where_context_matters(town, monkeypatch):
    monkeypatch.setattr("crimescape.streetview.report.classify.MOST_EMBEDDED", 12)
    ours, forest = crimescape.classify_places(**vars(town()))["scores"]["auc"]
    assert forest > 0.6
    assert 1 - ours < 0.8 * (1 - forest)


def test_a_place_s_own_label_does_not_reach_its_score(town, few_trees):
    given = town()
    before = crimescape.classify_places(**vars(given))["places"]
    held = before["fold"] == 1
    flipped = given.places["label"].replace({"high": "lower", "lower": "high"})
    given.places = given.places.with_columns(flipped.zip_with(held, given.places["label"]))
    after = crimescape.classify_places(**vars(given))["places"]
    assert after.filter(held)["score"].equals(before.filter(held)["score"])
    assert not after["score"].equals(before["score"])


def test_the_command_needs_no_workspace_and_no_extra(town, located, tmp_path):
    given = town(places=30)
    more = located([3000, 30_000], 3000, label=[None, "lower"])
    pl.concat([given.places, more]).write_csv(tmp_path / "places.csv")
    given.shares.write_csv(tmp_path / "shares.csv")
    script = (
        "import sys;"
        "sys.modules.update(dict.fromkeys(['openvino', 'transformers', 'safetensors']));"
        "import atexit; atexit.register(lambda: print('torch' in sys.modules));"
        "from crimescape.cli.main import main; main()"
    )
    arguments = [
        "streetview",
        "classify",
        "--places",
        "places.csv",
        "--shares",
        "shares.csv",
        "--model",
        "forest",
    ]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, check=True
    )
    assert done.stdout.split()[-1] == b"False"
    *tested, unlabelled, unseen = (
        f["properties"]
        for f in json.loads((tmp_path / "out/places.geojson").read_text())["features"]
    )
    assert [row["label"] for row in tested] == given.places["label"].to_list()
    assert all(row["fold"] >= 1 and 0 <= row["score"] <= 1 for row in tested)
    assert (unlabelled["fold"], 0 <= unlabelled["score"] <= 1) == (None, True)
    assert (unseen["fold"], unseen["score"], unseen["predicted"]) == (None, None, "unknown")
    assert {path.name for path in tmp_path.iterdir()} == {"places.csv", "shares.csv", "out"}


@pytest.mark.parametrize("model", PAPER_MODELS)
def test_each_of_the_paper_s_models_learns_from_a_subset(model, town, few_trees):
    result = crimescape.classify_places(
        **vars(town()), model=model, classes="Building, sky", split="random"
    )
    assert result.run["settings"]["classes"] == ["building", "sky"]
    assert set(result["scores"]["split"]) == {"random", "blocks"}
    assert result["scores"]["auc"].min() > 0.65


def test_other_regions_and_a_grid_are_scored(town, few_trees, tmp_path):
    home, other = town(), town(seed=1, east=80_000)
    (folder := tmp_path / "elsewhere").mkdir()
    other.places.write_csv(folder / "places.csv")
    other.shares.write_parquet(folder / "shares.parquet")
    result = crimescape.classify_places(**vars(home), transfer_to=folder, grid=500)
    km, auc = result["transfer"].filter(region="elsewhere", model="auto")["km", "auc"].row(0)
    assert km == pytest.approx(80, abs=2)
    assert auc == pytest.approx(
        roc_auc_score(other.places["label"] == "high", result["transfer_places"]["score"])
    )
    assert auc > 0.8
    grid = result.to_geopandas("grid")
    lon, lat = grid.geometry.representative_point().get_coordinates().to_numpy().T
    bearing, _, metres = Geod(ellps="WGS84").inv([9.17] * len(lon), [48.77] * len(lon), lon, lat)
    x, y = np.array(metres) * [np.sin(np.radians(bearing)), np.cos(np.radians(bearing))]
    assert roc_auc_score(np.sin(x / 500) * np.cos(y / 600) > 0, grid["score"]) > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"representative": "svd"}, "give model="),
        ({"model": "svm", "k": 2}, "k= goes with"),
        ({"model": "svm", "representative": "svd", "k": 12}, "more than the 11 classes"),
        ({"classes": "road,moon"}, "lack 'moon'"),
        ({"buffer": 9000}, "smaller block=, buffer="),
        ({"radius": 10}, "learning needs 3 of each"),
        ({"transfer_to": "nowhere"}, "must be a workspace"),
        ({"transfer_to": [3.5, None]}, "transfer_to= takes a path"),
        ({"model": "tree"}, "Choose from .auto., .logistic."),
        ({"grid": "wide"}, "grid="),
    ],
)
def test_mistakes_name_their_fix(options, message, town):
    with pytest.raises(crimescape.CrimescapeError, match=message):
        crimescape.classify_places(**vars(town()), **options)


def test_results_do_not_replace_the_file_of_places(town, write, tmp_path):
    given = town()
    path = write(text := given.places.write_csv(), "places.csv")
    with pytest.raises(crimescape.InputError, match="another out="):
        crimescape.classify_places(places=path, shares=given.shares, out=tmp_path)
    assert path.read_text() == text


def test_the_study_has_the_paper_s_comparisons_and_resumes(
    town, few_trees, one_worker, tmp_path, monkeypatch
):
    options = {**vars(town(places=60)), "block": 3000, "out": tmp_path}
    found = crimescape.study_streetview(**options)["comparisons"]
    assert {"exact", "mean", "median", "pca", "svd, k = 1", "svd, k = 11"} <= set(
        found["representative"]
    )
    assert set(found["model"]) == {"auto", *PAPER_MODELS}
    auc = dict(
        found.filter(model="naive-bayes", representative="mean", split="random")[
            "classes", "auc"
        ].rows()
    )
    assert auc["six without building"] < auc["the paper's six"]
    monkeypatch.setattr(study, "fold_scores", pytest.fail)
    assert crimescape.study_streetview(**options)["comparisons"].equals(found)


def test_frames_give_the_same_tables_as_a_workspace(town, few_trees, workspace):
    given, model = town(places=40), "naive_bayes"
    from_frames = crimescape.classify_places(
        given.places.sort("label", maintain_order=True).to_pandas(),
        shares=given.shares,
        model=model,
    )
    assert not workspace.exists()
    crimescape.add_places(given.places, workspace=workspace)
    crimescape.import_shares(given.shares, workspace=workspace)
    stored = crimescape.classify_places(workspace=workspace, model=model)
    assert all(from_frames[name].equals(stored[name]) for name in ("places", "scores", "classes"))
