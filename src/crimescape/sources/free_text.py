"""Sort free text into categories with a word list. The text itself is never stored."""

import csv
import io
from dataclasses import dataclass
from importlib import resources

import polars as pl

from crimescape.errors import InputError, listing
from crimescape.sources.tables import Table, as_text

UNMATCHED = "Unmatched text"
KINDS = ("violent", "property", "other", "positive")
MOST_TERMS = 5000
_NEGATORS = (
    r"no|not|never|without|nobody|hardly|nor|\w+n t|isnt|wasnt|arent|dont|didnt|havent|hasnt"
)
_NEGATED_WORDS = 4
_CLAUSE_END = r"[.,;:!?\n]+|\b(but|however|though|although|until)\b"


def clean(text: pl.Expr) -> pl.Expr:
    """The cleaning of Ahmad et al. (2024): no links, capitals, numbers or punctuation."""
    return _letters(_without_links(text))


def _without_links(text: pl.Expr) -> pl.Expr:
    plain = text.str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.to_lowercase()
    return plain.str.replace_all(r"(https?://|www\.)\S+|\S*@\w+\S*", " ")


def _letters(text: pl.Expr, keep: str = "") -> pl.Expr:
    return text.str.replace_all(rf"[^\p{{L}}{keep}]+", " ").str.strip_chars()


def affirmed(text: pl.Expr) -> pl.Expr:
    """Cleaned text without what it denies: the few words after a `no` or `not`, within a clause."""
    clauses = _without_links(text).str.replace_all("[|]", " ").str.replace_all(_CLAUSE_END, " | ")
    denied = rf"\b({_NEGATORS})\b( \p{{L}}+){{0,{_NEGATED_WORDS}}}"
    return _letters(clauses, "|").str.replace_all(denied, "|")


@dataclass(frozen=True)
class WordList:
    """Rows of (category, kind, terms). The first row that matches wins, so the gravest lead."""

    rows: list[list[str]]

    @classmethod
    def default(cls) -> "WordList":
        return cls(list(csv.reader(io.StringIO(default_word_list())))[1:])

    @classmethod
    def read(cls, table: Table) -> "WordList":
        names = [
            table.require("category", "--words"),
            table.find("kind"),
            table.require("terms", "--words"),
        ]
        raw = table.collect(lambda frame: frame.filter(~table.is_empty()))
        columns = [
            as_text(raw[name]).fill_null("").str.strip_chars() if name else [""] * len(raw)
            for name in names
        ]
        rows = [
            [category, kind.lower() or "other", terms]
            for category, kind, terms in zip(*columns, strict=True)
            if terms
        ]
        if unknown := {kind for _, kind, _ in rows} - set(KINDS):
            raise InputError(f"--words: the kind {listing(unknown)} is not among {listing(KINDS)}.")
        if not 0 < sum(len(terms.split()) for _, _, terms in rows) <= MOST_TERMS:
            raise InputError(f"--words: {table.name} must have from 1 to {MOST_TERMS:,} terms.")
        return cls(rows)

    def _first_match(self, texts: pl.Series, labelled: list[tuple[str, str]]) -> pl.Series:
        said = as_text(texts).to_frame().select(affirmed(pl.first()))
        found = (
            pl.when(pl.first().str.contains(_pattern(terms))).then(pl.lit(label))
            for label, terms in labelled
        )
        return said.with_columns(found=pl.coalesce(*found, pl.lit(None, pl.String)))["found"]

    def categories(self, texts: pl.Series) -> pl.Series:
        """Null where nothing matches."""
        return self._first_match(
            texts, [(category, terms) for category, _, terms in self.rows if category]
        )

    def kinds(self, texts: pl.Series) -> pl.Series:
        return self._first_match(texts, [(kind, terms) for _, kind, terms in self.rows])


def _pattern(terms: str) -> str:
    """Terms are parted by spaces; `_` joins the words of a phrase, and `*` allows any ending."""
    written = pl.Series(terms.replace(",", " ").replace(";", " ").split(), dtype=pl.String)
    cleaned = written.to_frame().select(clean(pl.first())).to_series()
    choices = [
        words + ("" if term.endswith("*") else r"\b")
        for words, term in zip(cleaned, written, strict=True)
        if words
    ]
    return rf"\b({'|'.join(choices)})" if choices else r"\b\B"


def default_word_list() -> str:
    return (resources.files("crimescape.sources") / "word_list.csv").read_text(encoding="utf-8")
