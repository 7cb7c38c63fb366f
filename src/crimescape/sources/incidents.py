"""One table of raw rows into tidy incidents, with every row accounted for."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations

import polars as pl

from crimescape.errors import AmbiguousInputError, listing
from crimescape.geo.projection import LON_LAT, distance_between
from crimescape.sources import vocabulary as v
from crimescape.sources.address_columns import GIVEN_NUMBER, GIVEN_TOWN, read_addresses
from crimescape.sources.batches import Batch, Reading
from crimescape.sources.columns import Columns, choose_columns
from crimescape.sources.dates import prepare_stamps
from crimescape.sources.delimited import OVERFLOW
from crimescape.sources.free_text import UNMATCHED, WordList
from crimescape.sources.incident_times import read_times, settled_date_order, with_time_format
from crimescape.sources.masking import flag_columns, withheld_by_flags
from crimescape.sources.numbers import read_numbers
from crimescape.sources.positions import read_positions
from crimescape.sources.row_fates import account_for, passing, role_named
from crimescape.sources.tables import BLANKS, ROW, SHEET, Table, as_text, clean_text, per_value
from crimescape.sources.where import Condition

KEPT_PREFIX = "kept_"
MOST_IN_ONE_ROW = 1_000_000
ANOTHER_CITY = 40_000.0  # metres between the middles of two sheets


def kept_name(column: str) -> str:
    return KEPT_PREFIX + v.words(column).replace(" ", "_")


def read_incidents(table: Table, given: Reading, remembered: Reading) -> Batch:
    table, time_format = with_time_format(table, given, remembered)
    with ThreadPoolExecutor(2) as pool:
        digest = pool.submit(table.digest)
        own_words = given.words or remembered.words
        words = WordList(own_words) if own_words else WordList.default()
        columns = _columns(table, given, remembered, words)
        conditions = [Condition.parse(text) for text in given.where]
        flags = flag_columns(table) if columns.position and columns.address else []
        raw = _load(table, columns, conditions, flags)
        positions = pool.submit(_positions, table, raw, columns, given, remembered)
        labels = pool.submit(_labels, raw, columns)
        numbers = remembered.house_numbers if given.house_numbers is None else given.house_numbers
        address = pool.submit(_address, raw, columns, house_numbers=bool(numbers))
        dates = {parts.date for parts in columns.times.values() if parts.date}
        raw = raw.with_columns(prepare_stamps(raw[name]) for name in dates)
        order = settled_date_order(table, raw, columns, given, remembered)
        zone = given.timezone or remembered.timezone
        timed = {*given.timed, *remembered.timed}
        rows, zone, timed = read_times(table, raw, columns, order or "mdy", zone, timed)
    coordinates, crs = positions.result()
    rows = rows.with_columns(*coordinates, *labels.result(), *address.result())
    if flags:
        rows = _without_withheld_addresses(table, rows, raw.select(flags), address.result())
    if "text" in columns.labels:
        rows = rows.with_columns(
            _categories_from_text(table, raw, rows, columns.labels["text"], words)
        )
    _require_one_place(table, raw, rows)
    passed = passing(table, raw, rows, columns, conditions)
    rows, rejected, filtered = account_for(table, raw, rows, passed)
    own_crs = None if crs in {LON_LAT, table.crs} else crs
    used = Reading(given.columns, columns.kept, own_crs, zone, order, given.where, given.words)
    used = replace(used, time_format=time_format, timed=sorted(timed), house_numbers=numbers)
    return Batch(
        table.name,
        rows,
        rejected,
        filtered,
        columns.describe(),
        used,
        digest.result(),
        table.notes,
        columns,
        crs=crs,
    )


def _require_one_place(table: Table, raw: pl.DataFrame, rows: pl.DataFrame) -> None:
    """Sheets with one header are read together, unless they are about different cities."""
    if SHEET not in raw.columns or "lon" not in rows.columns:
        return
    points = rows.select("lon", "lat", raw[SHEET]).drop_nulls()
    middles = points.group_by(SHEET, maintain_order=True).median()
    for (one, *here), (other, *there) in combinations(middles.rows(), 2):
        if (apart := distance_between(tuple(here), tuple(there))) > ANOTHER_CITY:
            raise AmbiguousInputError(
                f"{table.name}: sheets {one!r} and {other!r} lie {apart / 1000:,.0f} km apart. "
                f"Pick one of {listing(middles[SHEET])} with --sheet."
            )


def _positions(
    table: Table, raw: pl.DataFrame, columns: Columns, given: Reading, remembered: Reading
) -> tuple[list[pl.Series], str | None]:
    if columns.position is None:
        return [], None
    lon, lat, crs = read_positions(
        raw, columns.position, table, crs=given.crs, remembered_crs=remembered.crs
    )
    return [pl.Series("lon", lon, nan_to_null=True), pl.Series("lat", lat, nan_to_null=True)], crs


def _columns(table: Table, given: Reading, remembered: Reading, words: WordList) -> Columns:
    def applies(names: str) -> bool:
        parts = [names] if table.find(names) else names.split("+")
        by_number = any(part.strip().isdecimal() for part in parts)
        found = all(table.find(part.strip()) for part in parts)
        return names.lower() == "none" or (found and not (by_number and table.has_header))

    named = {role: names for role, names in remembered.columns.items() if applies(names)}
    if ("x" in named) != ("y" in named) and "none" not in (named.get("x"), named.get("y")):
        named = {role: names for role, names in named.items() if role not in "xy"}
    keep = [*given.keep, *filter(applies, remembered.keep)]
    columns = choose_columns(table, {**named, **given.columns}, keep, words)
    if not table.has_header and not {"area", "id"} & {*named, *given.columns}:
        table.notes.append(
            f"{table.name} has no header. Give the numbers of further columns with options such "
            "as --area-column and --id-column."
        )
    return replace(columns, kept=sorted(set(columns.kept)))


def _load(
    table: Table, columns: Columns, conditions: Sequence[Condition], flags: Sequence[str]
) -> pl.DataFrame:
    """Only the columns needed. Text that repeats comes coded, which saves memory."""
    tested = [
        table.require(condition.column, "--where")
        for condition in conditions
        if not role_named(condition, table, columns)
    ]
    bookkeeping = [name for name in (ROW, SHEET, OVERFLOW) if name in table.schema]
    names = list(dict.fromkeys([*columns.names, *tested, *flags, *bookkeeping]))
    dates = {parts.date for parts in columns.times.values() if parts.date}
    varied = {
        *dates,
        columns.labels.get("id"),
        columns.labels.get("case"),
        *(columns.position.names if columns.position else ()),
    }
    coded = [name for name in names if table.schema[name] == pl.String and name not in varied]
    coding = pl.selectors.by_name(coded).cast(pl.Categorical)
    return table.collect(lambda rows: rows.select(names).with_columns(coding))


def _tidy_text(values: pl.Series) -> pl.Series:
    text = pl.first().str.replace_all(r"[\s\x00]+", " ").str.normalize("NFC")
    text = text.str.replace(r"^'([=+\-@])", "${1}")  # as a spreadsheet export guards formulas
    return values.to_frame().select(clean_text(text)).to_series().cast(pl.Categorical)


def _labels(raw: pl.DataFrame, columns: Columns) -> list[pl.Series]:
    labels = [per_value(raw[name], _tidy_text).alias(kept_name(name)) for name in columns.kept]
    for role, name in columns.labels.items():
        if role in {"id", "case"}:
            labels.append(tidy_ids(as_text(raw[name])).alias(role))
        elif role == "count":
            counts = per_value(raw[name], lambda texts: read_numbers(texts)[0])
            whole = (pl.first() % 1 == 0) & (pl.first().abs() <= MOST_IN_ONE_ROW)
            usable = counts.to_frame().select(pl.when(whole).then(pl.first()).cast(pl.Int32))
            labels.append(usable.to_series().alias(role))
        elif role not in {"street", "text"}:
            labels.append(per_value(raw[name], _tidy_text).alias(role))
    return labels


def _address(raw: pl.DataFrame, columns: Columns, *, house_numbers: bool) -> list[pl.Series]:
    if columns.address is None:
        return []
    parts = read_addresses(raw, columns.address)
    stored = [*parts.select("street", "block", "cross_street")]
    if house_numbers:
        stored.append(parts["number"].alias("house_number"))
    given = {GIVEN_TOWN: "town", GIVEN_NUMBER: "number"}
    return stored + [parts[part].alias(name) for name, part in given.items() if parts[part].count()]


def _without_withheld_addresses(
    table: Table, rows: pl.DataFrame, flags: pl.DataFrame, address: list[pl.Series]
) -> pl.DataFrame:
    """Flags are not stored, so only dropping the address keeps such a row from being placed."""
    withheld = withheld_by_flags(flags, rows["lon"].is_finite().fill_null(False))
    if not (count := (withheld & rows["street"].is_not_null()).sum()):
        return rows
    table.notes.append(
        f"{table.name}: {count:,} flagged rows are stored without their address, since the "
        "publisher may have withheld their position."
    )
    return rows.with_columns(pl.when(~withheld).then(pl.col([part.name for part in address])))


def _categories_from_text(
    table: Table, raw: pl.DataFrame, rows: pl.DataFrame, column: str, words: WordList
) -> pl.Series:
    """Each row's own category, or else the one that its text matches."""
    found = per_value(raw[column], words.categories).alias("category")
    found = (
        rows["category"].cast(pl.String).fill_null(found) if "category" in rows.columns else found
    )
    unmatched = raw[ROW].filter(found.is_null() & rows["time"].is_not_null())
    if len(unmatched):
        table.notes.append(
            f"{table.name}: the text of {len(unmatched):,} rows matches nothing in the word list, "
            f"as in row {', '.join(map(str, unmatched[:10]))}. They are stored as {UNMATCHED!r}. "
            "To add words, see `crimescape words`."
        )
    return found.fill_null(UNMATCHED).cast(pl.Categorical)


def tidy_ids(ids: pl.Series) -> pl.Series:
    ids = ids.str.strip_chars().alias("id")
    if ids.str.ends_with(".0").sum() == ids.count():  # whole numbers that passed through floats
        ids = ids.str.strip_suffix(".0")
    # Long ids cannot be placeholders such as N/A, and there may be millions of them.
    short = (ids.str.len_bytes() <= max(map(len, BLANKS))).arg_true()
    blank = short.filter(ids.gather(short).str.to_lowercase().is_in(BLANKS))
    return ids.scatter(blank, None) if len(blank) else ids
