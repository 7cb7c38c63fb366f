"""From a transcript and a track, through an imagery server with real photos, to scored places."""

import json
from collections import Counter

import numpy as np
import polars as pl
import pytest
from helpers import SHARED, needs_shared_data
from PIL import Image

import crimescape

PHOTOS = SHARED / "street/global_streetscapes"


@needs_shared_data
def test_one_command_goes_from_a_ride_to_classified_places(
    command,
    write,
    workspace,
    add_streets,
    at,
    mapillary,
    by_colour,
    few_trees,
    one_worker,
    page,
    tmp_path,
):
    # A 9 km ride east at 10 m/s, with something said every 600 m.
    add_streets([(0, 0), (9000, 0)])
    fixes = "".join(
        '<trkpt lon="{}" lat="{}"><time>2025-05-01T09:{:02}:00Z</time></trkpt>'.format(
            *at(600 * minute, 0), minute
        )
        for minute in range(16)
    )
    track = write(
        f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{fixes}</trkseg></trk></gpx>',
        "ride.gpx",
    )
    said = ["There was a shooting here.", "No shootings here, but some thefts."]
    transcript = write("".join(f"[00:{n:02}:00] {said[n % 2]}\n" for n in range(13)), "ride.txt")

    # The six flat photos with the most red pixels go to the high places, and the six with the
    # least to the lower. The first high place also has a panorama, and the last has nothing.
    def redness(path):
        pixels = np.asarray(Image.open(path).reduce(16)) / 255
        return (((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).argmax(2) == 0).mean()

    listed = pl.read_csv(PHOTOS / "images.csv").drop_nulls("file")
    flat, round_ = (
        [PHOTOS / name for name in listed.filter(projection_type=kind)["file"]]
        for kind in ("perspective", "spherical")
    )
    flat.sort(key=redness)
    along = [flat[n // 2 if n % 2 else -1 - n // 2] for n in range(12)]
    files = {str(n): path.read_bytes() for n, path in enumerate(along)}
    files["0.05"] = round_[0].read_bytes()
    images = [
        {
            "id": name,
            "geometry": {"coordinates": at(600 * (float(name) + 1) + 10, 0)},
            "compass_angle": 0,
            "is_pano": "." in name,
            "creator": {"username": "<img src=x>"},
        }
        for name in files
    ]
    server = mapillary(images, files)

    arguments = ["streetview", "run", "-w", workspace, "--transcript", transcript, "--track", track]
    arguments += [
        "--start",
        "09:01:00",
        "--source",
        "mapillary",
        "--no-study",
    ]
    arguments += ["--segmenter", by_colour["segmenter"], "--label-map", by_colour["label_map"]]
    done = command(*arguments)
    assert done.status == 0, done.err
    assert "7 violent, 6 property" in done.out
    features = json.loads((tmp_path / "out/places.geojson").read_text())["features"]
    places = pl.DataFrame(feature["properties"] for feature in features)
    scored = places.drop_nulls("score").head(12)  # after these comes a random lower place
    assert Counter(scored["label"]) == {"high": 6, "lower": 6}
    assert set(scored["predicted"]) == {"high", "lower"}
    assert scored["images"][0] == 3
    # Each photo's share ended up at the place where the server said that it was taken.
    shares = pl.read_csv(tmp_path / "out/shares/shares.csv").sort("lon")["building"]
    assert shares[3:].to_list() == pytest.approx(list(map(redness, along[1:])), abs=0.02)
    high, lower = (
        pl.read_csv(tmp_path / "out/classes.csv")
        .filter(**{"class": "building"})["high", "lower"]
        .row(0)
    )
    assert high > 5 * lower
    assert set(places.filter(images=0)["predicted"]) == {"unknown"}

    asked = len(server.requests)
    again = command(*arguments)
    assert len(server.requests) == asked
    assert "segmented 0 images" in again.out

    page.goto((tmp_path / "out/report.html").as_uri())
    page.wait_for_selector("body[data-ready]")
    assert page.errors == []
    assert [url for url in page.requests if url.startswith("http")] == []
    assert page.locator(".imagelayer image").count() >= 5
    assert "<img src=x>, Mapillary, CC BY-SA 4.0" in page.inner_text("main")


def test_a_run_passes_each_step_its_own_options(
    workspace, located, jpeg, by_colour, few_trees, one_worker, tmp_path
):
    east = 600 * np.arange(12)
    (photos := tmp_path / "photos").mkdir()
    for number, metres in enumerate(east):
        colour = (0, 255, 0) if number % 2 else (255, 0, 0)
        (photos / f"{number}.jpg").write_bytes(jpeg(colour, east=metres))
    places, steps = located(east, 0, label=["high", "lower"] * 6), []
    result = crimescape.run_streetview(
        workspace=workspace,
        places=places,
        photos=photos,
        model="logistic",
        buffer=50,
        seed=4,
        study=False,
        tell=steps.append,
        **by_colour,
    )
    commands = [step.run["command"].removeprefix("streetview ") for step in steps]
    assert commands == ["label file", "imagery", "segment"]
    assert (result.run["seed"], result.run["settings"]["buffer"]) == (4, 50)
    assert result["scores"]["model", "auc"].row(0) == ("logistic on mean", 1)
