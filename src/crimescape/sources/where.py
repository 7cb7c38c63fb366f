"""Row filters as users type them: `COLUMN=VALUE`, and the like."""

import operator
import re
from dataclasses import dataclass

import polars as pl

from crimescape.errors import InputError
from crimescape.sources.times import parse_date

_CONDITION = re.compile(r"\s*(.+?)\s*(!=|!~|>=|<=|==|=|~|>|<)\s*(.*?)\s*", re.DOTALL)
_ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


def label_key(text: pl.Expr) -> pl.Expr:
    """Equal for `Theft`, ` THEFT`, and for `005`, `5` and `5.0`."""
    return (
        text.cast(pl.String)
        .str.normalize("NFKC")
        .str.strip_chars()
        .str.to_lowercase()
        .str.replace_all(r"\s+", " ")
        .str.replace(r"^0*(\d+?)(\.0+)?$", "${1}")
    )


def keys_of(labels: list[str]) -> list[str]:
    return pl.select(label_key(pl.lit(pl.Series(labels, dtype=pl.String)))).to_series().to_list()


@dataclass(frozen=True)
class Condition:
    """`=` and `!=` take values joined by `|`; `~` and `!~` mean "contains"."""

    column: str
    operator: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        if (match := _CONDITION.fullmatch(text)) is None:
            raise InputError(
                f"--where {text!r} is not a condition. Write COLUMN=VALUE, or use != ~ !~ > >= < "
                "<=."
            )
        column, sign, value = match.groups()
        return cls(column.strip("\"'"), sign.replace("==", "="), value.strip("\"'"))

    def __str__(self) -> str:
        return f"{self.column}{self.operator}{self.value}"

    def test(self, values: pl.Expr, kind: pl.DataType) -> pl.Expr:
        if kind.is_temporal() and "~" not in self.operator:
            compare = {**_ORDERINGS, "=": operator.eq, "!=": operator.ne}[self.operator]
            passed = compare(values.dt.date(), parse_date(self.value, f"--where {self.column}"))
            return pl.Expr.fill_null(passed, False)
        if self.operator in _ORDERINGS:
            number = values.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False)
            return pl.Expr.fill_null(_ORDERINGS[self.operator](number, self._number()), False)
        text, wanted = label_key(values).fill_null(""), keys_of(self.value.split("|"))
        found = text.str.contains_any(wanted) if "~" in self.operator else text.is_in(wanted)
        return ~found if self.operator.startswith("!") else found

    def among(self, column: str, distinct: pl.Series) -> pl.Expr:
        """`test` for a text column whose distinct values are known, which is far quicker."""
        values = pl.concat([distinct, pl.Series([None], dtype=pl.String)]).to_frame()
        passing = values.filter(self.test(pl.first(), pl.String())).to_series()
        return pl.col(column).is_in(passing.drop_nulls().to_list()).fill_null(passing.has_nulls())

    def _number(self) -> float:
        try:
            return float(self.value)
        except ValueError:
            raise InputError(
                f"--where {str(self)!r}: {self.operator} needs a number, or a YYYY-MM-DD date on "
                "a time column."
            ) from None
