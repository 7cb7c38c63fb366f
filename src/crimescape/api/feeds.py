"""Download a portal's incidents, keeping each tidy page so that a stopped download resumes."""

import json
import re
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import polars as pl
import xxhash

from crimescape.api.checks import one_of
from crimescape.errors import InputError, ServiceError, listing
from crimescape.progress import counted
from crimescape.sources.incidents import Batch, Reading, read_incidents
from crimescape.sources.portals import arcgis, police_uk, socrata
from crimescape.sources.portals.pages import MOST_PAGES, Page
from crimescape.sources.tables import ROW
from crimescape.workspace.journal import Settings
from crimescape.workspace.layers import read_boundary
from crimescape.workspace.store import Store, write_atomically

PORTALS = ("socrata", "arcgis", "police-uk")
_NO_FILTERS = {"where", "accessType", "app_token", "token", "bom", "format", "cacheBust"}
Client = socrata.Socrata | arcgis.ArcGis | police_uk.PoliceUk


@dataclass(frozen=True)
class Feed:
    """A portal address, without any password or token that was typed into it."""

    origin: str
    path: str
    query: str | None
    portal: str

    @classmethod
    def parse(cls, url: str, portal: str | None) -> "Feed":
        try:
            parts = urlsplit(url.strip())
        except ValueError:
            raise InputError("That is not a web address.") from None
        options = parse_qs(parts.query)
        known = {
            "arcgis": arcgis.LAYER.match(parts.path),
            "police-uk": parts.hostname == "data.police.uk" or "crimes-street" in parts.path,
            "socrata": socrata.DATASET.search(parts.path),
        }
        portal = (
            one_of("--portal", portal, PORTALS)
            if portal
            else next((name for name, found in known.items() if found), None)
        )
        if portal is None:
            raise InputError(
                "That address is not a Socrata dataset, an ArcGIS layer or data.police.uk. Name "
                "the kind with --portal, or download the file and import that."
            )
        return cls(
            f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
            parts.path.rstrip("/"),
            _filter_in(options, portal),
            portal,
        )

    def __str__(self) -> str:
        return self.origin + self.path + (f" where {self.query}" if self.query else "")

    def client(self, store: Store) -> Client:
        if self.portal == "police-uk":
            boundary = read_boundary(store)
            return police_uk.PoliceUk(self.origin, None if boundary is None else boundary.bounds)
        return (socrata.Socrata if self.portal == "socrata" else arcgis.ArcGis)(
            self.origin, self.path, self.query
        )


def _filter_in(options: dict[str, list[str]], portal: str) -> str | None:
    """The address's filters as one condition. Ignoring one would import rows not asked for."""
    if unknown := options.keys() & {
        "$query",
        "$q",
        "geometry",
        "objectIds",
        "time",
        "poly",
        "lat",
    } - ({"time", "lat"} if portal == "socrata" else set()):
        raise InputError(
            f"The address has {listing(unknown)}, which cannot be synced. Filter with `$where=` or "
            "`where=` instead."
        )
    tests = options.get("$where", options.get("where", []))
    if portal == "socrata":
        columns = [
            name for name in options if re.fullmatch(r"\w+", name) and name not in _NO_FILTERS
        ]
        tests += ["{} = '{}'".format(name, options[name][0].replace("'", "''")) for name in columns]
    return " AND ".join(f"({test})" if len(tests) > 1 else test for test in tests) or None


@dataclass(frozen=True)
class Download:
    """`batch` is None when nothing has changed. `state` is what the workspace should remember."""

    feed: Feed
    batch: Batch | None
    state: dict[str, Any]
    folder: Path

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def download(
    feed: Feed, store: Store, settings: Settings, given: Reading, *, full: bool, staging: Path
) -> Download:
    """The pages become one batch: the rows of one id, or identical rows, may span pages."""
    before = settings.feeds.get(str(feed), {})
    same_reading = json.dumps(before.get("given")) == json.dumps(asdict(given))
    since = before.get("mark") if same_reading and not full else None
    key = json.dumps([str(feed), since, asdict(given)]).encode()
    folder = staging / f"feed-{xxhash.xxh3_64_hexdigest(key)}"
    progress_file = folder / "progress.json"
    with feed.client(store) as client:
        progress = json.loads(progress_file.read_bytes()) if progress_file.exists() else {}
        # Taken first, so that what changes during the download is fetched next time.
        mark = client.mark()
        if progress.get("mark", mark) != mark or not progress:
            # Rows may have moved between pages since, so an offset into them means nothing.
            progress = {
                "mark": mark,
                "resume": None,
                "pages": 0,
                "read": 0,
                "filtered": 0,
                "facts": before.get("facts") if since else None,
            }
        for page in counted(_pages(client, since, progress["resume"]), "Downloading"):
            progress = _stage(page, progress, folder, given, settings.reading)
            write_atomically(progress_file, json.dumps(progress).encode())
    # Through JSON, so that it equals what was stored when nothing has changed.
    state = json.loads(
        json.dumps(
            {"feed": asdict(feed), "given": asdict(given), "mark": mark, "facts": progress["facts"]}
        )
    )
    if not progress["pages"]:
        if since is None:
            raise InputError(f"{feed} has no rows.")
        return Download(feed, None, state, folder)
    rows, rejected = (
        pl.concat(
            (
                pl.read_parquet((folder / f"{kind}-{n}.parquet").read_bytes())
                for n in range(progress["pages"])
            ),
            how="diagonal",
        )
        for kind in ("rows", "rejected")
    )
    # Without one id for each row, a part of the data cannot be matched with what is stored.
    if feed.portal != "police-uk" and (
        "id" not in rows.columns or rows["id"].drop_nulls().n_unique() < len(rows)
    ):
        state["mark"] = None
    facts = progress["facts"]
    used = replace(Reading(**facts["used"]), columns={})
    batch = Batch(
        str(feed),
        rows,
        rejected,
        progress["filtered"],
        facts["roles"],
        used,
        uuid.uuid4().hex,
        [],
        whole=since is None,
        trusted_ids=True,
    )
    return Download(feed, batch, state, folder)


def _pages(client: Client, since: Any, resume: Any) -> Iterator[Page]:
    previous = None
    try:
        for number, page in enumerate(client.pages(since, resume)):
            content = page.table.digest()
            if number == MOST_PAGES or (
                content == previous and len(page.table.sample.drop(ROW).unique()) > 1
            ):
                raise ServiceError(
                    f"{client.name} sends the same page again and again. Download the file instead."
                )
            previous = content
            yield page
    except (KeyError, TypeError, AttributeError):
        raise ServiceError(
            f"{client.name} sent rows in an unexpected form. Check the address."
        ) from None


def _stage(
    page: Page, progress: dict[str, Any], folder: Path, given: Reading, remembered: Reading
) -> dict[str, Any]:
    """Only tidy rows reach the disk. The first page decides the columns for all the rest."""
    table, facts = page.table, progress["facts"]
    if facts:
        absent = [name for name in facts["needed"] if name not in table.schema]
        table = replace(
            table,
            frame=table.frame.with_columns(pl.lit(None, pl.String).alias(name) for name in absent),
        )
        given = replace(
            Reading(**facts["used"]),
            columns=facts["named"],
            timezone=facts["used"]["timezone"] or given.timezone,
        )
    batch = read_incidents(table, given, remembered)
    folder.mkdir(parents=True, exist_ok=True)
    batch.rows.write_parquet(folder / f"rows-{progress['pages']}.parquet")
    batch.rejected.with_columns(pl.col("row") + progress["read"]).write_parquet(
        folder / f"rejected-{progress['pages']}.parquet"
    )
    assert batch.columns is not None
    facts = facts or {
        "roles": batch.roles,
        "used": asdict(batch.used),
        "named": batch.columns.named(),
        "needed": batch.columns.names,
    }
    counts = {"pages": 1, "read": batch.rows_read, "filtered": batch.filtered}
    return {
        **progress,
        **{name: progress[name] + n for name, n in counts.items()},
        "resume": page.resume,
        "facts": facts,
    }
