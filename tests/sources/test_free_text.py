import polars as pl
import pytest
from helpers import CLEAN
from hypothesis import given, strategies as st

from crimescape.sources.free_text import WordList, clean

POSTS = CLEAN.drop("category").with_columns(
    text=pl.Series(
        [
            "MUGGED at 5pm!! SECRET https://x.example/murder",
            "SECRET: car was stolen",
            "lovely SECRET day",
            "no burglary, but SECRET graffiti",
        ]
    )
)


def test_cleaning_drops_links_case_numbers_and_punctuation():
    assert (
        pl.select(clean(pl.lit("Théft @ 12 High St.! See www.x.example/a?b"))).item()
        == "theft high st see"
    )


@pytest.mark.parametrize(
    ("text", "category"),
    [
        ("He wasn't robbed", None),
        ("Shot and robbed", "Shooting"),
        ("a break-in", "Burglary"),
        ("grapes and screenshots", None),
        ("Not sure. Stabbed!", "Assault"),
    ],
)
def test_the_gravest_affirmed_whole_word_wins(text, category):
    assert WordList.default().categories(pl.Series([text])).item() == category


@given(st.text(max_size=20), st.text(max_size=20))
def test_any_term_is_plain_text(term, text):
    assert WordList([["Found", "other", term]]).categories(pl.Series([text])).item() in {
        "Found",
        None,
    }


def test_text_gives_the_category_and_is_not_stored(ingest, stored, workspace):
    said = str(ingest(POSTS))
    assert stored()["category"].to_list() == [
        "Robbery",
        "Vehicle theft",
        "Unmatched text",
        "Criminal damage",
    ]
    assert "1 rows matches nothing in the word list, as in row 3" in said
    assert "SECRET" not in said + stored(all_columns=True).write_csv()
    assert not any(b"SECRET" in path.read_bytes() for path in workspace.rglob("*.json"))


def test_an_edited_word_list_is_used_and_remembered(command, tmp_path, write, stored):
    command("words", "--out", "words.csv")
    with (tmp_path / "words.csv").open("a") as words:
        words.write("Weather,other,love*\n")
    command("ingest", write(POSTS[:1].write_csv()), "--words", "words.csv", "-w", "workspace")
    command("ingest", write(POSTS.write_csv()), "-w", "workspace")
    assert stored()["category"][2] == "Weather"
