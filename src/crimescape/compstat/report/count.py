"""The answer to `count`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

import polars as pl

from crimescape import phrases
from crimescape.reporting.charts import ranked_bars
from crimescape.reporting.page import Block, Columns, Page, Section, TableBlock
from crimescape.selection import gaps as coverage
from crimescape.workspace.coverage import Gap

CHARTED = 30
_AGAINST = {"last_year": "Last year", "previous": "Period before"}


def not_compared(name: str, period: tuple[date, date]) -> str:
    return f"{_AGAINST[name]} ({phrases.period(*period)}) is not compared, for want of records."


def like_for_like(
    name: str, period: tuple[date, date], left_out: Sequence[Gap], now: int, then: int
) -> str:
    heading = f"{_AGAINST[name]} ({phrases.period(*period)})"
    if not (left_out and (now or then)):
        return not_compared(name, period)
    others = phrases.joined(sorted({f"{coverage.NOUNS[gap.column]}s" for gap in left_out}))
    return (
        f"{heading}, leaving {coverage.named(left_out)} out of both: {then:,} then and {now:,} "
        f"now, so the change in the other {others} is {phrases.change(now, then)}."
    )


def _shown(count: int | None) -> str:
    return "no records" if count is None else f"{count:,}"


def count_page(
    table: pl.DataFrame,
    keys: Sequence[str],
    periods: Mapping[str, tuple[date, date]],
    filters: Sequence[str],
    warnings: Sequence[str],
) -> Page:
    total = table.row(0, named=True)
    lead = ["Records are missing, so there is no count."]
    if total["count"] is not None:
        lead = [f"{phrases.counted(total['count'], 'incident')}."]
    labels = table.columns[: len(keys)]
    columns: Columns = {name: (name.replace("_", " ").capitalize(), "") for name in labels}
    columns["shown count"] = ("Count", lambda cell: _shown(*cell.values()))
    table = table.with_columns(pl.struct("count").alias("shown count"))
    for name, heading in _AGAINST.items():
        if total[name] is not None:
            lead.append(
                f"{heading} ({phrases.period(*periods[name])}): {total[name]:,}, so the change is "
                f"{phrases.change(total['count'], total[name])}."
            )
        if table[name].count():
            columns[name] = (heading, ",d")
            columns[f"{name} change"] = ("Change", lambda pair: phrases.change(*pair.values()))
            table = table.with_columns(pl.struct("count", name).alias(f"{name} change"))
    blocks: list[Block] = [replace(TableBlock.of(table, columns), has_total=True)]
    if len(labels) == 1 and 2 < len(table) <= CHARTED + 1:
        parts = table[1:].drop_nulls("count")
        blocks.append(ranked_bars(parts[:, 0], parts["count"], "The counts", "Incidents"))
    sections = [Section(f"By {phrases.joined(labels)}", blocks)] if keys else []
    title = ", ".join(filters) or "All incidents"
    return Page("Count", title, phrases.period(*periods["count"]), lead, sections, (), warnings)
