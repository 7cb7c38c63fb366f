"""One spelling for each street in a table of addresses."""

import polars as pl

from crimescape.places.addresses import split_junction
from crimescape.places.street_names import street_keys

_NAMES = ("street", "cross_street")


def with_one_spelling(addresses: pl.DataFrame) -> pl.DataFrame:
    """`street` and `cross_street` as most `rows` write them, and null where they are no street.

    A kind of place, such as `Parking Area`, moves from `street` to `venue`.
    """
    addresses = addresses.cast(dict.fromkeys(_NAMES, pl.String))
    written = addresses.drop_nulls("street").group_by(_NAMES).agg(pl.sum("rows"))
    # Earlier releases stored a junction as one text.
    texts = written["street"].unique()
    parts = pl.DataFrame(
        list(map(split_junction, texts)), {"first": pl.String, "second": pl.String}, orient="row"
    )
    written = written.join(parts.with_columns(street=texts), "street").with_columns(
        second=pl.coalesce("cross_street", "second")
    )
    names = pl.concat(written.select("rows", name=side) for side in ("first", "second"))
    names = names.group_by("name").sum().sort("rows", "name", descending=[True, False])
    names = names.with_columns(key=street_keys(names["name"])).drop_nulls()
    usual = dict(names.select("name", usual=pl.first("name").over("key")).rows())
    first, second = (
        pl.col(side).replace_strict(usual, default=None, return_dtype=pl.String)
        for side in ("first", "second")
    )
    tidy = written.select(
        *_NAMES,
        one=pl.coalesce(first, second),
        other=pl.when(first != second).then(second),
        venue=pl.when(first.is_null()).then("first"),
    )
    joined = addresses.join(tidy, _NAMES, "left", nulls_equal=True)
    return joined.drop(_NAMES).rename({"one": "street", "other": "cross_street"})
