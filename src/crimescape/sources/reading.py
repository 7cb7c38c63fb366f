"""Turn what the user passed as sources into batches of tidy incidents."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from crimescape.errors import InputError
from crimescape.options import as_list
from crimescape.progress import counted
from crimescape.sources.batches import Batch, Reading
from crimescape.sources.files import File, find_files
from crimescape.sources.free_text import WordList
from crimescape.sources.gdal import is_for_gdal
from crimescape.sources.incident_times import UnsettledOrderError
from crimescape.sources.incidents import read_incidents
from crimescape.sources.offence_column import names_offences
from crimescape.sources.shapes import layer_names, read_layer
from crimescape.sources.tables import (
    SAMPLE_ROWS,
    NotATableError,
    Table,
    open_table,
    table_from_frame,
)
from crimescape.sources.time_format import HINT
from crimescape.sources.vocabulary import matches

# Archives of incidents often hold these beside them. They have dates and ids, but are not crimes.
_COMPANIONS = (
    r"\boutcomes?\b|stop and search|read ?me|legal|disclaimer|licen[cs]e|dictionary|metadata"
    r"|change ?log|code ?book|^(notes|about|terms|manifest)$|leia ?me|leeme|lisez ?moi|lies ?mich"
)


@contextmanager
def unpacked(sources: Any) -> Iterator[tuple[list[Any], Path]]:
    """Files and data frames, with a folder for temporary copies."""
    if not as_list(sources):
        raise InputError("No source was given. Name a file or a folder.")
    with tempfile.TemporaryDirectory(prefix="crimescape-", ignore_cleanup_errors=True) as scratch:
        found: list[Any] = []
        for source in as_list(sources):
            is_path = isinstance(source, str | os.PathLike)
            found += find_files(source, Path(scratch)) if is_path else [source]
        yield found, Path(scratch)


def read_table(
    source: Any, *, sheet: str | None = None, encoding: str | None = None, lined_up: bool = False
) -> Table:
    """One file or data frame, read whole.

    With `lined_up`, the empty rows of a frame or a single column stay, as rows with no value.
    """
    with unpacked(source) as ((found, *others), scratch):
        if others:
            raise InputError(
                f"{len(others) + 1} tables were given where one is read. Join them first."
            )
        is_file = isinstance(found, File)
        table = (
            open_table(found, scratch, sheet=sheet, encoding=encoding)
            if is_file
            else table_from_frame(found)
        )
        keeps_all = lined_up and (not is_file or len(table.columns) == 1)
        rows = table.collect(lambda frame: frame if keeps_all else frame.filter(~table.is_empty()))
    return Table(table.name, rows.lazy(), str, table.crs, table.has_header)


def read_word_list(source: Any) -> WordList:
    return WordList.default() if source is None else WordList.read(read_table(source))


def read_batches(
    sources: Any, given: Reading, remembered: Reading, *, sheet: str | None, encoding: str | None
) -> tuple[list[Batch], list[str]]:
    """The batches, in order, and notes on the files that were passed over."""
    batches: dict[int, Batch] = {}
    unsettled: dict[int, Table] = {}
    skipped: list[NotATableError] = []
    with unpacked(sources) as (found, scratch):
        for number, source in enumerate(counted(found, "Reading")):
            try:
                table = _open(source, scratch, sheet, encoding)
                batches[number] = read_incidents(table, given, replace(remembered, date_order=None))
                timed = {*remembered.timed, *batches[number].used.timed}
                remembered = replace(remembered, timed=sorted(timed))
            except UnsettledOrderError:
                unsettled[number] = table
            except NotATableError as error:
                if not isinstance(source, File) or source.named:
                    raise
                skipped.append(error)
        # The other files of this import know better than the workspace which way round dates go.
        orders = {batch.used.date_order for batch in batches.values()} - {None}
        if orders:
            remembered = replace(remembered, date_order=orders.pop() if len(orders) == 1 else None)
        for number, table in unsettled.items():
            batches[number] = read_incidents(table, given, remembered)
    if not batches:
        raise skipped[0]
    if any(batch.columns and batch.columns.position for batch in batches.values()):
        for number in [n for n in batches if _is_other_dated_table(found[n], batches[n])]:
            skipped.append(
                NotATableError(
                    f"{batches.pop(number).name} has neither positions nor offences. If it lists "
                    "incidents, import it by itself."
                )
            )
    ordered = [batches[number] for number in sorted(batches)]
    _require_usable_rows(ordered)
    return ordered, [f"Passed over: {error.brief}" for error in skipped]


def _open(source: Any, scratch: Path, sheet: str | None, encoding: str | None) -> Table:
    if not isinstance(source, File):
        return table_from_frame(source)
    if not source.named and matches(source.path.stem, _COMPANIONS):
        raise NotATableError(f"{source.name} is not a list of incidents, going by its name.")
    if not source.named and sheet is None and is_for_gdal(source) and _is_base_map(source):
        raise NotATableError(
            f"{source.name} holds areas or lines, not incidents. It can be added as a boundary, "
            "zones or streets."
        )
    return open_table(source, scratch, sheet=sheet, encoding=encoding)


def _is_base_map(file: File) -> bool:
    """Boundaries and streets often have dates, of when they were drawn."""
    for name in layer_names(file) or [""]:
        layer = read_layer(file, name or None, most=SAMPLE_ROWS)
        if layer.has_points() or names_offences(layer.columns):
            return False
    return True


def _is_other_dated_table(source: Any, batch: Batch) -> bool:
    """Such as the weather or a list of holidays, lying in a folder of exports."""
    if not isinstance(source, File) or source.named or "lon" in batch.rows.columns:
        return False
    offences = batch.rows.select(pl.selectors.by_name("category", require_all=False))
    return not ({"id", "area", "street"} & set(batch.roles) or names_offences(offences))


def _require_usable_rows(batches: Sequence[Batch]) -> None:
    if any(len(batch.rows) for batch in batches):
        return
    batch = batches[0]
    if batch.filtered:
        conditions = " and ".join(repr(text) for text in batch.used.where)
        raise InputError(f"--where {conditions} matches nothing. {' '.join(batch.notes)}".strip())
    raise InputError(
        f"Every row of {batch.name} was rejected: {batch.rejected['reason'][0]}. The columns read "
        f"were {batch.roles}; options such as --time-column name others. {HINT}"
    )


def is_address(source: object) -> bool:
    return isinstance(source, str) and bool(re.match(r"\s*https?://", source, re.IGNORECASE))
