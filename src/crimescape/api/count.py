"""Count incidents in any dates and place, beside the period before and last year."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

import polars as pl

from crimescape.api import defaults
from crimescape.api.filtering import RowFilters, with_clock
from crimescape.api.reading import as_list
from crimescape.api.result import Result, run_record
from crimescape.errors import InputError
from crimescape.features.calendar import DAY_NAMES
from crimescape.reports.counts import count_page
from crimescape.sources.files import PathLike
from crimescape.sources.times import parse_date
from crimescape.workspace.coverage import find_coverage
from crimescape.workspace.layers import layer_names
from crimescape.workspace.spans import Span, period_before
from crimescape.workspace.view import ALL, View
from crimescape.workspace.zones import PREFIX, UNKNOWN, zone_of

_TIME = pl.col("time")
_DATES = {
    "year": _TIME.dt.year(),
    "month": _TIME.dt.strftime("%Y-%m"),
    "week": _TIME.dt.truncate("1w").dt.date(),
    "day": _TIME.dt.date(),
}
_CLOCKS = {"weekday": _TIME.dt.weekday() - 1, "hour": pl.when("timed").then(_TIME.dt.hour())}
_YEAR = Span(1, "y")


def count_incidents(
    *,
    workspace: PathLike = defaults.WORKSPACE,
    start: str | date | None = None,
    end: str | date | None = None,
    by: str | Sequence[str] = (),
    category: str | Sequence[str] = (),
    where: str | Sequence[str] = (),
    within: Any = None,
    hours: str | None = None,
    weekdays: str | None = None,
    out: PathLike | None = None,
) -> Result:
    """Table `counts`: the `by` columns, `count`, `previous` and `last_year`, with `all` first.

    A comparison is null unless the records cover both its periods in full.
    """
    view, filters = View(workspace), RowFilters(category, where, within, hours, weekdays)
    coverage, days = find_coverage(view.daily), view.daily["day"]
    first = parse_date(start, "--from") if start else days[0]
    last = parse_date(end, "--to") if end else coverage.end if start else days[-1] + timedelta(1)
    if first >= last or first > days[-1] or last <= days[0]:
        raise InputError(
            f"No day from {first} up to {last} is on record. The records run from {days[0]} to "
            f"{days[-1]}, and --to is exclusive."
        )
    keys = list(
        dict.fromkeys(name.strip().lower() for each in as_list(by) for name in each.split(","))
    )
    cuts_months = (start and first.day != 1) or (end and last.day != 1)
    if coverage.resolution == "month" and (cuts_months or {*keys} & {"week", "day", *_CLOCKS}):
        raise InputError("The records have months only. Count whole months, by month or year.")
    periods = {"count": (first, last)}
    if complete := coverage.spans(first, last):
        earlier = {"previous": period_before(first, last)}
        if last <= _YEAR.after(first):
            earlier["last_year"] = _YEAR.after(first, -1), _YEAR.after(last, -1)
        periods |= {name: dates for name, dates in earlier.items() if coverage.spans(*dates)}
    inside = {name: _TIME.is_between(*dates, closed="left") for name, dates in periods.items()}
    rows = _labelled(view, filters, keys, pl.any_horizontal(inside.values()))
    table = _tally(rows, keys, inside)
    warnings = []
    if not complete and (start or end):
        warnings.append(
            f"Complete records run from {coverage.start} up to {coverage.end}"
            f"{', with gaps' if coverage.gaps() else ''}, so these dates are not all covered."
        )
    elif len(periods) > 1 and (coverage.end - last).days < 28:
        warnings.append("The newest days may still gain late reports.")
    settings = {"from": first, "to": last, "by": keys, "filters": filters.describe()}
    page = count_page(table, keys, periods, filters.describe(), warnings)
    return Result(page, run_record("count", view, settings, defaults.SEED), {"counts": table}).save(
        out
    )


def _labelled(view: View, filters: RowFilters, keys: list[str], wanted: pl.Expr) -> pl.DataFrame:
    """Each row's `time`, `count`, and a column `by NAME` for each key."""
    zoned = [key for key in keys if key == "area" or key in layer_names(view.store, PREFIX)]
    stored = {
        key: view.column(key, "--by") for key in keys if key not in {*zoned, *_DATES, *_CLOCKS}
    }
    if any(name == "id" or view.store.schema[name] != pl.String for name in stored.values()):
        raise InputError(
            "--by takes area, a zone layer, category, a kept column, year, month, week, day, "
            "weekday or hour."
        )
    columns = ["time", "count", *stored.values(), *["x", "y", "area"] * bool(zoned)]
    columns += ["category", "precision"] * ("hour" in keys)
    rows = filters.apply(view, view.incidents().filter(wanted), dict.fromkeys(columns))
    rows = with_clock(view, rows) if "hour" in keys else rows
    labels: dict[str, pl.Expr | pl.Series] = {**_DATES, **_CLOCKS}
    labels |= {key: pl.col(name) for key, name in stored.items()}
    labels |= {
        key: zone_of(rows, view.counting_zones(None if key == "area" else key)) for key in zoned
    }
    return rows.select("time", "count", *(labels[key].alias(f"by {key}") for key in keys))


def _tally(rows: pl.DataFrame, keys: list[str], inside: dict[str, pl.Expr]) -> pl.DataFrame:
    sums = {
        name: pl.col("count").filter(test).sum().cast(pl.Int64) for name, test in inside.items()
    }
    table = rows.select(**{key: pl.lit(ALL) for key in keys}, **sums)
    if keys:
        if {*keys} & {*_DATES}:  # no earlier row could share a date
            rows, sums = rows.filter(inside["count"]), {"count": sums["count"]}
        columns = [f"by {key}" for key in keys]
        parts = rows.group_by(columns).agg(**sums).rename(dict(zip(columns, keys, strict=True)))
        parts = parts.with_columns(pl.col(pl.Categorical).cast(pl.String)).sort(
            keys, nulls_last=True
        )
        if not {*keys} & {*_DATES, *_CLOCKS}:
            parts = parts.sort("count", descending=True, maintain_order=True)
        if "weekday" in keys:
            parts = parts.with_columns(pl.col("weekday").replace_strict(dict(enumerate(DAY_NAMES))))
        labels = (pl.col(key).cast(pl.String).fill_null(UNKNOWN) for key in keys)
        table = pl.concat([table, parts.with_columns(labels)], how="diagonal")
    absent = [name for name in ("previous", "last_year") if name not in table.columns]
    table = table.with_columns(pl.lit(None, pl.Int64).alias(name) for name in absent)
    return table.select(*keys, "count", "previous", "last_year")
