import base64
import hashlib
import hmac
import logging
import struct
from collections import Counter
from datetime import datetime

import polars as pl
import pytest
from helpers import SHARED, needs_shared_data
from hypothesis import given, strategies as st

import crimescape
from crimescape.streetview.sources.photos import photos_in, read_photos


def views_of(workspace):
    return pl.read_parquet(workspace / "streetview/views.parquet")


@pytest.fixture
def photos(tmp_path):
    def photos(**files):
        (folder := tmp_path / "photos").mkdir(exist_ok=True)
        for name, content in files.items():
            (folder / f"{name}.jpg").write_bytes(content)
        return folder

    return photos


@pytest.fixture
def image(at):
    def image(name, east, north=0, **facts):
        return {"id": name, "geometry": {"coordinates": at(east, north)}, **facts}

    return image


@pytest.mark.filterwarnings("ignore:Image size")
def test_unreadable_and_oversized_photos_are_skipped_and_counted(street, photos, jpeg):
    small = jpeg(east=30)
    huge = small.replace(struct.pack(">HH", 48, 64), struct.pack(">HH", 13_000, 13_000))
    folder = photos(good=jpeg(east=10), empty=b"", text=b"hello", huge=huge, nowhere=jpeg())
    result = crimescape.fetch_imagery(workspace=street, photos=folder)
    assert result.run["skipped"] == {"unreadable": 2, "oversized": 1, "without a position": 1}
    assert result["coverage"]["label", "images"].rows() == [("high", 1), ("lower", 0)]
    assert "unknown, not lower" in repr(result)
    assert result["credits"]["photo"].to_list() == ["good.jpg"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), max_size=8))
def test_a_photo_with_damaged_tags_is_read_or_counted(jpeg, tmp_path_factory, damage):
    content = bytearray(jpeg(east=10, heading=90, taken="2025:05:01 10:00:11"))
    for offset, value in damage:
        content[offset] = value
    (path := tmp_path_factory.getbasetemp() / "damaged.jpg").write_bytes(content)
    found, skipped = read_photos(photos_in(path))
    assert len(found) + skipped.total() == 1
    assert found["lat"].is_between(-90, 90).all()


def test_a_side_view_beats_one_along_the_road(street, photos, jpeg):
    folder = photos(
        ahead=jpeg(east=10, heading=90),
        north=jpeg(east=14, heading=10),
        other=jpeg(east=50, heading=270),
    )
    crimescape.fetch_imagery(workspace=street, photos=folder)
    assert views_of(street)["heading", "side"].sort("heading").rows() == [
        (10, "left"),
        (270, "along"),
    ]
    crimescape.fetch_imagery(workspace=street, photos=folder, side_only=True)
    assert views_of(street)["heading"].to_list() == [10]


def test_a_missing_heading_comes_from_the_order_of_the_photos(photos, jpeg):
    folder = photos(**{f"p{n}": jpeg(east=-10 * n, north=-10 * n) for n in (8, 9, 10, 11)})
    assert read_photos(photos_in(folder))[0]["heading"].to_list() == pytest.approx([225] * 4, abs=1)


def test_a_track_places_photos_by_their_time(street, photos, jpeg, located, at):
    track = located([400, 0], 0, time=[datetime(2025, 5, 1, 8, 0, second) for second in (0, 40)])
    folder = photos(one=jpeg(taken="2025:05:01 10:00:11"))
    crimescape.fetch_imagery(workspace=street, photos=folder, track=track, clock_offset=7200)
    lon, heading = views_of(street)["lon", "heading"].row(0)
    assert lon == pytest.approx(at(290, 0)[0], abs=1e-6)
    assert heading == pytest.approx(270, abs=0.1)


@needs_shared_data
def test_real_tags_are_read():
    found, skipped = read_photos(photos_in(SHARED / "street/exif_cases"))
    by_hand = [
        (34 + 22.91611 / 60, -4.21601 / 60, 176.3),
        (-(1 + 40 / 60 + 4.22796 / 3600), 48 + 4 / 60 + 51.76308 / 3600, 147.95984),
        (14 + 29 / 60 + 55.7 / 3600, 35 + 54 / 60 + 45.06 / 3600, 1),
    ]
    assert found.sort("photo")["lon", "lat", "heading"].rows() == list(map(pytest.approx, by_hand))
    assert skipped == {"without a position": 1}
    # The walk in Lund goes north-west, and its photos have no heading.
    assert read_photos(photos_in(SHARED / "street/lund"))[0]["heading"].is_between(280, 360).all()


def test_mapillary_s_full_boxes_are_split_and_its_credit_is_kept(street, mapillary, image, jpeg):
    facts = {
        "is_pano": True,
        "compass_angle": 1,
        "computed_compass_angle": 30,
        "creator": {"username": "=maker"},
    }
    images = [image(str(n), 10 + 20 * n, **facts) for n in range(20)]
    throttled = iter([(400, {"error": {"code": 4}}), (403, b"")])
    server = mapillary(
        images,
        {str(n): jpeg() for n in range(20)},
        full=6,
        interfere=lambda _: next(throttled, None),
    )
    result = crimescape.fetch_imagery(workspace=street, source="Mapillary", out=street / "out")
    assert Counter(server.fetched()) == {f"/files/{n}": 1 for n in range(20)}
    assert server.pauses == [30, 30]
    # North and south, from a panorama whose centre looks 30 degrees east of north.
    assert Counter(views_of(street)["turn"]) == {330: 20, 150: 20}
    assert result["credits"]["credit", "licence"].unique().rows() == [
        ("=maker, Mapillary", "CC BY-SA 4.0")
    ]
    assert "'=maker" in (street / "out/credits.csv").read_text()


def test_a_box_that_mapillary_finds_too_dense_is_split(street, mapillary, image, jpeg):
    def too_dense(request):
        west, _, east, _ = map(float, request.query.get("bbox", "0,0,0,0").split(","))
        said = "Please reduce the amount of data you're asking for, then retry your request"
        return (500, {"error": {"code": 1, "message": said}}) if east - west > widest else None

    images = [image(str(n), 10 + 20 * n) for n in range(20)]
    server = mapillary(images, {str(n): jpeg() for n in range(20)}, interfere=too_dense)
    widest = 0.002
    crimescape.fetch_imagery(workspace=street, source="mapillary")
    assert (len(views_of(street)), server.pauses) == (20, [])


def test_a_service_that_refuses_every_box_is_an_error_and_not_an_empty_street(
    street, mapillary, monkeypatch
):
    monkeypatch.setattr("crimescape.streetview.sources.services.SMALLEST_SIDE", 0.004)
    refusal = 500, {"error": {"code": 1, "message": "Please reduce the amount of data"}}
    mapillary([], {}, interfere=lambda _: refusal)
    with pytest.raises(crimescape.ServiceError, match="even a small request"):
        crimescape.fetch_imagery(workspace=street, source="mapillary")


def test_an_interrupted_run_fetches_nothing_twice(street, mapillary, image, jpeg, stored_bytes):
    files = {str(n): jpeg() for n in range(20)} | {"7": b"broken", "spare": jpeg()}
    images = [*(image(str(n), 10 + 20 * n) for n in range(20)), image("spare", 155)]
    failing = {"/12"}
    server = mapillary(images, files, interfere=lambda r: (500, b"") if r.path in failing else None)
    with pytest.raises(crimescape.ServiceError):
        crimescape.fetch_imagery(workspace=street, source="mapillary")
    assert server.fetched()
    failing.clear()
    for _ in range(2):
        result = crimescape.fetch_imagery(workspace=street, source="mapillary")
    assert Counter(server.fetched()) == {f"/files/{name}": 1 for name in files}
    assert set(Counter(r.url for r in server.requests if r.path == "/images").values()) == {1}
    assert result.run["skipped"] == {"unreadable": 1}
    assert len(views_of(street)) == 20
    assert b"SECRET" not in stored_bytes(street)


def test_a_service_is_not_asked_about_points_that_are_covered(street, mapillary, photos, jpeg):
    server = mapillary([], {})
    folder = photos(**{f"p{n}": jpeg(east=10 + 20 * n) for n in range(20)})
    crimescape.fetch_imagery(workspace=street, photos=folder, source="mapillary")
    assert (len(views_of(street)), server.requests) == (20, [])
    with pytest.raises(crimescape.TooLittleDataError, match="No photo was found"):
        crimescape.fetch_imagery(workspace=street, source="mapillary", replace=True)
    assert len(views_of(street)) == 20


def test_with_no_streets_the_photos_are_the_points(workspace, located, photos, jpeg):
    crimescape.add_places(located([0], [0]), workspace=workspace)
    with pytest.raises(crimescape.TooLittleDataError, match="1 without a position"):
        crimescape.fetch_imagery(workspace=workspace, photos=photos(nowhere=jpeg()))
    folder = photos(**{f"p{east}": jpeg(east=east) for east in (1, 5, 10, 20, 300)})
    assert (
        crimescape.fetch_imagery(workspace=workspace, photos=folder)["coverage"]["images"].item()
        == 2
    )


def test_a_wrong_token_is_named_but_not_shown(street, mapillary, monkeypatch, command):
    mapillary([], {})
    monkeypatch.setenv("MAPILLARY_TOKEN", "MLY|WRONG")
    done = command("streetview", "imagery", "-w", street, "--source", "mapillary")
    assert done.status == 2
    assert "MAPILLARY_TOKEN" in done.err
    assert "WRONG" not in done.err


def test_panoramax_fills_the_gaps_in_your_own_photos(street, serve, monkeypatch, at, jpeg, photos):
    def item(name, east, when, view):
        facts = {
            "datetime": when,
            "view:azimuth": 90,
            "license": "etalab-2.0",
            "pers:interior_orientation": {"field_of_view": view},
        }
        return {
            "id": name,
            "geometry": {"coordinates": at(east, 0)},
            "properties": facts,
            "assets": {"sd": {"href": f"/sd/{name}"}},
        }

    items = [
        item("mine", 10, "2024-01-01", 70),
        item("../round", 30, "2024-01-01T10:00:00Z", 360),
        item("old", 50, "2015-01-01", 70),
        {"id": "odd"},
    ]

    def answer(request):
        if request.path == "/api/search":
            return 200, {"features": items}
        return (200, jpeg()) if request.path == "/moved" else (302, b"", {"Location": "/moved"})

    monkeypatch.setenv("CRIMESCAPE_PANORAMAX_URL", serve(answer).url)
    options = {"photos": photos(own=jpeg(east=10)), "source": "panoramax", "since": "2020-01-01"}
    crimescape.fetch_imagery(workspace=street, **options)
    theirs = views_of(street).filter(source="panoramax")
    assert theirs["photo", "turn", "licence"].rows() == [
        ("../round", turn, "etalab-2.0") for turn in (270, 90)
    ]
    assert len(list((street / "streetview/images/panoramax").iterdir())) == 1


def test_panoramax_s_full_answers_are_split(street, serve, monkeypatch, at, jpeg):
    spots = {str(n): at(10 + 20 * n, 0) for n in range(20)}
    busy = [(502, b"<html>Bad Gateway</html>")]

    def answer(request):
        if request.path != "/api/search":
            return 200, jpeg()
        if busy:
            return busy.pop()
        west, south, east, north = map(float, request.query["bbox"].split(","))
        items = [
            {
                "id": name,
                "geometry": {"coordinates": [x, y]},
                "properties": {},
                "assets": {"hd": {"href": f"pictures/{name}"}},
            }
            for name, (x, y) in spots.items()
            if west <= x <= east and south <= y <= north
        ]
        return 200, {"features": items[: int(request.query["limit"])], "links": []}

    monkeypatch.setattr("crimescape.streetview.sources.panoramax.FULL", 6)
    monkeypatch.setenv("CRIMESCAPE_PANORAMAX_URL", serve(answer).url)
    crimescape.fetch_imagery(workspace=street, source="panoramax")
    assert set(views_of(street)["photo"]) == set(spots)


@pytest.mark.parametrize("status", [302, 400])
def test_google_s_key_is_neither_passed_on_nor_printed(street, serve, monkeypatch, status):
    elsewhere = serve(lambda _: (200, {"status": "OK"}))
    server = serve(lambda r: (status, {"message": r.url}, {"Location": elsewhere.url + r.url}))
    monkeypatch.setenv("CRIMESCAPE_GOOGLE_URL", server.url)
    monkeypatch.setenv("GOOGLE_MAPS_KEY", "SECRETKEY")
    with pytest.raises(crimescape.ServiceError, match=f"HTTP {status}") as failure:
        crimescape.fetch_imagery(workspace=street, source="google", google_permission=True)
    assert "SECRETKEY" not in str(failure.value)
    assert elsewhere.requests == []


@pytest.fixture
def google(serve, monkeypatch, jpeg):
    def answer(request):
        signed, _, signature = request.url.rpartition("&signature=")
        wanted = hmac.new(b"signing", signed.encode(), hashlib.sha1).digest()
        if base64.urlsafe_b64decode(signature) != wanted:
            return 403, b""
        if not request.path.endswith("metadata"):
            return 200, jpeg((0, 255, 0) if request.query["heading"] == "0" else (0, 0, 255))
        if len(server.requests) == 1:
            return 200, {"status": "UNKNOWN_ERROR"}
        lon = float(request.query["location"].split(",")[1])
        return 200, {"status": "OK", "pano_id": f"p{lon}"} if lon < 9.17135 else {
            "status": "ZERO_RESULTS"
        }

    server = serve(answer)
    server.bought = lambda: [r.url for r in server.requests if "pano" in r.query]
    monkeypatch.setenv("CRIMESCAPE_GOOGLE_URL", server.url)
    monkeypatch.setenv("GOOGLE_MAPS_KEY", "SECRETKEY")
    monkeypatch.setenv("GOOGLE_MAPS_SECRET", base64.urlsafe_b64encode(b"signing").decode())
    return server


def test_google_needs_permission_shows_its_cost_and_keeps_no_picture(
    street, google, by_colour, caplog, capsys, stored_bytes
):
    caplog.set_level(logging.INFO)
    with pytest.raises(crimescape.InputError, match="google_permission=True"):
        crimescape.fetch_imagery(workspace=street, source="google")
    assert google.requests == []
    allowed = {"workspace": street, "google_permission": True, "out": street / "out"}
    assert "10 paid requests to Google, or about $0.07" in repr(
        crimescape.fetch_imagery(source="google", **allowed)
    )
    with pytest.raises(crimescape.InputError, match=r"10 paid requests.*max_requests="):
        crimescape.segment_imagery(**allowed, **by_colour)
    with pytest.raises(crimescape.InputError, match="google_permission=True"):
        crimescape.segment_imagery(workspace=street, max_requests=4, **by_colour)
    assert google.bought() == []

    part = crimescape.segment_imagery(max_requests=4, **allowed, **by_colour)
    assert len(google.bought()) == len(part["shares"]) == 4
    assert "Making 4 now" in capsys.readouterr().err
    shares = crimescape.segment_imagery(max_requests=100, **allowed)["shares"]
    assert len(google.bought()) == len(set(google.bought())) == 10
    assert shares["vegetation", "sky"].sum().row(0) == (5, 5)
    kept = stored_bytes(street / "streetview")
    assert b"JFIF" not in kept
    assert b'"mask"' not in kept
    assert b"SECRETKEY" not in stored_bytes(street) + caplog.text.encode()
