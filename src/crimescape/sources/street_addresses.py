"""The names and house numbers in a file of street lines, and the addresses in one of points."""

import re
from collections.abc import Mapping

import polars as pl

from crimescape.places.addresses import BLOCK, parse_addresses
from crimescape.places.geocoding.centrelines import BLOCKS, SIDES
from crimescape.places.street_names import display_names
from crimescape.sources.address_columns import (
    address_columns,
    joined_text,
    named_parts,
    read_addresses,
)
from crimescape.sources.columns import choose_label
from crimescape.sources.tables import Table, as_text, clean_text, is_wording
from crimescape.sources.vocabulary import squashed

_FILLER = re.compile(r"address|addr|add|ad|house|hn|number|num|range|no")
_SIDE = {"left": "l|lf|lt|left", "right": "r|rt|right"}
_END = {"from": "f|fr|from|lo|low|start|min|first", "to": "t|to|hi|high|end|max|last"}
_SAMPLE = 300


def _range_column(table: Table, name: str) -> str | None:
    """Such as `L_F_ADD`, `LFROMHN`, `FromLeft`; or `FROM_ADDR`, which stands for the left side."""
    side, end = name.split("_")
    pattern = f"({_SIDE[side]})({_END[end]})|({_END[end]})({_SIDE[side]})"
    for column in table.columns:
        rest, fillers = _FILLER.subn("", squashed(column))
        if re.fullmatch(pattern, rest) or (fillers and re.fullmatch(_END[end], rest)):
            return column
    return None


def _most_addresses(table: Table) -> str | None:
    """The column whose values most often read as a block or a junction, if most do."""
    shares = {}
    for name in table.columns:
        values = as_text(table.sample[name]).drop_nulls().head(_SAMPLE)
        if len(values) and is_wording(values) and values.str.contains(" ").sum() > len(values) / 2:
            shares[name] = parse_addresses(values).select(_is_a_place().mean()).item()
    return max(
        (name for name in shares if shares[name] > 0.5), key=shares.__getitem__, default=None
    )


def _is_a_place() -> pl.Expr:
    return pl.col("block").is_not_null() | pl.col("cross_street").is_not_null()


def street_facts(table: Table, rows: pl.DataFrame, parts: list[str]) -> pl.DataFrame:
    """Each line's `name`, with its address ranges or its blocks. `parts` may hold the name."""
    if not parts and (found := _most_addresses(table)):
        parts = [found]
    if not parts:
        return pl.DataFrame({"name": pl.Series([], dtype=pl.String).clear(len(rows))})
    written = as_text(joined_text(rows, address_columns(table, parts, {}).parts))
    written = written.to_frame().select(clean_text(pl.first())).to_series()
    # A name in mixed case, as OpenStreetMap has them, is tidy already.
    names = display_names(written).zip_with(~written.str.contains(r"\p{Ll}"), written)
    facts = pl.DataFrame({"name": names.fill_null(written)})
    if written.str.contains(r"(?i)^[\dx]+(-\d+)? .*\pL").sum() > written.count() / 2:
        parsed = parse_addresses(written)
        last = written.str.extract(r"^\d+ ?- ?(\d+)").cast(pl.Int32, strict=False) // BLOCK * BLOCK
        facts = facts.with_columns(
            parsed["block"].alias(BLOCKS[0]),
            last.fill_null(parsed["block"]).alias(BLOCKS[1]),
            name=parsed["street"].fill_null(facts["name"]),
        )
    columns = {name: _range_column(table, name) for side in SIDES for name in side}
    return facts.with_columns(
        as_text(rows[column]).str.extract(r"^\s*(\d{1,6})(\.0*)?\s*$").cast(pl.Int32).alias(name)
        for name, column in columns.items()
        if column
    )


def point_addresses(table: Table, rows: pl.DataFrame, named: Mapping[str, str]) -> pl.DataFrame:
    """Each point's address. `street` is null unless it names a house, a block or a junction."""
    if "address" in named:
        parts = named_parts(table, named["address"], "--address-column")
    else:
        found = choose_label(table.sample, table.columns, "street") or _most_addresses(table)
        parts = [found] if found else []
    if not parts:
        return parse_addresses(pl.Series([], dtype=pl.String).clear(len(rows)))
    columns = address_columns(table, parts, named)
    read = read_addresses(rows, columns).cast({pl.Categorical: pl.String})
    return read.with_columns(pl.when(_is_a_place()).then("street"))
