"""Messages name options by their flags. This names them as another reader would know them."""

import re
from collections.abc import Callable, Iterable

from crimescape.options.definition import Definition

# Commands in backticks and the user's own text in quotes are matched only to be left alone.
_FLAG = re.compile(
    r"""`[^`]*`|(?<!\w)'[^']*'|"[^"]*"|(?<![\w-])(?P<flag>--[a-z][a-z-]*|-w\b)"""
    r"""(?: (?P<value>'[^']*'|[^\s,;]*[^\s,;.:]))?"""
)
_NUMBER = re.compile(r"-?[\d.]+(e-?\d+)?|nan|inf")
_VALUE = re.compile(r"-?\d.*|%.*|[A-Z]{2}.*|\w+[/=].*|none|as-written|mdy|dmy|nan|inf")
_Spelling = Callable[[str, str | None, Definition | None], str]


def in_python(message: str, known: Iterable[Definition]) -> str:
    """`--as-of 2020-01-01` becomes `as_of='2020-01-01'`."""
    return _respelled(message, known, _keyword)


def in_a_page(message: str, known: Iterable[Definition] = ()) -> str:
    """`--as-of` becomes its field's label."""
    return _respelled(message, known, _label)


def _respelled(message: str, known: Iterable[Definition], spell: _Spelling) -> str:
    by_flag = {flag: each for each in known for flag in each.flags}

    def respell(match: re.Match[str]) -> str:
        if not match["flag"]:
            return match[0]
        flag, word = "--workspace" if match["flag"] == "-w" else match["flag"], match["value"]
        found = by_flag.get(flag)
        if word and (word[0] == "'" or _VALUE.fullmatch(word) or (found and word in found.choices)):
            return spell(flag, word, found)
        rest = " " + _FLAG.sub(respell, word) if word else ""
        return spell(flag, None, found) + rest

    return _FLAG.sub(respell, message)


def _keyword(flag: str, value: str | None, found: Definition | None) -> str:
    if value and value[0] != "'" and not _NUMBER.fullmatch(value):
        value = repr(value)
    name = found.keyword if found else flag[2:].replace("-", "_")
    if found is None and name.endswith("_column"):
        role = name.removesuffix("_column").replace("end", "end_time")
        return f"columns={{{role!r}: {value or '...'}}}"
    return f"{name}={value or ('True' if found and found.kind is bool else '')}"


def _label(flag: str, value: str | None, found: Definition | None) -> str:
    label = found.label if found else flag[2:].replace("-", " ").capitalize()
    return f"“{label}” {value}" if value else f"“{label}”"
