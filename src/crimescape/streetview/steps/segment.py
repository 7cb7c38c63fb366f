"""Turn the workspace's views into class shares, or import shares that were computed elsewhere."""

import sys
from collections import Counter
from pathlib import Path

import polars as pl

from crimescape import phrases
from crimescape.errors import InputError, TooLittleDataError, listing
from crimescape.options import takes
from crimescape.progress import busy
from crimescape.reporting.result import Result
from crimescape.streetview.options import ImportSharesOptions, Segmenting, SegmentOptions
from crimescape.streetview.report.imagery import credits_of, google_cost
from crimescape.streetview.report.results import skipped_sentence, step_result
from crimescape.streetview.report.segment import (
    SHOWN,
    shares_ledger,
    shares_page,
    stored_overlays,
)
from crimescape.streetview.sources.catalogue import GOOGLE
from crimescape.streetview.sources.classes import CLASSES, label_map_of
from crimescape.streetview.sources.google import Google
from crimescape.streetview.sources.images import MISSING
from crimescape.streetview.sources.rows import is_path, named, rows_of
from crimescape.streetview.sources.shares import read_shares
from crimescape.streetview.vision import batches, runners
from crimescape.streetview.vision.engine import Engine
from crimescape.streetview.vision.libraries import require_extra
from crimescape.streetview.vision.segmenters import (
    Segmenter,
    find_segmenter,
    licence_note,
    parse_size,
)
from crimescape.workspace.store import Store
from crimescape.workspace.street_store import IMAGE, SHARES, VIEWS, Ledger, StreetStore

DEFAULT_SEGMENTER = "upernet"
BEYOND_THE_CAP = "beyond --max-requests"


def _announce(sentence: str) -> None:
    """For what the user must read before the work starts, and not in a report after it."""
    print(sentence, file=sys.stderr)


def choose_segmenter(files: StreetStore, options: Segmenting) -> tuple[Segmenter, dict[str, str]]:
    """The segmenter, and the options that give it again. With no name, the last one used."""
    require_extra()
    last = {} if options.segmenter else files.facts(SHARES).get("options", {})
    name = str(options.segmenter or last.get("segmenter", DEFAULT_SEGMENTER))
    label_map = last.get("label_map") if options.label_map is None else options.label_map
    size = options.size or last.get("size")
    if note := licence_note(name):
        _announce(note)
    segmenter = find_segmenter(
        name, label_map=label_map_of(label_map), size=parse_size(size), download=options.download
    )
    chosen = {"segmenter": name, "label_map": label_map, "size": size}
    return segmenter, {
        option: str(Path(value).resolve() if Path(value).exists() else value)
        for option, value in chosen.items()
        if is_path(value)
    }


@takes(SegmentOptions)
def segment_imagery(options: SegmentOptions) -> Result:
    """A model sees each view once, and its shares replace any from another model.

    Tables: `shares` and `credits`.
    """
    require_extra()
    on_cpu = options.device == "cpu" or batches.uses_cluster()
    files = StreetStore(Store.existing(options.workspace))
    if (views := files.read(VIEWS)) is None:
        raise InputError("The workspace has no imagery. Run `crimescape streetview imagery` first.")
    model, chosen = choose_segmenter(files, options)
    with files.working(), files.ledger(shares_ledger(model.key)) as ledger:
        before = ledger.finished()
        waiting = (
            views.filter(~pl.col(IMAGE).is_in(list(before))).unique(IMAGE, keep="first").sort(IMAGE)
        )
        paid = _within_cap(waiting.filter(source=GOOGLE), options)
        if len(waiting):
            with busy("Preparing the model"):
                engine = Engine.prepare(
                    model, files.folder / "compiled", runners.CPU if on_cpu else None
                )
            on_disk = waiting.drop_nulls("path")
            paths = [str((files.folder / path).resolve()) for path in on_disk["path"]]
            on_disk = on_disk.with_columns(path=pl.Series(paths, dtype=pl.String))
            batches.segment_files(engine, on_disk, ledger, files.folder.resolve() / "progress")
            if len(paid):
                with Google(permitted=options.google_permission) as service:
                    batches.segment_in_memory(engine, paid, service.picture, ledger)
        shares, skipped = _collected(views, ledger)
        made = {"segmenter": model.name, "key": model.key, "views": files.facts(VIEWS)["digest"]}
        files.write(SHARES, shares, **made, options=chosen)
        new = len(ledger.finished()) - len(before)
    cached = views[IMAGE].n_unique() - len(waiting)
    lead = [
        f"{phrases.counted(len(shares), 'view')} have shares. This run segmented "
        f"{phrases.counted(new, 'image')}; {cached:,} had been done before.",
        *skipped_sentence(skipped, "views"),
    ]
    sample = shares[IMAGE].gather_every(max(len(shares) // SHOWN, 1)).head(SHOWN)
    overlays = stored_overlays(files, model.key, dict.fromkeys(sample, "View"))
    page = shares_page(files, model.name, lead, shares, overlays)
    settings = {
        "segmenter": model.name,
        "key": model.key,
        "size": model.size,
        "device": options.device,
    }
    tables = {"shares": shares.drop(IMAGE), "credits": credits_of(views)}
    return step_result(
        "segment", page, settings, tables, segmented=new, skipped=dict(skipped)
    ).save(options.out)


def _within_cap(views: pl.DataFrame, options: Segmenting) -> pl.DataFrame:
    """The Google views to buy now. They are in the order of a hash, so a part is a fair sample."""
    if views.is_empty():
        return views
    with Google(permitted=options.google_permission):
        needed = f"The views that are left need {google_cost(len(views))}."
    if (cap := options.max_requests) is None:
        raise InputError(f"{needed} Nothing was bought. Give --max-requests, the most to make now.")
    _announce(f"{needed} Making {min(cap, len(views)):,} now.")
    return views.head(cap)


def _collected(views: pl.DataFrame, ledger: Ledger) -> tuple[pl.DataFrame, Counter[str]]:
    rows, skipped = [], Counter[str]()
    for image, lon, lat, source in views[IMAGE, "lon", "lat", "source"].rows():
        record = ledger.get(image) or {"fault": BEYOND_THE_CAP if source == GOOGLE else MISSING}
        if "fault" in record:
            skipped[record["fault"]] += 1
        else:
            rows.append((image, lon, lat, *record["shares"]))
    if not rows:
        raise TooLittleDataError(
            f"No view could be segmented. {skipped_sentence(skipped, 'views')[0]} Check the "
            "photos, and run `crimescape streetview imagery` again."
        )
    schema = {IMAGE: pl.String, **dict.fromkeys(["lon", "lat", *CLASSES], pl.Float64)}
    return pl.DataFrame(rows, schema, orient="row"), skipped


@takes(ImportSharesOptions)
def import_shares(options: ImportSharesOptions) -> Result:
    """They replace any other shares in the workspace."""
    name = str(named(options.shares))
    found, notes = read_shares(
        rows_of(options.shares), label_map_of(options.label_map), options.crs
    )
    files = StreetStore(Store(options.workspace))
    with files.working():
        earlier = files.facts(SHARES)
        files.write(SHARES, found, segmenter=name, options=earlier.get("options", {}))
    lead = [
        f"Stored {phrases.counted(len(found), 'image')} with {listing(found.columns[2:])}.",
        *notes,
    ]
    if earlier:
        lead.append(
            f"They replace those from {earlier['segmenter']}, since models are never mixed."
        )
    page = shares_page(files, name, lead, found)
    settings = {"shares": name, "label_map": named(options.label_map)}
    return step_result("import-shares", page, settings, {}).save(options.out)
