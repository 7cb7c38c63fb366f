"""A workspace's map layers: Parquet files of columns and WKB shapes in longitude and latitude."""

import io
import re

import polars as pl
import shapely

from crimescape.errors import InputError
from crimescape.sources.shapes import Layer
from crimescape.workspace.store import Store

_SHAPE = "geometry"


def _file(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,70}", name):
        raise InputError(f"{name!r} cannot name a layer. Use up to 60 letters, digits, - and _.")
    return f"layers/{name.lower()}.parquet"


def write_layer(store: Store, name: str, layer: Layer) -> None:
    """Replace a layer whole. Call it while `store.writing`."""
    content = io.BytesIO()
    shapes = pl.Series(_SHAPE, shapely.to_wkb(layer.shapes).tolist(), pl.Binary)
    pl.DataFrame([*layer.columns.get_columns(), shapes]).write_parquet(content)
    store.write(_file(name), content.getvalue())


def stored_layer(store: Store, name: str) -> Layer | None:
    if (content := store.read(_file(name))) is None:
        return None
    table = pl.read_parquet(content)
    return Layer(table.drop(_SHAPE), shapely.from_wkb(table[_SHAPE].to_numpy()), "EPSG:4326")


def layer_names(store: Store, prefix: str) -> list[str]:
    found = store.names(f"layers/{prefix}*.parquet")
    return sorted(name.removeprefix(prefix).removesuffix(".parquet") for name in found)


def read_boundary(store: Store) -> shapely.Geometry | None:
    layer = stored_layer(store, "boundary")
    return None if layer is None else layer.shapes[0]
