"""Numbers as different countries and spreadsheets write them."""

import polars as pl

from crimescape.sources.tables import as_text


def read_numbers(*columns: pl.Series, small: bool = False) -> list[pl.Series]:
    """Floats, and null for anything else. The columns are taken to share one convention.

    `1,234` is a decimal when the numbers are known to be `small`, as degrees are, or when other
    values show that commas are decimal marks.
    """
    plain = [_plain(column) for column in columns]
    if all(
        read.null_count() == column.null_count()
        for read, column in zip(plain, columns, strict=True)
    ):
        return [_finite(read) for read in plain]
    texts = [_without_decoration(as_text(column)) for column in columns]
    sample = pl.concat([text.drop_nulls().head(2000).alias("") for text in texts])
    comma_is_decimal = sample.str.contains(
        r"^-?(\d*,(\d{1,2}|\d{4,})|\d{4,},\d+|[\d.]+\.\d{3},\d+|\d+(\.\d{3}){2,})$"
    ).sum()
    point_is_decimal = sample.str.contains(
        r"^-?(\d*\.(\d{1,2}|\d{4,})|\d{4,}\.\d+|[\d,]+,\d{3}\.\d+|\d+(,\d{3}){2,})$"
    ).sum()
    if small:
        texts = [text.str.replace(",", ".", literal=True) for text in texts]
    elif comma_is_decimal > point_is_decimal:
        texts = [
            text.str.replace_all(r"\.(\d{3})\b", "${1}").str.replace(",", ".") for text in texts
        ]
    else:
        texts = [
            text.str.replace_all(r",(\d{3})\b", "${1}").str.replace(",", ".") for text in texts
        ]
    return [_finite(_plain(text)) for text in texts]


def _plain(values: pl.Series) -> pl.Series:
    return (values if values.dtype.is_numeric() else as_text(values)).cast(pl.Float64, strict=False)


def _finite(numbers: pl.Series) -> pl.Series:
    if numbers.is_finite().all():
        return numbers
    return numbers.to_frame().select(pl.when(pl.first().is_finite()).then(pl.first())).to_series()


def _without_decoration(text: pl.Series) -> pl.Series:
    """Drop spaces and units; read brackets, a trailing minus, and west or south as a minus."""
    return (
        text.str.normalize("NFKC")
        .str.replace_all(r"[\s'°]|deg$|m$|ft$|[NE]$", "")
        .str.replace("[\u2212\u2013]", "-")
        .str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)[-WS]$", "-${1}${2}")
    )
