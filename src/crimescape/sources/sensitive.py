"""Categories of which no hand-out may show a single incident's place."""

import re

from crimescape.sources.vocabulary import words

_SENSITIVE = re.compile(
    r"\bsex|\brap(e|es|ist)\b|incest|indecen|molest|obscen|porn|voyeur|fondl|sodom|lewd|traffick"
    r"|domestic|\bdv\b|famil|intimate|spous|stalk|protect\w* order|restraining"
    r"|child|\bminors?\b|juvenile|infant"
    r"|violacion|estupro|\bviols?\b|vergewalt|zeden|hausliche|huiselijk|conjuga|\bmenor|mineur|kinder"
)


def is_sensitive(category: str) -> bool:
    """Sexual and domestic offences, and those against children."""
    return bool(_SENSITIVE.search(words(category)))
