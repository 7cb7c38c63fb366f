"""Open GIS files with GDAL, in such a way that their content cannot point it anywhere else."""

import json
import re
import shutil
import struct
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

from crimescape.errors import InputError
from crimescape.sources import files
from crimescape.sources.files import File

_XML = rb"\s*<"
_SIGNATURES = {
    ".gpkg": rb"SQLite format 3\0",
    ".shp": rb"\0\0\x27\x0a",
    ".fgb": rb"fgb",
    ".kmz": rb"PK",
    ".kml": _XML,
    ".gml": _XML,
    ".gpx": _XML,
    ".tab": rb"(?i)\s*!table",
    ".mif": rb"(?i)\s*version",
    ".dxf": rb"\s*(0|999)\s",
    ".dbf": rb"[\x02-\x05\x30-\x32\x83\x8b\xf5]",
}
# GDAL picks a driver by marks such as these near a file's start, whatever the file is called.
_REFERS_ELSEWHERE = re.compile(
    rb"(?i)<OGR(VRT|WFS)|<VRTDataset|WFS_Capabilities|<GDAL_W|gdal_streamed_alg|pds\.nasa\.gov"
    rb"|(PDS|ODL)_VERSION_ID|LBLSIZE|open\s+table|create\s+view|IsSeamless"
)
# A proxy of no known scheme fails any request, such as for a schema, before a connection is made.
_OFFLINE = {
    "GDAL_HTTP_PROXY": "offline://none",
    "GDAL_HTTPS_PROXY": "offline://none",
    "GML_DOWNLOAD_SCHEMA": "NO",
    "GML_SKIP_RESOLVE_ELEMS": "ALL",
}
_SETTINGS_LOCK = RLock()


def _head(file: File) -> bytes:
    with file.path.open("rb") as stream:
        return stream.read(1 << 16).removeprefix(b"\xef\xbb\xbf")


def _json_driver(file: File) -> str | None:
    """None for JSON that is a plain list of records."""
    head = _head(file).lstrip()
    if file.suffix in files.JSON_LINES:
        return "GeoJSONSeq" if re.search(rb'"type"\s*:\s*"Feature"', head) else None
    if head.startswith(b"["):
        return None
    if re.search(rb'"geometryType"\s*:\s*"esri', head):
        return "ESRIJSON"
    if re.search(rb'"type"\s*:\s*"Topology"', head):
        return "TopoJSON"
    is_spatial = re.search(rb'"type"\s*:\s*"(Feature|(Multi)?Polygon|GeometryCollection)', head)
    return "GeoJSON" if is_spatial or file.suffix == ".geojson" else None


def is_for_gdal(file: File) -> bool:
    if file.suffix in files.JSON:
        return _json_driver(file) is not None
    if file.suffix == ".tab":  # MapInfo, or text with tabs
        return re.match(_SIGNATURES[".tab"], _head(file)) is not None
    return file.suffix in files.GIS


@contextmanager
def opened(file: File) -> Iterator[tuple[Any, str]]:
    """pyogrio, which is slow to import, and the path to give it."""
    import pyogrio

    parts = " with its .shx and .dbf beside it" if file.suffix == ".shp" else ""
    unreadable = InputError(
        f"{file.name} is not a whole {file.suffix} file{parts}. Export it again."
    )
    try:
        with (
            _confined(file, unreadable) as path,
            _offline(pyogrio),
            warnings.catch_warnings(action="ignore"),  # GDAL's remarks can quote the rows
        ):
            yield pyogrio, path
    except ValueError:  # from decoding its text
        raise InputError(f"{file.name} has text in the wrong encoding. Save it as UTF-8.") from None
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, OSError, IndexError):
        raise unreadable from None


@contextmanager
def _confined(file: File, unreadable: InputError) -> Iterator[str]:
    """A path that only the driver for the file's own format will take."""
    path = str(file.path.resolve())
    if _is_cut_short(file):
        raise unreadable
    if file.suffix in files.JSON:
        yield f"{_json_driver(file)}:{path}"
    elif files.is_geodatabase(file.path):
        yield path
    elif file.suffix not in _SIGNATURES or not re.match(_SIGNATURES[file.suffix], _head(file)):
        raise unreadable
    elif file.suffix not in {".gpkg", ".shp"} and _REFERS_ELSEWHERE.search(_head(file)):
        raise InputError(f"{file.name} refers to other files or services. Export the data itself.")
    elif file.suffix == ".gml":
        # Apart from the schemas beside it, which can name others; GDAL also writes one there.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            yield str(shutil.copyfile(path, Path(folder, file.path.name)))
    else:
        yield path


def _is_cut_short(file: File) -> bool:
    """GDAL reads what there is of these formats, and drops the rest without a word."""
    if file.suffix in {".shp", ".tab", ".dbf"}:
        beside = (path for path in file.path.parent.iterdir() if path.stem == file.path.stem)
        return any(path.stat().st_size < _declared_size(path) for path in beside)
    if file.suffix not in files.JSON_LINES:
        return False
    try:
        json.loads(file.path.read_bytes().rstrip().rpartition(b"\n")[2].lstrip(b"\x1e"))
    except ValueError:
        return True
    return False


def _declared_size(path: Path) -> int:
    """The bytes that a file's header promises. MapInfo's .dat is laid out as a .dbf is."""
    if (kind := path.suffix.lower()) not in {".shp", ".dbf", ".dat"}:
        return 0
    with path.open("rb") as stream:
        header = stream.read(32).ljust(32, b"\xff")
    if kind == ".shp":
        return 2 * int.from_bytes(header[24:28])
    rows, start, width = struct.unpack("<IHH", header[4:12])
    return int(start + rows * width)


@contextmanager
def _offline(pyogrio: Any) -> Iterator[None]:
    """GDAL's settings belong to the whole process, so they are put back."""
    with _SETTINGS_LOCK:
        before = {name: pyogrio.get_gdal_config_option(name) for name in _OFFLINE}
        pyogrio.set_gdal_config_options(_OFFLINE)
        try:
            yield
        finally:
            pyogrio.set_gdal_config_options(before)
