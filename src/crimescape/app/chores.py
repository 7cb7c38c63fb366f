"""Background sources of incidents for a running dashboard."""

import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from crimescape.app.dashboard import Dashboard
from crimescape.briefing.main_job import load_demo
from crimescape.errors import CrimescapeError
from crimescape.importing.posting import Poster, posted_batch
from crimescape.options import PathLike
from crimescape.options.naming import in_a_page
from crimescape.sources.batches import Reading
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
            except CrimescapeError as error:
                dashboard.notify(name, f"{name}: {in_a_page(error.with_flags)}")
            except Exception as error:
                why = error if isinstance(error, OSError) else type(error).__name__
                dashboard.notify(name, f"{name}: {why}")
            stop.wait(seconds)

    threading.Thread(target=loop, name=name, daemon=True).start()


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
