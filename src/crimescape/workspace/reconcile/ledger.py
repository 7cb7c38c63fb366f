"""Files with a signed count column, whose entries add up and replace nothing."""

import polars as pl

from crimescape.workspace.reconcile.keys import ADDRESS_DETAILS, DESCRIBING, content_of, keys_for
from crimescape.workspace.reconcile.matching import Matcher, hash_of


def entered_before(matcher: Matcher) -> pl.DataFrame:
    """Pair the entries that an earlier file already brought."""
    shared = {*content_of(matcher.new)} & {*content_of(matcher.old)}
    # Entries from earlier releases lack an address's details, and may name its street otherwise.
    described = shared - {"count", "street", *ADDRESS_DETAILS}
    identity = keys_for(["id", "time", *(name for name in DESCRIBING if name in described)])
    if "street" in shared:
        identity.append(pl.when(pl.col("id").is_null(), pl.col("lon").is_null()).then("street"))
    entry, count = hash_of(identity).alias("entry"), pl.col("count")
    history = matcher.old.group_by(entry).agg(
        net=count.sum(), retracted=(count < 0).any(), entered=(count > 0).any()
    )
    # A lone entry that reverses the stored balance is a new step, not a repeat of an old one.
    reverses = pl.all_horizontal(
        "one_sign", "retracted", "entered", (count > 0) == (pl.col("net") <= 0)
    )
    reversal = (
        matcher.new.select(entry, count, one_sign=count.sign().n_unique().over(entry) == 1)
        .join(history, on="entry", how="left", maintain_order="left")
        .select(reverses.fill_null(False))
    )
    return matcher.pair([*identity, "count"], new=~reversal.to_series().to_numpy())
