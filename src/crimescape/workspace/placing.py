"""Give a position to the rows that have only an address."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from crimescape.places.geocoding.candidates import INCIDENTS
from crimescape.sources.masking import among, mostly_withheld, sensitive_among
from crimescape.workspace.journal import Entry, Source, centred_on, settings_of, standing_imports
from crimescape.workspace.reconcile.keys import GIVEN
from crimescape.workspace.store import SERIAL, Store
from crimescape.workspace.surroundings import middle_of_streets

POSITION = ["lon", "lat", "x", "y", "match"]
HAS_ONLY_AN_ADDRESS = pl.col("lon").is_null() & pl.col("street").is_not_null()
IS_FROM_INCIDENTS = pl.col("match").cast(pl.String).str.contains(INCIDENTS).fill_null(False)
_PLACED_BY = ["street", "cross_street", "block", "house_number", "category"]
_NEEDED = [SERIAL, *_PLACED_BY, "area", *POSITION]


@dataclass(frozen=True)
class Placed:
    """`found` has a `POSITION` for each serial. `withheld` has the serials left as they are."""

    found: pl.DataFrame
    withheld: pl.Series = field(default_factory=lambda: pl.Series([], dtype=pl.Int64))

    def on(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self.found.is_empty():
            return rows
        at = rows[SERIAL].is_in(self.found[SERIAL].implode()).arg_true()
        new = rows.select(SERIAL)[at].join(self.found, SERIAL, maintain_order="left")
        return rows.with_columns(
            rows[name].clone().scatter(at, new[name].cast(rows[name].dtype)) for name in POSITION
        )

    def files_in(self, store: Store, files: Sequence[str]) -> list[str]:
        if self.found.is_empty():
            return []
        holds = pl.col(SERIAL).is_in(self.found[SERIAL].implode()).any()
        return [name for name in files if store.scan([name]).select(holds).collect().item()]


def came_with_positions(entries: Sequence[Entry], sources: Sequence[Source] = ()) -> pl.Expr:
    """Whether a row's file had columns of positions, in which a blank may be deliberate."""
    every = [*(source for entry in entries for source in entry.sources), *sources]
    ranges = [source.serials for source in every if "lon" in source.columns]
    ranges += [
        entry.serials
        for entry in entries
        if not entry.sources and "position" in entry.settings.column_names
    ]
    merged: list[list[int]] = []
    for start, end in sorted(map(tuple, ranges)):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(end, merged[-1][1])
        else:
            merged.append([start, end])
    tests = (pl.col(SERIAL).is_between(start, end, closed="left") for start, end in merged)
    return pl.any_horizontal(pl.col(SERIAL).is_null(), *tests)


def together(store: Store, files: Sequence[str], rows: pl.DataFrame | None) -> pl.LazyFrame:
    """What geocoding needs of these stored files, and of rows that are about to be stored."""
    stored = store.scan(files).select(_NEEDED)
    if rows is None:
        return stored
    incoming = rows.lazy().select(*_NEEDED, *GIVEN)
    coded = stored.cast({pl.String: pl.Categorical})
    return pl.concat([incoming, coded], how="diagonal") if files else incoming


def place(
    store: Store, crs: str | None, every: pl.LazyFrame, wanted: pl.Expr, had_positions: pl.Expr
) -> Placed:
    """Geocode the `wanted` rows among `every`. One that had a position may lose it."""
    rows = every.filter(wanted, pl.col(SERIAL).is_not_null()).collect()
    nothing = rows.select(SERIAL, *POSITION).clear()
    if crs is None or rows.is_empty():
        return Placed(nothing)
    from crimescape.workspace.geocoding import geocoder_of, located_in_degrees, with_address_parts

    is_own = pl.col("lon").is_not_null() & pl.col("match").is_null()
    facts = {"is_located": is_own, "has_address": pl.col("street").is_not_null()}
    masked = mostly_withheld(every.filter(had_positions).select("category", **facts))
    is_withheld = had_positions & among([*masked, *sensitive_among(rows["category"])])
    withheld, rows = rows.filter(is_withheld)[SERIAL], rows.filter(~is_withheld)
    if rows.is_empty():
        return Placed(nothing, withheld)
    addresses = with_address_parts(rows.lazy()).with_columns(is_blurred=had_positions).collect()
    found = located_in_degrees(geocoder_of(store, crs, every), addresses, crs)
    is_changed = found["match"].is_not_null() | rows["match"].is_not_null()
    return Placed(found.select(rows[SERIAL], *POSITION).filter(is_changed), withheld)


def place_stored(store: Store) -> int:
    """Place the stored rows that can be, and count them. Call it while `changing`."""
    entries = standing_imports(store)
    crs, note = settings_of(entries).crs, {}
    if crs is None and (middle := middle_of_streets(store)):
        note = centred_on(middle)
        crs = note["crs"]
    every = together(store, store.files(), None)
    placed = place(store, crs, every, HAS_ONLY_AN_ADDRESS, came_with_positions(entries))
    if files := placed.files_in(store, store.files()):
        store.commit(placed.on(store.scan(files).collect()), files, {"place": note})
    return len(placed.found)


def count_unplaced(store: Store) -> int:
    return int(store.scan().select(HAS_ONLY_AN_ADDRESS.sum()).collect().item())


def count_placed_before(store: Store, rows: pl.DataFrame) -> int:
    """How many of a file's rows were placed when it was last imported."""
    if "street" not in rows.columns:
        return 0
    blank = rows.lazy().filter(HAS_ONLY_AN_ADDRESS if "lon" in rows.columns else True)
    placed = store.scan().filter(pl.col("match").is_not_null())
    found = blank.join(placed, ["time", "block"], "semi", nulls_equal=True)
    return int(found.select(pl.col("street").count()).collect().item())


def without_positions(rows: pl.DataFrame, which: pl.Expr) -> pl.DataFrame:
    return rows.with_columns(pl.when(~which).then(pl.col(POSITION)))


class SetAside:
    """Geocoded positions, kept out of sight while files are compared with the stored rows."""

    def __init__(self) -> None:
        self._rows: list[pl.DataFrame] = []

    def take_from(self, rows: pl.DataFrame) -> pl.DataFrame:
        if not rows["match"].count():
            return rows
        is_geocoded = pl.col("match").is_not_null()
        self._rows.append(rows.filter(is_geocoded).select(SERIAL, *_PLACED_BY, *POSITION))
        return without_positions(rows, is_geocoded)

    def put_back(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Unless a row has another address or offence, or now has its publisher's position."""
        if not self._rows:
            return rows
        waiting = rows.filter(pl.col("lon").is_null()).select(SERIAL, *_PLACED_BY)
        same = pl.concat(self._rows).join(waiting, waiting.columns, "semi", nulls_equal=True)
        return Placed(same.drop(_PLACED_BY)).on(rows)
