"""Find the columns that hold an address, in one piece or several, and read them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import polars as pl

from crimescape.places import street_words as w
from crimescape.places.addresses import BLOCK, parse_addresses
from crimescape.sources import vocabulary as v
from crimescape.sources.tables import Table, as_text, clean_text, is_wording, per_value

# An import places rows by these two, and does not store them.
GIVEN_NUMBER, GIVEN_TOWN = "given_number", "given_town"
ONLY_A_NUMBER = r"(?i)^[\dx*]+[a-z]?(\s*-\s*\d+)?(\s+(block|blk)( of)?)?$"
_NUMBER = r"(number|num|no|nbr|nr|range)"
_HOUSE_NUMBER = (
    rf"(house|street|st|str|addr\w*|civic|building|block) ?{_NUMBER}$|(hundred|100) ?block$"
    r"|^block$|^addr(ess)?$|[a-z]address$|hausn(umme)?r|huisn(umme)?r|civico|^altura$"
    r"|^(numero|num|nro) (\w+ )?(logradouro|exterior|ext|puerta)"
)
_BARE_NUMBER = r"^(number|numero|nummer|num|nro|nr|no)$"
_STREET = r"((street|st|str|road|addr\w*) ?)?"
_PREFIX = rf"^{_STREET}(pre ?(fix)? ?)?dir(ection(al)?)?( ?prefix)?$|^{_STREET}prefix$"
_TYPE = rf"^{_STREET}(type|typ|suffix|sfx|post ?type|suf ?type)$"
_SUFFIX = rf"^{_STREET}((post|suf(fix)?) ?dir(ection(al)?)?|quad(rant)?|suffix|dir suffix)$"
CROSS_STREET = r"cross ?(st|road)|^x ?street|intersecting|^(at|second) street|street ?2$|^calle ?2$"
_TOWN = r"^(addr(ess)? |incident )?(city|town|municip\w+|ciudad|cidade|stadt|ort|comune|ville|(woon)?plaats)( name)?$"  # noqa: E501


@dataclass(frozen=True)
class AddressColumns:
    """`parts` are joined in this order, with spaces."""

    parts: Sequence[str]
    cross_street: str | None = None
    town: str | None = None

    @property
    def names(self) -> list[str]:
        return [*self.parts, *filter(None, (self.cross_street, self.town))]


def named_parts(table: Table, names: str, option: str) -> list[str]:
    """One column, or several joined by `+`."""
    parts = [names] if table.find(names) else names.split("+")
    return [table.require(part.strip(), option) for part in parts]


def address_columns(
    table: Table, parts: Sequence[str], named: Mapping[str, str], taken: Collection[str] = ()
) -> AddressColumns:
    """A single column is completed by those for its number, direction and type."""
    others = [n for n in table.columns if n not in parts and not v.matches(n, v.PERSONAL)]
    free = [name for name in others if name not in taken]

    def chosen(role: str, among: Sequence[str], pattern: str) -> str | None:
        if role not in named:
            found = (name for name in among if v.matches(name, pattern))
            return next((name for name in found if is_wording(_values(table, name))), None)
        option = f"--{role.replace('_', '-')}-column"
        return None if named[role].lower() == "none" else table.require(named[role], option)

    return AddressColumns(
        _completed(table, parts[0], free) if len(parts) == 1 else parts,
        chosen("cross_street", free, CROSS_STREET),
        chosen("town", others, _TOWN),
    )


def _values(table: Table, name: str) -> pl.Series:
    return as_text(table.sample[name]).drop_nulls()


def _mostly(table: Table, name: str, pattern: str, share: float = 0.8) -> bool:
    values = _values(table, name)
    return values.str.contains(pattern).sum() > share * len(values)


def _completed(table: Table, street: str, free: Sequence[str]) -> list[str]:
    # Of `CADAddress` and `RMSAddress`, the one that is named like the street column goes with it.
    free = sorted(free, key=lambda name: -SequenceMatcher(None, name, street).ratio())

    def part(pattern: str, words: Collection[str]) -> str | None:
        values = rf"(?i)^({'|'.join(words)})\.?$"
        return next((n for n in free if v.matches(n, pattern) and _mostly(table, n, values)), None)

    number, numbered = None, r"(?i)^[\dx]+[a-z]? .*\pL"
    if not _mostly(table, street, numbered, 0.3):
        number = next((name for name in free if _is_house_number(table, name, street)), None)
        whole = (n for n in v.ranked(free, v.ADDRESS) if not _mostly(table, n, ONLY_A_NUMBER))
        if not number and (full := next((n for n in whole if _mostly(table, n, numbered, 0.5)), 0)):
            return [str(full)]
    before, kind, after = (
        part(_PREFIX, w.DIRECTIONS),
        part(_TYPE, w.TYPES),
        part(_SUFFIX, w.DIRECTIONS),
    )
    if kind and _mostly(table, street, rf"(?i) ({'|'.join(w.FINAL_TYPES)})\b", 0.5):
        kind = None
    if before and _mostly(table, street, r"(?i)^([\dx]+ )?[NSEW] ", 0.2):
        before = None
    return [name for name in (number, before, street, kind, after) if name]


def _is_house_number(table: Table, name: str, street: str) -> bool:
    is_beside = abs(table.columns.index(name) - table.columns.index(street)) <= 2
    if not (v.matches(name, _HOUSE_NUMBER) or (is_beside and v.matches(name, _BARE_NUMBER))):
        return False
    if v.matches(name, "^block( num| no|$)") and not _mostly(table, name, r"(?i)(^0|00|x)\b"):
        return False  # a census block
    return _mostly(table, name, ONLY_A_NUMBER) and not _mostly(table, name, r"\d{6}", 0.1)


def _cleaned(values: pl.Series) -> pl.Series:
    return as_text(values).to_frame().select(clean_text(pl.first())).to_series()


def joined_text(raw: pl.DataFrame, parts: Sequence[str]) -> pl.Series:
    if len(parts) == 1:
        return raw[parts[0]]
    texts = [per_value(raw[name], _cleaned) for name in parts]
    first = pl.lit(texts[0])
    is_block = v.matches(parts[0], "block")
    # A zero stands for no number, except in a column of blocks.
    first = first.str.replace(r"^\d+$", "$0 BLOCK") if is_block else first.replace("0", None)
    rest = map(pl.lit, texts[1:])
    return pl.select(pl.concat_str(first, *rest, separator=" ", ignore_nulls=True)).to_series()


def _parsed(texts: pl.Series) -> pl.Series:
    parts = parse_addresses(_cleaned(texts))
    numbers = parts["number"].drop_nulls()
    if len(numbers) >= 10 and (numbers % BLOCK == 0).sum() >= 0.9 * len(numbers):
        parts = parts.with_columns(number=pl.lit(None, pl.Int32))  # rounded to their blocks
    return parts.cast({pl.String: pl.Categorical}).to_struct()


def read_addresses(raw: pl.DataFrame, columns: AddressColumns) -> pl.DataFrame:
    """`street`, `cross_street`, `block`, `number` and `town`, for each row."""
    parts = per_value(joined_text(raw, columns.parts), _parsed).struct.unnest()
    if columns.cross_street:
        cross = per_value(raw[columns.cross_street], lambda texts: _parsed(texts).struct["street"])
        has_street = pl.col("street").is_not_null()
        parts = parts.with_columns(
            pl.col("cross_street").fill_null(pl.when(has_street).then(cross))
        )
    if columns.town:
        towns = per_value(raw[columns.town], lambda texts: _cleaned(texts).cast(pl.Categorical))
        parts = parts.with_columns(town=towns.fill_null(parts["town"]))
    return parts
