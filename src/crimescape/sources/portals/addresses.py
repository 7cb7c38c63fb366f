"""Which portal an address belongs to, and which rows it asks for.

A filter is honoured or refused. Ignoring one would import rows that were not asked for.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote, urlsplit

from crimescape.errors import InputError, listing
from crimescape.sources.portals import arcgis, socrata

PORTALS = ("socrata", "arcgis", "police-uk")
Options = dict[str, list[str]]

# These say how a Socrata answer is paged, laid out or tracked, and not which rows are in it.
_NOT_FILTERS = re.compile(
    r"\$(select|order|limit|offset)|\$\$\w+|utm_\w+|(app_)?token|accessType|bom|format|cacheBust"
    r"|fourfour|page(Number|Size)|include(System|Synthetic)|orderingSpecifier|read_from_nbe"
)
# The same in export and page links. On `/resource`, these would be columns.
_NOT_FILTERS_IN_LINKS = {
    *("date", "version", "method", "delimiter", "sorting", "timeout"),
    *("referrer", "defaultRender", "no_mobile"),
}
_SOCRATA_REFUSED = {"search", "searchString", "q", "geometry", "poly"}
_ARCGIS_REFUSED = {
    *("geometry", "objectids", "uniqueids", "time", "text", "fulltext", "layerdefs", "filters"),
    *("definitionexpression", "gdbversion", "historicmoment", "havingclause", "$where", "$q"),
}
_POLICE_REFUSED = {"poly", "lat", "lng", "location_id", "date", "category", "force", "where"}
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|`[^`]*`""")
_PLAIN_SELECT = re.compile(
    r"\s*(?:select\b[\w\s,*:@]*?)?(?:\bwhere\b(?P<where>.*?))?"
    r"(?:\b(?:order\s+by\b|limit\s+\d|offset\s+\d).*)?",
    re.IGNORECASE | re.DOTALL,
)
_MORE_THAN_A_FILTER = re.compile(
    r"\b(?:group\s+by|having|search|join|from|as|distinct|union|intersect|minus)\b|\|>",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Feed:
    """A portal address, without any password or token that was typed into it."""

    origin: str
    path: str
    query: str | None
    portal: str

    @classmethod
    def parse(cls, url: str, portal: str | None) -> "Feed":
        try:
            parts = urlsplit(url.strip())
        except ValueError:
            raise InputError("That is not a web address.") from None
        path, _, explored = parts.path.rstrip("/").partition("/explore/query/")
        options = parse_qs(parts.query)
        portal = portal.lower() if portal else _portal_of(parts.hostname, path)
        if portal == "socrata":
            if explored:
                soql = unquote(re.sub(r"/page/[\w-]+$", "", explored))
                options.setdefault("$query", []).append(soql)
            tests = list(_socrata_tests(path, options))
        elif portal == "arcgis":
            _refuse([name for name in options if name.lower() in _ARCGIS_REFUSED], "`where=`")
            tests = [test for name in options if name.lower() == "where" for test in options[name]]
        elif portal == "police-uk":
            offence = re.findall(r"crimes-street/(?!all-crime)([\w-]+)", path)
            _refuse([*offence, *sorted(options.keys() & _POLICE_REFUSED)], "--where and a boundary")
            tests = []
        else:
            raise InputError(f"--portal {portal!r} is unknown. Choose from {listing(PORTALS)}.")
        condition = " AND ".join(f"({test})" if len(tests) > 1 else test for test in tests)
        return cls(
            f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", path, condition or None, portal
        )

    def __str__(self) -> str:
        return self.origin + self.path + (f" where {self.query}" if self.query else "")


def _portal_of(host: str | None, path: str) -> str:
    if arcgis.LAYER.match(path):
        return "arcgis"
    if host == "data.police.uk" or "crimes-street" in path:
        return "police-uk"
    if socrata.DATASET.match(path):
        return "socrata"
    raise InputError(
        "That address is not a Socrata dataset, an ArcGIS layer or data.police.uk. Name the kind "
        "with --portal, or download the file and import that."
    )


def _refuse(parts: Collection[str], instead: str) -> None:
    if parts:
        raise InputError(
            f"The address has {listing(parts)}, which cannot be synced. Filter with {instead} "
            "instead."
        )


def _socrata_tests(path: str, options: Options) -> Iterator[str]:
    is_link = "/resource/" not in path
    for name in ("$where", "where"):
        yield from options.get(name, [])
    for name in ("$query", "query"):
        yield from filter(None, map(_where_clause, options.get(name, [])))
    columns = [
        name
        for name in options
        if name not in {"$where", "where", "$query", "query"}
        and not (_NOT_FILTERS.fullmatch(name) or (is_link and name in _NOT_FILTERS_IN_LINKS))
    ]
    _refuse(
        [n for n in columns if n in _SOCRATA_REFUSED or not re.fullmatch(r"(:@?)?\w+", n)],
        "`$where=`",
    )
    for name in columns:
        yield " OR ".join(
            "{} = '{}'".format(name, value.replace("'", "''")) for value in options[name]
        )


def _where_clause(query: str) -> str:
    """The condition of a SoQL query that only picks rows and columns."""
    # Blanked to the same length, so that a keyword in quotes is not taken for one.
    bare = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), query)
    found = _PLAIN_SELECT.fullmatch(bare)
    if found is None or _MORE_THAN_A_FILTER.search(bare):
        raise InputError(
            "The address has a query that searches, groups, joins or computes columns, which "
            "cannot be synced. Keep only its filters, or export the result and import the file."
        )
    return query[slice(*found.span("where"))].strip()
