"""One version of a workspace's incidents, in memory and ready to be counted."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from crimescape.errors import InputError, TooLittleDataError
from crimescape.geo.area import StudyArea, core_bounds
from crimescape.geo.raster import Grid
from crimescape.selection.filter import TIMED, ZONE_LEVELS, Filter
from crimescape.selection.shifts import TIME_OF_WEEK, masked_categories, without_masked_times
from crimescape.workspace.coverage import Coverage
from crimescape.workspace.layers import layer_names
from crimescape.workspace.view import View
from crimescape.workspace.zones import PREFIX, Zones, read_zones, zone_of

HEAT_CELLS = 260  # along the longer side of the map


@dataclass(frozen=True)
class Binning:
    """The heat map's grid and the zones that rows are put in. None is the recorded area."""

    area: StudyArea | None
    grid: Grid | None
    levels: list[Zones | None]
    masked: list[str | None]
    rows_seen: int

    @classmethod
    def of(cls, view: View, rows: pl.DataFrame) -> "Binning":
        x, y = rows["x"].to_numpy(), rows["y"].to_numpy()
        masked = masked_categories(rows)
        if np.isnan(core_bounds(x, y)[0]):
            return cls(None, None, [None], masked, len(rows))
        area = view.study_area(x, y)
        layers = [
            read_zones(view.store, name, view.crs) for name in layer_names(view.store, PREFIX)
        ]
        levels: list[Zones | None] = sorted(
            layers, key=lambda each: len(each.labels) if each else 0
        )
        areas = rows["area"].drop_nulls().n_unique()
        if len(levels) == 1 and levels[0] and not 0.5 < areas / len(levels[0].labels) < 2 and areas:
            levels.insert(int(areas > len(levels[0].labels)), None)
        grid = Grid.covering(area.shape.bounds, 25, margin=500, most=HEAT_CELLS)
        return cls(area, grid, levels[: len(ZONE_LEVELS)] or [None], masked, len(rows))

    def derive(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Add what filters and charts need, as small integers."""
        rows = without_masked_times(rows, self.masked)
        cell = pl.lit(None, pl.Int32)
        if grid := self.grid:
            column = (pl.col("x") - grid.west) // grid.cell
            row = (pl.col("y") - grid.south) // grid.cell
            inside = column.is_between(0, grid.shape[0] - 1) & row.is_between(0, grid.shape[1] - 1)
            cell = pl.when(inside).then(column * grid.shape[1] + row).cast(pl.Int32)
        rows = rows.with_columns(
            *(
                zone_of(rows, zones).alias(level)
                for level, zones in zip(ZONE_LEVELS, self.levels, strict=False)
            ),
            date=pl.col("time").cast(pl.Date),  # half the size of `time`, so quicker to test
            **TIME_OF_WEEK,
            cell=cell,
        )
        return rows.with_columns(day=pl.col("date").to_physical())


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`parts` has a frame for each stored file, so a new version loads only its new files."""

    view: View
    layers: tuple[object, ...]
    binning: Binning
    corrections: object
    why_empty: list[str]
    parts: dict[str, pl.DataFrame] = field(repr=False)
    _distinct: dict[str, pl.Series] = field(default_factory=dict, repr=False)

    @classmethod
    def load(cls, view: View, previous: "Snapshot | None" = None) -> "Snapshot":
        try:
            corrections, names, why_empty = view.coverage.corrections, view.store.files(), []
        except TooLittleDataError as error:
            corrections, names, why_empty = None, [], [error.with_flags] * bool(view.store.files())
        known = (
            previous.parts
            if previous
            and previous.corrections == corrections
            and previous.layers == layer_stamps(view)
            and previous.view.store.schema == view.store.schema
            else {}
        )
        fresh = {name: _read(view, name) for name in names if name not in known}
        size = sum(len(fresh[name] if name in fresh else known[name]) for name in names)
        # An outline drawn from few incidents is drawn again once there are many more, or fewer.
        if (
            previous
            and known
            # The base map's streets and outline may have been learnt from an erased row.
            and not any(
                "forget" in note for note in view.store.notes()[previous.view.store.version + 1 :]
            )
            and previous.view.settings.crs == view.settings.crs
            and 0.5 < size / max(previous.binning.rows_seen, 1) < 1.5
        ):
            binning = previous.binning
        else:
            fresh = {name: fresh[name] if name in fresh else _read(view, name) for name in names}
            binning = Binning.of(view, pl.concat(fresh.values()) if fresh else _read(view, None))
        parts = {
            name: binning.derive(fresh[name]) if name in fresh else known[name] for name in names
        }
        return cls(view, layer_stamps(view), binning, corrections, why_empty, parts)

    @property
    def levels(self) -> dict[str, Zones | None]:
        return dict(zip(ZONE_LEVELS, self.binning.levels, strict=False))

    @property
    def level_names(self) -> dict[str, str]:
        return {level: zones.name if zones else "area" for level, zones in self.levels.items()}

    @cached_property
    def rows(self) -> pl.DataFrame:
        frames = list(self.parts.values()) or [self.binning.derive(_read(self.view, None))]
        return pl.concat(frames, rechunk=False)

    @property
    def setup_key(self) -> str:
        """It changes when a page must fetch the base map and the filters' choices again."""
        sizes = self.binning.rows_seen, len(self.view.categories), self.rows.width
        return str(hash((*sizes, self.layers, str(self.corrections))))

    @property
    def is_empty(self) -> bool:
        return not self.parts

    @property
    def coverage(self) -> Coverage:
        return self.view.coverage

    def distinct(self, column: str) -> pl.Series:
        if column not in self._distinct:
            values = self.rows.get_column(column, default=pl.Series([], dtype=pl.String))
            self._distinct[column] = values.unique().drop_nulls().cast(pl.String).sort()
        return self._distinct[column]

    def labels(self, column: str) -> pl.Series:
        """The `distinct` values, and any zone that has no incident yet."""
        zones = self.levels.get(column)
        return pl.Series(zones.labels if zones else [], dtype=pl.String).append(
            self.distinct(column)
        )

    def matching(self, wanted: Filter, *, at_any_date: bool = False) -> pl.LazyFrame:
        """A bad filter is refused at once, before any row is read."""
        tests = wanted.label_tests(self.view, self.labels)
        for column in (name for test in tests for name in test.meta.root_names()):
            if column not in self.rows.columns:
                raise InputError(f"--where: the dashboard cannot filter on {column!r}.")
        if self.is_empty:
            return self.rows.lazy().filter(*tests, *wanted.shift.tests())
        dates = [] if at_any_date else wanted.in_whole_units(self.coverage).date_tests("date")
        return self.rows.lazy().filter(True, *dates, *wanted.shift_tests(self.view), *tests)


def _read(view: View, name: str | None) -> pl.DataFrame:
    text = pl.col(pl.String).exclude("id").cast(pl.Categorical)
    rows = view.store.scan([name] if name else [])
    if name and view.coverage.daily["zeros"].sum():
        rows = rows.filter(pl.col("count") != 0)
    rows = rows.drop("end_time", "reported", "first_seen", "case", "serial", strict=False)
    if name:
        if not view.coverage.resolution.has_weeks:
            rows = rows.with_columns(stored_time="time")
        rows = view.coverage.with_true_positions(view.coverage.with_true_times(rows))
    return rows.with_columns(TIMED).with_columns(text).collect().rechunk()


def layer_stamps(view: View) -> tuple[object, ...]:
    return tuple(
        (path.name, path.stat().st_mtime_ns)
        for path in sorted(view.store.folder.glob("layers/*.parquet"))
    )
