"""What every step's result has."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import polars as pl
import shapely

from crimescape.errors import InputError
from crimescape.geo.projection import LON_LAT
from crimescape.options import Data, PathLike
from crimescape.reporting.page import Page
from crimescape.reporting.result import Result, run_record
from crimescape.sources.shapes import Layer
from crimescape.streetview.sources.rows import is_path


def point_layer(rows: pl.DataFrame) -> Layer:
    return Layer(rows.drop("lon", "lat"), shapely.points(rows["lon", "lat"].to_numpy()), LON_LAT)


def step_result(
    command: str,
    page: Page,
    settings: dict[str, Any],
    tables: dict[str, pl.DataFrame],
    *,
    seed: int = 0,
    mapped: tuple[str, ...] = (),
    **facts: Any,
) -> Result:
    """`mapped` names the tables that are also written as layers of points."""
    run = run_record(f"streetview {command}", None, settings, seed, **facts)
    return Result(page, run, tables, {name: point_layer(tables[name]) for name in mapped})


def skipped_sentence(counts: dict[str, int], noun: str = "photos") -> list[str]:
    said = ", ".join(f"{count:,} {reason}" for reason, count in sorted(counts.items()))
    return [f"Skipped {noun}: {said}."] if counts else []


def refuse_overwriting(
    out: PathLike | None, tables: Collection[str], *sources: Data | None
) -> None:
    """Refuse to write a table over the user's own file of that name."""
    for path in (Path(source).resolve() for source in sources if is_path(source)):
        in_the_way = out is not None and path.parent == Path(out).resolve()
        if in_the_way and path.stem.lower() in tables:
            raise InputError(f"The results would replace {path.name}. Give another --out.")
