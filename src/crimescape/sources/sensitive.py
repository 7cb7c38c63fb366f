"""Categories of which no hand-out may show a single incident's place."""

import re

from crimescape.sources.vocabulary import words

# How statutes and records systems name such offences.
LEGAL_TERMS = (
    r"\b(csc|idsi|csa|ipv|fv|dom|dvro)\b|copulat|carnal|penetration|peep|lascivious|buggery"
    r"|deviate|grooming|cohabit|dating viol|\bfam viol|sexual|sexuel|sessual"
)
_SENSITIVE = re.compile(
    rf"{LEGAL_TERMS}|"
    r"\bsex|\brap(e|es|ist)\b|incest|indecen|molest|obscen|porn|voyeur|fondl|sodom|lewd|traffick"
    r"|domestic|\bdv\b|famil|intimate|spous|stalk|protect\w* order|restraining"
    r"|child|\bminors?\b|juvenile|infant"
    r"|violacion|estupro|\bviols?\b|vergewalt|zeden|hausliche|huiselijk|conjuga|\bmenor|mineur|kinder"
)


def is_sensitive(category: str) -> bool:
    """Sexual and domestic offences, and those against children."""
    return bool(_SENSITIVE.search(words(category)))
