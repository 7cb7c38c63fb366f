"""Place addresses. Where the evidence is thin or divided, there is no match."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from crimescape.places.geocoding.candidates import (
    INCIDENTS,
    POINTS,
    SAFE_REACH,
    STREETS,
    as_candidates,
    choose,
    pooled,
)
from crimescape.places.geocoding.centrelines import Centrelines, meetings, middles
from crimescape.places.geocoding.localities import Localities
from crimescape.places.geocoding.numbering import Numbering
from crimescape.places.geocoding.spellings import KnownStreets
from crimescape.places.streets import Streets

ADDRESS = ["street", "cross_street", "block"]
NO_STREET = "no street is named"
UNKNOWN_STREET = "the street is not known"
AMBIGUOUS = "it could be in several places"
NOT_FOUND = "the street is known, but not this place on it"
_SITE = 200.0  # metres across the squares in which one block's points are averaged
_FALLBACK_STREETS = 6  # streets that share one point, which is then nobody's address
_BLOCKS_APART, _HOUSES_APART = 800.0, 200.0  # metres, at most, to interpolate across
_FEWEST_ON_A_STREET = 3  # incidents, to take a street with no number for one place
_LOCALITIES = ["town", "area"]


class Geocoder:
    """Points and incidents have `street`, `cross_street`, `block`, `number`, `x` and `y`."""

    def __init__(
        self,
        streets: Streets | None,
        points: pl.LazyFrame | None,
        incidents: pl.LazyFrame,
        localities: Callable[[], Sequence[Localities]],
    ) -> None:
        self._localities = localities
        given = {POINTS: points, INCIDENTS: incidents}
        self._rows = {source: rows for source, rows in given.items() if rows is not None}
        sites = {source: _sites(rows, ADDRESS) for source, rows in self._rows.items()}
        streets = streets or Streets(np.empty(0, object), pl.DataFrame(schema={"name": pl.String}))
        names = [streets.facts["name"], *(s[n] for s in sites.values() for n in ADDRESS[:2])]
        self._known = KnownStreets(name for each in names for name in each.drop_nulls().unique())
        self._lines = Centrelines(
            streets.lines, streets.facts.with_columns(key=self._known.key("name"))
        )
        self._sites = {source: self._keyed(each) for source, each in sites.items()}

    def _keyed(self, sites: pl.DataFrame) -> pl.DataFrame:
        keys = {"key": self._known.key("street"), "other": self._known.key("cross_street")}
        return sites.with_columns(**keys).drop_nulls("key").drop("street")

    @cached_property
    def _blocks(self) -> dict[str, Numbering]:
        sites = {source: _numbered(each, "block") for source, each in self._sites.items()}
        sites = {STREETS: self._lines.block_sites(), **sites}
        return {source: Numbering(each) for source, each in sites.items() if len(each)}

    @cached_property
    def _houses(self) -> dict[str, Numbering]:
        sites = {
            source: _numbered(
                self._keyed(_sites(rows.drop_nulls("number"), [*ADDRESS, "number"])), "number"
            )
            for source, rows in self._rows.items()
        }
        return {source: Numbering(each) for source, each in sites.items() if len(each)}

    @cached_property
    def _divisions(self) -> Sequence[Localities]:
        return self._localities()

    def locate(self, addresses: pl.DataFrame) -> pl.DataFrame:
        """`x`, `y` and `match` for each row, or else the `reason` why there are none.

        Rows have the `ADDRESS` columns, `number`, `town` and `area`. One that `is_blurred` is
        placed no more finely than the incidents are.
        """
        place = [*ADDRESS, *_LOCALITIES]
        places = addresses.select(place).unique().with_row_index("query")
        rows = addresses.join(places, place, "left", nulls_equal=True, maintain_order="left")
        places = places.cast(dict.fromkeys(ADDRESS[:2], pl.String))
        names = pl.concat([places["street"], places["cross_street"]]).drop_nulls().unique()
        meanings = self._known.meanings(names)
        streets = places.join(meanings, "street").select(
            "query", "key", "respelt", "cross_street", at="block"
        )
        found = self._roughly(places, streets, meanings)
        result = found.select("x", "y", "match", "reason")[rows["query"]]
        if not rows["number"].count():
            return result
        exact = self._exactly(
            rows.select(place="query", at="number", is_blurred="is_blurred"), found, streets
        )
        is_exact = exact["match"].is_not_null()
        return result.with_columns(
            *(exact[name].zip_with(is_exact, result[name]) for name in ("x", "y")),
            exact["match"].fill_null(result["match"]),
            reason=pl.when(~is_exact).then("reason"),
        )

    def _chosen(self, candidates: list[pl.DataFrame], queries: pl.DataFrame) -> pl.DataFrame:
        pool = pooled(candidates)
        for name in _LOCALITIES:
            for division in self._divisions if queries[name].count() and len(pool) else ():
                pool = division.plausible(pool, queries[name])
        return choose(pool)

    def _roughly(
        self, places: pl.DataFrame, streets: pl.DataFrame, meanings: pl.DataFrame
    ) -> pl.DataFrame:
        """The places in order, each at its block, its junction, or the middle of a short street."""
        others = meanings.select(cross_street="street", other="key", also_respelt="respelt")
        pairs = streets.join(others, "cross_street").filter(pl.col("key") != pl.col("other"))
        pairs = pairs.select("query", "key", "other", pl.col("respelt") | pl.col("also_respelt"))
        alone = streets.filter(pl.col("cross_street").is_null()).drop("cross_street")
        candidates = [*self._at_blocks(streets.drop_nulls("at")), *self._at_junctions(pairs)]
        candidates += self._on_streets(alone.join(pooled(candidates), "query", "anti"))
        found = places.join(
            self._chosen(candidates, places), "query", "left", maintain_order="left"
        )
        reason = (
            pl.when(pl.col("match").is_not_null()).then(None)
            .when(pl.col("street").is_null()).then(pl.lit(NO_STREET))
            .when(~pl.col("query").is_in(streets["query"].implode())).then(pl.lit(UNKNOWN_STREET))
            .when("is_ambiguous").then(pl.lit(AMBIGUOUS))
            .otherwise(pl.lit(NOT_FOUND))
        )  # fmt: skip
        return found.with_columns(reason=reason.cast(pl.Categorical))

    def _at_blocks(self, queries: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for source, blocks in self._blocks.items() if len(queries) else ():
            yield as_candidates(blocks.looked_up(queries), "block", source)
            between = blocks.estimated(queries, gap=_BLOCKS_APART, onward=source == INCIDENTS)
            if source == STREETS:  # ranges say where a block is, and so where it is not
                between = between.filter(pl.col("reach") <= SAFE_REACH)
                between = between.join(blocks.sites, ["key", "at"], "anti")
            yield as_candidates(between, "between blocks", source)

    def _at_junctions(self, pairs: pl.DataFrame) -> list[pl.DataFrame]:
        if pairs.is_empty():
            return []
        found = [as_candidates(self._lines.junctions(pairs), "junction", STREETS)]
        either_way = pl.concat([pairs, pairs.with_columns(key="other", other="key")])
        for source, sites in self._sites.items():
            named = either_way.join(sites.filter(pl.col("block").is_null()), ["key", "other"])
            found.append(as_candidates(named, "junction", source))
        left = pairs.join(pooled(found), "query", "anti")
        if len(left) and (blocks := self._blocks.get(INCIDENTS)):
            crossings = meetings(*blocks.links(pl.concat([left["key"], left["other"]])), left)
            found.append(as_candidates(crossings, "crossing blocks", INCIDENTS))
        return found

    def _on_streets(self, queries: pl.DataFrame) -> Iterator[pl.DataFrame]:
        if queries.is_empty():
            return
        yield as_candidates(self._lines.whole_streets(queries), "street", STREETS)
        # A few incidents do not show how long a street is, unless whole streets are the custom.
        is_bare = pl.col("block").is_null() & pl.col("cross_street").is_null()
        sites = self._sites[INCIDENTS].join(queries, "key", "semi")
        sites = sites.filter((is_bare.all() & (pl.sum("rows") >= _FEWEST_ON_A_STREET)).over("key"))
        bare = queries.filter(pl.col("at").is_null(), ~pl.col("respelt"))
        yield as_candidates(middles(bare, sites), "street", INCIDENTS)

    def _exactly(
        self, rows: pl.DataFrame, places: pl.DataFrame, streets: pl.DataFrame
    ) -> pl.DataFrame:
        """For each row, the position of its house number `at` in its `place`."""
        houses = rows.drop_nulls("at").unique().with_row_index("query")
        about = places.select(*_LOCALITIES, pl.col("is_ambiguous").fill_null(False))[
            houses["place"]
        ]
        queries = houses.hstack(about.select("is_ambiguous")).join(
            streets.select("key", "respelt", place="query"), "place"
        )
        ranged = self._lines.addresses(queries.filter(~pl.col("is_blurred")))
        candidates = [as_candidates(ranged, "address", STREETS)]
        for source, known in self._houses.items():
            allowed = ~pl.col("is_blurred") | (source == INCIDENTS)
            wanted = queries.filter(allowed, ~pl.col("is_ambiguous"))
            candidates.append(as_candidates(known.looked_up(wanted), "address", source))
            between = known.estimated(wanted, gap=_HOUSES_APART, onward=False)
            between = between.filter(pl.col("reach") <= SAFE_REACH)
            candidates.append(as_candidates(between, "between addresses", source))
        found = houses.join(self._chosen(candidates, about), "query")
        return rows.join(found, rows.columns, "left", maintain_order="left")


def _sites(rows: pl.LazyFrame, address: list[str]) -> pl.DataFrame:
    """Each address's points, averaged where they lie together."""
    cells = {"column": pl.col("x") / _SITE, "row": pl.col("y") / _SITE}
    sites = (
        rows.drop_nulls(["street", "x"])
        .group_by(*address, *(cell.cast(pl.Int32).alias(name) for name, cell in cells.items()))
        .agg(pl.mean("x", "y"), rows=pl.len())
        .collect()
        .with_columns(pl.col("x", "y").round(2))  # so that the order of adding leaves no trace
    )
    is_fallback = pl.col("street").n_unique().over("x", "y") >= _FALLBACK_STREETS
    if (is_shared := sites.select(pl.col("x").is_duplicated()).to_series()).any():
        sites = pl.concat([sites.filter(~is_shared), sites.filter(is_shared).filter(~is_fallback)])
    # One busy door must not outvote another town.
    return sites.drop(*cells).with_columns(weight=pl.col("rows").sqrt(), reach=0.0)


def _numbered(sites: pl.DataFrame, number: str) -> pl.DataFrame:
    return sites.select("key", "x", "y", "weight", "reach", at=number).drop_nulls("at")
