from datetime import date, timedelta

import geopandas
import numpy as np
import polars as pl
import pytest
import shapely
from pyproj import Geod

import crimescape
from crimescape.sources.free_text import WordList
from crimescape.streetview.labels import kinds_of_offence, score_zones


def metres_between(first, second):
    pairs = first.select("lon", "lat").join(second.select("lon", "lat"), how="cross")
    return np.array(Geod(ellps="WGS84").inv(*(column.to_list() for column in pairs))[2])


@pytest.fixture
def frame(located):
    """A year in three 1 km zones: 300 assaults in the west, and a theft a day in each."""
    random = np.random.default_rng(0)
    east = np.concatenate(
        [
            random.normal(500, 20, 300),
            random.uniform(0, 1000, 1095) + np.repeat([0, 1000, 2000], 365),
        ]
    )
    north = np.concatenate([random.normal(500, 20, 300), random.uniform(10, 990, 1095)])
    numbers = [*np.linspace(0, 364, 300), *np.tile(range(365), 3)]
    days = [date(2023, 1, 1) + timedelta(int(n)) for n in numbers]
    return located(
        east.clip(5, 2995),
        north,
        date=days,
        category=["Battery"] * 300 + ["Theft"] * 1095,
        id=[f"CASE{number}" for number in range(1395)],
    )


@pytest.fixture
def incidents(ingest, frame):
    ingest(frame)


def test_offence_names_are_sorted_by_kind():
    names = ["BATTERY", "Theft of firearm", "Mischief", "Violence and sexual offences", "Drugs"]
    assert kinds_of_offence(names, WordList.default()) == dict(
        zip(names, ["violent", "property", "property", "violent"], strict=False)
    )


def test_incidents_give_high_at_the_violence_and_lower_away_from_it(
    incidents, workspace, located, stored_bytes
):
    places = crimescape.label_incidents(workspace=workspace, count=10)["labels"]
    high, lower = places.filter(label="high"), places.filter(label="lower")
    assert metres_between(high, located([500], [500])).max() < 100
    assert len(lower) == 10
    assert metres_between(high, lower).min() >= 399
    assert b"CASE" not in stored_bytes(workspace / "streetview")


def test_a_frame_gives_the_same_labels_and_only_they_are_stored(
    incidents, frame, workspace, tmp_path, stored_bytes
):
    expected = crimescape.label_incidents(workspace, count=10)["labels"]
    found = crimescape.label_incidents(frame, workspace=tmp_path / "labels", count=10)["labels"]
    assert found.equals(expected)
    assert len(pl.read_parquet(tmp_path / "labels/streetview/labels.parquet")) == len(expected)
    assert b"CASE" not in stored_bytes(tmp_path / "labels")


def test_zone_scores_follow_equation_5(incidents, frame, workspace, at, tmp_path):
    boxes = [
        shapely.polygons(np.column_stack(at([x, x + 1000, x + 1000, x], [0, 0, 1000, 1000])))
        for x in (0, 1000, 2000)
    ]
    zones = geopandas.GeoDataFrame(
        {"name": ["W", "M", "E"], "population": [1000, 1000, 2000]}, geometry=boxes, crs=4326
    )
    crimescape.add_zones(zones, workspace=workspace)
    crimescape.add_population(zones, workspace=workspace)
    result = crimescape.label_zones(workspace=workspace, count=5)
    by_hand = [(0.75 * 300 + 0.25 * 365) / 10, 0.25 * 365 / 10, 0.25 * 365 / 20]
    assert result["zones"]["score"].to_list() == pytest.approx(by_hand, rel=0.01)
    assert result["zones"]["label"].to_list() == ["high", "lower", "lower"]
    high = result["labels"].filter(label="high")
    assert shapely.contains_xy(boxes[0], high["lon", "lat"].to_numpy()).tolist() == [True] * 5
    from_frames = crimescape.label_zones(
        frame.to_pandas(), zones=zones, population=zones, workspace=tmp_path / "labels", count=5
    )
    assert all(from_frames[name].equals(result[name]) for name in ("zones", "labels"))


def test_a_zone_between_its_neighbours_and_the_reference_has_no_label():
    zones = pl.DataFrame(
        {"violent": [40, 20, 4, 9], "property": 0, "residents": [1000, 1000, 1000, 3]}
    )
    shapes = shapely.box([0, 1000, 2000, 3000], 0, [1000, 2000, 3000, 4000], 1000)
    # The scores are 3, 1.5 and 0.3, and the middle one's neighbours have 1.65.
    assert score_zones(zones, shapes, 1, 1.0)["label"].to_list() == ["high", None, "lower", None]


def test_random_places_are_on_streets_and_stay_away_from_high_ones(
    workspace, add_streets, located, write
):
    add_streets([(-1500, 0), (1500, 0)])
    crimescape.add_places(located([-100, 0, 100], 0, label="High"), workspace=workspace)
    places = crimescape.add_random_places(workspace=workspace)["labels"]
    lower = places.filter(label="lower")
    assert len(lower) == 3
    assert metres_between(lower, places.filter(label="high")).min() >= 399
    assert lower["lat"].to_list() == pytest.approx([48.77] * 3, abs=1e-5)
    assert crimescape.add_random_places(workspace=workspace)["labels"].equals(places)

    later = write(
        lower.head(1).with_columns(pl.col("lat") + 0.001, label=pl.lit("high")).write_csv()
    )
    after = crimescape.add_places(later, workspace=workspace)["labels"]
    assert lower["lon"][0] not in after.filter(label="lower")["lon"]
    crimescape.clear_labels("EXPORT.csv", workspace=workspace)
    assert crimescape.add_random_places(workspace=workspace)["labels"].equals(places)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lon,lat,label\n9.1,48.7,high\n9.2,48.7,medium\n", "row 3: the label 'medium'"),
        ("lon,lat,label\n9.1,48.7,high\n,,lower\n", "row 3 has no position"),
        ("lon,label\n9.1,high\n", "named 'lon' and 'lat'"),
        ("lon,lat,label\n9.1,48.7,high\n9.1,48.8,high\n48.7,9.1,lower\n", "km from the others"),
    ],
)
def test_a_bad_places_file_is_refused_and_changes_nothing(text, message, write, workspace):
    with pytest.raises(crimescape.InputError, match=message):
        crimescape.add_places(write(text), workspace=workspace)
    assert not workspace.exists()
