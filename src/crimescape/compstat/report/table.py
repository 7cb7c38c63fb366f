"""The CompStat table and its alerts, in words and rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from crimescape import phrases
from crimescape.compstat.suppression import SMALLEST_SHOWN
from crimescape.compstat.table import YTD
from crimescape.reporting.page import TableBlock
from crimescape.selection.gaps import spans
from crimescape.workspace.coverage import Period
from crimescape.workspace.view import ALL

WINDOWS = {"7d": "7 days", "28d": "28 days", "1m": "Month", "3m": "3 months", YTD: "Year to date"}
_SPANS = WINDOWS | {"1m": "the month", YTD: "the year to date"}
_ARROWS = {"up": "▲ ", "down": "▼ ", None: ""}
HIDDEN = "*"
HIDDEN_KEY = (
    f"{HIDDEN} marks a count under {SMALLEST_SHOWN}, or one that is hidden so that the totals do "
    "not give such a count away."
)


def area_name(area: str) -> str:
    return f"area {area}" if area.isdecimal() else area


def alerts(table: pl.DataFrame) -> pl.DataFrame:
    """Flagged rows: the shortest window first, rises before falls, the most unusual first."""
    order = pl.col("window").replace_strict(list(WINDOWS), range(len(WINDOWS)))
    surprise = (pl.col("count") - pl.col("expected")).abs() / (pl.col("expected") + 1).sqrt()
    flagged = table.drop_nulls("flag")
    return flagged.sort(
        order, "flag", surprise, descending=[False, True, True], maintain_order=True
    )


def alert_sentences(table: pl.DataFrame) -> list[str]:
    """One for each series, in its shortest flagged window."""
    rows = alerts(table).unique(["area", "category"], keep="first", maintain_order=True)
    return [
        f"{_ARROWS[row['flag']]}{'All incidents' if row['category'] == ALL else row['category']}, "
        f"{'all areas' if row['area'] == ALL else area_name(row['area'])}: {row['count']:,} in "
        f"{_SPANS[row['window']]}, against about {phrases.about(row['expected'])} expected."
        for row in rows.iter_rows(named=True)
    ]


def _before(row: dict[str, Any], name: str) -> Any:
    return row.get(f"{name}_same_age", row[name])


def headline(table: pl.DataFrame, unrecorded: Sequence[Period]) -> str:
    row = table.filter(area=ALL, category=ALL).row(0, named=True)
    dates = f"Records are missing from {spans(unrecorded)}" if unrecorded else "Records are missing"
    if row["status"] == "incomplete" and (row["count"] == 0 or (unrecorded and not row["count"])):
        return f"{dates}, so there is no count for this period."
    if row["count"] is None:
        return "The total is too small to publish."
    others = {"the period before": _before(row, "previous"), "last year": _before(row, "last_year")}
    against = [f"{count:,} {when}" for when, count in others.items() if count is not None]
    if row["expected"] is not None:
        against.append(f"about {phrases.about(row['expected'])} expected")
    said = f"{phrases.counted(row['count'], 'incident')} in {_SPANS[row['window']]}"
    if unrecorded:
        return f"At least {said}. {dates}, so that is not a whole count."
    return said + (f", against {phrases.joined(against)}." if against else ".")


def lateness_note(table: pl.DataFrame, basis: str | None) -> str | None:
    total = table.filter(area=ALL, category=ALL).row(0, named=True)
    if total["status"] == "provisional":
        return (
            "The newest days are provisional. These records have no report times, and late reports "
            "can add a quarter to a week, so only a larger fall than that is flagged."
        )
    if _before(total, "previous") == total["previous"]:
        return None
    return (
        f"Earlier periods and expected counts are taken at the same age as this one, going by "
        f"{basis}: the period before has since grown from {_before(total, 'previous'):,} to "
        f"{total['previous']:,}."
    )


def wide_table(rows: pl.DataFrame, key: str, most: int) -> TableBlock:
    """A line for each area or category, with every window side by side, and the total first."""
    windows = rows["window"].unique(maintain_order=True).to_list()
    sizes = rows.group_by(key, maintain_order=True).agg(
        pl.col("count").sum(), pl.col("flag").count()
    )
    kept = sizes.sort(
        pl.col(key) == ALL, pl.col("flag") > 0, "count", descending=True, maintain_order=True
    ).head(most + 1)
    ordered = sizes.join(kept, key, "semi", maintain_order="left")
    if key == "category":
        ordered = ordered.sort("count", descending=True, maintain_order=True)
    cells = {(row[key], row["window"]): row for row in rows.iter_rows(named=True)}
    headings = [key.title()]
    for window in windows:
        more = ["Last year"] if window == YTD else ["Expected", "On previous", "On last year"]
        headings += [WINDOWS[window], *more, *["Change"] * (window == YTD)]
    lines = [
        [
            name.title() if name == ALL else name,
            *(cell for window in windows for cell in _cells(cells[name, window])),
        ]
        for name in sorted(ordered[key], key=lambda name: name != ALL)
    ]
    table = TableBlock(headings, lines, [False] + [True] * (len(headings) - 1))
    return replace(table, omitted=len(sizes) - len(lines), has_total=True)


def _cells(row: dict[str, Any]) -> list[str]:
    count, last_year = row["count"], _before(row, "last_year")
    shown = HIDDEN if count is None else f"{_ARROWS[row['flag']]}{count:,}"
    if count == 0 and row["status"] == "incomplete":
        shown = "no records"
    on_last_year = phrases.change(count, last_year)
    if row["window"] == YTD:
        return [shown, "" if last_year is None else f"{last_year:,}", on_last_year]
    expected = "" if row["expected"] is None else phrases.about(row["expected"])
    return [shown, expected, phrases.change(count, _before(row, "previous")), on_last_year]
