"""Background sources of incidents for a running dashboard."""

import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from crimescape.api.dashboard import Dashboard
from crimescape.api.importing import ingest
from crimescape.api.main_job import load_demo
from crimescape.api.posting import Poster, posted_batch
from crimescape.errors import CrimescapeError, InputError
from crimescape.sources.files import PathLike, readable_in
from crimescape.sources.incidents import Reading
from crimescape.sources.simulated import simulate_city

REPLAYED_WEEKS = 52
REPLAYED_AT_ONCE = 3
Chore = Callable[[], object]


def repeat(
    chore: Chore, seconds: float, name: str, dashboard: Dashboard, stop: threading.Event
) -> None:
    """Do a chore until `stop`. A failure is shown on the page, and the chore is tried again."""

    def loop() -> None:
        while not stop.is_set():
            try:
                chore()
                dashboard.notify(name, None)
            except Exception as error:
                known = isinstance(error, CrimescapeError | OSError)
                dashboard.notify(name, f"{name}: {error if known else type(error).__name__}")
            stop.wait(seconds)

    threading.Thread(target=loop, name=name, daemon=True).start()


class FolderWatcher:
    """Imports each new or changed file, once it has stopped growing."""

    def __init__(self, folder: PathLike, workspace: PathLike, dashboard: Dashboard) -> None:
        if not Path(folder).is_dir():
            raise InputError(f"--watch {folder} is not a folder.")
        self._folder, self._workspace, self._dashboard = Path(folder), workspace, dashboard
        self._last: dict[Path, tuple[int, int]] = {}
        self._done: dict[Path, tuple[int, int]] = {}

    def __call__(self) -> None:
        own = Path(self._workspace).resolve()
        paths = [
            path for path in readable_in(self._folder) if not path.resolve().is_relative_to(own)
        ]
        seen = {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in paths}
        for gone in self._done.keys() - seen.keys():
            self._dashboard.notify(str(gone), None)
        for path in sorted(seen, key=seen.__getitem__):
            if seen[path] == self._last.get(path) != self._done.get(path):
                try:
                    imported = ingest(path, workspace=self._workspace)
                    problem = (
                        imported.rows_rejected and f"{imported.rows_rejected:,} rows were rejected."
                    )
                except CrimescapeError as error:
                    problem = str(error)
                self._dashboard.notify(
                    str(path), f"Watched file {path.name}: {problem}" if problem else None
                )
                self._done[path] = seen[path]
        self._last = seen


def prepare_replay(workspace: PathLike, seed: int) -> pl.DataFrame:
    """Load a simulated city up to a year ago, and return the incidents still to come."""
    monday = date.today() - timedelta(date.today().weekday())
    city = simulate_city(monday, weeks=130 + REPLAYED_WEEKS, seed=seed)
    is_past = pl.col("occurred") < monday - timedelta(weeks=REPLAYED_WEEKS)
    load_demo(workspace, replace(city, incidents=city.incidents.filter(is_past)))
    coming = city.incidents.filter(~is_past)
    text = pl.col("id", "occurred").cast(pl.String)
    return coming.with_columns(text).select(
        "id", time="occurred", lon="longitude", lat="latitude", category="offence", area="district"
    )


def replayer(coming: pl.DataFrame, poster: Poster) -> Chore:
    batches = coming.iter_slices(REPLAYED_AT_ONCE)

    def post_next() -> None:
        if (rows := next(batches, None)) is not None:
            poster.post(posted_batch(rows.to_dicts(), Reading()))

    return post_next
