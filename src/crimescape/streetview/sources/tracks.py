"""GPS tracks, from GPX or a table, and the position at any time along one."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl

from crimescape.arrays import Floats
from crimescape.errors import InputError
from crimescape.geo.bearings import course
from crimescape.options import Data
from crimescape.sources.dates import DateOrder, parse_clock, read_time_of_day
from crimescape.sources.tables import as_text, table_from_frame
from crimescape.sources.time_columns import TimeColumns, choose_time, find_clock
from crimescape.sources.times import ORDERS, local_times, stamps_of
from crimescape.streetview.sources.rows import Rows, existing_file, is_path, rows_of

MOST_GPX_BYTES = 200 * 2**20
DAY = 86_400
SLACK = 30.0  # seconds before or after a track that still count as its ends
LONG_GAP, FAR = 300.0, 200.0  # a gap of over these seconds and metres hides the route
EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Track:
    """`seconds` rise, and count from 1970 on the track's own clock. `points` are degrees."""

    name: str
    seconds: Floats
    points: Floats

    @property
    def span(self) -> str:
        first, last = (EPOCH + timedelta(seconds=self.seconds[end]) for end in (0, -1))
        return f"{self.name} runs from {first:%H:%M:%S} to {last:%H:%M:%S} by its own clock"

    def at(self, seconds: Floats) -> Floats:
        """Positions, interpolated by time. NaN beyond the ends and inside a long gap."""
        lon = np.interp(seconds, self.seconds, np.unwrap(self.points[:, 0], period=360))
        lon = np.where(np.abs(lon) > 180, (lon + 180) % 360 - 180, lon)
        found = np.column_stack([lon, np.interp(seconds, self.seconds, self.points[:, 1])])
        after = np.searchsorted(self.seconds, seconds).clip(1, len(self.seconds) - 1)
        start, end = self.seconds[after - 1], self.seconds[after]
        hidden = (end - start > LONG_GAP) & (seconds > start) & (seconds < end)
        hidden &= course(self.points[after - 1], self.points[after])[1] > FAR
        beyond = (seconds < self.seconds[0] - SLACK) | (seconds > self.seconds[-1] + SLACK)
        found[hidden | beyond] = np.nan
        return found

    def moment(self, text: str) -> float:
        """A clock time or an ISO date and time, on the track's clock."""
        if ":" in text and (clock := parse_clock(text)) is not None:
            middle = (self.seconds[0] + self.seconds[-1]) / 2
            if self.seconds[-1] - self.seconds[0] > DAY:
                raise InputError(f"{self.name} covers several days. Give --start a date as well.")
            return float(clock.seconds + DAY * round((middle - clock.seconds) / DAY))
        try:
            return (datetime.fromisoformat(text).replace(tzinfo=None) - EPOCH).total_seconds()
        except ValueError:
            raise InputError(
                f"--start {text!r} is not a time such as 14:05:30. {self.span}."
            ) from None


def _gpx_rows(path: Path) -> Rows:
    if path.stat().st_size > MOST_GPX_BYTES:
        raise InputError(f"{path.name} is over {MOST_GPX_BYTES >> 20} MB. Export one ride.")
    try:
        points = ElementTree.parse(path).findall(".//{*}trkpt")
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path.name} is not whole GPX ({error}). Export it again.") from None
    if not points:
        raise InputError(f"{path.name} has no track points. Export the track, not a route.")
    rows = [(point.get("lon"), point.get("lat"), point.findtext("{*}time")) for point in points]
    frame = pl.DataFrame(rows, dict.fromkeys(["lon", "lat", "time"], pl.String), orient="row")
    return Rows.of(table_from_frame(frame.with_columns(pl.all().str.strip_chars()), path.name))


def read_track(source: Data) -> Track:
    if is_path(source) and Path(source).suffix.lower() == ".gpx":
        rows = _gpx_rows(existing_file(source))
    else:
        rows = rows_of(source)
    fixes = rows.positions().with_columns(seconds=row_seconds(rows)).drop_nulls()
    fixes = fixes.group_by("seconds").mean().sort("seconds")
    if len(fixes) < 2:
        raise InputError(
            f"{rows.name} needs two or more points with a position and a time, in a column named "
            "'time'."
        )
    return Track(rows.name, fixes["seconds"].to_numpy(), fixes["lon", "lat"].to_numpy())


def row_seconds(rows: Rows) -> pl.Series:
    """Each row's time as it is written, in seconds from 1970, or null."""
    sample = rows.table.sample
    if (columns := choose_time(sample, "time", rows.name)) is not None:
        readings = [_dated(rows, columns, order) for order in ORDERS]
        # A ride is short, so the right order of day and month gives the shorter span.
        whole = min(readings, key=lambda read: (read.null_count(), read.std() or 0))
        written = columns.clock or columns.date
    elif (written := find_clock(sample, rows.table.columns)) is not None:
        clock = read_time_of_day(rows.cells[written], hours=False)
        whole = clock + DAY * (clock.forward_fill().diff() < -DAY / 2).fill_null(False).cum_sum()
    else:
        return pl.Series([], dtype=pl.Float64).clear(len(rows.cells))
    text = as_text(rows.cells[written or rows.table.columns[0]])
    fraction = "0." + text.str.extract(r"\d:\d\d:\d\d[.,](\d+)").fill_null("0")
    return whole.cast(pl.Float64) + fraction.cast(pl.Float64)


def _dated(rows: Rows, columns: TimeColumns, order: DateOrder) -> pl.Series:
    times = local_times(rows.cells, columns, stamps_of(rows.cells, columns, order), None)
    timed = pl.when(pl.col("precision") == "time").then(pl.col("time").dt.epoch("s"))
    return times.select(timed).to_series()
