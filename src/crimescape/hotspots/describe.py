"""Put each forecast box in words: its name, its zone, its recent record, and why it is there."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import polars as pl
from scipy.special import pdtr, pdtrc

from crimescape import phrases
from crimescape.arrays import Floats
from crimescape.features.signals import OTHERS, RECENT, SETTING, SURROUNDINGS
from crimescape.geo.projection import LON_LAT, project
from crimescape.hotspots.forecaster import Forecast
from crimescape.places.descriptions import FEWEST_FOR_A_NAME
from crimescape.places.kinds import Places
from crimescape.selection.names import name_places
from crimescape.selection.shifts import Shift, Windows
from crimescape.workspace.coverage import Dates, day_number
from crimescape.workspace.view import View
from crimescape.workspace.zones import UNKNOWN

STREETS_NAMED = 2
FEWEST_FOR_A_PEAK = 8
PEAK_HOURS = 4
RUN = 1.25  # times the usual count, below which a box has no recent run
PRIORITIES = ("low", "medium", "high")


def box_table(forecasts: Sequence[Forecast]) -> pl.DataFrame:
    return pl.concat(
        pl.DataFrame({"expected": each.expected, "probability": each.probability}).select(
            rank=pl.int_range(1, pl.len() + 1),
            start=pl.lit(each.start),
            end=pl.lit(each.end),
            expected="expected",
            probability="probability",
        )
        for each in forecasts
    )


def describe_boxes(forecast: Forecast, incidents: pl.DataFrame, dates: Dates) -> pl.DataFrame:
    """`incidents` are those before the forecast, with `street`, `zone`, `offence` and `target`."""
    resolution = dates.resolution
    box = forecast.boxes.locate(incidents["x"].to_numpy(), incidents["y"].to_numpy())
    inside = incidents.with_columns(rank=pl.Series(box + 1)).filter(pl.col("rank") > 0)
    age = (pl.lit(forecast.start) - pl.col("time").cast(pl.Date)).dt.total_days()
    recent_days = (forecast.start - resolution.recent.after(forecast.start, -1)).days
    target = pl.col("target")
    record = inside.group_by("rank").agg(
        recent=target.filter(age <= recent_days).sum(),
        last_year=target.filter(age <= (364 if resolution.has_weeks else 366)).sum(),
        all_history=target.sum(),
        other_last_year=(pl.col("count") - pl.col("offence")).filter(age <= 364).sum(),
    )
    table = box_table([forecast])
    for facts in (
        _commonest(inside, "zone", 1, 1),
        _commonest(inside, "street", FEWEST_FOR_A_NAME, STREETS_NAMED),
        record,
    ):
        table = table.join(facts, on="rank", how="left", maintain_order="left")
    table = table.with_columns(
        pl.col("zone").fill_null(UNKNOWN), pl.col(record.columns[1:]).fill_null(0)
    )
    on_record = min(int(incidents.select(age.max()).item()), 364)
    missing = ~dates.covered & dates.during(forecast.start - timedelta(on_record), forecast.start)
    on_record = max(on_record - int(missing.sum()), 1)
    recent_on_record = int(dates.on(day_number(forecast.start) - 1 - np.arange(recent_days)).sum())
    recent = "the last 4 weeks" if resolution.has_weeks else "the last month"
    reasons = [
        _reason(
            row,
            {name: float(part[i]) for name, part in forecast.reasons.items()},
            recent,
            recent_on_record / on_record,
        )
        for i, row in enumerate(table.iter_rows(named=True))
    ]
    return table.rename({"street": "streets"}).with_columns(
        reason=pl.Series(reasons, dtype=pl.String)
    )


def _commonest(inside: pl.DataFrame, column: str, fewest: int, most: int) -> pl.DataFrame:
    name = pl.col(column).cast(pl.String)
    return (
        inside.filter(name != UNKNOWN)
        .group_by("rank", key=name.str.to_lowercase())
        .agg(name.min(), rows=pl.len())
        .filter(pl.col("rows") >= fewest)
        .sort("rows", column, descending=[True, False])
        .group_by("rank")
        .agg(pl.col(column).head(most).str.join("; "))
    )


def _reason(
    box: dict[str, float], parts: dict[str, float], recent: str, recent_share: float
) -> str:
    now, year, ever = (round(box[name]) for name in ("recent", "last_year", "all_history"))
    total = sum(parts.values()) or 1.0
    share = {name: part / total for name, part in parts.items()}
    usual = (year - now + 0.5) * recent_share / max(1 - recent_share, 1e-9)
    lately = f"{now:,} in {recent}, where about {phrases.about(usual)} is usual"
    has_usual = 0 < recent_share < 0.5
    is_up = has_usual and now >= max(2, RUN * usual)
    if is_up and (pdtrc(now - 1, usual) < 0.05 or share.get(RECENT, 0) > 0.4):
        return f"Recent run: {lately}."
    record = f"{year:,} in the last year" + (f" and {ever:,} on record" if ever > year else "")
    if share.get(SETTING, 0) > 0.5:
        return f"Its setting: like other places that see this offence, with {record}."
    if share.get(OTHERS, 0) > 0.4 and box["other_last_year"] > year:
        return (
            f"Busy place: {round(box['other_last_year']):,} other incidents in the last year, and "
            f"{year:,} of this kind."
        )
    if not ever or (
        share.get(SURROUNDINGS, 0) > 0.6 and year < np.ceil(1 / max(recent_share, 0.1))
    ):
        return f"In an active area: many incidents nearby, with {record} inside the box."
    if has_usual and RUN * now < usual and pdtr(now, usual) < 0.01:
        return f"Quieter lately: {lately}, with {record}."
    kind = "Thin" if ever < FEWEST_FOR_A_NAME else "Long" if ever > 2 * year else "Steady"
    return f"{kind} record: {record}."


def with_positions(
    table: pl.DataFrame,
    boxes: Places,
    view: View,
    incidents: pl.DataFrame | None,
    priority: tuple[float, float] | None,
) -> pl.DataFrame:
    """Add the mapped streets, the priority, the centre and the name."""
    polygons, streets = boxes.polygons(), view.loaded_streets
    if streets is not None:
        mapped = streets.names_in(polygons, STREETS_NAMED)
        table = table.with_columns(streets=mapped.fill_null(table["streets"]))
    lon, lat = project(boxes.x, boxes.y, view.crs, LON_LAT)
    return table.with_columns(
        _priorities(table["expected"], priority),
        lon=lon.round(6),
        lat=lat.round(6),
        name=name_places(polygons, view.crs, incidents, streets, table["zone"]),
    )


def _priorities(expected: pl.Series, thresholds: tuple[float, float] | None) -> pl.Series:
    """Low below the first threshold, and high from the second; by default, thirds of the boxes."""
    cuts = np.quantile(expected.to_numpy(), [1 / 3, 2 / 3]) if thresholds is None else thresholds
    return pl.Series("priority", PRIORITIES).gather(
        np.searchsorted(cuts, expected.to_numpy(), "right")
    )


def box_profiles(boxes: Places, incidents: pl.DataFrame) -> Floats:
    """Boxes by weekday by hour: when the offence has happened in each, at any hour."""
    own = incidents.filter(pl.col("offence") > 0)
    box = boxes.locate(own["x"].to_numpy(), own["y"].to_numpy())
    return Windows.of(own).by_hour_of_week(own["offence"].to_numpy(), box + 1, len(boxes) + 1)[1:]


def busiest_hours(profile: Floats, shift: Shift) -> str | None:
    """The four hours of a shift that hold most of a profile, if it has enough in it to say.

    A shift of under eight hours gets the busiest half of it.
    """
    hours = np.arange(int(np.ceil(shift.start)), int(shift.start + shift.length))
    # The small hours of a night shift fall on the next weekday.
    slots = (24 * np.array(shift.weekdays)[:, None] + hours) % profile.size
    counts, width = profile.ravel()[slots].sum(axis=0), min(PEAK_HOURS, len(hours) // 2)
    if counts.sum() < FEWEST_FOR_A_PEAK or not width:
        return None
    if not shift.has_hours:
        counts = np.append(counts, counts[: width - 1])
    start = hours[np.convolve(counts, np.ones(width), "valid").argmax()]
    return f"{start % 24:02d}-{(start + width) % 24:02d}"
