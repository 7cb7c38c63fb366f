"""One table of raw rows into tidy incidents, with every row accounted for."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import combinations

import polars as pl

from crimescape.errors import AmbiguousInputError, InputError, listing
from crimescape.geo.projection import LON_LAT, distance_between
from crimescape.sources import times, vocabulary as v
from crimescape.sources.address_columns import GIVEN_NUMBER, GIVEN_TOWN, read_addresses
from crimescape.sources.columns import Columns, choose_columns
from crimescape.sources.dates import DateOrder, order_evidence, prepare_stamps, written_days
from crimescape.sources.delimited import OVERFLOW
from crimescape.sources.free_text import UNMATCHED, WordList
from crimescape.sources.masking import flag_columns, withheld_by_flags
from crimescape.sources.numbers import read_numbers
from crimescape.sources.positions import read_positions
from crimescape.sources.tables import BLANKS, ROW, SHEET, Table, as_text, clean_text, per_value
from crimescape.sources.time_columns import spare_time
from crimescape.sources.time_format import with_iso_dates
from crimescape.sources.where import Condition

KEPT_PREFIX = "kept_"
MOST_IN_ONE_ROW = 1_000_000
ANOTHER_CITY = 40_000.0  # metres between the middles of two sheets


@dataclass(frozen=True)
class Reading:
    """How to read files: what the user said, or what a workspace remembers."""

    columns: Mapping[str, str] = field(default_factory=dict)
    keep: Sequence[str] = ()
    crs: str | None = None
    timezone: str | None = None
    date_order: DateOrder | None = None
    where: Sequence[str] = ()
    words: list[list[str]] | None = None  # a word list's rows, in place of the default
    time_format: str | None = None  # strptime codes
    timed: Sequence[str] = ()  # UTC columns known to hold times of day, so that 00:00 is one
    house_numbers: bool | None = None  # whether to store them


@dataclass(frozen=True)
class Batch:
    """One file's incidents. `used` holds only the settings that its rows depended on."""

    name: str
    rows: pl.DataFrame
    rejected: pl.DataFrame  # file, row, reason
    filtered: int
    roles: dict[str, str]
    used: Reading
    digest: str  # of the file's content; empty for rows that will never come again as they are
    notes: list[str]
    columns: Columns | None = None
    whole: bool = True  # false for a batch of changes, which is not expected to repeat stored rows
    trusted_ids: bool = False  # whether each row is known to have an id of its own
    blanks_erase: bool = True  # false where a blank means only that a field was not sent
    crs: str | None = None  # the system that the positions were read in

    @property
    def rows_read(self) -> int:
        return len(self.rows) + len(self.rejected) + self.filtered


class UnsettledOrderError(AmbiguousInputError):
    """Day and month could be either way round; another file of the import may show which."""


def kept_name(column: str) -> str:
    return KEPT_PREFIX + v.words(column).replace(" ", "_")


def read_incidents(table: Table, given: Reading, remembered: Reading) -> Batch:
    table, time_format = _with_time_format(table, given, remembered)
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
        order = _date_order(table, raw, columns, given, remembered)
        zone = given.timezone or remembered.timezone
        timed = {*given.timed, *remembered.timed}
        rows, zone, timed = _times(table, raw, columns, order or "mdy", zone, timed)
    coordinates, crs = positions.result()
    rows = rows.with_columns(*coordinates, *labels.result(), *address.result())
    if flags:
        rows = _without_withheld_addresses(table, rows, raw.select(flags), address.result())
    if "text" in columns.labels:
        rows = rows.with_columns(
            _categories_from_text(table, raw, rows, columns.labels["text"], words)
        )
    _require_one_place(table, raw, rows)
    passed = _passing(table, raw, rows, columns, conditions)
    rows, rejected, filtered = _account(table, raw, rows, passed)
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


def _with_time_format(
    table: Table, given: Reading, remembered: Reading
) -> tuple[Table, str | None]:
    """The table with its dates respelt, and the format if it served. A remembered one must fit."""
    if not (codes := given.time_format or remembered.time_format):
        return table, None
    choices = {**remembered.columns, **given.columns}.values()
    named = {table.find(part.strip()) or "" for names in choices for part in names.split("+")}
    respelt = with_iso_dates(table, codes, named, share=0.5 if given.time_format else 0.98)
    if respelt is table and given.time_format:
        table.notes.append(f"--time-format {codes} fits no column of {table.name}.")
    return respelt, None if respelt is table else codes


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


def _role_named(condition: Condition, table: Table, columns: Columns) -> str | None:
    """The tidy column that a condition is about, if it is not about a raw one."""
    column = table.find(condition.column)
    for moment, parts in columns.times.items():
        if column is not None and column == parts.date:
            return moment
    labels = ("category" if role == "text" else role for role in columns.labels)
    roles = {*columns.times, *labels, *(("lon", "lat") if columns.position else ())}
    return (
        condition.column.lower() if column is None and condition.column.lower() in roles else None
    )


def _load(
    table: Table, columns: Columns, conditions: Sequence[Condition], flags: Sequence[str]
) -> pl.DataFrame:
    """Only the columns needed. Text that repeats comes coded, which saves memory."""
    tested = [
        table.require(condition.column, "--where")
        for condition in conditions
        if not _role_named(condition, table, columns)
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


def _date_order(
    table: Table, raw: pl.DataFrame, columns: Columns, given: Reading, remembered: Reading
) -> DateOrder | None:
    """None when no date depends on it."""
    dates = [parts.date for parts in columns.times.values() if parts.date]
    texts = [text for name in dates for text in written_days(raw[name])]
    evidence = order_evidence(texts)
    if not any(evidence.values()):
        return None
    if given.date_order:
        other: DateOrder = "dmy" if given.date_order == "mdy" else "mdy"
        if len(evidence[other]) > max(len(evidence[given.date_order]), 0.02 * len(texts)):
            raise InputError(
                f"--date-order {given.date_order} does not fit {table.name}, which has the date "
                f"{evidence[other][0]!r}. Give --date-order {other}."
            )
        return given.date_order
    others = [n for n in table.columns if v.matches(n, v.DATE) and not v.matches(n, v.PERSONAL)]
    order = (
        times.order_shown_by(texts, table.name)
        or times.order_shown_beside(table.sample, dates[0])
        or times.order_shown_by(
            (t for n in others for t in written_days(prepare_stamps(table.sample[n]))), table.name
        )
        or remembered.date_order
    )
    if order is None:
        raise UnsettledOrderError(
            f"{table.name}: in dates such as {evidence['either'][0]!r}, day and month could be "
            "either way round. Give --date-order mdy or --date-order dmy."
        )
    return order


def _times(
    table: Table,
    raw: pl.DataFrame,
    columns: Columns,
    order: DateOrder,
    zone: str | None,
    timed: set[str],
) -> tuple[pl.DataFrame, str | None, set[str]]:
    """The times, the zone if any of them depended on it, and the UTC columns with times of day."""
    stamps = {moment: times.stamps_of(raw, parts, order) for moment, parts in columns.times.items()}
    column = columns.times["time"].date
    if zone is None and column and times.needs_zone(stamps["time"]):
        if not times.hour_column_agrees(table.sample, column, order):
            raise AmbiguousInputError(
                f"{table.name}: the times in {column!r} are marked UTC, which some publishers "
                "write on local times. If they are UTC, give the city's zone, as in --timezone "
                "America/New_York. If they are local, give --timezone as-written."
            )
        zone = times.AS_WRITTEN
    local = {
        moment: times.local_times(raw, parts, stamps[moment], zone, timed=parts.date in timed)
        for moment, parts in columns.times.items()
    }
    rows = _filled_from_spare(table, columns, local.pop("time"), zone)
    rows = rows.with_columns(frame["time"].alias(moment) for moment, frame in local.items())
    shown = {
        parts.date
        for moment, parts in columns.times.items()
        if parts.date and not parts.clock and times.has_utc_clocks(stamps[moment])
    }
    return rows, zone if any(each["offset"].count() for each in stamps.values()) else None, shown


def _filled_from_spare(
    table: Table, columns: Columns, rows: pl.DataFrame, zone: str | None
) -> pl.DataFrame:
    """Rows with no time take it from other columns for the same moment, if the table has any."""
    if not rows["time"].has_nulls() or not (
        found := spare_time(table.sample, columns.times["time"])
    ):
        return rows
    spare, order = found
    blank = rows["time"].is_null().arg_true()
    cells = table.collect(lambda frame: frame.select(spare.names))[blank]
    stamps = times.stamps_of(cells, spare, order)
    if zone is None and times.needs_zone(stamps):
        return rows
    filling = times.local_times(cells, spare, stamps, zone)
    return rows.with_columns(
        rows[name].clone().scatter(blank, filling[name]) for name in rows.columns
    )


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


def _passing(
    table: Table,
    raw: pl.DataFrame,
    rows: pl.DataFrame,
    columns: Columns,
    conditions: Sequence[Condition],
) -> pl.Series:
    passed = pl.repeat(True, len(raw), eager=True)
    for condition in conditions:
        role = _role_named(condition, table, columns)
        values = rows[role] if role else raw[table.require(condition.column, "--where")]
        passes = values.to_frame().select(condition.test(pl.first(), values.dtype)).to_series()
        if not passes.any():
            table.notes.append(
                f"No row of {table.name} has {condition}{_examples(values, columns)}."
            )
        passed &= passes
    return passed


def _examples(values: pl.Series, columns: Columns) -> str:
    if values.dtype.is_temporal():
        return f"; it runs from {values.min()!s} to {values.max()!s}"
    shareable = {
        r: n for r, n in columns.labels.items() if r in {"category", "area", "location_type"}
    }
    if values.name not in {*shareable, *shareable.values(), *columns.kept}:
        return ""  # any other column may be about people
    return f"; it has {listing(as_text(values).drop_nulls().unique().sort())}"


def _account(
    table: Table, raw: pl.DataFrame, rows: pl.DataFrame, passed: pl.Series
) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    """Split the rows into usable, rejected and filtered. Empty rows are none of these."""
    spilt = (
        raw[OVERFLOW].is_not_null()
        if OVERFLOW in raw.columns
        else pl.repeat(False, len(raw), eager=True)
    )
    if spilt.any():
        spilt = per_value(raw[OVERFLOW], lambda texts: texts.str.strip_chars() != "").fill_null(
            False
        )
    no_count = pl.col("count").is_null() if "count" in rows.columns else pl.lit(False)
    reason = rows.select(
        pl.when(pl.lit(spilt)).then(pl.lit("more cells than the header has"))
        .when(pl.col("time").is_null()).then(pl.lit("no usable time"))
        .when(no_count).then(pl.lit("no usable count"))
        .cast(pl.Categorical)
    ).to_series()  # fmt: skip
    bad = reason.is_not_null()
    is_row = ~bad | True
    if bad.any():
        numbered = table.collect(lambda frame: frame.select(table.is_empty()))
        is_row = ~numbered.to_series()
    where = pl.lit(table.name) + (
        ", sheet " + pl.col(SHEET).cast(pl.String) if SHEET in raw.columns else ""
    )
    rejected = raw.with_columns(pl.Series("\0reason", reason)).filter(
        bad & is_row & (passed | spilt)
    )
    rejected = rejected.select(
        file=where, row=pl.col(ROW), reason=pl.col("\0reason").cast(pl.String)
    )
    usable = rows if (passed & ~bad).all() else rows.filter(passed & ~bad)
    return usable, rejected, int(is_row.sum()) - len(usable) - len(rejected)
