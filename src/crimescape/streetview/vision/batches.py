"""Segment many photos, recording each as it is finished so that none is segmented twice."""

import base64
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import polars as pl

from crimescape.learning import cluster
from crimescape.learning.pool import MOST_WORKERS, resumably
from crimescape.progress import counted
from crimescape.streetview.sources.images import MISSING, BadImageError, opened
from crimescape.streetview.vision.engine import NOTHING_KNOWN, Engine, Outcome
from crimescape.workspace.street_store import Ledger

ROUND = 400  # photos between moves from the pool's small files into the ledger
FEW = 50  # with no more photos than this, starting workers costs more than it saves


@dataclass(frozen=True)
class PhotoJob:
    """One photo, and the name and turn of each view that is wanted of it."""

    photo: Path | bytes
    images: list[str]
    turns: list[float | None]


def run_job(engine: Engine, job: PhotoJob) -> Outcome:
    return engine.segment(job.photo, job.turns)


def _records(images: list[str], outcome: Outcome) -> dict[str, dict[str, Any]]:
    if "fault" in outcome:
        return {image: {"fault": str(outcome["fault"])} for image in images}
    records: dict[str, dict[str, Any]] = {}
    for number, (image, shares) in enumerate(zip(images, outcome["shares"], strict=True)):
        records[image] = (
            {"shares": shares.round(6).tolist()} if shares.any() else {"fault": NOTHING_KNOWN}
        )
        if (mask := outcome.get(f"mask_{number}")) is not None:
            records[image]["mask"] = base64.b64encode(mask.tobytes()).decode()
    return records


def uses_cluster() -> bool:
    return cluster.client.get() is not None


def _with_its_photo(job: PhotoJob) -> PhotoJob:
    """For another machine. One that cannot be read goes as it is, and is reported from there."""
    with suppress(BadImageError), opened(job.photo):
        return replace(job, photo=Path(str(job.photo)).read_bytes())
    return job


def segment_files(engine: Engine, views: pl.DataFrame, ledger: Ledger, progress: Path) -> None:
    """`views` has `image`, `path` and `turn`. A missing file is left for a later run."""
    photos = views.group_by("path").agg(pl.col("image", "turn").sort_by("image")).sort("path")
    jobs = [PhotoJob(Path(path), images, turns) for path, images, turns in photos.rows()]

    def record(done: Iterable[tuple[PhotoJob, Outcome]]) -> None:
        found = (_records(job.images, outcome) for job, outcome in done)
        every = {image: record for records in found for image, record in records.items()}
        ledger.add({image: each for image, each in every.items() if each.get("fault") != MISSING})

    if uses_cluster():
        engine = engine.packed()
    elif engine.on_gpu or (len(jobs) <= FEW and not progress.exists()):
        for job in counted(jobs, "Segmenting"):
            record([(job, run_job(engine.on_every_core(), job))])
        return
    else:
        engine = replace(engine, threads=max(joblib.cpu_count() // MOST_WORKERS, 1))
    for start in range(0, len(jobs), ROUND):
        some, what = jobs[start : start + ROUND], f"Segmenting from {start + 1:,} of {len(jobs):,}"
        sent = list(map(_with_its_photo, some)) if uses_cluster() else some
        outcomes = resumably(partial(run_job, engine), sent, what, progress, engine.segmenter.key)
        record(zip(some, outcomes, strict=True))
        shutil.rmtree(progress, ignore_errors=True)


def segment_in_memory(
    engine: Engine, views: pl.DataFrame, fetch: Callable[[str, float], bytes], ledger: Ledger
) -> None:
    """Fetch each view into memory, and keep only its shares: neither the picture nor its mask."""
    engine = engine.on_every_core()
    for image, photo, heading in counted(views["image", "photo", "turn"].rows(), "Segmenting"):
        try:
            outcome = engine.segment(fetch(photo, heading), [None])
        except BadImageError as error:
            outcome = {"fault": np.array(str(error))}
        outcome.pop("mask_0", None)
        ledger.add(_records([image], outcome))
