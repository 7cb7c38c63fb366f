"""A workspace's map layers: Parquet files of columns and WKB shapes in longitude and latitude."""

import io
import re
from pathlib import Path

import polars as pl
import shapely

from crimescape.errors import InputError
from crimescape.sources.shapes import Layer
from crimescape.workspace.disk import write_atomically
from crimescape.workspace.store import Store

_SHAPE = "geometry"


def _path(store: Store, name: str) -> Path:
    if not re.fullmatch(r"[\w-]{1,70}", name):
        raise InputError(f"{name!r} cannot name a layer. Use up to 60 letters, digits, - and _.")
    return store.folder / "layers" / f"{name.lower()}.parquet"


def write_layer(store: Store, name: str, layer: Layer) -> None:
    """Replace a layer whole. Call it while `store.writing`."""
    content = io.BytesIO()
    shapes = pl.Series(_SHAPE, shapely.to_wkb(layer.shapes).tolist(), pl.Binary)
    pl.DataFrame([*layer.columns.get_columns(), shapes]).write_parquet(content)
    _path(store, name).parent.mkdir(exist_ok=True)
    write_atomically(_path(store, name), content.getvalue())


def stored_layer(store: Store, name: str) -> Layer | None:
    if not _path(store, name).is_file():
        return None
    table = pl.read_parquet(_path(store, name).read_bytes())
    return Layer(table.drop(_SHAPE), shapely.from_wkb(table[_SHAPE].to_numpy()), "EPSG:4326")


def layer_names(store: Store, prefix: str) -> list[str]:
    found = store.folder.glob(f"layers/{prefix}*.parquet")
    return sorted(path.stem.removeprefix(prefix) for path in found)


def read_boundary(store: Store) -> shapely.Geometry | None:
    layer = stored_layer(store, "boundary")
    return None if layer is None else layer.shapes[0]
