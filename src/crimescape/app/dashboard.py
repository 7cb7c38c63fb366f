"""A live workspace: what the dashboard shows, kept current as incidents arrive."""

import threading
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache

import polars as pl

from crimescape import phrases
from crimescape.app import figures
from crimescape.app.background import Background
from crimescape.app.details import Json, box_details, current_boxes, zone_at, zone_details
from crimescape.app.live import tallies
from crimescape.app.live.board import Board, Setting, layer_stamps
from crimescape.app.live.filters import Filter, zones_named
from crimescape.compstat.export import COLUMNS
from crimescape.compstat.tabulate import Tabulated, tabulate
from crimescape.errors import InputError, TooLittleDataError
from crimescape.hotspots.options import Budget
from crimescape.hotspots.outlook import Outlook, outlook_of
from crimescape.options import PathLike
from crimescape.reporting.maps import BaseMap
from crimescape.selection.filter import Filter as RowFilters
from crimescape.selection.incidents import Selection
from crimescape.sources.incidents import KEPT_PREFIX
from crimescape.workspace.groups import read_groups
from crimescape.workspace.store import Store
from crimescape.workspace.view import View

REFIT_SECONDS = 120.0  # the least time between refits of one forecast within its period
RECOUNT_SECONDS = 20.0
MOST_CHOICES = 500
RANKED = 50


def _why_empty(board: Board) -> list[str]:
    try:
        if board.view.store.files():
            _ = board.view.coverage
    except TooLittleDataError as error:
        return [str(error)]
    return []


class Dashboard:
    """Safe to call from many threads. `revision` rises whenever a page should look again."""

    def __init__(self, workspace: PathLike, options: Budget | None = None) -> None:
        store = Store(workspace)
        if not store.exists:
            with store.writing():
                pass
        self.options, self.revision = options or Budget(), 0
        self.board = Board.load(View(store))
        self.notices: dict[str, str] = {}
        self._refreshing = threading.Lock()
        self._base: tuple[Setting, BaseMap | None] | None = None
        self._outlooks = Background[Outlook]("hotspots", REFIT_SECONDS, self._changed)
        self._tables = Background[Tabulated]("bulletin", RECOUNT_SECONDS, self._changed)
        self._cached_view = lru_cache(maxsize=64)(self._view)

    def close(self) -> None:
        self._outlooks.close()
        self._tables.close()

    def _changed(self) -> None:
        self.revision += 1

    def refresh(self) -> Board:
        """The latest board, loading whatever any process has stored since the last call."""
        with self._refreshing:
            board = self.board
            if board.view.store.is_stale() or layer_stamps(board.view) != board.layers:
                self.board = Board.load(View(board.view.store.latest(), board.coverage), board)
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
            "map": base and base.figure([], [], "Map").figure,
            "has_days": board.coverage is None or board.coverage.resolution == "day",
            "categories": [*read_groups(board.view.store), *choices["category"]],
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
                    str(board.corrections),
                    len(board.view.categories),
                    board.rows.width,
                )
            )
        )

    def view(self, wanted: Filter) -> Json:
        return {**self._cached_view(self.refresh(), wanted), "notices": list(self.notices.values())}

    def _view(self, board: Board, wanted: Filter) -> Json:
        if board.coverage is None:
            return {"empty": True, "setup": self._setup_key(board), "lacking": _why_empty(board)}
        found = tallies.tally(board, wanted)
        return {
            "empty": False,
            "setup": self._setup_key(board),
            "count": found.count,
            "unlocated": found.unlocated,
            "from": found.start.isoformat(),
            "complete_until": board.coverage.dates.end.isoformat(),
            "totals": figures.totals(found, monthly=board.coverage.monthly),
            "lacking": figures.lacking(board.coverage, found, hours=wanted.has_hours),
            "map_note": figures.map_note(board.coverage, found.unlocated),
            "ranked": {name: table.head(RANKED).rows() for name, table in found.ranked.items()},
            "latest": [
                (figures.moment(row["time"], row["precision"]), row["category"], row["zone"])
                for row in found.recent.head(8).iter_rows(named=True)
            ],
            **figures.view_figures(self._base_map(board), found),
        }

    def incidents(self, wanted: Filter) -> pl.DataFrame:
        """The rows of a view, as `export` writes them."""
        board = self.refresh()
        wanted = tallies.with_default_dates(board, wanted)
        rows = board.rows.lazy().filter(wanted.in_dates(), *wanted.apart_from_dates(board))
        if "stored_time" in board.rows.columns:
            rows = rows.with_columns(time="stored_time")
        found = rows.select(*COLUMNS, "count").sort("time").collect()
        return found if (found["count"] != 1).any() else found.drop("count")

    def _outlook(self, board: Board, wanted: Filter) -> Outlook | str | None:
        """The newest forecast for these offences and hours; None while the first is being made."""
        if board.coverage is None:
            return "There are no incidents yet."
        wanted.apart_from_dates(board)  # refuses a bad filter now, not in the background
        key = replace(wanted, start=None, end=None, zone=(), subzone=())
        end = board.coverage.dates.end
        # Boxes hold for a whole week, so that there is something to check them against.
        as_of = end if board.coverage.resolution != "day" else end - timedelta(end.weekday())

        def work() -> Outlook:
            selection = Selection.of(
                board.view,
                RowFilters(key.category, key.where, None, key.hours, key.weekdays),
                as_of,
            )
            return outlook_of(selection, self.options)

        stamp = (as_of, board.layers, board.setting.rows_seen)
        return self._outlooks.latest(key, stamp, board.view.store.version, work)

    def forecast(self, wanted: Filter) -> Json:
        board = self.refresh()
        outlook, base = self._outlook(board, wanted), self._base_map(board)
        if isinstance(outlook, Outlook) and base:
            return current_boxes(board, wanted, outlook, base)
        if outlook is None:
            return {"state": "working"}
        return {"state": "none", "why": figures.without_commands(str(outlook))}

    def compstat(self, wanted: Filter) -> Json:
        """The bulletin's table and alerts for these offences and hours, in one zone or all."""
        board = self.refresh()
        if board.coverage is None:
            return {"state": "none", "why": "There are no incidents yet."}
        wanted.apart_from_dates(board)
        view, as_of = board.view, board.coverage.dates.end
        level = "subzone" if wanted.subzone else "zone"
        filters = RowFilters(wanted.category, wanted.where, None, wanted.hours, wanted.weekdays)
        groups = {} if wanted.category else read_groups(view.store)
        made = self._tables.latest(
            (filters, level),
            (as_of, board.layers, str(groups)),
            view.store.version,
            lambda: tabulate(view, filters, as_of, board.levels[level], groups),
        )
        if not isinstance(made, Tabulated):
            return {"state": "working"} if made is None else {"state": "none", "why": made}
        zones = zones_named(board, level, wanted.subzone or wanted.zone)
        period = phrases.period(*made.windows[0].now)
        return {
            "state": "ready",
            "period": period,
            **figures.compstat(made.table, made.basis, zones, made.lacking),
        }

    def place(self, wanted: Filter, box: int | None, at: tuple[float, float] | None) -> Json:
        """The last year of a box, of the zone `at` a map position, or of the zone in the filter."""
        board = self.refresh()
        if board.coverage is None:
            raise TooLittleDataError("There are no incidents yet.")
        made, base = self._outlook(board, wanted), self._base_map(board)
        outlook = made if isinstance(made, Outlook) else None
        if box is None:
            wanted = replace(wanted, zone=(zone_at(board, *at),), subzone=()) if at else wanted
            return zone_details(board, wanted, outlook)
        if outlook is None or base is None or not 1 <= box <= len(outlook.table):
            raise InputError(f"There is no box {box} in the current forecast.")
        return box_details(board, wanted, outlook, base, box)
