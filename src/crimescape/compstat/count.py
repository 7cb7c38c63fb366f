"""Count incidents in any dates and place, beside the period before and last year."""

from dataclasses import replace

import numpy as np
import polars as pl

from crimescape.compstat.options import CountOptions
from crimescape.compstat.report.count import count_page, like_for_like, not_compared
from crimescape.errors import InputError
from crimescape.options import takes
from crimescape.reporting.result import Result, run_record
from crimescape.selection import gaps as said
from crimescape.selection.filter import Filter, with_clock
from crimescape.selection.opening import open_view
from crimescape.selection.shifts import DAY_NAMES
from crimescape.sources.times import parse_date
from crimescape.workspace.coverage import Coverage, Period, affecting, day_number, outside
from crimescape.workspace.layers import layer_names
from crimescape.workspace.spans import Span, period_before
from crimescape.workspace.view import ALL, View
from crimescape.workspace.zones import PREFIX, UNKNOWN, Zones, zone_of

_TIME = pl.col("time")
_DATES = {
    "year": _TIME.dt.year(),
    "month": _TIME.dt.strftime("%Y-%m"),
    "week": _TIME.dt.truncate("1w").dt.date(),
    "day": _TIME.dt.date(),
}
_CLOCKS = {"weekday": _TIME.dt.weekday() - 1, "hour": pl.when("timed").then(_TIME.dt.hour())}
_COUNTS = ("count", "previous", "last_year")
_YEAR = Span(1, "y")


@takes(CountOptions)
def count_incidents(options: CountOptions) -> Result:
    """Table `counts`: the `by` columns, `count`, `previous` and `last_year`, with `all` first.

    A comparison is null unless the records cover both its periods in full, in the same areas and
    offences. A count is null where it would be zero for want of records.
    """
    view, filters = open_view(options), Filter.of(options)
    keys = list(
        dict.fromkeys(name.strip().lower() for each in options.by for name in each.split(","))
    )
    coverage, (first, last) = view.coverage, _period(view.coverage, options, keys)
    zones = {
        key: view.counting_zones(None if key == "area" else key)
        for key in keys
        if key == "area" or key in layer_names(view.store, PREFIX)
    }
    needs = {"positions": filters.need_positions(view), "hours": filters.shift.has_hours}
    coverage = coverage.on_a_map if needs["positions"] else coverage
    dates, periods = coverage.dates_with(**needs), {"count": (first, last)}
    earlier: dict[str, Period] = {}
    if dates.spans(first, last):
        earlier["previous"] = period_before(first, last)
        year = _YEAR if coverage.resolution.fits(_YEAR) else coverage.resolution.year
        if last <= year.after(first):
            earlier["last_year"] = year.after(first, -1), year.after(last, -1)
        periods |= {name: each for name, each in earlier.items() if dates.spans(*each)}
    rows = _labelled(view, coverage, filters, keys, zones, periods)
    # The total needs less of the records than its parts by hour or by polygon do.
    part_needs = {
        "positions": needs["positions"]
        or any(each and each.by_position for each in zones.values()),
        "hours": needs["hours"] or "hour" in keys,
    }
    columns = _gap_columns(coverage, periods)
    usual = _at_any_date(view, filters, columns) if columns and rows.is_empty() else rows
    table = _tally(coverage, rows, keys, periods, part_needs)
    if not table["count"][0] and _is_unrecorded(coverage, usual, (first, last), needs):
        table = table.with_columns(pl.lit(None, pl.Int64).alias(n) for n in _COUNTS)
    warnings = said.missing(coverage, (first, last), **part_needs)
    for name in sorted(earlier.keys() - periods.keys()):
        if why := said.missing(coverage, earlier[name], **needs):
            warnings.append(f"{' '.join(why)} {not_compared(name, earlier[name])}")
    warnings += _warnings(
        coverage, filters, usual, periods, dated=bool(options.start or options.end)
    )
    if needs["hours"]:
        warnings += said.untimed(_untimed(view, filters, (first, last)))
    settings = {"from": first, "to": last, "by": keys, "filters": filters.describe()}
    page = count_page(table, keys, periods, filters.describe(), warnings)
    page = replace(page, lead=[*page.lead, *_like_for_like(coverage, rows, periods, table)])
    run = run_record("count", view, settings, seed=0)
    return Result(page, run, {"counts": table}).save(options.out)


def _period(coverage: Coverage, options: CountOptions, keys: list[str]) -> Period:
    start, end, resolution = options.start, options.end, coverage.resolution
    earliest, latest = coverage.extent
    first = parse_date(start, "--from") if start else earliest
    last = parse_date(end, "--to") if end else coverage.dates.end if start else latest
    if first >= last or first >= latest or last <= earliest:
        raise InputError(
            f"No day from {first} up to {last} is on record, and --to is exclusive. "
            + coverage.range_sentence
        )
    coverage.require_edge(first, "--from")
    coverage.require_edge(last, "--to")
    for key in keys:
        if key in {"day", *_CLOCKS} or (key == "week" and not resolution.has_weeks):
            resolution.require_days(f"--by {key}")
    if "hour" in keys:
        coverage.require_shift(hours=True, period=(first, last))
    return first, last


def _warnings(
    coverage: Coverage,
    filters: Filter,
    rows: pl.DataFrame,
    periods: dict[str, Period],
    *,
    dated: bool,
) -> list[str]:
    (first, last), whole = periods["count"], coverage.dates
    gaps = coverage.missing_areas(*periods.values())
    if gaps and filters.describe() and len(rows):
        present = set(rows["area"].unique())
        gaps = [gap for gap in gaps if gap.name in present]
    if during := [gap for gap in coverage.offence_gaps if gap.overlaps_any(periods.values())]:
        gaps += affecting(during, dict(rows.group_by("category").len().rows()))
    warnings = said.silences(gaps, whole)
    if dated and (uncovered := said.beyond(whole, first, last)):
        warnings += uncovered
    elif len(periods) > 1 and (whole.end - last).days < 28:
        warnings.append("The newest days may still gain late reports.")
    return warnings


def _gap_columns(coverage: Coverage, periods: dict[str, Period]) -> list[str]:
    return sorted({gap.column for gap in coverage.gaps if gap.overlaps_any(periods.values())})


def _at_any_date(view: View, filters: Filter, columns: list[str]) -> pl.DataFrame:
    """Where nothing matches in the dates asked about, these show what the filters are about."""
    return filters.apply(view, view.entries(), ["time", "count", *columns])


def _is_silent(coverage: Coverage, period: Period) -> pl.Expr:
    """For a group of rows: whether its areas or offences have no records for most of the period."""
    start, end = period
    gaps = [g for g in coverage.gaps if 2 * (min(g.end, end) - max(g.start, start)) > end - start]
    size = pl.col("count").abs()
    return (size * outside(gaps)).sum() < 0.1 * size.sum()


def _is_unrecorded(
    coverage: Coverage, rows: pl.DataFrame, period: Period, needs: dict[str, bool]
) -> bool:
    on_record = coverage.dates_with(**needs).on(np.arange(*map(day_number, period)))
    return bool(on_record.mean() < 0.5 or rows.select(_is_silent(coverage, period)).item())


def _during(period: Period) -> pl.Expr:
    return _TIME.is_between(*period, closed="left")


def _untimed(view: View, filters: Filter, period: Period) -> int:
    at_any_hour = replace(filters, hours=None).during(*period)
    rows = at_any_hour.apply(view, view.entries(), ["time", "category", "precision", "count"])
    return int(with_clock(view, rows).filter(~pl.col("timed"))["count"].sum())


def _like_for_like(
    coverage: Coverage, rows: pl.DataFrame, periods: dict[str, Period], table: pl.DataFrame
) -> list[str]:
    """For each comparison that a gap rules out, the one among the other areas and offences."""
    sentences = []
    for name, period in periods.items():
        if name != "count" and table[name][0] is None:
            both = periods["count"], period
            gaps = [gap for gap in coverage.uneven(*both) if not gap.renamed]
            present = {column: set(rows[column].unique()) for column in {g.column for g in gaps}}
            gaps = [gap for gap in gaps if gap.name in present[gap.column]]
            others = rows.filter(outside(gaps))
            now, then = (int(others.filter(_during(each))["count"].sum()) for each in both)
            sentences.append(
                like_for_like(name, period, sorted(gaps, key=lambda gap: -gap.rate), now, then)
            )
    return sentences


def _labelled(
    view: View,
    coverage: Coverage,
    filters: Filter,
    keys: list[str],
    zoned: dict[str, Zones | None],
    periods: dict[str, Period],
) -> pl.DataFrame:
    """Each row's `time`, `count`, the columns that have gaps, and `by NAME` for each key."""
    stored = {
        key: view.column(key, "--by") for key in keys if key not in {*zoned, *_DATES, *_CLOCKS}
    }
    if any(name == "id" or view.store.schema[name] != pl.String for name in stored.values()):
        raise InputError(
            "--by takes area, a zone layer, category, a kept column, year, month, week, day, "
            "weekday or hour."
        )
    kept = ["time", "count", *_gap_columns(coverage, periods)]
    columns = [*kept, *stored.values(), *["area"] * bool(zoned), *"xy" * any(zoned.values())]
    columns += ["category", "precision"] * ("hour" in keys)
    wanted = view.entries().filter(pl.any_horizontal(map(_during, periods.values())))
    rows = filters.apply(view, wanted, dict.fromkeys(columns), periods["count"])
    rows = with_clock(view, rows) if "hour" in keys else rows
    labels: dict[str, pl.Expr | pl.Series] = {**_DATES, **_CLOCKS}
    labels |= {key: pl.col(name) for key, name in stored.items()}
    labels |= {key: zone_of(rows, zones) for key, zones in zoned.items()}
    return rows.select(*kept, *(labels[key].alias(f"by {key}") for key in keys))


def _tally(
    coverage: Coverage,
    rows: pl.DataFrame,
    keys: list[str],
    periods: dict[str, Period],
    part_needs: dict[str, bool],
) -> pl.DataFrame:
    now, sums = periods["count"], {}
    for name, period in periods.items():
        sums[name] = pl.col("count").cast(pl.Int64).filter(_during(period)).sum()
        if name != "count" and any(gap.overlaps_any([now, period]) for gap in coverage.gaps):
            sums[name] = pl.when(~coverage.is_uneven(now, period)).then(sums[name])
    table = rows.select(**{key: pl.lit(ALL) for key in keys}, **sums)
    if keys:
        dates = coverage.dates_with(**part_needs)
        if {*keys} & {*_DATES} or not dates.spans(*now):  # no earlier row could share a date
            rows, sums = rows.filter(_during(now)), {"count": sums["count"]}
        sums = {n: each for n, each in sums.items() if n == "count" or dates.spans(*periods[n])}
        columns = [f"by {key}" for key in keys]
        if _gap_columns(coverage, periods):
            sums["count"] = pl.when((sums["count"] != 0) | ~_is_silent(coverage, now)).then(
                sums["count"]
            )
        parts = rows.group_by(columns).agg(**sums).rename(dict(zip(columns, keys, strict=True)))
        parts = parts.with_columns(pl.col(pl.Categorical).cast(pl.String)).sort(
            keys, nulls_last=True
        )
        if not {*keys} & {*_DATES, *_CLOCKS}:
            parts = parts.sort("count", descending=True, nulls_last=True, maintain_order=True)
        if "weekday" in keys:
            parts = parts.with_columns(pl.col("weekday").replace_strict(dict(enumerate(DAY_NAMES))))
        labels = (pl.col(key).cast(pl.String).fill_null(UNKNOWN) for key in keys)
        table = pl.concat([table, parts.with_columns(labels)], how="diagonal")
    absent = [name for name in ("previous", "last_year") if name not in table.columns]
    table = table.with_columns(pl.lit(None, pl.Int64).alias(name) for name in absent)
    return table.select(*keys, *_COUNTS)
