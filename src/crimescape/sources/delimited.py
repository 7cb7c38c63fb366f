"""Comma, semicolon, tab and pipe separated text."""

import csv
import io
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import charset_normalizer
import polars as pl

from crimescape.errors import InputError
from crimescape.sources.files import File, blocks
from crimescape.sources.header import ROWS_SEARCHED, Header, find_header

OVERFLOW = "\0overflow"  # holds the first cell beyond the header's last column
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"
_HEAD = 1 << 19


@dataclass(frozen=True)
class Delimited:
    """A text file whose layout is known. `regular` files are scanned in place."""

    file: File
    encoding: str
    separator: str
    header: Header
    regular: bool

    def scan(self) -> pl.LazyFrame:
        return pl.scan_csv(
            self.file.path,
            has_header=False,
            separator=self.separator,
            skip_rows=self.header.rows_above_data,
            schema=dict.fromkeys([*self.header.names, OVERFLOW], pl.String),
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
            glob=False,
        )

    def excerpt(self) -> pl.DataFrame:
        """Whole rows from evenly spaced places in a large file, found without reading it all."""
        names, rows = [*self.header.names, OVERFLOW], []
        size = self.file.path.stat().st_size
        with self.file.path.open("rb") as stream:
            for start in range(size // 100, size, size // 50):
                stream.seek(start)
                lines = stream.read(1 << 15).decode(errors="replace").splitlines()[1:-1]
                rows += [
                    row
                    for row in csv.reader(lines, delimiter=self.separator)
                    if len(names) - 1 <= len(row) <= len(names)
                ]
        padded = [[*row, None][: len(names)] for row in rows]
        return pl.DataFrame(padded, dict.fromkeys(names, pl.String), orient="row")

    def rewritten(self, scratch: Path) -> "Delimited":
        """A copy in UTF-8 with strict quoting, which is all that the fast scanner reads."""
        target = Path(tempfile.mkdtemp(dir=scratch)) / "regular.csv"
        with target.open("w", encoding="utf-8", newline="") as copy:
            csv.writer(copy, lineterminator="\n").writerows(self._rows())
        file = replace(self.file, path=target)
        return replace(self, file=file, encoding="utf_8", separator=",", regular=True)

    def _rows(self) -> Iterator[list[str]]:
        with self.file.path.open(encoding=self.encoding) as text:
            reader = csv.reader(text, delimiter=self.separator, skipinitialspace=True)
            line = 0
            try:
                for number, row in enumerate(reader):
                    spans_lines = reader.line_num > line + 1 or "\n" in "".join(row[-1:])
                    in_data = number >= self.header.rows_above_data
                    if in_data and spans_lines and self._swallowed_rows(row):
                        raise csv.Error
                    line = reader.line_num
                    yield row if in_data else []
            except csv.Error:
                raise InputError(
                    f"{self.file.name}, line {line + 1}: a quotation mark is never closed. "
                    "Close or remove it."
                ) from None

    def _swallowed_rows(self, row: list[str]) -> bool:
        width = len(self.header.names)
        return len(row) < width or any(
            "\n" in cell and cell.count(self.separator) >= width - 1 and cell.endswith("\n")
            for cell in row
        )


def open_delimited(file: File, encoding: str | None) -> Delimited:
    encoding = encoding or _encoding(file)
    try:
        with file.path.open(encoding=encoding, newline="") as stream:
            head = stream.read(_HEAD).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None
    layouts = {separator: _first_rows(head, separator) for separator in _SEPARATORS}
    separator = max(layouts, key=lambda separator: _evenness(layouts[separator]))
    header = find_header(layouts[separator], file.name)
    preamble = head.splitlines()[: max(header.rows_above_data - 1, 0)]
    regular = (
        encoding == "utf_8"
        and header.present
        and not re.search(rf'\r(?!\n|$)|{re.escape(separator)} +"', head)
        and not any('"' in line for line in preamble)
    )
    return Delimited(
        file, "utf_8_sig" if encoding == "utf_8" else encoding, separator, header, regular
    )


def _encoding(file: File) -> str:
    with file.path.open("rb") as stream:
        # Only text beyond ASCII says anything about the encoding.
        telling = next((block for block in blocks(stream) if not block.isascii()), b"")
    whole_characters = telling + b" " * (len(telling) % 2)
    matches = charset_normalizer.from_bytes(whole_characters, cp_isolation=ENCODINGS, threshold=100)
    if not matches:
        raise InputError(f"{file.name} is not text in a usual encoding. Name it with --encoding.")
    return min((match.encoding for match in matches), key=ENCODINGS.index)


def _first_rows(head: str, separator: str) -> list[list[str]]:
    # Cut below the csv module's limit on a cell, so that an open quotation mark cannot raise.
    text = io.StringIO(head[: csv.field_size_limit() - 1], newline=None)
    return list(islice(csv.reader(text, delimiter=separator, skipinitialspace=True), ROWS_SEARCHED))


def _evenness(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows share the commonest width above one, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
