"""Download a portal's incidents, keeping each tidy page so that a stopped download resumes."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
import xxhash

from crimescape.errors import InputError, ServiceError
from crimescape.progress import counted
from crimescape.sources.address_columns import GIVEN_NUMBER, GIVEN_TOWN
from crimescape.sources.batches import Batch, Reading
from crimescape.sources.portals.addresses import Feed
from crimescape.sources.portals.arcgis import ArcGis
from crimescape.sources.portals.layout import Layout, survey
from crimescape.sources.portals.pages import Portal, PortalPage, has_row_ids
from crimescape.sources.portals.police_uk import PoliceUk
from crimescape.sources.portals.socrata import Socrata
from crimescape.sources.tables import Table
from crimescape.workspace.disk import write_atomically
from crimescape.workspace.journal import Settings
from crimescape.workspace.layers import read_boundary
from crimescape.workspace.store import Store


@dataclass(frozen=True)
class Download:
    """`batch` is None when nothing has changed. `state` is what the workspace should remember."""

    feed: Feed
    batch: Batch | None
    state: dict[str, Any]
    folder: Path

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass
class _Progress:
    """How far a download has come. `since` is None when it takes the whole dataset."""

    mark: Any
    since: Any
    layout: Layout | None
    resume: Any = None
    pages: int = 0
    read: int = 0
    filtered: int = 0


@dataclass
class _Staging:
    """A folder of tidy pages. Raw rows, which may name people, stay in memory."""

    client: Portal
    folder: Path
    given: Reading
    remembered: Reading
    progress: _Progress

    @property
    def _progress_file(self) -> Path:
        return self.folder / "position.json"

    @cached_property
    def _sample(self) -> list[Table]:
        return self.client.sample()

    def resume(self) -> None:
        if self._progress_file.exists():
            saved = json.loads(self._progress_file.read_bytes())
            # If the data has changed, rows may have moved, and an offset into them means nothing.
            if saved["mark"] == self.progress.mark:
                self.progress = _Progress(**{**saved, "layout": Layout(**saved["layout"])})

    def start_over(self) -> None:
        self._progress_file.unlink(missing_ok=True)
        self.progress = _Progress(self.progress.mark, None, self.progress.layout)

    def fetch(self) -> None:
        try:
            while not all(map(self._take, self._pages())):
                self.start_over()
        except (KeyError, TypeError, AttributeError):
            raise ServiceError(
                f"{self.client.name} sent rows in an unexpected form. Check the address."
            ) from None

    def _pages(self) -> Iterable[PortalPage]:
        pages = self.client.distinct_pages(self.progress.since, self.progress.resume)
        return counted(pages, "Downloading")

    def _take(self, page: PortalPage) -> bool:
        """Stage a page. False if it shows that the rows before it must be read in another way."""
        progress, earlier = self.progress, self.progress.layout
        layout = earlier
        if layout is None or not layout.accounts_for(page.table):
            layout = survey(self._sample, page.table, self.given, self.remembered, earlier)
        batch = layout.read(page.table, self.given, self.remembered)
        progress.layout = layout.with_times_of(batch)
        is_first = progress.since is None and not progress.pages
        if earlier and not is_first and not progress.layout.reads_like(earlier):
            return False
        self.folder.mkdir(parents=True, exist_ok=True)
        batch.rows.drop(GIVEN_NUMBER, GIVEN_TOWN, strict=False).write_parquet(
            self.folder / f"rows-{progress.pages}.parquet"
        )
        batch.rejected.with_columns(pl.col("row") + progress.read).write_parquet(
            self.folder / f"rejected-{progress.pages}.parquet"
        )
        progress.resume = page.resume
        progress.pages += 1
        progress.read += batch.rows_read
        progress.filtered += batch.filtered
        write_atomically(self._progress_file, json.dumps(asdict(progress)).encode())
        return True

    def joined(self, kind: str) -> pl.DataFrame:
        paths = (self.folder / f"{kind}-{n}.parquet" for n in range(self.progress.pages))
        return pl.concat((pl.read_parquet(path.read_bytes()) for path in paths), how="diagonal")


def download(
    feed: Feed, store: Store, settings: Settings, given: Reading, *, full: bool, staging: Path
) -> Download:
    """The pages become one batch: the rows of one id, or identical rows, may span pages."""
    before = settings.feeds.get(str(feed), {})
    # Feeds that were added before a token had to name its host have been sent it all along.
    had_token = before.get("had_token", bool(before))
    same_reading = before and _as_json(asdict(Reading(**before["given"]))) == _as_json(
        asdict(given)
    )
    layout = Layout(**before["facts"]) if same_reading and before["facts"] else None
    with _client(feed, store, had_token=had_token) as client:
        continues = layout and not full and client.can_continue_from(before["mark"])
        since = before["mark"] if continues else None
        if layout and since is None:
            layout = replace(layout, filled=[], timed=[])  # so that the columns are judged afresh
        key = json.dumps([str(feed), since, asdict(given)]).encode()
        folder = staging / f"feed-{xxhash.xxh3_64_hexdigest(key)}"
        # The mark is taken first, so that what changes during the download is fetched next time.
        pages = _Staging(
            client, folder, given, settings.reading, _Progress(client.mark(), since, layout)
        )
        pages.resume()
        batch, mark = _batch(feed, pages)
    assert pages.progress.layout is not None
    state = {
        "feed": asdict(feed),
        "given": asdict(given),
        "mark": mark,
        "facts": asdict(pages.progress.layout),
        "had_token": had_token,
    }
    return Download(feed, batch, _as_json(state), folder)


def _as_json(value: Any) -> Any:
    """So that it equals what was stored when nothing has changed."""
    return json.loads(json.dumps(value))


def _client(feed: Feed, store: Store, *, had_token: bool) -> Portal:
    if feed.portal == "police-uk":
        boundary = read_boundary(store)
        return PoliceUk(feed.origin, None if boundary is None else boundary.bounds)
    if feed.portal == "arcgis":
        return ArcGis(feed.origin, feed.path, feed.query, had_token=had_token)
    return Socrata(feed.origin, feed.path, feed.query)


def _batch(feed: Feed, pages: _Staging) -> tuple[Batch | None, Any]:
    """The batch, and the mark from which the next sync goes on."""
    pages.fetch()
    progress = pages.progress
    if not progress.pages or progress.layout is None:
        if progress.since is None:
            raise InputError(f"{feed} has no rows.")
        return None, progress.since
    rows = pages.joined("rows")
    mark = pages.client.mark_after(progress.mark, progress.since, rows)
    if mark is None and progress.since is not None:  # these changes cannot be matched by id
        pages.start_over()
        return _batch(feed, pages)
    batch = Batch(
        str(feed),
        rows,
        pages.joined("rejected"),
        progress.filtered,
        progress.layout.roles,
        progress.layout.reading,
        "",
        [],
        whole=progress.since is None,
        trusted_ids=has_row_ids(rows),
    )
    return batch, mark
