"""When, where and what: the exploratory analysis of Butt et al. (2024), section 3.2."""

import calendar
from collections import Counter

import numpy as np
import polars as pl

from crimescape.selection.shifts import DAY_NAMES, Windows, masked_categories, without_masked_times
from crimescape.workspace.coverage import Coverage, Dates
from crimescape.workspace.zones import UNKNOWN, in_order

_COLUMNS = {"value": pl.String, "incidents": pl.Float64, "days": pl.Int64}


def daily_counts(incidents: pl.DataFrame, dates: Dates) -> pl.DataFrame:
    """`day` and `incidents`, for every day that the records cover."""
    covered = dates.days[dates.covered].astype("M8[D]")
    counts = incidents.group_by(day=pl.col("time").dt.date()).agg(incidents=pl.sum("target"))
    return pl.DataFrame({"day": covered}).join(counts, "day", "left").fill_null(0).sort("day")


def profiles(
    incidents: pl.DataFrame, comparable: pl.DataFrame, dates: Dates, coverage: Coverage
) -> dict[str, pl.DataFrame]:
    """Tables of `value`, `incidents`, `share`, `days` and `per_day`, by what they break down.

    Rates are over the days that the records cover, so that a short month, a gap or a part of a
    year does not look like a fall. Those by date are of the `comparable` incidents, whose
    areas all report on `dates`. `incidents` needs the column `zone`.
    """
    daily, day = daily_counts(comparable, dates), pl.col("day")
    tables = {
        "year": _by_date(daily, day.dt.year(), None),
        "month": _by_date(daily, day.dt.month(), calendar.month_abbr[1:]),
    }
    if coverage.resolution.has_days:
        tables["weekday"] = _by_date(daily, day.dt.weekday(), DAY_NAMES)
    on_record, timed = (coverage.dates_with(hours=each).covered.sum() for each in (False, True))
    if (hours := _by_hour(incidents)).sum():
        labels = [f"{hour:02d}" for hour in range(24)]
        tables["hour"] = pl.DataFrame(
            {"value": labels, "incidents": hours, "days": timed or on_record}
        )
    for name, column in (("area", "zone"), ("category", "category")):
        tables[name] = _by_label(incidents, column).with_columns(days=on_record)
    silent: Counter[str] = Counter()
    for gap in coverage.area_gaps:
        silent[gap.name] += coverage.dates.covered[coverage.dates.during(gap.start, gap.end)].sum()
    lost = pl.Series([int(silent[area]) for area in tables["area"]["value"]])
    tables["area"] = tables["area"].with_columns(pl.col("days") - lost)
    counted = pl.col("incidents")
    return {
        name: table.select(pl.col(column).cast(kind) for column, kind in _COLUMNS.items())
        .with_columns(share=counted / counted.sum(), per_day=counted / pl.col("days"))
        .fill_nan(None)
        for name, table in tables.items()
    }


def _by_date(daily: pl.DataFrame, part: pl.Expr, names: list[str] | None) -> pl.DataFrame:
    table = daily.group_by(value=part).agg(pl.sum("incidents"), days=pl.len()).sort("value")
    if names is None:
        return table
    return table.with_columns(pl.col("value").replace_strict(dict(enumerate(names, 1))))


def _by_hour(incidents: pl.DataFrame) -> pl.Series:
    """An incident with an end time is spread over its hours. Placeholder midnights are left out."""
    timed = without_masked_times(incidents, masked_categories(incidents))
    weights, groups = timed["target"].to_numpy(), np.zeros(len(timed), int)
    return pl.Series(Windows.of(timed).by_hour_of_week(weights, groups, 1)[0].sum(axis=0))


def _by_label(incidents: pl.DataFrame, column: str) -> pl.DataFrame:
    table = incidents.group_by(value=column).agg(incidents=pl.col("target").cast(pl.Int64).sum())
    table = table.with_columns(pl.col("value").cast(pl.String).fill_null(UNKNOWN))
    order = pl.col("value").cast(pl.Enum(in_order(table["value"].unique(), last=None)))
    return table.sort("incidents", order, descending=[True, False])
