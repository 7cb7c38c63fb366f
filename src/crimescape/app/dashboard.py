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
from crimescape.app.live.snapshot import Binning, Snapshot, layer_stamps
from crimescape.app.wording import about_an_import, about_filters
from crimescape.compstat.export import COLUMNS
from crimescape.compstat.tabulate import Tabulated, tabulate
from crimescape.errors import InputError, TooLittleDataError
from crimescape.hotspots.options import Budget
from crimescape.hotspots.outlook import TrackedForecast, outlook_of
from crimescape.options import PathLike
from crimescape.reporting.maps import BaseMap
from crimescape.reporting.maps.live import base_json
from crimescape.selection.filter import Filter
from crimescape.selection.incidents import Selection
from crimescape.sources.incidents import KEPT_PREFIX
from crimescape.workspace.groups import read_groups
from crimescape.workspace.store import Store
from crimescape.workspace.view import View

REFIT_SECONDS = 120.0  # the least time between refits of one forecast within its period
RECOUNT_SECONDS = 20.0
MOST_CHOICES = 500
RANKED = 50


class Dashboard:
    """Safe to call from many threads. `revision` rises whenever a page should look again."""

    def __init__(self, workspace: PathLike, options: Budget | None = None) -> None:
        store = Store(workspace)
        if not store.exists:
            with store.writing():
                pass
        self.options, self.revision = options or Budget(), 0
        self.snapshot = Snapshot.load(View(store))
        self.notices: dict[str, str] = {}
        self._refreshing = threading.Lock()
        self._base: tuple[Binning, BaseMap | None] | None = None
        self._outlooks = Background[TrackedForecast]("hotspots", REFIT_SECONDS, self._changed)
        self._tables = Background[Tabulated]("bulletin", RECOUNT_SECONDS, self._changed)
        self._cached_view = lru_cache(maxsize=64)(self._view)

    def close(self) -> None:
        self._outlooks.close()
        self._tables.close()

    def _changed(self) -> None:
        self.revision += 1

    def refresh(self) -> Snapshot:
        """The latest snapshot, loading whatever any process has stored since the last call."""
        with self._refreshing:
            snapshot = self.snapshot
            if snapshot.view.store.is_stale() or layer_stamps(snapshot.view) != snapshot.layers:
                previous = None if snapshot.is_empty else snapshot.coverage
                self.snapshot = Snapshot.load(
                    View(snapshot.view.store.latest(), previous), snapshot
                )
                self._cached_view.cache_clear()
                self.revision += 1
            return self.snapshot

    def notify(self, source: str, message: str | None) -> None:
        """Show or clear a problem with a watched folder or a feed."""
        if self.notices.get(source) != message:
            self.notices = {k: v for k, v in {**self.notices, source: message}.items() if v}
            self.revision += 1

    def _base_map(self, snapshot: Snapshot) -> BaseMap | None:
        binning = snapshot.binning
        if self._base is None or self._base[0] is not binning:
            located = snapshot.rows.select("zone", "x", "y", "cell").drop_nulls("cell")
            area, zones = binning.area, snapshot.levels["zone"]
            self._base = binning, BaseMap.of(snapshot.view, area, zones, located) if area else None
        return self._base[1]

    def count(self, wanted: Filter) -> int:
        return tallies.count(self.refresh(), wanted)

    def missing(self, wanted: Filter) -> list[str]:
        return tallies.missing(self.refresh(), wanted)

    def setup(self) -> Json:
        """What changes seldom: the base map, and the choices of each filter."""
        snapshot = self.refresh()
        base = self._base_map(snapshot)
        kept = [
            name
            for name in snapshot.rows.columns
            if name.startswith(KEPT_PREFIX) or name == "location_type"
        ]
        choices = {
            name: snapshot.distinct(name).head(MOST_CHOICES).to_list()
            for name in ("category", *snapshot.levels, *kept)
        }
        return {
            "key": snapshot.setup_key,
            "name": snapshot.view.name,
            "map": base and base_json(base),
            "has_days": snapshot.is_empty or snapshot.coverage.resolution.has_days,
            "categories": [*read_groups(snapshot.view.store), *choices["category"]],
            "levels": {
                level: {"name": name, "zones": choices[level]}
                for level, name in snapshot.level_names.items()
            },
            "columns": {
                name.removeprefix(KEPT_PREFIX): choices[name] for name in kept if choices[name]
            },
        }

    def view(self, wanted: Filter) -> Json:
        return {**self._cached_view(self.refresh(), wanted), "notices": list(self.notices.values())}

    def _view(self, snapshot: Snapshot, wanted: Filter) -> Json:
        if snapshot.is_empty:
            why = [about_an_import(each, in_the_form=False) for each in snapshot.why_empty]
            return {"empty": True, "setup": snapshot.setup_key, "lacking": why}
        found = tallies.tally(snapshot, wanted)
        return {
            "empty": False,
            "setup": snapshot.setup_key,
            "count": found.count,
            "unlocated": found.unlocated,
            "from": found.start.isoformat(),
            "complete_until": snapshot.coverage.dates.end.isoformat(),
            "totals": figures.totals(found, snapshot.coverage.resolution),
            "lacking": figures.lacking(snapshot.coverage, found, hours=wanted.shift.has_hours),
            "map_note": figures.map_note(snapshot.coverage, found.unlocated),
            "ranked": {name: table.head(RANKED).rows() for name, table in found.ranked.items()},
            "latest": [
                (figures.moment(row["time"], row["precision"]), row["category"], row["zone"])
                for row in found.recent.head(8).iter_rows(named=True)
            ],
            **figures.view_figures(self._base_map(snapshot), found),
        }

    def incidents(self, wanted: Filter) -> pl.DataFrame:
        """The rows of a view, as `export` writes them."""
        snapshot = self.refresh()
        rows = snapshot.matching(tallies.with_default_dates(snapshot, wanted))
        if "stored_time" in snapshot.rows.columns:
            rows = rows.with_columns(time="stored_time")
        found = rows.select(*COLUMNS, "count").sort("time").collect()
        return found if (found["count"] != 1).any() else found.drop("count")

    def _outlook(self, snapshot: Snapshot, wanted: Filter) -> TrackedForecast | str | None:
        """The newest forecast for these offences and hours; None while the first is being made."""
        if snapshot.is_empty:
            return "There are no incidents yet."
        snapshot.matching(wanted)  # refuses a bad filter now, not in the background
        key = wanted.during(None).in_every_zone()
        end = snapshot.coverage.dates.end
        # Boxes hold for a whole week, so that there is something to check them against.
        as_of = end - timedelta(end.weekday()) if snapshot.coverage.resolution.has_days else end

        def work() -> TrackedForecast:
            return outlook_of(Selection.of(snapshot.view, key, as_of), self.options)

        stamp = (as_of, snapshot.layers, snapshot.binning.rows_seen)
        return self._outlooks.latest(key, stamp, snapshot.view.store.version, work)

    def forecast(self, wanted: Filter) -> Json:
        snapshot = self.refresh()
        outlook, base = self._outlook(snapshot, wanted), self._base_map(snapshot)
        if isinstance(outlook, TrackedForecast) and base:
            return current_boxes(snapshot, wanted, outlook, base)
        if outlook is None:
            return {"state": "working"}
        return {"state": "none", "why": about_filters(str(outlook))}

    def compstat(self, wanted: Filter) -> Json:
        """The bulletin's table and alerts for these offences and hours, in one zone or all."""
        snapshot = self.refresh()
        if snapshot.is_empty:
            return {"state": "none", "why": "There are no incidents yet."}
        snapshot.matching(wanted)
        view, as_of = snapshot.view, snapshot.coverage.dates.end
        level = "subzone" if wanted.subzone else "zone"
        filters = wanted.during(None).in_every_zone()
        groups = {} if wanted.category else read_groups(view.store)
        made = self._tables.latest(
            (filters, level),
            (as_of, snapshot.layers, str(groups)),
            view.store.version,
            lambda: tabulate(view, filters, as_of, snapshot.levels[level], groups),
        )
        if not isinstance(made, Tabulated):
            return (
                {"state": "working"}
                if made is None
                else {"state": "none", "why": about_filters(made)}
            )
        zones = wanted.zones_named(level, snapshot.labels)
        period = phrases.period(*made.windows[0].now)
        return {
            "state": "ready",
            "period": period,
            **figures.compstat(made.table, made.basis, zones, made.lacking),
        }

    def place(self, wanted: Filter, box: int | None, at: tuple[float, float] | None) -> Json:
        """The last year of a box, of the zone `at` a map position, or of the zone in the filter."""
        snapshot = self.refresh()
        if snapshot.is_empty:
            raise TooLittleDataError("There are no incidents yet.")
        made = self._outlook(snapshot, wanted)
        outlook = made if isinstance(made, TrackedForecast) else None
        if box is None:
            wanted = replace(wanted, zone=(zone_at(snapshot, *at),), subzone=()) if at else wanted
            return zone_details(snapshot, wanted, outlook)
        if outlook is None or not 1 <= box <= len(outlook.table):
            raise InputError(f"There is no box {box} in the current forecast.")
        return box_details(snapshot, wanted, outlook, box)
