"""Place what was said on a ride, sort it by kind, and compare two reviewers' sorting."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import xxhash

from crimescape.errors import InputError, listing
from crimescape.sources.free_text import WordList
from crimescape.streetview.sources.places import HIGH, LOWER
from crimescape.streetview.sources.rows import Rows
from crimescape.streetview.sources.tracks import Track

KINDS = ("violent", "property", "positive", "neutral")
NEUTRAL, DISPUTED = "neutral", "disputed"
LABEL_OF = {"violent": HIGH, "property": LOWER}


def locate_sentences(
    transcript: pl.DataFrame, track: Track, start: float, words: WordList, name: str
) -> pl.DataFrame:
    """Columns `ride`, `id`, `time`, `lon`, `lat`, `suggested` and `sentence`.

    `start` is the track's time at the first line. A ride is a transcript's `name` on a track.
    """
    seconds = start + transcript["seconds"].to_numpy()
    lon, lat = track.at(seconds).T
    if np.isnan(lon).all():
        raise InputError(
            f"No sentence falls within the track: {track.span}. Give --start the time on that "
            "clock at which the first line was spoken."
        )
    ride = xxhash.xxh3_64_hexdigest(
        name.lower().encode() + track.points[0].round(4).tobytes() + str(track.seconds[0]).encode()
    )
    repeats = transcript.with_columns(repeat=pl.int_range(pl.len()).over("seconds", "sentence"))
    # The letter keeps a spreadsheet from taking an id for a number.
    ids = [
        f"s{xxhash.xxh3_64_hexdigest(repr((ride, *row)).encode())[:12]}" for row in repeats.rows()
    ]
    kinds = words.kinds(transcript["sentence"]).replace("other", None).fill_null(NEUTRAL)
    clock = pl.from_epoch(pl.Series(seconds).cast(pl.Int64), "s").dt.strftime("%H:%M:%S")
    sentences = {"id": ids, "time": clock, "lon": lon, "lat": lat, "suggested": kinds}
    return pl.DataFrame({"ride": ride, **sentences, "sentence": transcript["sentence"]}).fill_nan(
        None
    )


def places_from(sentences: pl.DataFrame) -> pl.DataFrame:
    """A reviewed kind replaces the suggested one, and a disputed sentence gives no label."""
    kind = pl.coalesce("reviewed", "suggested")
    label = kind.replace_strict(LABEL_OF, default=None, return_dtype=pl.String)
    return sentences.select("lon", "lat", label=label).drop_nulls()


def read_review(rows: Rows) -> pl.DataFrame:
    """Columns `id` and `kind`: the correction, or else the suggestion that was left standing."""
    sheet = pl.DataFrame(
        {
            "id": rows.text("^id$", needed="id").str.to_lowercase(),
            "kind": rows.text("^correction$", needed="correction").fill_null(
                rows.text("^suggested$", needed="suggested")
            ),
        }
    ).with_columns(pl.col("kind").str.to_lowercase())
    faults = {
        f"the kind must be one of {listing(KINDS)}": ~pl.col("kind").is_in(KINDS).fill_null(False),
        "an earlier row has the same id. Keep one of them": ~pl.col("id").is_first_distinct(),
    }
    for fault, test in faults.items():
        if len(found := sheet.select(test & pl.col("id").is_not_null()).to_series().arg_true()):
            raise InputError(f"{rows.where(found[0])}: {fault}.")
    return sheet.drop_nulls("id")


@dataclass(frozen=True)
class Agreement:
    """`kappa` is Cohen's: agreement beyond chance. It is NaN when both gave only one kind."""

    counts: np.ndarray  # the first reviewer's kinds by the second's, in the order of `KINDS`

    @classmethod
    def of(cls, first: pl.Series, second: pl.Series) -> "Agreement":
        counts = np.zeros((len(KINDS), len(KINDS)), int)
        np.add.at(
            counts, tuple([KINDS.index(kind) for kind in each] for each in (first, second)), 1
        )
        return cls(counts)

    @property
    def share(self) -> float:
        return float(self.counts.trace() / self.counts.sum())

    @property
    def kappa(self) -> float:
        chance = float(self.counts.sum(axis=0) @ self.counts.sum(axis=1) / self.counts.sum() ** 2)
        return (self.share - chance) / (1 - chance) if chance < 1 else np.nan
