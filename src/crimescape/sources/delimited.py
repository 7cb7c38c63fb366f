"""Comma, semicolon, tab and pipe separated text."""

import csv
import io
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from crimescape.errors import InputError
from crimescape.sources.files import File, blocks
from crimescape.sources.header import ROWS_SEARCHED, Header, find_header
from crimescape.sources.vocabulary import ADDRESS, rank

OVERFLOW = "\0overflow"  # holds the first cell beyond the header's last column
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"
_HEAD = 1 << 19


@dataclass(frozen=True)
class Delimited:
    """A UTF-8 file with sound quoting, whose layout is known."""

    path: Path
    separator: str
    header: Header

    def scan(self) -> pl.LazyFrame:
        return pl.scan_csv(
            self.path,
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
        size = self.path.stat().st_size
        with self.path.open("rb") as stream:
            for start in range(size // 100, size, size // 50):
                stream.seek(start)
                lines = stream.read(1 << 14).decode(errors="replace").splitlines()[1:-1]
                rows += [
                    row
                    for row in csv.reader(lines, delimiter=self.separator)
                    if len(names) - 1 <= len(row) <= len(names)
                ]
        padded = [[*row, None][: len(names)] for row in rows]
        return pl.DataFrame(padded, dict.fromkeys(names, pl.String), orient="row")


def open_delimited(file: File, encoding: str | None, scratch: Path) -> Delimited:
    encoding = encoding or _encoding(file)
    try:
        with file.path.open(encoding=encoding, newline="") as stream:
            head = stream.read(_HEAD).removeprefix("\ufeff")
        layouts = {separator: _first_rows(head, separator) for separator in _SEPARATORS}
        separator = max(layouts, key=lambda separator: _evenness(layouts[separator]))
        header = find_header(layouts[separator], file.name)
        if not header.recognised and _is_a_list_of_addresses(layouts["\t"]):
            separator, header = "\t", Header([layouts["\t"][0][0].strip()], 1, 1)
        is_sound = _is_quoted_soundly(file.path, separator)
        if is_sound and encoding in {"ascii", "utf_8"} and not re.search(r"\r[^\n]", head):
            return Delimited(file.path, separator, header)
        text = file.path.read_text(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown. Try utf-8 or cp1252.") from None
    except UnicodeError:
        raise InputError(
            f"{file.name} is not text in one encoding. Save it as UTF-8, or give --encoding."
        ) from None
    copy = Path(tempfile.mkdtemp(dir=scratch), "copy.csv")
    copy.write_bytes((text if is_sound else _mend_quotes(text, separator, file.name)).encode())
    return Delimited(copy, separator, header)


def _is_a_list_of_addresses(rows: list[list[str]]) -> bool:
    """One column under such a heading, whose commas part nothing."""
    heading = rows[0][0] if max(map(len, rows)) == len(rows[0]) == 1 else ""
    return bool(re.fullmatch(r"[A-Za-z_ ]{1,25}", heading)) and rank(heading, ADDRESS) is not None


def _encoding(file: File) -> str:
    with file.path.open("rb") as stream:
        text = next((block for block in blocks(stream) if not block.isascii()), b"")
    if not text:
        return "ascii"
    import charset_normalizer

    text += b" " * (len(text) % 2)  # a line of UTF-16 ends one byte after its line feed
    if best := charset_normalizer.from_bytes(text, cp_isolation=ENCODINGS, threshold=1).best():
        return best.encoding
    raise InputError(f"{file.name} is not text in a usual encoding. Name it with --encoding.")


def _is_quoted_soundly(path: Path, separator: str) -> bool:
    """Whether quotation marks pair up around cells. Polars skips the rows between two strays."""
    content = np.memmap(path, np.uint8, "r")
    is_edge = np.isin(np.arange(256), list(f'{separator}"\r\n\ufeff'.encode()))
    seen = 0
    for start in range(0, len(content), _HEAD):
        marks = start + np.flatnonzero(content[start : start + _HEAD] == ord('"'))
        outside = np.concatenate([marks[seen % 2 :: 2] - 1, marks[1 - seen % 2 :: 2] + 1])
        if not is_edge[content.take(outside, mode="clip")].all():
            return False
        seen += len(marks)
    return seen % 2 == 0


def _mend_quotes(text: str, separator: str, source: str) -> str:
    """Quote afresh each cell that has a quotation mark, as in `5" blade`."""
    plain, end = f"[^\n{separator}]", f" *(?=[\n{separator}]|\\Z)"
    cell = rf'(?<!{plain})(?: *"((?:[^"]|"")*+)"{end}|[^"\n{separator}]*+"{plain}*)'

    def mended(match: re.Match[str]) -> str:
        if match[1] is not None:
            return f'"{match[1]}"'
        if re.fullmatch(r' *"[^"]*', match[0]):
            line = text.count("\n", 0, match.start()) + 1
            raise InputError(
                f"{source}, line {line}: a quotation mark is never closed. Close or remove it."
            )
        written = re.sub(r'^ *=?"(.*)" *$', r"\1", match[0])
        return '"' + written.replace('"', '""') + '"'

    return re.sub(cell, mended, text)


def _first_rows(head: str, separator: str) -> list[list[str]]:
    # Cut below the csv module's limit on a cell, so that an open quotation mark cannot raise.
    text = io.StringIO(head[: csv.field_size_limit() - 1], newline=None)
    return list(islice(csv.reader(text, delimiter=separator, skipinitialspace=True), ROWS_SEARCHED))


def _evenness(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows share the commonest width above one, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
