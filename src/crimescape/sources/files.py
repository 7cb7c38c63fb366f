"""Find the files that paths, folders, patterns and archives stand for."""

import glob
import gzip
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from crimescape.errors import InputError
from crimescape.options import PathLike

TEXT = {".csv", ".tsv", ".tab", ".txt"}
EXCEL = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
PARQUET = {".parquet", ".pq", ".geoparquet"}
JSON_LINES = {".jsonl", ".ndjson", ".geojsonl", ".geojsons"}
JSON = {".json", ".geojson", ".topojson"} | JSON_LINES
GIS = JSON | {
    ".gpkg",
    ".shp",
    ".gdb",
    ".fgb",
    ".kml",
    ".kmz",
    ".gml",
    ".gpx",
    ".mif",
    ".dxf",
    ".dbf",
}
OSM = {".pbf", ".osm"}
READABLE = TEXT | EXCEL | PARQUET | GIS | OSM | {".gz", ".zip"}
_SIDECARS = {".shp": {".dbf", ".prj"}, ".tab": {".dat", ".map"}, ".mif": {".mid"}}
MOST_UNPACKED_BYTES = 20 * 2**30
MOST_ARCHIVE_MEMBERS = 50_000
MOST_NESTING = 3


class NotATableError(InputError):
    """The file holds something else, so a folder or an archive can be read without it."""

    def __init__(self, message: str, brief: str | None = None) -> None:
        super().__init__(message)
        self.brief = brief or message  # for a note among many, and without any of the file's text


@dataclass(frozen=True)
class File:
    """A file or a geodatabase. `named` is false for one found inside a folder or an archive."""

    path: Path
    name: str
    named: bool

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def parts(self) -> list[Path]:
        """The files that hold its data. Some formats keep columns and systems beside the shapes."""
        if self.path.is_dir():
            return sorted(self.path.glob("*.gdbtable"))
        if (endings := _SIDECARS.get(self.suffix)) is None:
            return [self.path]
        beside = (path for path in self.path.parent.iterdir() if path.stem == self.path.stem)
        return [self.path, *sorted(path for path in beside if path.suffix.lower() in endings)]


def find_files(source: PathLike, scratch: Path) -> Iterator[File]:
    """The files in `source`, in order of name. Archives are unpacked into `scratch`."""
    path = Path(source)
    # Windows shells leave patterns to the program.
    paths = [path] if path.exists() else sorted(map(Path, glob.glob(str(source))))  # noqa: PTH207
    if not paths:
        raise InputError(f"{source} does not exist. Check the path.")
    for found in paths:
        if found.is_dir() and not is_geodatabase(found):
            files = [File(each, each.name, False) for each in readable_in(found)]
            if not files:
                raise InputError(f"{found} holds no file of these kinds: {_kinds()}.")
        else:
            files = [File(found, found.name, True)]
        for file in files:
            yield from _unpack(file, scratch, 0)


def is_geodatabase(path: Path) -> bool:
    return path.suffix.lower() == ".gdb" and any(path.glob("*.gdbtable"))


def _kinds() -> str:
    return " ".join(sorted(READABLE))


def readable_in(folder: Path) -> list[Path]:
    """Leaves out hidden files, Excel's lock files, and what this product itself wrote."""
    found = []
    for parent, folders, names in os.walk(folder):
        if Path(parent) != folder and {"workspace.json", "run.json"} & set(names):
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        names += [name for name in folders if is_geodatabase(Path(parent, name))]
        paths = [Path(parent, name) for name in names if not name.startswith((".", "~$"))]
        layers = {path.stem for path in paths if path.suffix.lower() in {".shp", ".tab"}}
        found += [p for p in paths if p.suffix.lower() != ".dbf" or p.stem not in layers]
    return sorted((path for path in found if path.suffix.lower() in READABLE), key=_by_number)


def _by_number(path: Path) -> str:
    """A sort key under which week2 comes before week10, since later files correct earlier ones."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), str(path).lower())


def _unpack(file: File, scratch: Path, depth: int) -> Iterator[File]:
    if file.suffix not in {".gz", ".zip"}:
        yield file
        return
    if depth == MOST_NESTING:
        raise InputError(f"{file.name} has archives nested over {MOST_NESTING} deep. Unpack it.")
    folder = Path(tempfile.mkdtemp(dir=scratch))
    try:
        members = _gunzip(file, folder) if file.suffix == ".gz" else _unzip(file, folder)
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error, RuntimeError):
        raise InputError(
            f"{file.name} is damaged, encrypted or not an archive. Export or download it again."
        ) from None
    for member in members:
        yield from _unpack(member, scratch, depth + 1)


def _gunzip(file: File, folder: Path) -> list[File]:
    target = folder / file.path.stem
    size = 0
    with gzip.open(file.path) as packed, target.open("wb") as plain:
        for block in blocks(packed):
            size += plain.write(block)
            _check_size(file, size)
    return [File(target, file.name, file.named)]


def _unzip(file: File, folder: Path) -> list[File]:
    with zipfile.ZipFile(file.path) as archive:
        if len(archive.infolist()) > MOST_ARCHIVE_MEMBERS:
            raise InputError(f"{file.name} holds over {MOST_ARCHIVE_MEMBERS:,} files. Split it.")
        _check_size(file, sum(member.file_size for member in archive.infolist()))
        if any(member.header_offset < 0 for member in archive.infolist()):
            raise zipfile.BadZipFile
        archive.extractall(folder)
    paths = readable_in(folder)
    if not paths and file.named:
        raise InputError(f"{file.name} holds no file of these kinds: {_kinds()}.")
    return [
        File(path, f"{file.name}/{path.name}", file.named and len(paths) == 1) for path in paths
    ]


def _check_size(file: File, size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise InputError(f"{file.name} unpacks to over {MOST_UNPACKED_BYTES >> 30} GB. Split it.")


def blocks(stream: IO[bytes] | gzip.GzipFile) -> Iterable[bytes]:
    """A few hundred lines at a time, ending on a line where one ends soon."""
    return iter(lambda: stream.read(1 << 16) + stream.readline(1 << 20), b"")
