"""A street's name: its display form, the key that its spellings share, and whether it is one."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl

from crimescape.places import street_words as w

_LONGEST = 80
_ORDINAL = re.compile(r"0*(\d{1,3})(ST|ND|RD|TH)")
_ROAD_NUMBER = re.compile(r"[A-Z]{1,2}-?\d{1,4}M?")
_AFTER_A_ROAD_NUMBER = re.compile("|".join([*w.TYPES, *w.DIRECTIONS, r"[NSEW]B|\w+BOUND"]))
_JOINED_TYPE = re.compile(f"(.{{3,}}?)({'|'.join(w.JOINED_TYPES)})")
_ROMAN = re.compile(r"X{0,3}(IX|IV|V?I{0,3})")
_WITHHELD, _KIND_OF_PLACE = re.compile(w.WITHHELD), re.compile(w.KINDS_OF_PLACE)
_remembered = lru_cache(maxsize=1 << 16)


class Name(NamedTuple):
    """In standard forms. `W 4th Avenue` is ("W", "4", "AVE", "")."""

    prefix: str
    core: str
    type: str
    suffix: str

    @property
    def key(self) -> str:
        return "|".join(self)


def street_keys(names: pl.Series) -> pl.Series:
    """Equal for spellings of one street, such as `W 4TH AV` and `West Fourth Avenue`.

    Null for what is not a street.
    """
    return _each(names, street_key, pl.String())


def display_names(names: pl.Series) -> pl.Series:
    """`W 4TH AV` becomes `W 4th Ave`. Words that are written in full stay so."""
    return _each(names, display_name, pl.String())


def are_streets(names: pl.Series) -> pl.Series:
    """False for null, for a kind of place such as `Parking Area`, and for a withheld address."""
    return _each(names, lambda name: street_key(name) is not None, pl.Boolean()).fill_null(False)


def _each(names: pl.Series, convert: Callable[[str], Any], kind: pl.DataType) -> pl.Series:
    texts = names.cast(pl.String)
    distinct = texts.drop_nulls().unique()
    if distinct.is_empty():
        return pl.Series(names.name, [], kind).clear(len(names))
    converted = pl.Series([convert(name) for name in distinct], dtype=kind)
    return texts.replace_strict(distinct, converted, default=None, return_dtype=kind)


@_remembered
def plain(word: str) -> str:
    """Capitals and digits only, without accents."""
    if word.isascii() and word.isalnum():
        return word.upper()
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.upper())))


def is_kind_of_place(text: str) -> bool:
    return _KIND_OF_PLACE.fullmatch(text.strip().lower()) is not None


def is_withheld(text: str) -> bool:
    return _WITHHELD.search(text.lower()) is not None


def _words(text: str) -> list[str]:
    text = re.sub(r"(?i)\b([NS])\.\s?([EW])\b\.?", r"\1\2", unicodedata.normalize("NFC", text))
    text = re.sub(r"(?i)\b(\d+) (nd|th)\b", r"\1\2", text)
    text = re.sub(r"^([NSEW])(?=[A-Z][a-z]{2})|(?<=\w\w)\.(?=\w)", r"\g<0> ", text)
    text = re.sub(r"(?i)^([NSEW])(\d+(st|nd|rd|th)\b)", r"\1 \2", text.lstrip())
    words = (word.strip('.,;:-/&"*?!=+') for word in text.split())
    return [word for word in words if plain(word)]


def _number_is_a_name(words: list[str], at: int) -> bool:
    """Only these forms keep a number in a name. Any other may be a house's or a flat's."""
    word, before, after = words[at], words[:at], words[at + 1 :]
    opening = [each for each in before if each not in w.DIRECTIONS]
    if _ORDINAL.fullmatch(word):
        return True
    if not word[0].isdigit():  # `A40` is a road, but in `B12 Rose Court` it may be a flat
        is_alone = len(after) < 2 and all(map(_AFTER_A_ROAD_NUMBER.fullmatch, after))
        is_road = is_alone or re.match(r"(I|IH|US|SR|SH|CR|FM)\d", word) is not None
        return is_road and not opening and _ROAD_NUMBER.fullmatch(word) is not None
    street_follows = any(each in w.FINAL_TYPES for each in after[1:])  # `12 St Marys Road`
    if not (number := re.fullmatch(r"(\d{1,4})[A-Z]?", word)):
        return False
    if _is_route(before) and not (street_follows and w.HIGHWAY_WORDS.isdisjoint(before)):
        return True
    if not after or street_follows != (after[0] == "MILE") or len(number[1]) > 3:
        return after == ["MILE"] and not opening
    if opening in ([], ["NO"]) and after[0] == "MILE":
        return after[1] in w.FINAL_TYPES
    if opening in ([], ["NO"]) and after[0] in w.FINAL_TYPES:  # `21 Ave` and `No 3 Rd`
        return all(each in w.DIRECTIONS for each in after[1:]) or bool(before)
    month = next((each for each in after if each not in w.PARTICLES), "")
    is_date = int(number[1]) <= 31 and re.match(w.MONTHS, month) is not None
    if not opening:
        return is_date and after[0] == "DE"
    return is_date and (before[-1] in w.LEADING_TYPES or before[-1] in w.PARTICLES)


def _is_route(words: list[str]) -> bool:
    """Whether a number after these words names a road. In `Old Road 12` it is a house's."""
    opening = [each for each in words if each not in w.DIRECTIONS]
    opening = opening[:-1] if opening[-1:] == ["NO"] else opening
    if not opening or not {*opening} <= w.ROUTE_WORDS:
        return False
    if not w.HIGHWAY_WORDS.isdisjoint(opening):
        return True
    is_named = "OLD" in opening or (len(words[0]) > 2 and words[0] in w.DIRECTIONS)
    return not is_named or "STATE" in opening or "COUNTY" in opening


def is_route(text: str) -> bool:
    """Whether a number after this text belongs to the name, as after `County Road` or `W`."""
    words = list(map(plain, _words(text)))
    return _is_route(words) or {*words} <= {*w.DIRECTIONS}


def _without_repeated_type(words: list[str]) -> list[str]:
    """A column of types may repeat the name's own, as in `DELMAR ST ST`."""
    kinds = [w.FINAL_TYPES.get(plain(word)) for word in words]
    last = len(words) - 1 - (len(words) > 3 and plain(words[-1]) in w.DIRECTIONS)
    if last > 1 and kinds[last] and kinds[last] == kinds[last - 1]:
        is_named = last > 2 or plain(words[0]) not in w.DIRECTIONS  # but `N Court Ct`
        return words[:last] + words[last + 1 :] if is_named else words
    return words


def _name_length(words: list[str]) -> int:
    """How many of the words are the name. A house number, a flat or a town may follow it."""
    numbers = (n for n, word in enumerate(words) if not word.isalpha())
    end = next((n for n in numbers if not _number_is_a_name(words, n)), len(words))
    start = next((n for n, word in enumerate(words) if word not in w.DIRECTIONS), 0)
    types = [n for n in range(start + 1, end) if words[n] in w.TYPES]
    if len(types) > 1 and words[types[-1]] == "ST" and types[-2] == types[-1] - 1 < end - 2:
        types.pop()  # the town is St Louis
    if not types or words[types[-1]] not in w.FINAL_TYPES:
        return end
    last = types[-1] + 1
    if last < end and words[last - 1] == "ST" and words[start] in w.LEADING_TYPES:
        return end  # Rue St Denis
    return last + (last < end and (words[last] in w.DIRECTIONS or words[last].isdigit()))


def _is_usual(words: list[str]) -> bool:
    """Most names are a few plain words and a type, and need none of the slower rules."""
    return (
        1 < len(words) <= 4
        and words[-1].upper() in w.FINAL_TYPES
        and all(map(_usual_word, words[:-1]))
        and len(" ".join(words)) <= _LONGEST
    )


@_remembered
def _usual_word(word: str) -> str:
    """Its display form if that does not depend on its neighbours, and otherwise nothing."""
    capital = word.upper()
    is_plain = word.isascii() and (word.isalpha() or _ORDINAL.fullmatch(capital))
    is_special = (
        capital in w.PARTICLES or capital in w.TYPES or is_withheld(word) or capital == "NO"
    )
    if not is_plain or is_special or not (word.isupper() or word.istitle() or word[0].isdigit()):
        return ""
    is_one_word = word.isalpha() and len(word) > 2 and not _ROMAN.fullmatch(capital)
    is_title = is_one_word and not capital.startswith("MC")
    return word.title() if is_title else _shown([word], [capital])[0]


def _shown_type(capital: str) -> str:
    is_short = len(capital) <= 3 and capital != "STR"
    return (w.TYPES[capital] if is_short else capital).title()


@_remembered
def name_and_rest(text: str) -> tuple[str | None, str]:
    """The display form of the name that a text starts with, and the words after it."""
    if _is_usual(words := text.split()):
        return " ".join([*map(_usual_word, words[:-1]), _shown_type(words[-1].upper())]), ""
    if is_withheld(text):
        return None, ""
    words = _without_repeated_type(_words(text))
    capitals = list(map(plain, words))
    end = len(words) if is_kind_of_place(text) and text.replace(" ", "").isalpha() else None
    end = end or _name_length(capitals)
    if capitals[end - 1 : end] in (["NO"], ["NR"]) and end < len(words):
        end -= 1  # it announced the number that was cut off
    name = " ".join(_shown(words[:end], capitals[:end]))
    is_name = re.search(r"[^\W\d]", name) and not re.fullmatch(r"(?i)x+", name)
    return name if is_name and len(name) <= _LONGEST else None, " ".join(words[end:])


def display_name(text: str) -> str | None:
    return name_and_rest(text)[0]


def _shown(words: list[str], capitals: list[str]) -> list[str]:
    shown = []
    last = len(words) - 1 - (len(words) > 2 and capitals[-1] in w.DIRECTIONS)
    is_one_case = "".join(words).isupper() or "".join(words).islower()
    for at, (word, capital) in enumerate(zip(words, capitals, strict=True)):
        if ordinal := _ORDINAL.fullmatch(capital):
            word = ordinal[1] + ordinal[2].lower()
        elif capital in w.DIRECTIONS and len(capital) <= 2:
            word = capital
        elif 0 < at == last and capital in w.TYPES:
            word = _shown_type(capital)
        elif word.endswith(("'S", "\u2019S")):
            word = _capitalised(word)
        elif not capital.isalpha() or (_ROMAN.fullmatch(capital) and capital != "DI"):
            word = word.upper()
        elif is_one_case and 0 < at < last and capital in w.PARTICLES and _runs_on(capitals, at):
            word = word.lower()
        elif is_one_case or word.isupper():
            word = _capitalised(word)
        shown.append(word)
    return shown


def _runs_on(capitals: list[str], at: int) -> bool:
    """`Rua da Prata` and `Avenue of the Americas`, but `S La Salle St`."""
    return capitals[0] in w.LEADING_TYPES or capitals[at] in {"OF", "THE", "AND"}


def _capitalised(word: str) -> str:
    word = re.sub(r"(?<=\w\w['\u2019])S\b", "s", word.title())
    return re.sub(r"^Mc(\w)(?=\w)", lambda found: "Mc" + found[1].upper(), word)


def parts_of(text: str) -> Name | None:
    """None for what is not a street."""
    shown = display_name(text)
    return None if shown is None else parts_of_display_name(shown)


@_remembered
def parts_of_display_name(shown: str) -> Name | None:
    if is_kind_of_place(shown):
        return None
    words = [word for word in map(plain, shown.replace("-", " ").split()) if word]
    prefix = suffix = kind = ""
    is_lettered = len(words) > 1 and words[-2] == "AVENUE" and len(words[-1]) == 1
    is_lettered &= {*words[:-2]} <= {*w.DIRECTIONS}  # Avenue N
    if len(words) > 1 and words[-1] in w.DIRECTIONS and not is_lettered:
        suffix = w.DIRECTIONS[words.pop()]
    if len(words) > 1 and words[-1] in w.TYPES:
        kind = w.TYPES[words.pop()]
    if len(words) > 1 and words[0] in w.DIRECTIONS:
        prefix = w.DIRECTIONS[words.pop(0)]
    if not kind and len(words) > 1 and words[0] in w.LEADING_TYPES:
        kind = w.LEADING_TYPES[words.pop(0)]
        words = [word for word in words if word not in w.PARTICLES] or words
    core = "".join(map(_standard, words))
    if not kind and (joined := _JOINED_TYPE.fullmatch(core)):
        core, kind = joined[1], w.JOINED_TYPES[joined[2]]
    return Name(prefix, core, "ST" if kind == "STR" else kind, suffix)


@_remembered
def _standard(word: str) -> str:
    if ordinal := _ORDINAL.fullmatch(word):
        return ordinal[1]
    if word.isdigit():
        return word.lstrip("0") or word
    return "" if word == "AND" else w.ORDINALS.get(word) or w.NAME_WORDS.get(word, word)


def street_key(text: str) -> str | None:
    name = parts_of(text)
    return name.key if name else None
