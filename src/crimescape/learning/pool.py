"""Run independent pieces of work on every core, or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from crimescape.arrays import Floats
from crimescape.learning import cluster
from crimescape.progress import counted

Job = TypeVar("Job")
Done = TypeVar("Done")
Arrays = dict[str, Floats]
MOST_WORKERS = 8  # each holds its own working arrays


def repeatable() -> AbstractContextManager[object]:
    """Keep linear algebra to one thread, since splitting it changes the last digits."""
    return cast(AbstractContextManager[object], threadpool_limits(1))


def in_parallel(
    work: Callable[[Job], Done], jobs: Sequence[Job], what: str, *, processes: bool = False
) -> list[Done]:
    """Results in the order of `jobs`.

    Threads start at once and share the data. `processes` suit long work that holds the GIL.
    Inside `use_cluster`, the cluster's workers do it either way.
    """
    done = dict(_as_finished(work, jobs, what, processes=processes))
    return [done[number] for number in range(len(jobs))]


def resumably(
    work: Callable[[Job], Arrays], jobs: Sequence[Job], what: str, folder: Path | None, version: str
) -> list[Arrays]:
    """`in_parallel`, keeping each result in `folder` under a hash of its job and `version`."""
    if folder is None:
        return in_parallel(work, jobs, what, processes=True)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{joblib.hash((version, job))}.npz" for job in jobs]
    waiting = {path: job for path, job in zip(paths, jobs, strict=True) if not path.exists()}
    names = list(waiting)
    for number, arrays in _as_finished(work, list(waiting.values()), what, processes=True):
        draft = names[number].with_suffix(".part")
        with draft.open("wb") as stream:
            np.savez_compressed(stream, allow_pickle=False, **arrays)
        draft.replace(names[number])
    return [dict(np.load(path)) for path in paths]


def _numbered(work: Callable[[Job], Done], item: tuple[int, Job]) -> tuple[int, Done]:
    return item[0], work(item[1])


def _as_finished(
    work: Callable[[Job], Done], jobs: Sequence[Job], what: str, *, processes: bool
) -> Iterator[tuple[int, Done]]:
    each, items = partial(_numbered, work), list(enumerate(jobs))
    if cluster.client.get() is not None:
        yield from counted(cluster.on_the_cluster(each, items), what, len(jobs))
        return
    workers = min(joblib.cpu_count(), MOST_WORKERS, max(len(jobs), 1))
    backend = (
        {"backend": "loky", "inner_max_num_threads": 1} if processes else {"backend": "threading"}
    )
    with repeatable(), joblib.parallel_config(**backend):
        pool = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
        yield from counted(pool(map(joblib.delayed(each), items)), what, len(jobs))
