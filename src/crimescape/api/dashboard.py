"""A live workspace: what the dashboard shows, kept current as incidents arrive."""

import threading
import time
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from crimescape.api.exporting import COLUMNS
from crimescape.api.hotspot_job import BoxOptions, Job
from crimescape.api.outlook import Outlook, look_ahead
from crimescape.api.selection import Selection
from crimescape.errors import CrimescapeError, InputError, TooLittleDataError
from crimescape.live import tallies
from crimescape.live.board import Board, Setting, layer_stamps
from crimescape.live.filters import Filter
from crimescape.reports import dashboard as figures
from crimescape.reports import phrases
from crimescape.reports.charts import week_chart
from crimescape.reports.maps import BaseMap
from crimescape.sources.files import PathLike
from crimescape.sources.incidents import KEPT_PREFIX
from crimescape.workspace.coverage import day_number
from crimescape.workspace.store import Store
from crimescape.workspace.view import View

REFRESH_SECONDS = 120.0  # the least time between refits of one forecast within its period
FORECASTS_KEPT = 24
MOST_CHOICES = 500
RANKED = 50
Json = dict[str, Any]


@dataclass(frozen=True)
class _Made:
    """A forecast, or why there is none, and the state of the data that it came from."""

    outlook: Outlook | str
    stamp: tuple[object, ...]
    version: int
    at: float


class Dashboard:
    """Safe to call from many threads. `revision` rises whenever a page should look again."""

    def __init__(self, workspace: PathLike, options: BoxOptions | None = None) -> None:
        store = Store(workspace)
        if not store.exists:
            with store.writing():
                pass
        self.options, self.revision = options or BoxOptions(), 0
        self.board = Board.load(View(store))
        self.notices: dict[str, str] = {}
        self._refreshing, self._planning = threading.Lock(), threading.Lock()
        self._base: tuple[Setting, BaseMap | None] | None = None
        self._forecasts: OrderedDict[Filter, _Made] = OrderedDict()
        self._pending: list[Filter] = []
        self._forecaster = ThreadPoolExecutor(1, "forecast")
        self._cached_view = lru_cache(maxsize=64)(self._view)

    def close(self) -> None:
        self._forecaster.shutdown(wait=False, cancel_futures=True)

    def refresh(self) -> Board:
        """The latest board, loading whatever any process has stored since the last call."""
        with self._refreshing:
            board = self.board
            if board.view.store.is_stale() or layer_stamps(board.view) != board.layers:
                self.board = Board.load(View(board.view.store.latest()), board)
                self._cached_view.cache_clear()
                self.revision += 1
            return self.board

    def notify(self, source: str, message: str | None) -> None:
        """Show or clear a problem with a watched folder or a feed."""
        if self.notices.get(source) != message:
            self.notices = {k: v for k, v in {**self.notices, source: message}.items() if v}
            self.revision += 1

    def _base_map(self, board: Board) -> BaseMap | None:
        if self._base is None or self._base[0] is not board.setting:
            area, located = (
                board.setting.area,
                board.rows.select("zone", "x", "y", "cell").drop_nulls("cell"),
            )
            self._base = (
                board.setting,
                BaseMap.of(board.view, area, board.levels["zone"], located) if area else None,
            )
        return self._base[1]

    def count(self, wanted: Filter) -> int:
        return tallies.count(self.refresh(), wanted)

    def setup(self) -> Json:
        """What changes seldom: the base map, and the choices of each filter."""
        board = self.refresh()
        base = self._base_map(board)
        kept = [
            name
            for name in board.rows.columns
            if name.startswith(KEPT_PREFIX) or name == "location_type"
        ]
        choices = {
            name: board.distinct(name).head(MOST_CHOICES).to_list()
            for name in ("category", *board.levels, *kept)
        }
        return {
            "key": self._setup_key(board),
            "name": board.view.store.folder.resolve().name,
            "map": base and base.figure([], figures.zone_targets(base), "Map").figure,
            "categories": choices["category"],
            "levels": {
                level: {"name": zones.name if zones else "area", "zones": choices[level]}
                for level, zones in board.levels.items()
            },
            "columns": {
                name.removeprefix(KEPT_PREFIX): choices[name] for name in kept if choices[name]
            },
        }

    def _setup_key(self, board: Board) -> str:
        return str(
            hash(
                (
                    board.setting.rows_seen,
                    board.layers,
                    len(board.view.categories),
                    board.rows.width,
                )
            )
        )

    def view(self, wanted: Filter) -> Json:
        return {**self._cached_view(self.refresh(), wanted), "notices": list(self.notices.values())}

    def _view(self, board: Board, wanted: Filter) -> Json:
        if board.coverage is None:
            return {"empty": True, "setup": self._setup_key(board)}
        found = tallies.tally(board, wanted)
        return {
            "empty": False,
            "setup": self._setup_key(board),
            "count": found.count,
            "unlocated": found.unlocated,
            "from": found.start.isoformat(),
            "complete_until": board.coverage.end.isoformat(),
            "totals": figures.totals(found),
            "ranked": {name: table.head(RANKED).rows() for name, table in found.ranked.items()},
            "latest": [
                (f"{time:%d %b %H:%M}", *rest)
                for time, *rest in found.recent.head(8)["time", "category", "zone"].rows()
            ],
            **figures.view_figures(self._base_map(board), found),
        }

    def incidents(self, wanted: Filter) -> pl.DataFrame:
        """The rows of a view, as `export` writes them."""
        board = self.refresh()
        wanted = tallies.with_default_dates(board, wanted)
        rows = board.rows.lazy().filter(wanted.in_dates(), *wanted.apart_from_dates(board))
        found = rows.select(*COLUMNS, "count").sort("time").collect()
        return found if (found["count"] != 1).any() else found.drop("count")

    def _outlook(self, board: Board, wanted: Filter) -> Outlook | str | None:
        """The newest forecast for these offences and hours; None while the first is being made."""
        if board.coverage is None:
            return "There are no incidents yet."
        wanted.apart_from_dates(board)
        key = Filter(
            category=wanted.category,
            hours=wanted.hours,
            weekdays=wanted.weekdays,
            where=wanted.where,
        )
        end = board.coverage.end
        # Boxes hold for a whole week, so that there is something to check them against.
        as_of = end if board.coverage.resolution == "month" else end - timedelta(end.weekday())
        stamp = (as_of, board.layers, board.setting.rows_seen)
        with self._planning:
            made = self._forecasts.get(key)
            is_old = (
                made
                and made.version != board.view.store.version
                and time.monotonic() - made.at > REFRESH_SECONDS
            )
            if (made is None or is_old or made.stamp != stamp) and key not in self._pending:
                self._pending = [*self._pending[-7:], key]
                self._forecaster.submit(self._forecast, board.view, key, stamp)
        return made.outlook if made else None

    def _forecast(self, view: View, key: Filter, stamp: tuple[Any, ...]) -> None:
        if key not in self._pending:  # overtaken by later requests
            return
        outlook: Outlook | str = "The forecast failed. Run `crimescape hotspots` to see why."
        try:
            selection = Selection.of(view, key.category, key.where, stamp[0])
            options = replace(self.options, hours=key.hours, weekdays=key.weekdays)
            outlook = look_ahead(Job.of(selection, options, selection.as_of))
        except CrimescapeError as error:
            outlook = str(error)
        finally:
            with self._planning:
                self._forecasts.pop(key, None)
                self._forecasts[key] = _Made(outlook, stamp, view.store.version, time.monotonic())
                if len(self._forecasts) > FORECASTS_KEPT:
                    self._forecasts.popitem(last=False)
                self._pending = [each for each in self._pending if each != key]
            self.revision += 1

    def _targets(self, board: Board, wanted: Filter, outlook: Outlook | None) -> pl.LazyFrame:
        """The rows that pass the filters at any date; for a forecast, those it is about."""
        if outlook is None:
            return board.rows.lazy().filter(*wanted.apart_from_dates(board))
        rows = board.rows.lazy().filter(
            *replace(wanted, zone=(), subzone=()).apart_from_dates(board)
        )
        return rows.filter(~pl.col("category").is_in(outlook.left_out).fill_null(False)).drop_nulls(
            "cell"
        )

    def forecast(self, wanted: Filter) -> Json:
        board = self.refresh()
        outlook, base = self._outlook(board, wanted), self._base_map(board)
        if not isinstance(outlook, Outlook) or base is None:
            return (
                {"state": "working"} if outlook is None else {"state": "none", "why": str(outlook)}
            )
        forecast = outlook.forecast
        dates = Filter(forecast.start, forecast.end).in_dates()
        since = (
            self._targets(board, wanted, outlook)
            .filter(dates)
            .select("x", "y", "count", "day")
            .collect()
        )
        hits = forecast.boxes.totals(*since["x", "y", "count"].to_numpy().T).astype(int)
        days = int(since["day"].to_numpy().max(initial=0)) - day_number(forecast.start) + 1
        expected = forecast.expected.sum() * days / (forecast.end - forecast.start).days
        table = outlook.table.with_columns(since=hits)
        return {
            "state": "ready",
            "period": phrases.period(forecast.start, forecast.end),
            "expected": phrases.about(forecast.expected.sum()),
            "cover": (
                f"{phrases.counted(len(table), 'box')} on {phrases.percent(outlook.area_share)} "
                "of the area"
            ),
            "hits": int(hits.sum()),
            "incidents": int(since["count"].sum()),
            "progress": figures.progress(
                int(hits.sum()), int(since["count"].sum()), expected, days
            ),
            "boxes": table.select(
                "rank", "streets", "zone", "priority", "status", "expected", "probability", "since"
            ).to_dicts(),
            "fading": len(outlook.fading),
            "traces": base.tracked_boxes(
                forecast.boxes.polygons(), table, outlook.fading.polygons()
            ),
            "weekdays": figures.weekday_chart(table, outlook.profiles).figure
            if outlook.profiles.any()
            else None,
        }

    def place(self, wanted: Filter, box: int | None) -> Json:
        """The last year of one box, or of the zone in the filter, with its reasons."""
        board = self.refresh()
        if board.coverage is None:
            raise TooLittleDataError("There are no incidents yet.")
        outlook, base, bounds = self._outlook(board, wanted), self._base_map(board), None
        year = Filter(board.coverage.end - timedelta(371)).in_dates()
        columns = ("x", "y", "count", "day", "minute", "category")
        if box is None:
            title, rows = (
                ", ".join(wanted.subzone or wanted.zone) or "Everywhere",
                self._targets(board, wanted, None).filter(year).select(columns).collect(),
            )
            facts = _zone_facts(outlook, wanted)
        elif isinstance(outlook, Outlook) and base and 1 <= box <= len(outlook.table):
            row, square = (
                outlook.table.row(box - 1, named=True),
                outlook.forecast.boxes.take(np.array([box - 1])),
            )
            near = (
                (pl.col(axis) - at[0]).abs() < square.side
                for axis, at in (("x", square.x), ("y", square.y))
            )
            rows = (
                self._targets(board, wanted, outlook).filter(year, *near).select(columns).collect()
            )
            rows = rows.filter(
                pl.Series(square.locate(rows["x"].to_numpy(), rows["y"].to_numpy()) >= 0)
            )
            title, bounds = (
                f"Box {box}: {row['streets'] or row['zone']}",
                base.zoom_to(square.polygons())[0],
            )
            facts = [
                row["reason"],
                f"{row['priority'].title()} "
                f"priority{', ' + row['status'] if row['status'] else ''}: {row['expected']:.2f} "
                f"expected, and the chance of any is {phrases.chance(row['probability'])}.",
            ]
        else:
            raise InputError(f"There is no box {box} in the current forecast.")
        top = (
            rows.group_by("category")
            .agg(pl.col("count").sum())
            .sort("count", descending=True)
            .drop_nulls()
            .head(3)
        )
        if len(top) > 1:
            facts.append(
                "Commonest in the last year: "
                f"{phrases.joined([f'{name} ({n:,})' for name, n in top.rows()])}."
            )
        week = tallies.by_hour_of_week(rows)
        history = figures.trend_chart(tallies.history(board, rows)).figure
        return {
            "title": title,
            "facts": facts,
            "bounds": bounds,
            "history": history,
            "week": week_chart(week).figure if week.any() else None,
        }


def _zone_facts(outlook: Outlook | str | None, wanted: Filter) -> list[str]:
    if not isinstance(outlook, Outlook) or wanted.subzone:
        return []
    boxes = outlook.table.filter(pl.col("zone").is_in(wanted.zone))
    if boxes.is_empty():
        return ["No forecast box lies here."]
    return [
        f"{phrases.counted(len(boxes), 'forecast box')} here, with about "
        f"{phrases.about(float(boxes['expected'].sum()))} incidents expected. The first is box "
        f"{boxes['rank'][0]}. {boxes['reason'][0]}"
    ]
