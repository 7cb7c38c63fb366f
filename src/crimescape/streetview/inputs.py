"""What the user passed, as the things that the steps take."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from crimescape.errors import InputError, listing
from crimescape.sources.reading import read_table
from crimescape.streetview.sources.classes import LabelMap, shipped_maps
from crimescape.streetview.sources.rows import Rows
from crimescape.streetview.sources.tracks import Track, gpx_rows, read_track


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def named(source: Any) -> str | None:
    """For `run.json`."""
    return None if source is None else Path(source).name if is_path(source) else "data frame"


def require_spared(out: Any, tables: Collection[str], *sources: Any) -> None:
    """Refuse to write a table over the user's own file of that name."""
    for path in (Path(source).resolve() for source in sources if is_path(source)):
        in_the_way = out is not None and path.parent == Path(out).resolve()
        if in_the_way and path.stem.lower() in tables:
            raise InputError(f"The results would replace {path.name}. Give another --out.")


def rows_of(source: Any) -> Rows:
    """One file or data frame."""
    if is_path(source) and not Path(source).is_file():
        raise InputError(f"{source} is not a file. Check the path.")
    return Rows.of(read_table(source))


def track_of(source: Any) -> Track:
    is_gpx = is_path(source) and Path(source).suffix.lower() == ".gpx" and Path(source).is_file()
    return read_track(gpx_rows(Path(source)) if is_gpx else rows_of(source))


def label_map_of(source: Any) -> LabelMap | None:
    if source is None:
        return None
    if is_path(source) and not Path(source).is_file():
        if str(source).lower() not in shipped_maps():
            raise InputError(
                f"--label-map {source} is neither a file nor one of {listing(shipped_maps())}."
            )
        return shipped_maps()[str(source).lower()]
    return LabelMap.read(rows_of(source))
