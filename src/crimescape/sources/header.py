"""Find the header among a table's first rows, below any titles and notes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from crimescape.errors import InputError
from crimescape.sources.files import NotATableError
from crimescape.sources.vocabulary import is_known

ROWS_SEARCHED = 100
MOST_COLUMNS = 2000
_ADDRESS = r"\d+\w{0,2} .+ (st|street|ave?|avenue|rd|road|dr|drive|blvd|ln|lane)\b.*"
_VALUE = re.compile(rf"[-+(]?\d[\d\s.,:/TZ+-]*([AP]M)?\)?|{_ADDRESS}", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """The columns' names, how many rows come before the data, and how many names have a role."""

    names: list[str]
    rows_above_data: int
    recognised: int
    present: bool = True


def find_header(rows: Sequence[Sequence[str | None]], source: str) -> Header:
    """With no header row, the columns are named `1`, `2` and so on."""
    cells = [[(cell or "").strip() for cell in row] for row in rows[:ROWS_SEARCHED]]
    filled = [sum(map(bool, row)) for row in cells]
    if not any(filled):
        raise NotATableError(f"{source} is empty.")
    if max(map(len, cells)) > MOST_COLUMNS:
        raise InputError(f"{source} has over {MOST_COLUMNS} columns. Export fewer.")
    values = [sum(bool(_VALUE.fullmatch(cell)) for cell in row) for row in cells]
    wide = [i for i, count in enumerate(filled) if count > max(filled) / 2]
    # A header has no more than the odd number among its names, and no data above it.
    first_data = next((i for i in wide if values[i] > filled[i] / 4), len(cells))
    candidates = [i for i in wide if i < first_data]
    if candidates:
        known = {i: sum(map(is_known, cells[i])) for i in candidates}
        row = max(candidates, key=lambda i: (known[i], filled[i] if known[i] else 0, -i))
        if known[row] > 1 or not values[row]:
            return Header(distinct_column_names(cells[row]), row + 1, known[row])
    width = Counter(len(cells[i]) for i in wide).most_common(1)[0][0]
    return Header([str(number + 1) for number in range(width)], wide[0], 0, present=False)


def distinct_column_names(names: Sequence[str]) -> list[str]:
    seen: list[str] = []
    for number, name in enumerate(names, 1):
        is_pattern = re.fullmatch(r"\*|\^.*\$", name)  # which Polars would take for many columns
        seen.append(
            name if name and name not in seen and not is_pattern else f"{name} {number}".strip()
        )
    return seen
