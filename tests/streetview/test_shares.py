import numpy as np
import polars as pl
import pytest
from helpers import SHARED, needs_shared_data
from hypothesis import given, strategies as st

import crimescape
from crimescape.streetview.sources.classes import label_map_of
from crimescape.streetview.sources.rows import rows_of
from crimescape.streetview.sources.shares import read_shares
from crimescape.workspace.store import Store
from crimescape.workspace.street_shares import stored_shares


@pytest.mark.parametrize(
    "text",
    [
        "lon,lat,road,traffic_light,sky\n9.1,48.7,0.625,0,0.375\n9.2,48.8,0.125,0.125,0.75\n",
        "Shares\n\nSky;Lat;Lon;Road;Traffic Light\n"
        "0,375;48,7;9,1;0,625;\n;;;;\n0,75;48,8;9,2;0,125;0,125\n",
        "id,lon,lat,heading,road,traffic light,sky\n"
        "7,9.1,48.7,90,62.5%,0%,37.5%\n8,9.2,48.8,0,12.5%,12.5%,75%\n",
        (
            "lon,lat,road,trafficLight,sky,Total\n9.1,48.7,5000,0,3000,8000\n9.2,48.8,100,100,600,800\n"
        ),
        (
            "lon,lat,road,traffic_light,sky,robberies\n9.1,48.7,0.625,0,0.375,3\n9.2,48.8,0.125,0.125,0.75,0\n"
        ),
    ],
)
def test_shares_may_be_fractions_percentages_or_pixels(text, write):
    shares, _ = read_shares(rows_of(write(text)))
    assert shares.columns == ["lon", "lat", "road", "traffic_light", "sky"]
    assert shares.rows() == [(9.1, 48.7, 0.625, 0, 0.375), (9.2, 48.8, 0.125, 0.125, 0.75)]


def test_a_file_s_path_and_other_facts_are_not_classes(write):
    text = "lon,lat,path,green,grey,elevation\n9.1,48.7,a.jpg,0.25,0.5,310\n"
    shares, (note,) = read_shares(rows_of(write(text)))
    assert shares.to_dicts() == [{"lon": 9.1, "lat": 48.7, "green": 0.25, "grey": 0.5}]
    assert "'path', 'elevation'" in note


def test_the_coordinates_show_whether_a_point_parts_thousands(write):
    text = "lon;lat;road;sky\n9,1001;48,7001;2.250;750\n"
    assert read_shares(rows_of(write(text)))[0]["road", "sky"].row(0) == (0.75, 0.25)


def test_a_label_map_takes_numbers_as_a_spreadsheet_writes_them(write):
    assert label_map_of(write("label,class\n1.0,Sky\n0.0,road\n")).lookup(2).tolist() == [0, 10]
    with pytest.raises(crimescape.InputError, match="row 3: give every label a number"):
        label_map_of(write("label,class\n1,sky\nnought,road\n"))


@given(st.integers(0, 99), st.sampled_from([1, 100, 640 * 480]))
def test_any_classes_come_back_as_fractions(seed, whole):
    values = np.random.default_rng(seed).dirichlet(np.ones(4), 5)
    frame = pl.DataFrame(values * whole, ["road", "sky", "graffiti", "litter"]).with_columns(
        lon=9.1, lat=48.7
    )
    assert read_shares(rows_of(frame))[0].drop("lon", "lat").to_numpy() == pytest.approx(values)


@pytest.mark.parametrize(
    ("row", "message"),
    [("0.5,lots", "row 3: 'lots' under 'sky'"), ("-0.5,1", "row 3: 'road' is below zero")],
)
def test_a_bad_share_is_named_and_the_stored_ones_stay(row, message, write, workspace):
    good = "lon,lat,road,sky\n9.1,48.7,0.5,0.5\n"
    crimescape.import_shares(write(good), workspace=workspace)
    with pytest.raises(crimescape.InputError, match=message):
        crimescape.import_shares(write(f"{good}9.1,48.7,{row}\n"), workspace=workspace)
    assert stored_shares(Store(workspace)).rows() == [(9.1, 48.7, 0.5, 0.5)]


@needs_shared_data
def test_real_vistas_pixel_counts_become_the_19_classes():
    counts = pl.read_csv(SHARED / "street/global_streetscapes/segmentation.csv").head(1)
    shares, _ = read_shares(rows_of(counts.with_columns(lon=9.1, lat=48.7)), label_map_of("vistas"))
    classed = (
        counts["Total"][0]
        - counts.select(
            pl.sum_horizontal("Billboard", "Junction-Box", "Car-Mount", "Ego-Vehicle")
        ).item()
    )
    assert shares.width == 2 + 19
    assert shares["sky"][0] == pytest.approx(counts["Sky"][0] / classed)
