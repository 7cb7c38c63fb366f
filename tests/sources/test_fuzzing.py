"""Damaged input gives a result or a message that a user can act on, and never a crash."""

import random
from contextlib import suppress
from datetime import date

import polars as pl
import pytest
from helpers import CLEAN
from hypothesis import given, settings, strategies as st

import crimescape
from crimescape import CrimescapeError
from crimescape.importing.feeds import Feed
from crimescape.selection.shifts import Shift
from crimescape.sources.free_text import WordList
from crimescape.sources.numbers import read_numbers
from crimescape.sources.times import parse_date
from crimescape.sources.where import Condition
from crimescape.workspace.spans import Span

PIECES = [
    *"0123456789-:,;|=<>~!./ \t\n\"'[]()%+TZwdmy",
    "\0",
    "é",
    "٣",
    "²",
    "fri",
    "24",
    "99999",
    "1e999",
    "http://",
    "nan",
]
TYPED = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def damaged(content, seed):
    chance, content = random.Random(seed), bytearray(content)
    for _ in range(chance.randint(1, 6)):
        at = chance.randrange(len(content) + 1)
        piece = chance.choice(
            [chance.choice(PIECES).encode(), chance.randbytes(2), content[at - 30 : at], b""]
        )
        content[at : at + chance.choice([0, 1, 1, 9])] = piece
    return bytes(content[: chance.choice([len(content)] * 5 + [len(content) // 2])])


@settings(max_examples=400)
@given(TYPED)
def test_typed_options(text):
    with suppress(CrimescapeError):
        assert 0 < Shift.parse(text, None).length <= 24
    with suppress(CrimescapeError):
        assert set(Shift.parse(None, text).weekdays) <= set(range(7))
    with suppress(CrimescapeError):
        assert Span.parse(text, "--history").after(date(2025, 1, 31), -1) < date(2025, 1, 31)
    with suppress(CrimescapeError):
        assert isinstance(parse_date(text, "--as-of"), date)
    with suppress(CrimescapeError):
        assert "@" not in Feed.parse(f"https://{text}/resource/abcd-1234.json?{text}", None).origin
    with suppress(CrimescapeError):
        test = Condition.parse(f"category{text}").test(pl.col("category"), pl.String())
        assert not CLEAN.select(test).to_series().has_nulls()
    assert read_numbers(pl.Series([text, "1,5"]))[0].is_finite().all()


@given(st.lists(TYPED, min_size=1, max_size=3))
def test_word_lists(terms):
    with suppress(CrimescapeError):
        words = WordList([["Kind", "other", " ".join(terms)]])
        assert len(words.categories(pl.Series(terms))) == len(terms)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".geojson"])
def test_damaged_exports(suffix, ingest, stored, tmp_path):
    ingest(CLEAN)
    stored(out=(path := tmp_path / f"export{suffix}"))
    clean, read = path.read_bytes(), 0
    for seed in range(120 if suffix == ".csv" else 25):
        path.write_bytes(damaged(clean, seed))
        with suppress(CrimescapeError):
            found = crimescape.ingest(path, workspace=tmp_path / "unused", dry_run=True)
            assert found.rows_read == found.rows_added + found.rows_rejected
            read += 1
    assert read > 20 or suffix != ".csv"
