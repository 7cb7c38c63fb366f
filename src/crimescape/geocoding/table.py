"""Put a position beside each address of any table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.geocoding.options import GeocodeOptions
from crimescape.options import takes
from crimescape.progress import busy
from crimescape.reporting.files import TABLE_SUFFIXES, write_table
from crimescape.sources.address_columns import (
    address_columns,
    joined_text,
    named_parts,
    read_addresses,
)
from crimescape.sources.columns import choose_label
from crimescape.sources.delimited import OVERFLOW
from crimescape.sources.masking import (
    among,
    flag_columns,
    mostly_withheld,
    sensitive_among,
    withheld_by_flags,
)
from crimescape.sources.positions import choose_position, has_position
from crimescape.sources.reading import read_table
from crimescape.sources.tables import ROW, Table, as_text
from crimescape.workspace.geocoding import geocoder_of, located_in_degrees
from crimescape.workspace.surroundings import has_addresses
from crimescape.workspace.view import View

ADDED = ("lon", "lat", "match")
WITHHELD = "its publisher may have withheld the position"
SPILT = "the row has more cells than the header"
_LISTED = 10  # addresses for each reason


@dataclass(frozen=True, repr=False)
class Geocoded:
    """`table` has the rows in order, with `lon`, `lat` and `match`.

    `failed` has the `row`, `address` and `reason` of each one without a match.
    """

    table: pl.DataFrame
    failed: pl.DataFrame
    columns: list[str]

    def __repr__(self) -> str:
        ways = self.table["match"].drop_nulls().value_counts()
        ways = ways.sort("count", "match", descending=[True, False])
        lines = [
            f"Placed {len(self.table) - len(self.failed):,} of {len(self.table):,} rows, by the "
            f"address in {' + '.join(self.columns)}.",
            *(f"  {count:>9,}  {match}" for match, count in ways.rows()),
        ]
        for (reason,), rows in self.failed.group_by("reason", maintain_order=True):
            each = rows.group_by("address").agg(pl.min("row"), pl.len())
            each = each.sort("len", "row", descending=[True, False])
            lines.append(f"No match, because {reason}: {len(rows):,}")
            lines += [
                f"  row {row}: {address or '(blank)'}" + f" ({count:,} rows)" * (count > 1)
                for address, row, count in each.head(_LISTED).rows()
            ]
            lines += [f"  and {len(each) - _LISTED:,} more addresses"] * (len(each) > _LISTED)
        return "\n".join(lines)


@takes(GeocodeOptions)
def geocode(options: GeocodeOptions) -> Geocoded:
    """The table can be a data frame too. The workspace is not changed."""
    out = None if options.out is None else _checked_out(Path(options.out), options.source)
    geocoded = _geocoded(options)
    if out:
        write_table(geocoded.table, out)
    return geocoded


def _checked_out(out: Path, source: Any) -> Path:
    if out.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"--out {out} must end in one of {' '.join(TABLE_SUFFIXES)}.")
    if isinstance(source, str | Path) and out.resolve() == Path(source).resolve():
        raise InputError(f"--out {out} is the file that is read. Name a new one.")
    return out


def _geocoded(options: GeocodeOptions) -> Geocoded:
    view = View(options.workspace)
    if not has_addresses(view.store):
        raise TooLittleDataError(
            "The workspace has nothing to find addresses with. Import incidents that have both an "
            "address and a position, or use `crimescape add streets` or `crimescape add addresses`."
        )
    table = read_table(
        options.source, sheet=options.sheet, encoding=options.encoding, lined_up=True
    )
    rows = table.frame.collect()
    if rows.is_empty():
        raise InputError(f"{table.name} has a header but no rows.")
    columns = address_columns(table, _parts(table, options.address_column), options.columns or {})
    with busy("Geocoding"):
        spilt = pl.col(OVERFLOW).str.strip_chars() != "" if OVERFLOW in rows.columns else False
        refusal = pl.when(_withheld(table, rows)).then(pl.lit(WITHHELD))
        refusals = rows.select(refusal.when(spilt).then(pl.lit(SPILT))).to_series()
        addresses = read_addresses(rows, columns).with_columns(
            pl.when(refusals.is_null()).then("street"),
            area=_areas(table, rows, view),
            is_blurred=False,
        )
        found = located_in_degrees(geocoder_of(view.store, view.crs), addresses, view.crs)
    reason = refusals.fill_null(found["reason"].cast(pl.String))
    failed = rows.select(row=ROW, address=as_text(joined_text(rows, columns.parts)), reason=reason)
    own = rows.select(table.columns).rename(_out_of_the_way(table.columns))
    return Geocoded(
        own.hstack(found.select(ADDED).cast({"match": pl.String})),
        failed.drop_nulls("reason"),
        columns.names,
    )


def _parts(table: Table, named: str | None) -> list[str]:
    if named:
        return named_parts(table, named, "--address-column")
    if found := choose_label(table.sample, table.columns, "street"):
        return [found]
    raise InputError(
        f"{table.name} has no column of addresses among {listing(table.columns, 60)}. Name it with "
        "--address-column."
    )


def _withheld(table: Table, rows: pl.DataFrame) -> pl.Series:
    """The rows whose blank position looks deliberate."""
    try:
        position = choose_position(table)
    except InputError:  # half a position is none
        position = None
    if not position:
        return pl.repeat(False, len(rows), eager=True)
    is_located = pl.Series(has_position(rows, position))
    flagged = withheld_by_flags(rows.select(flag_columns(table)), is_located)
    if not (offence := choose_label(table.sample, table.columns, "category")):
        return flagged
    facts = pl.DataFrame(
        {"category": as_text(rows[offence]), "is_located": is_located, "has_address": ~flagged}
    )
    masked = among([*mostly_withheld(facts.lazy()), *sensitive_among(facts["category"])])
    return flagged | facts.select(masked & ~pl.col("is_located")).to_series()


def _areas(table: Table, rows: pl.DataFrame, view: View) -> Any:
    """A number names one of the workspace's areas only under the heading that they had."""
    if own := table.find(view.settings.column_names.get("area", "\0")):
        return as_text(rows[own]).cast(pl.Categorical)
    found = choose_label(table.sample, table.columns, "area")
    names = pl.lit(as_text(rows[found]) if found else None, pl.String)
    return pl.when(names.str.contains(r"\pL{3}")).then(names).cast(pl.Categorical)


def _out_of_the_way(names: list[str]) -> dict[str, str]:
    """New names for the table's own `lon`, `lat` and `match`."""
    renamed = {}
    for name in (name for name in names if name.lower() in ADDED):
        renamed[name] = name + "_original"
        while renamed[name] in names:
            renamed[name] += "_"
    return renamed
