"""Timed transcripts (Wordmapper text, SRT or VTT) as sentences."""

import html
import re
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import charset_normalizer
import polars as pl
import pysubs2

from crimescape.errors import InputError
from crimescape.sources.delimited import ENCODINGS
from crimescape.streetview.sources.rows import existing_file

MOST_BYTES = 10 * 2**20
LONGEST_SENTENCE = 15.0  # seconds; captions with no full stops would otherwise run on for streets
LONGEST_ROLL = 500  # milliseconds between two cues of one rolling caption
_TIME = r"(?:\d{1,3}:)?\d{1,2}:\d\d(?:[.,]\d{1,3})?"
_CUE = re.compile(rf"\s*{_TIME}\s*-->")
# Without brackets, 10:30 at the start of a line is more likely speech than a stamp.
_STAMP = re.compile(rf"\s*(?:[\[(]\s*({_TIME})\s*[\])]|(\d{{1,3}}:\d\d:\d\d(?:[.,]\d+)?))[\s:-]*")
_WORD_TIME = re.compile(rf"<{_TIME}>")  # pysubs2 takes a line with two of these for a new cue
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])(?<!\b(?:Dr|Mr|Ms)\.)\s+(?![a-z])")


@dataclass
class _Passage:
    seconds: float
    text: str


def read_transcript(path: Path) -> pl.DataFrame:
    """Columns `seconds`, counted from the first timed line, and `sentence`."""
    if existing_file(path).stat().st_size > MOST_BYTES:
        raise InputError(f"{path.name} is over {MOST_BYTES >> 20} MB. Give one ride at a time.")
    text = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=1).best()
    sentences = parse_transcript(str(text or ""))
    if sentences.is_empty():
        raise InputError(
            f"{path.name} has no timed lines. Save it as SRT, as VTT, or as plain text whose "
            "lines start with [hh:mm:ss]."
        )
    return sentences


def parse_transcript(text: str) -> pl.DataFrame:
    lines = text.removeprefix("\ufeff").splitlines()
    are_captions = any(map(_CUE.match, lines))
    passages = _cues(lines) if are_captions else _stamped(lines)
    sentences: list[_Passage] = []
    for passage in passages:
        said = filter(None, _BETWEEN_SENTENCES.split(" ".join(passage.text.split())))
        for number, sentence in enumerate(said):
            seconds = passage.seconds - passages[0].seconds
            if are_captions and not number and sentences and _runs_on(sentences[-1], seconds):
                sentences[-1].text += f" {sentence}"
            else:
                sentences.append(_Passage(seconds, sentence))
    rows = [(each.seconds, each.text) for each in sentences]
    return pl.DataFrame(rows, {"seconds": pl.Float64, "sentence": pl.String}, orient="row")


def _runs_on(sentence: _Passage, seconds: float) -> bool:
    """Captions break a sentence anywhere, even between a `no` and what it denies."""
    ended = sentence.text.rstrip("\"')]\u201d").endswith((".", "!", "?"))
    return not ended and 0 <= seconds - sentence.seconds < LONGEST_SENTENCE


def _seconds(stamp: str) -> float:
    parts = stamp.replace(",", ".").split(":")
    return float(sum(float(part) * 60**place for place, part in enumerate(reversed(parts))))


def _stamped(lines: list[str]) -> list[_Passage]:
    passages: list[_Passage] = []
    for line in lines:
        if stamp := _STAMP.match(line):
            passages.append(_Passage(_seconds(stamp[1] or stamp[2]), line[stamp.end() :]))
        elif passages:
            passages[-1].text += f" {line}"
    return passages


def _cues(lines: list[str]) -> list[_Passage]:
    text = _WORD_TIME.sub("", "\n".join(lines))
    kind = "vtt" if text.lstrip().startswith("WEBVTT") else "srt"
    passages, shown, shown_until = [], list[list[str]](), 0
    for cue in pysubs2.SSAFile.from_string(text, kind):
        # After a blank line come notes, styles and the next cue's name.
        said = html.unescape(cue.plaintext.partition("\n\n")[0])
        rows = [line.split() for line in said.splitlines()]
        rolls = cue.start - shown_until <= LONGEST_ROLL
        words = _new_words(shown if rolls else [], list(chain(*rows)))
        passages.append(_Passage(cue.start / 1000, " ".join(words)))
        shown, shown_until = rows, cue.end
    return passages


def _new_words(shown: list[list[str]], words: list[str]) -> list[str]:
    """A rolling caption starts with the last lines of the one before, which were said once."""
    for first in range(len(shown)):
        carried = list(chain(*shown[first:]))
        if words[: len(carried)] == carried:
            return words[len(carried) :]
    return words
