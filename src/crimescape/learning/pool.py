"""Run independent pieces of work on every core."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TypeVar, cast

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from crimescape.progress import counted

Job = TypeVar("Job")
Done = TypeVar("Done")
MOST_WORKERS = 8  # each holds its own working arrays


def repeatable() -> AbstractContextManager[object]:
    """Keep linear algebra to one thread, since splitting it changes the last digits."""
    return cast(AbstractContextManager[object], threadpool_limits(1))


def in_parallel(work: Callable[[Job], Done], jobs: Sequence[Job], what: str) -> list[Done]:
    """Results in the order of `jobs`. Threads share the data, and NumPy lets go of the GIL."""
    pool = Parallel(min(cpu_count(), MOST_WORKERS), prefer="threads", return_as="generator")
    with repeatable():
        results: Iterable[Done] = pool(delayed(work)(job) for job in jobs)
        return list(counted(results, what, len(jobs)))
