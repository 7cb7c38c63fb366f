import io
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import shapely
from PIL import ExifTags, Image
from pyproj import Geod
from scipy.special import softmax

import crimescape
from crimescape.streetview.sources.classes import CLASSES

ORIGIN = (9.17, 48.77)


def place(east, north):
    """Degrees, for metres east and north of the origin."""
    east, north = np.broadcast_arrays(np.asarray(east, float), np.asarray(north, float))
    lon, lat = (np.full(east.shape, each).tolist() for each in ORIGIN)
    bearing, metres = np.degrees(np.arctan2(east, north)), np.hypot(east, north)
    return Geod(ellps="WGS84").fwd(lon, lat, bearing.tolist(), metres.tolist())[:2]


@pytest.fixture(scope="session")
def at():
    return place


@pytest.fixture(scope="session")
def located():
    def located(east, north, **columns):
        lon, lat = place(east, north)
        return pl.DataFrame({"lon": lon, "lat": lat, **columns})

    return located


@pytest.fixture
def add_streets(workspace):
    def add_streets(*lines):
        import geopandas

        shapes = [shapely.linestrings(*place(*np.transpose(line))) for line in lines]
        frame = geopandas.GeoDataFrame(geometry=shapes, crs="EPSG:4326")
        crimescape.add_streets(frame, workspace=workspace)

    return add_streets


@pytest.fixture
def street(workspace, add_streets, located):
    """A road running 400 m east, whose 20 points all lie near its two places."""
    add_streets([(0, 0), (400, 0)])
    places = located([100, 300], [0, 0], label=["high", "lower"])
    crimescape.add_places(places, workspace=workspace)
    return workspace


@pytest.fixture(scope="session")
def jpeg():
    def jpeg(colour=(255, 0, 0), size=(64, 48), *, east=None, north=0, heading=None, taken=None):
        exif, file = Image.Exif(), io.BytesIO()
        if east is not None:
            lon, lat = place(east, north)
            gps = {1: "N", 2: (48, 0, (lat - 48) * 3600), 3: "E", 4: (9, 0, (lon - 9) * 3600)}
            exif[ExifTags.IFD.GPSInfo] = gps | ({} if heading is None else {17: heading})
        if taken:
            exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: taken}
        Image.new("RGB", size, colour).save(file, "JPEG", exif=exif)
        return file.getvalue()

    return jpeg


def _field(number, value):
    """One field of a protocol buffer."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


@pytest.fixture(scope="session")
def by_colour(tmp_path_factory):
    """An ONNX model whose scores are its input, so red is building, green vegetation, blue sky."""
    pytest.importorskip("openvino")
    folder = tmp_path_factory.mktemp("onnx")
    shape = b"".join(_field(1, _field(1, side)) for side in (1, 3, 48, 64))
    kind = _field(2, _field(1, _field(1, 1) + _field(2, shape)))
    node = _field(1, b"pixels") + _field(2, b"scores") + _field(4, b"Identity")
    graph = _field(1, node) + _field(2, b"colours")
    graph += _field(11, _field(1, b"pixels") + kind) + _field(12, _field(1, b"scores") + kind)
    (folder / "colours.onnx").write_bytes(
        _field(1, 8) + _field(7, graph) + _field(8, _field(2, 13))
    )
    (folder / "map.csv").write_text("label,class\n0,building\n1,vegetation\n2,sky\n")
    return {"segmenter": folder / "colours.onnx", "label_map": folder / "map.csv"}


@pytest.fixture(scope="session")
def town(located):
    """Places are high where there are more buildings within several hundred metres."""

    def town(seed=0, places=120, east=0):
        random = np.random.default_rng(seed)
        x, y = random.uniform(0, 6000, (2, 6000))
        px, py = random.uniform(200, 5800, (2, places))

        def built(x, y):
            return np.sin(x / 500 + seed) * np.cos(y / 600)

        logits = random.normal(size=(len(x), 11))
        logits[:, 2] += 0.6 * built(x, y)
        shares = dict(zip(CLASSES[:11], softmax(logits, axis=1).T, strict=True))
        label = np.where(built(px, py) > 0, "high", "lower")
        return SimpleNamespace(
            places=located(px + east, py, label=label), shares=located(x + east, y, **shares)
        )

    return town


@pytest.fixture
def few_trees(monkeypatch):
    """Small forests, for tests that are not about accuracy."""
    from crimescape.learning import classifiers, forest

    monkeypatch.setattr("crimescape.streetview.auto.TREES", 10)
    monkeypatch.setitem(
        classifiers.LEARNERS, "forest", lambda *given: forest.fit_forest(*given, trees=10)
    )
    monkeypatch.setattr("crimescape.streetview.report.classify.MOST_EMBEDDED", 12)


@pytest.fixture
def one_worker(monkeypatch):
    """Run the pool's jobs in this process, where they can be watched."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.fixture
def mapillary(serve, monkeypatch):
    """A stand-in that cuts a full answer short, and whose photos' addresses work only once."""

    def mapillary(images, files, *, full=2000, interfere=lambda request: None):
        issued = set()

        def answer(request):
            if (reply := interfere(request)) is not None:
                return reply
            if request.path.startswith("/files/"):
                if request.url not in issued or "Authorization" in request.headers:
                    return 403, b""
                issued.remove(request.url)
                return 200, files[request.path.removeprefix("/files/")]
            if request.headers["Authorization"] != "OAuth MLY|SECRET":
                return 400, {"error": {"code": 190}}
            if request.path != "/images":
                issued.add(address := f"/files{request.path}?n={len(server.requests)}")
                return 200, {request.query["fields"]: server.url + address}
            west, south, east, north = map(float, request.query["bbox"].split(","))
            if max(east - west, north - south) >= 0.009:
                return 400, {"error": {"code": 1}}
            box = shapely.box(west, south, east, north)
            inside = [
                i for i in images if shapely.intersects_xy(box, *i["geometry"]["coordinates"])
            ]
            return 200, {"data": inside[:full]}

        server = serve(answer)
        server.fetched = lambda: [r.path for r in server.requests if r.path.startswith("/files/")]
        monkeypatch.setattr("crimescape.streetview.sources.mapillary.FULL", full)
        monkeypatch.setenv("CRIMESCAPE_MAPILLARY_URL", server.url)
        monkeypatch.setenv("MAPILLARY_TOKEN", "MLY|SECRET")
        return server

    return mapillary


@pytest.fixture(scope="session")
def stored_bytes():
    """Everything in a folder, with its tables unpacked."""

    def stored_bytes(folder):
        files = [path for path in folder.rglob("*") if path.is_file()]
        tables = (str(pl.read_parquet(path).rows()) for path in files if path.suffix == ".parquet")
        return b"".join(path.read_bytes() for path in files) + "".join(tables).encode()

    return stored_bytes
