"""Take written addresses apart. Flats, postcodes and remarks are dropped."""

import re
from functools import lru_cache

import polars as pl

from crimescape.places import street_words as w
from crimescape.places.street_names import (
    display_name,
    is_kind_of_place,
    is_route,
    is_withheld,
    name_and_rest,
    parts_of,
    plain,
)

BLOCK = 100  # house numbers
_TYPE, _FINAL_TYPE = "|".join(w.TYPES), "|".join(w.FINAL_TYPES)
_FLAT = r"apt|apartment|apto|unit|suite|ste|flat|room|rm|floor|fl|bldg|spc|trlr|piso|depto|dpto|whg"
_NUMBER_SIGN = r"\bn\.?[º°]|\b(?:no|nr|num|number)\b"
_BLOCK_OF = r"(?:blocks?|blk|blck)\b\.?(?:\s+of\b)?"
# Each tidying step has a quick test, since most files need few of them.
_STEPS = (
    (r"[^ -~]|  ", r"[\s\x00]+", " "),
    (r"[^ -~]", r"[\u2010-\u2015]", "-"),
    (r"[(\[;]", r"\([^)]*\)?|\[[^\]]*\]?|;.*", " "),
    (
        r"[#º°]|(?i-u:\b(no|nr|num)\b)",
        rf"(?i)^(\D{{4,}}?)[\s,]*(?:#|{_NUMBER_SIGN})\.?\s*(\d+\w?)"
        rf"(?:\s*(,|$)|\s+(?:-|(?:{_FLAT}|int|ap|casa)\b)[^,]*)",
        "$1 $2$3",
    ),
    (r"[º°]", r"(?i)^(\D{4,}?)\s+n\.?[º°]\.?\s*(\d)", "$1 $2"),
    (  # a flat, a dash and the house
        r"^[^0-9].*-",
        rf"(?i)^(?:#|(?:{_FLAT})\b\.?\s*#?)\s*\w+\s*-\s*(\d+\w?\s+[^\s,]|\pL{{2}})",
        "$1",
    ),
    (
        rf"#|(?i-u:\b({_FLAT}))",
        rf"(?i)\b\d+(st|nd|rd|th) (floor|fl)\b|(\b({_FLAT})\b\.?\s*#?|#)\s*([\w-]*\d[\w-]*|[a-z])\b"
        r"|\b(ground|top) floor\b|\b(apt|unit|ste)\d\w*"
        r"|\b(apt|apartment|unit|suite|flat|room)\s+[^\s,]+\s*,",
        " ",
    ),
    (r"[^ ]/", r"(?i)\s1/2\b|\bs/n\b|^([nsew]/[lb]|o/s)\s", " "),
    (r"^[cC]/", r"^[cC]/\s*(\D+\d+\w?\s*(,|$))", "Calle $1"),
    (
        r"(?i-u:^([ ,'-]|on |in |i/?f|rear |outs|oppo|near |behi|at |the |corner |inters|junct))",
        r"(?i)^[\s,'-]*((on or near|in front of|i/?f/?o|rear of|outside|opposite|behind|near|at"
        r"|(the )?(corner|intersection|junction) of)\s+)?",
        "",
    ),
    (  # as places are named: `Park near 500 block of A St and B St`, `500 block of A St near B St`
        r" near | NEAR ",
        rf"(?i)^[^,\d]* near ([\d-]+ {_BLOCK_OF}[^,]*?)(?: and [^,]*)?(,|$)"
        r"|^(\d[\dx-]* [^,]*?) near [^,]*",
        "$1$2$3",
    ),
    (r"^[uU]", rf"(?i)^unit {_BLOCK_OF}", "0 block"),
    (",", rf"(?i)^[^,\d]+,\s*(\d{{1,4}}\w?,?\s[^,]+\s({_TYPE})\b)", "$1"),  # a building's name
    (",", r"(?i)^(\d[\d/-]*\w?)\s*,", "$1 "),
    (",", r"(?i)^([^,]*\pL\.?)\s*,\s*(\d{1,4}[a-z]?\s*([,/-]|$))", "$1 $2"),
)  # fmt: skip
_NUMBER_FIRST = (
    r"(?i-u)^(?:(?P<first>[0-9]{1,6}|[a-hj-z][0-9]{0,4})[a-z]?\s*(?P<joint>-|/|\bto\b)\s*)?"
    r"(?P<digits>[0-9]{1,6}|x)(?P<mask>[x*]{1,3})?(?:-?[a-z])?"
    rf"(?:[ -]+(?P<block>{_BLOCK_OF}))?\s+"
)
_NUMBER_LAST = r"(?i)^(?P<name>.*?\pL\.?)\s+(?P<digits>[0-9]{1,4})(?:\s?[a-z])?(?:\s*[-/].*|\s+[0-9].*|\s+(?:bis|hs))?$"  # noqa: E501
_ROUTE = (
    rf"(?i)(^|[/&@]|\s(and|at)\s)\s*(({'|'.join([*w.ROUTE_WORDS, *w.DIRECTIONS])}|no)\b\.?\s*)+$"
)
# In `21 Ave` and `8 Mile Rd`, the number before this is the name.
_AFTER_A_NAME = (
    rf"(?:(?:{_FINAL_TYPE})\.?(?: [NSEW]{{1,2}})?|mile)\s*(?:$|[/&@]|and |at |near )"
    rf"|mile (?:{_FINAL_TYPE})\b"
)
_HOUSE = r"[0-9][0-9x/-]*[a-z]?\s+"
_LEFT_OVER = re.compile(rf"(?i)^{_BLOCK_OF}|\s({_FLAT})\b\.?(\s+\S+)?$")
_DOUBTFUL_WORDS = {*_FLAT.split("|"), "block", "blk", "blck"}
_JUNCTION = re.compile(r"[/\\&@]+| (?i:and|at|near|esq\.?|esquina(?: con)?|ecke|hoek) ")


def parse_addresses(texts: pl.Series) -> pl.DataFrame:
    """A row for each text: `street`, `cross_street`, `block`, `number`, `town`.

    `number` is null where only the block is written.
    """
    rows = texts.cast(pl.String).to_frame("text")
    distinct = rows.drop_nulls().unique()
    numbered = _numbers(_tidied(distinct["text"].str.strip_chars()))
    named = numbered.select("name", is_numbered=pl.col("block").is_not_null())
    names = named.unique()
    streets = pl.DataFrame(
        [_streets(name, is_numbered) for name, is_numbered in names.iter_rows()],
        dict.fromkeys(("street", "cross_street", "after"), pl.String),
        orient="row",
    )
    found = named.join(names.hstack(streets), named.columns, "left", maintain_order="left")
    parts = numbered.hstack(found.drop(named.columns)).select(
        "street",
        "cross_street",
        pl.when(pl.col("street").is_not_null()).then(pl.col("block", "number")),
        town=pl.coalesce("town", "after"),
    )
    return rows.join(distinct.hstack(parts), "text", "left", maintain_order="left").drop("text")


def _tidied(texts: pl.Series) -> pl.Series:
    untidy = texts.str.contains("|".join(test for test, _, _ in _STEPS)).arg_true()
    some = texts.gather(untidy)
    for test, pattern, replacement in _STEPS if len(some) else ():
        if len(rows := some.str.contains(test).arg_true()):
            changed = some.gather(rows).str.replace_all(pattern, replacement)
            some = some.scatter(rows, changed.str.strip_chars())
    return texts.scatter(untidy, some)


def _numbers(texts: pl.Series) -> pl.DataFrame:
    """`block` and `number`, with the `name` and `town` that are left."""
    fields = texts.str.splitn(",", 3).struct.unnest()
    line = _without_remarks(fields.to_series().str.strip_chars())
    head = line.str.extract(_NUMBER_FIRST, 0)
    rows = pl.DataFrame({"line": line, "head": head, "town": fields.to_series(1)})
    rest = pl.col("line").str.slice(pl.col("head").str.len_chars().fill_null(0))
    is_name = rest.str.contains(rf"(?i-u)^(?:{_AFTER_A_NAME})")
    rows = rows.with_columns(head=pl.when(~is_name).then("head")).with_columns(name=rest)
    heads = rows["head"].drop_nulls().unique()
    rows = rows.join(_leading_numbers(heads), "head", "left", maintain_order="left")
    rows = _after_a_flat(rows) if rows["name"].str.contains(r"^[0-9]+ ").any() else rows
    is_last = pl.col("head").is_null() & pl.col("name").str.contains(r" [0-9]")
    if rows.select(is_last.any()).item():
        rows = rows.with_columns(
            last=pl.when(is_last).then("name").str.extract_groups(_NUMBER_LAST)
        )
        name, digits = (pl.col("last").struct[part] for part in ("name", "digits"))
        is_house = ~_are_routes(rows["last"].struct["name"])
        rows = _renumbered(rows, name.is_not_null() & pl.lit(is_house), name, digits)
    return rows.select("name", "block", "number", pl.col("town").str.strip_chars())


def _without_remarks(lines: pl.Series) -> pl.Series:
    """Drop what comes before a house number and its street, as in `Safeway 557 Richards St`."""
    rows = lines.str.contains(r"^[^0-9]+[0-9]\S* +\S").arg_true()
    if rows.is_empty():
        return lines
    parts = lines.gather(rows).str.extract_groups(rf"(?i)^([^0-9/&@]*[\s.#º°])({_HOUSE}(.*))")
    remark, address, name = parts.struct.unnest()
    is_address = name.str.contains(rf"(?i)^([^\s/&@]+\s+){{1,6}}({_TYPE})\b")
    is_address |= remark.str.contains(rf"(?i)^({_NUMBER_SIGN}|opp|house|across from)[.\s]*$")
    is_address &= ~name.str.contains(rf"(?i)^(?:{_AFTER_A_NAME})")
    is_address &= ~remark.str.contains(rf"(?i)\b({_TYPE})\.? (and|at|near) ")
    found = (is_address & ~_are_routes(remark)).arg_true()
    return lines.scatter(rows.gather(found), address.gather(found))


def _are_routes(names: pl.Series) -> pl.Series:
    """Whether a number after each name is a road's."""
    ends = names.filter(names.str.contains(_ROUTE)).unique()
    routes = [name for name in ends if is_route(_JUNCTION.split(name)[-1])]
    return names.is_in(routes).fill_null(False)


def _after_a_flat(rows: pl.DataFrame) -> pl.DataFrame:
    """In `5 123 Main St`, the first number is a flat's."""
    name = pl.col("name")
    is_street = name.str.contains(rf"(?i-u)^[0-9]+ +({_TYPE}|mile|de|th|nd|[nsew]$)\b")
    is_street &= ~name.str.contains(rf"(?i-u)^[0-9]+ +(st|de|mile) +\w+ +({_FINAL_TYPE})\b")
    has_two = pl.col("number").is_not_null() & name.str.contains(r"^[0-9]{1,6} +\S") & ~is_street
    return _renumbered(rows, has_two, name.str.replace(r"^\S+ +", ""), name.str.extract(r"^(\S+)"))


def _renumbered(rows: pl.DataFrame, which: pl.Expr, name: pl.Expr, digits: pl.Expr) -> pl.DataFrame:
    number = digits.cast(pl.Int32, strict=False)
    return rows.with_columns(
        name=pl.when(which).then(name).otherwise("name"),
        number=pl.when(which).then(number).otherwise("number"),
        block=pl.when(which).then(number // BLOCK * BLOCK).otherwise("block"),
    )


def _leading_numbers(heads: pl.Series) -> pl.DataFrame:
    written = heads.str.extract_groups(_NUMBER_FIRST).struct.unnest().with_columns(head=heads)
    first = pl.col("first").cast(pl.Int32, strict=False)
    hidden = pl.col("mask").str.len_bytes().fill_null(0)
    last = pl.col("digits").cast(pl.Int32, strict=False).fill_null(0) * pl.lit(10).pow(hidden)
    is_block = pl.col("block").is_not_null() | (hidden > 0) | pl.col("digits").is_in(["x", "X"])
    is_round = (first % BLOCK <= 1) & ((last + 2) % BLOCK <= 2)
    is_range = (pl.col("joint") != "/") & (first <= last)
    is_range &= is_block | is_round | (first // BLOCK == last // BLOCK)
    # `1203-55` may be a flat and a house, or a range cut short. `1XXX` hides the block too.
    is_unclear = ((pl.col("joint") == "-") & (first > last) & (last < BLOCK)).fill_null(False)
    is_unclear |= hidden > 2
    is_range = is_range.fill_null(False)
    are_blocks = pl.col("block").str.contains("(?i)blocks").fill_null(False)
    middle = (first + last) // 2
    start = pl.when(is_range & are_blocks).then(middle).when(is_range).then(first).otherwise(last)
    return written.select(
        "head",
        block=pl.when(~is_unclear).then(start // BLOCK * BLOCK).cast(pl.Int32),
        number=pl.when(~(is_unclear | is_range | is_block)).then(last).cast(pl.Int32),
    )


@lru_cache(maxsize=1 << 16)
def _streets(text: str, is_numbered: bool) -> tuple[str | None, str | None, str | None]:
    """The street, the cross street, and any words after them."""
    if not _DOUBTFUL_WORDS.isdisjoint(text.lower().replace(".", " ").split()):
        text = _LEFT_OVER.sub(_unless_a_name, text)
    venue, near, beside = text.partition(" near ")
    if near and is_kind_of_place(venue):
        return _streets(beside, False)
    first, *others = _JUNCTION.split(text, 2)
    if not others or _is_one(text, first, is_numbered):
        street, after = name_and_rest(text)
        if street and after and not is_numbered and _may_be_a_remark(street, after):
            return None, None, None
        return street, None, after or None
    street, (cross, after) = display_name(first), name_and_rest(others[0])
    return street or cross, street and cross, after or None


def _may_be_a_remark(name: str, after: str) -> bool:
    """In `Safeway 557 Kingsway`, either side of the number could be the street."""
    if name[-1].isdigit() or not re.match(r"\d\S* +[^\W\d]", after):
        return False
    return not ((parts := parts_of(name)) and parts.type)


def _unless_a_name(found: re.Match[str]) -> str:
    """`Flat Road` and `Ste Catherine` name streets."""
    return found[0] if plain(found[2] or "") in w.TYPES or plain(found[1] or "") == "STE" else ""


def _is_one(text: str, first: str, is_numbered: bool) -> bool:
    """Such as `12 Lewis and Clark Blvd` and `Sports/Recreation Area`, which are no junctions."""
    if " / " in text:
        return False
    if is_numbered and "/" not in text and "@" not in text:
        return not any(plain(word) in w.TYPES for word in first.split()[1:])
    return is_withheld(text) or (is_kind_of_place(text) and "&" not in text)


def split_junction(text: str) -> tuple[str | None, str | None]:
    """The display forms of the one or two streets in a text that has no house number."""
    return _streets(text, False)[:2]
