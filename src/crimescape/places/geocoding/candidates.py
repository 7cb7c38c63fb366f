"""Possible positions of addresses, and the choice between them.

A candidate has its `query`, the `tier` of its method, `x`, `y`, a `weight` of evidence, its `reach`
(how many metres off it may be) and whether the street was `respelt`.
"""

import polars as pl

STREETS, POINTS, INCIDENTS = "streets", "address points", "incidents"
RESPELT = "respelt"
_SOURCES = (STREETS, POINTS, INCIDENTS)
# The best first.
METHODS = (
    ("address", POINTS),
    ("address", INCIDENTS),
    ("address", STREETS),
    ("between addresses", POINTS),
    ("between addresses", INCIDENTS),
    *(("block", source) for source in _SOURCES),
    *(("junction", source) for source in (POINTS, STREETS, INCIDENTS)),
    *(("between blocks", source) for source in _SOURCES),
    ("crossing blocks", INCIDENTS),
    ("street", STREETS),
    ("street", INCIDENTS),
)
SAFE_REACH = 300.0
ONLY_A_RIVAL = float("inf")  # the reach of a candidate that can do no more than cast doubt
ONE_PLACE = 350.0  # metres within which candidates agree
ELSEWHERE = 1000.0
_DISSENT = 0.15  # the share of the evidence that may lie somewhere else
_COLUMNS = {
    "query": pl.UInt32(),
    "tier": pl.Int8(),
    "x": pl.Float64(),
    "y": pl.Float64(),
    "weight": pl.Float64(),
    "reach": pl.Float64(),
    "respelt": pl.Boolean(),
}


def as_candidates(rows: pl.DataFrame, method: str, source: str) -> pl.DataFrame:
    rows = rows.with_columns(tier=METHODS.index((method, source)))
    return rows.select(pl.col(name).cast(kind) for name, kind in _COLUMNS.items())


def pooled(candidates: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=_COLUMNS), *candidates])


def metres_to(x: pl.Expr, y: pl.Expr) -> pl.Expr:
    return ((pl.col("x") - x) ** 2 + (pl.col("y") - y) ** 2).sqrt()


def weighted(axis: str, weight: pl.Expr) -> pl.Expr:
    return (pl.col(axis) * weight).sum() / weight.sum()


def choose(candidates: pl.DataFrame) -> pl.DataFrame:
    """For each `query`: `x`, `y` and `match`, null where unsafe, and whether it `is_ambiguous`."""
    is_safe = pl.col("reach") <= SAFE_REACH
    is_alone = candidates["query"].is_unique()
    alone = candidates.filter(is_alone).select(
        "query", "tier", "respelt", "x", "y", is_safe=is_safe, is_ambiguous=False
    )
    chosen = pl.concat([alone, _among_several(candidates.filter(~is_alone), is_safe)])
    labels = [f"{how} ({by}{more})" for how, by in METHODS for more in ("", f", {RESPELT}")]
    match = pl.lit(pl.Series(labels, dtype=pl.Categorical)).gather(
        2 * pl.col("tier") + pl.col("respelt")
    )
    stands = pl.col("is_safe") & ~pl.col("is_ambiguous")
    return chosen.select(
        "query",
        "is_ambiguous",
        pl.when(stands).then(pl.col("x", "y")),
        match=pl.when(stands).then(match),
    )


def _among_several(candidates: pl.DataFrame, is_safe: pl.Expr) -> pl.DataFrame:
    ranked = candidates.lazy().sort("query", ~is_safe, "tier", -pl.col("weight"), "x", "y")
    best = {
        name: pl.when(pl.col("query").is_first_distinct()).then(name).forward_fill()
        for name in ("x", "y", "tier")
    }
    off, weight = metres_to(best["x"], best["y"]), pl.col("weight")
    is_own = (pl.col("tier") == best["tier"]) & is_safe
    source = pl.lit(pl.Series([_SOURCES.index(by) for _, by in METHODS])).gather("tier")
    scored = ranked.with_columns(
        own=weight * is_own,
        near=weight * (is_own & (off <= ONE_PLACE)),
        # Each source's weights are on a scale of their own.
        **{
            f"dissent {number}": weight * (source == number) * ((off > ELSEWHERE) - _DISSENT)
            for number in range(len(_SOURCES))
        },
        is_safe=is_safe,
    ).with_columns(pl.col("x", "y") * pl.col("near"))
    sums = scored.group_by("query").agg(
        pl.col("tier", "respelt", "is_safe").first(),
        pl.col("x", "y", "own", "near", "^dissent .*$").sum(),
    )
    return sums.select(
        "query",
        "tier",
        "respelt",
        pl.col("x", "y") / pl.col("near"),
        is_safe=pl.col("is_safe") & (pl.col("near") >= (1 - 2 * _DISSENT) * pl.col("own")),
        is_ambiguous=pl.any_horizontal(pl.col("^dissent .*$") > 0),
    ).collect()
