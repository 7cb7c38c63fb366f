"""Where towns and areas lie, to tell streets of one name apart."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from crimescape.places.street_names import plain

_CELL = 1000.0  # metres; a locality reaches one cell beyond its known points
_ROW = 2**32


def _cell() -> pl.Expr:
    return (pl.col("x") / _CELL).cast(pl.Int64) * _ROW + (pl.col("y") / _CELL).cast(pl.Int64)


def _spellings(text: str, *, shortened: bool) -> list[str]:
    """In full, then without codes: `Cheltenham 001A` and `10115 Berlin` name their towns."""
    words = [word.lstrip("0") or word for word in map(plain, text.split()) if word]
    letters = [word for word in words if word.isalpha()]
    ends = range(len(letters), 0, -1) if shortened else [len(letters)] * bool(letters)
    return [" ".join(words), *(" ".join(letters[:end]) for end in ends)]


@dataclass(frozen=True)
class Localities:
    """`points` have a `locality`, `x` and `y`, from one division of the map."""

    points: pl.LazyFrame

    @cached_property
    def _cells(self) -> pl.DataFrame:
        cells = self.points.drop_nulls().select("locality", cell=_cell()).unique()
        return cells.collect().cast({"locality": pl.String})

    def plausible(self, candidates: pl.DataFrame, said: pl.Series) -> pl.DataFrame:
        """Drop those in another locality than the one `said` for their query."""
        texts = said.cast(pl.String)
        if not texts.count() or candidates.is_empty():
            return candidates
        cells = self._cells
        names = [
            (name, spelt)
            for name in cells["locality"].unique()
            for spelt in _spellings(name, shortened=False)
        ]
        known = {spelt for _, spelt in names}
        meant = {
            text: next((each for each in _spellings(text, shortened=True) if each in known), None)
            for text in texts.drop_nulls().unique()
        }
        if not any(meant.values()):
            return candidates
        around = [across * _ROW + up for across in (-1, 0, 1) for up in (-1, 0, 1)]
        reach = (
            cells.join(pl.DataFrame(names, ["locality", "meant"], orient="row"), "locality")
            .join(pl.DataFrame({"step": around}), how="cross")
            .select("meant", cell=pl.col("cell") + pl.col("step"), is_in=True)
            .unique()
        )
        each = texts.replace_strict(meant, return_dtype=pl.String).gather(candidates["query"])
        rows = candidates.with_columns(meant=each, cell=_cell()).join(
            reach, ["meant", "cell"], "left"
        )
        is_in = pl.col("is_in").fill_null(False)
        is_unmapped = ~pl.col("cell").is_in(cells["cell"].implode()) & ~is_in.any().over("query")
        return rows.filter(pl.col("meant").is_null() | is_in | is_unmapped).select(
            candidates.columns
        )
