"""Send the pool's work to a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import field
from importlib.metadata import version
from typing import Annotated, Any

from threadpoolctl import threadpool_limits

from crimescape.errors import InputError, ServiceError
from crimescape.options import Option, Options, takes

PATIENCE = 30  # seconds to wait for the scheduler, or with no worker at all
client: ContextVar[Any] = ContextVar("client", default=None)


class ClusterOptions(Options):
    """Run the backtests, studies and segmentation in a `with` block on a Dask cluster."""

    address: Annotated[str, Option("The Dask scheduler's address, such as tcp://HOST:8786.")] = (
        field(kw_only=False)
    )


@takes(ClusterOptions)
def use_cluster(options: ClusterOptions) -> AbstractContextManager[None]:
    if not options.address.strip():  # Dask would start a cluster of its own
        raise InputError("The cluster's address is empty. Give one such as tcp://HOST:8786.")
    return _connected(options.address)


@contextmanager
def _connected(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--cluster needs Dask. In a clone, run: pip install ".[cluster]"'
        ) from None
    try:
        connection = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError):
        raise ServiceError(
            f"No Dask scheduler answers at {address}. Check the address, such as tcp://HOST:8786."
        ) from None
    with connection:
        _require_workers(connection)
        theirs = connection.run(version, "crimescape", on_error="return").values()
        if any(each != version("crimescape") for each in theirs):
            raise ServiceError(f"Every worker needs crimescape {version('crimescape')} installed.")
        token = client.set(connection)
        try:
            yield
        finally:
            client.reset(token)


def _require_workers(connection: Any) -> None:
    try:
        connection.wait_for_workers(1, timeout=PATIENCE)
    except OSError:  # which a time-out is too
        raise ServiceError(
            "The cluster has no worker. Start one with `dask worker ADDRESS`."
        ) from None


def _run(work: Callable[[Any], Any], job: Any) -> Any:
    with threadpool_limits(1):
        return work(job)


def on_the_cluster(work: Callable[[Any], Any], jobs: Sequence[Any]) -> Iterator[Any]:
    """Results as they come. A job whose worker dies is done again by another."""
    import cloudpickle
    from distributed import KilledWorker, wait

    connection = client.get()

    def sent(value: Any) -> Any:
        """As a task, a value reaches each worker once, unchanged, and outlives any of them."""
        return connection.submit(cloudpickle.loads, cloudpickle.dumps(value), pure=False)

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of large values
        shared = sent(work)
        waiting = {connection.submit(_run, shared, sent(job), pure=False) for job in jobs}
    try:
        while waiting:
            try:
                with connection.as_current():
                    done, waiting = wait(waiting, PATIENCE, return_when="FIRST_COMPLETED")
            except TimeoutError:
                _require_workers(connection)
            else:
                yield from connection.gather(list(done))
    except (KilledWorker, CancelledError, OSError) as error:
        raise ServiceError(
            f"The cluster failed ({type(error).__name__}). Check its scheduler, and its workers' "
            "memory."
        ) from None
