"""Class shares that were computed elsewhere: a row for each image and a column for each class."""

import numpy as np
import polars as pl
from polars import selectors

from crimescape.arrays import Floats
from crimescape.errors import InputError, listing
from crimescape.sources.numbers import read_numbers
from crimescape.sources.tables import as_text, clean_text
from crimescape.sources.vocabulary import matches
from crimescape.streetview.sources.classes import CLASSES, LabelMap, class_key, shipped_maps
from crimescape.streetview.sources.rows import Rows

MOST_CLASSES = 300
_ABOUT_THE_IMAGE = (
    r"\b(u?u?id|fid|objectid|index|unnamed|row|number|total|sum|heading|pitch|fov|angle|azimuth|"
    r"year|month|day|hour|date|time|width|height|lon|lng|lat|longitude|latitude|x|y|fold|score|"
    r"crimes?|counts?|image|file|point|place)\b|^label$|^\d*$"
)
_ROUNDING = 1.05


def read_shares(
    rows: Rows, label_map: LabelMap | None = None, crs: str | None = None
) -> tuple[pl.DataFrame, list[str]]:
    """Columns `lon`, `lat` and a fraction for each class, and notes on what was left out.

    Values may be fractions, percentages or pixel counts. Without a `label_map`, the classes are
    the file's own.
    """
    places = rows.positions(crs)
    numbers = _class_columns(rows)
    if negative := [name for name, values in numbers.items() if (values < 0).any()]:
        index = int(np.argmax(numbers[negative[0]] < 0))
        raise InputError(f"{rows.where(index)}: {negative[0]!r} is below zero, so not a share.")
    names, values = list(map(class_key, numbers)), np.column_stack(list(numbers.values()))
    if len(set(names)) < len(names):
        raise InputError(f"{rows.name} has one class in two columns. Keep one of them.")
    if label_map is not None:
        if not label_map.knows(names):
            raise InputError(f"The label map {label_map.name} names none of {listing(names)}.")
        values = values @ (label_map.lookup(names)[:, None] == np.arange(len(CLASSES)))
        names = list(CLASSES)
    total = values.sum(axis=1, keepdims=True)
    usable = (total[:, 0] > 0) & places["lon"].is_not_null().to_numpy()
    if not usable.any():
        raise InputError(f"No row of {rows.name} has both a position and shares above zero.")
    whole = _whole(total[usable]) if label_map is None else None
    shares = pl.DataFrame(values[usable] / (whole or total[usable]), names, orient="row")
    used = {*numbers, *(position.names if (position := rows.position_columns()) else ())}
    notes = []
    if ignored := [name for name in rows.table.columns if name not in used]:
        notes.append(
            f"These columns of {rows.name} were not taken for classes: {listing(ignored)}."
        )
    if not usable.all():
        notes.append(f"Rows of {rows.name} with no position or no shares: {(~usable).sum():,}.")
    # One order, so that the order of the file's columns cannot change a result.
    order = [name for name in CLASSES if name in names] + sorted(set(names) - set(CLASSES))
    return places.filter(pl.Series(usable)).hstack(shares.select(order)), notes


def _whole(totals: Floats) -> float | None:
    """What the values are shares of: 1, 100, or None for pixel counts."""
    usual = np.quantile(totals, 0.9)
    return next((whole for whole in (1.0, 100.0) if usual <= whole * _ROUNDING), None)


def _class_columns(rows: Rows) -> dict[str, Floats]:
    """Known classes, or else fractions, and other columns only if they fit in the same whole."""
    position = rows.position_columns()
    names = [name for name in rows.table.columns if not position or name not in position.names]
    known = [name for name in names if any(m.knows([name]) for m in shipped_maps().values())]
    names = [name for name in names if name in known or not matches(name, _ABOUT_THE_IMAGE)]
    if len(names) > MOST_CLASSES:
        raise InputError(f"{rows.name} has over {MOST_CLASSES} classes. Keep fewer columns.")
    numbers = _numbers(rows, names, known)
    if len(numbers) < 2:
        raise InputError(
            f"{rows.name} needs a column of numbers for each class, such as 'road' and 'sky'. It "
            f"has {listing(rows.table.columns)}."
        )
    if len(known := [name for name in known if name in numbers]) < 2:
        known = [
            name for name, values in numbers.items() if values.min() >= 0 and values.max() <= 1
        ]
    if len(known) < 2:
        return numbers
    total = np.sum([numbers[name] for name in known], axis=0)
    whole = _whole(total[total > 0]) if total.any() else None
    kept = {name: numbers[name] for name in known}
    for name in sorted(set(numbers) - set(known), key=lambda name: (numbers[name].mean(), name)):
        fits = whole is None or np.quantile(total + numbers[name], 0.99) <= whole * _ROUNDING
        if fits and numbers[name].min() >= 0:
            kept[name], total = numbers[name], total + numbers[name]
    return kept


def _numbers(rows: Rows, names: list[str], known: list[str]) -> dict[str, Floats]:
    """The columns that hold numbers. A blank is a class that the image lacks."""
    cells = rows.cells.select(names).select(selectors.numeric() | selectors.string())
    numbers = cells.cast(pl.Float64, strict=False).fill_nan(None)
    # The coordinates show the decimal mark, and so whether 1.250 is over a thousand.
    position = rows.position_columns()
    degrees = as_text(rows.cells[position.x].head(100)) if position else pl.Series([""])
    with_commas = degrees.str.contains(r"^[^.]*\d,\d{4}").any()
    texts = [
        as_text(written).str.strip_suffix("%").to_frame().select(clean_text(pl.first())).to_series()
        for written, read in zip(cells, numbers, strict=True)
        if with_commas or read.is_finite().sum() < written.count()
    ]
    # With a decimal comma, 0,125 would otherwise be read as a thousands separator.
    small = any(text.str.contains(r"^0[,.]\d").any() for text in texts)
    found = numbers.to_dict()
    for text, values in zip(texts, read_numbers(*texts, degrees, small=small), strict=False):
        found[text.name] = values
        if len(spoilt := (text.is_not_null() & values.is_null()).arg_true()):
            if text.name in known and values.count():  # a `path` may be a file's
                raise InputError(
                    f"{rows.where(spoilt[0])}: {text[spoilt[0]][:40]!r} under {text.name!r} is "
                    "not a number."
                )
            del found[text.name]
    return {
        name: each.fill_null(0).to_numpy()
        for name, each in found.items()
        if name in known or each.count()
    }
