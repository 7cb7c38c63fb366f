"""The street in an address, without anything that points at one door."""

import polars as pl

from crimescape.sources.tables import per_value

_STEPS = (
    # Whatever follows a comma, a flat or a bracket: towns, postcodes, units and remarks.
    (r"(?i)^\s*(apt|apartment|unit|suite|ste|flat|room)\b\.?\s*\S+,?", ""),
    (r"^\s*\d+\w?\s*,", ""),
    (r"(?is)\s*([,(#;\n]|\s(apt|apartment|unit|suite|ste|flat|room)\b).*", ""),
    (r"(?i)^\s*(on or near|block of|blk)\b", ""),
    (r"(?i)\b(block of|block|blk)\b", " "),
    # Numbers go, except ordinals (`37TH ST`) and a number that is the name (`21 AVE`).
    (
        r"(?i)(\S\s+|[/&]\s*)(\d{1,3})\s+(st|street|ave?|avenue|rd|road|pl|place)\b",
        "${1}\u2063${2}\u2063 ${3}",
    ),
    (r"(?i)\b(\d{1,3}(st|nd|rd|th))\b", "\u2063${1}\u2063"),
    (
        r"(?i)(^|\s)(x+|[^\s\u2063]*\d[^\s\u2063]*)(\s+(-\s|[^\s\u2063]*\d[^\s\u2063]*(\s|$)))*(\s|$)",
        " ",
    ),
    (r"(?i)(^|\s)[^\s\u2063]*\d[^\s\u2063]*(\s|$)", " "),
    ("\u2063", ""),
    (r"\s+", " "),
)
_NOT_A_STREET = r"(?i)privacy|unknown|no location|redacted|withheld|not available|confidential|[@_]"


def street_names(addresses: pl.Series) -> pl.Series:
    # With one house number for all, each street goes through the steps once.
    return per_value(addresses.str.replace(r"^[0-9]+X* ", "1 "), _without_numbers)


def _without_numbers(addresses: pl.Series) -> pl.Series:
    street = pl.first()
    for pattern, replacement in _STEPS:
        street = street.str.replace_all(pattern, replacement)
    street = street.str.strip_chars(" -/&.")
    usable = street.str.contains(r"\p{L}{2}") & ~street.str.contains(_NOT_A_STREET)
    named = pl.when(usable & (street.str.len_chars() <= 80)).then(street)
    return addresses.to_frame().select(named).to_series()
